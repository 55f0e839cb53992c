"""Changes to several files, made all together or not at all, each after a backup."""

import difflib
import itertools
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.base.files import decode_text
from rbforge_core.base.git_ignore import keep_out_of_git
from rbforge_core.hosts.install.receipts import InstallReceipt

_OWNER_WRITES = 0o200


@dataclass(frozen=True)
class PlannedChange:
    """One file's bytes before and after, where None is no file."""

    path: Path
    before: bytes | None
    after: bytes | None
    receipt: InstallReceipt
    guard: Callable[[], AbstractContextManager[None]] = nullcontext
    """Held while the plan is applied, for a file that has a lock."""

    @property
    def action(self) -> str:
        return "create" if self.before is None else "remove" if self.after is None else "update"

    def diff(self) -> str:
        """Changed lines only: their neighbours in a config may be secrets."""
        old, new = (
            decode_text(data or b"", "", lenient=True).splitlines() for data in (self.before, self.after)
        )
        return "\n".join(list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:])


@dataclass(frozen=True)
class InstallPlan:
    changes: list[PlannedChange]
    notes: list[str] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    """Removed if the plan leaves them empty."""
    next_step: str | None = None
    """What to tell the user once changes have been made."""

    def apply(self) -> dict[Path, str]:
        """Returns the backup of each file that was there."""
        with ExitStack() as locks, ExitStack() as undo:
            for change in self.changes:
                _make_folders(change.path.parent, undo)
                locks.enter_context(change.guard())
                _require_as_planned(change)
            backups = {change.path: _back_up(change, undo) for change in self.changes}
            for change in self.changes:
                _put(change.path, change.after)
                undo.callback(_put, change.path, change.before)
            for change in self.changes:
                change.receipt.save(change.path)
            undo.pop_all()
        if any(change.after is None for change in self.changes):
            for folder in self.folders:
                _remove_if_empty(folder)
        return {path: str(backup) for path, backup in backups.items() if backup}


def read_bytes(path: Path) -> bytes | None:
    """None if there is no such file."""
    if not path.exists():
        return None
    if not path.is_file():
        raise InputError(f"{path} is not a regular file")
    return path.read_bytes()


def _require_as_planned(change: PlannedChange) -> None:
    if read_bytes(change.path) != change.before:
        raise RefusedError(f"{change.path} has just been changed by another program; try again")
    # A rename would get past the file's mode, which is how a user says "leave this alone".
    if change.before is not None and not change.path.stat().st_mode & _OWNER_WRITES:
        raise RefusedError(
            f"{change.path} is read-only; nothing was written. Make it writable, and try again"
        )


def _back_up(change: PlannedChange, undo: ExitStack) -> Path | None:
    """Never over an earlier backup. None is made of a file that holds only what an install wrote."""
    if change.before is None or (change.after is None and change.receipt.original is None):
        return None
    names = (f"{change.path.name}.rbforge{f'-{n}' if n > 1 else ''}.bak" for n in itertools.count(1))
    backups = map(change.path.with_name, names)
    backup = next(
        path for path in backups if not path.is_symlink() and read_bytes(path) in (None, change.before)
    )
    if not backup.exists():
        keep_out_of_git(backup)
        write_atomic(backup, change.before, mode=0o600)
        undo.callback(backup.unlink)
    return backup


def _put(path: Path, data: bytes | None) -> None:
    if data is None:
        path.resolve().unlink()
    else:
        write_atomic(path, data)


def _make_folders(folder: Path, undo: ExitStack) -> None:
    if not folder.is_dir():
        _make_folders(folder.parent, undo)
        folder.mkdir()
        undo.callback(_remove_if_empty, folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
