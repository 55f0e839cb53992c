"""Changing many files at once, all or nothing: applying a staged run, and undoing a real one.

New contents are written beside their places first, and old ones are kept there until the end, so that each
step is a rename that can be reversed. The steps are journalled, and `recover` reverses those of a process
that died.
"""

import json
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.errors import RBForgeError, RefusedError, os_cause
from rbforge_core.base.state import private_folder, state_setting
from rbforge_core.sandbox.changes import FileEdit, FileState, file_state, has_state, shown_path, some_paths

if sys.platform != "win32":
    import fcntl

_FOLDER, _JOURNAL, _VERSION = "replacement", "journal.json", 1


class ChangedSinceError(RefusedError):
    """Some paths are no longer as the edits expect, so nothing was changed."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = tuple(sorted(paths))
        super().__init__(f"nothing was changed, because {some_paths(self.paths, '')} changed in the meantime")


class Commit(NamedTuple):
    """A last, atomic write to the text file `path`, which stands or falls together with the edits.

    The texts that it adds and removes tell `recover` whether a process that died had made it.
    """

    write: Callable[[], None]
    path: str
    added: Sequence[str] = ()
    removed: Sequence[str] = ()


class _Step(NamedTuple):
    """`spare` is the temporary name of a file's new or old content. `digest` is that of the new."""

    action: Literal["chmod", "set_aside", "rmdir", "mkdir", "place"]
    path: str
    spare: str = ""
    old_mode: int = 0
    new_mode: int = 0
    digest: str = ""


def replace_all(edits: Iterable[FileEdit], commit: Commit | None = None) -> None:
    """Take each path from its `before` to its `after`, or change nothing and raise RefusedError.

    `commit` is written once the files are in place. If that fails, they are put back.
    """
    by_path = {edit.path: edit for edit in edits if edit.before != edit.after}
    with _locked() as journal:
        _recover(journal)
        try:
            if changed := changed_paths(by_path.values()):
                raise ChangedSinceError(changed)
            steps = _plan(by_path)
            _write_journal(journal, steps, done=False)
            try:
                _carry_out(steps, by_path)
                if commit:
                    _write_journal(journal, steps, done=False, commit=commit)
                    commit.write()
            except BaseException as error:
                # An error that came after the commit's write must not be reported as "nothing was changed".
                if _recover(journal) and isinstance(error, RBForgeError | OSError):
                    return
                raise
        except OSError as error:
            raise RefusedError(f"nothing was changed: {os_cause(error)}") from None
        _write_journal(journal, steps, done=True)
        _recover(journal)


def changed_paths(edits: Iterable[FileEdit]) -> list[str]:
    """The paths that are not as `edits` expect, and any that are in the way of one."""
    by_path = {edit.path: edit for edit in edits}
    changed = []
    for path, before, after in by_path.values():
        parent = by_path.get(folder := os.path.dirname(path))
        if parent and not _is_folder(parent.before):
            # The parent is yet to be made, and its own check covers this path.
            continue
        if os.path.realpath(folder) != folder or not os.path.isdir(folder) or not has_state(path, before):
            changed.append(path)
        elif _is_folder(before) and not _is_folder(after):
            inside = (os.path.join(path, name) for name in os.listdir(path))
            changed += [inner for inner in inside if inner not in by_path or by_path[inner].after]
    return changed


def recover() -> None:
    """Put back the files of a replacement whose process died half-way. Cheap when there is none."""
    if os.path.exists(os.path.join(state_setting(), _FOLDER, _JOURNAL)):
        with _locked() as journal:
            _recover(journal)


@contextmanager
def _locked() -> Iterator[Path]:
    folder = private_folder(_FOLDER)
    with open(folder / "lock", "ab") as lock:
        if sys.platform != "win32":
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder / _JOURNAL


def _is_folder(state: FileState | None) -> bool:
    return state is not None and state.is_folder


def _plan(edits: dict[str, FileEdit]) -> list[_Step]:
    """Unlock folders, remove from the inside out, create from the outside in, then set folders' modes."""
    removals: list[_Step] = []
    creations: list[_Step] = []
    # The mode that each folder is to be left with, where it may need setting.
    modes: dict[str, int] = {}
    for path, before, after in sorted(edits.values(), key=lambda edit: edit.path):
        old_mode, new_mode = (stat.S_IMODE(state.mode) if state else 0 for state in (before, after))
        if _is_folder(after):
            modes[path] = new_mode
            if _is_folder(before):
                continue
        elif before and after and stat.S_ISREG(before.mode & after.mode) and before.digest == after.digest:
            creations.append(_Step("chmod", path, "", old_mode, new_mode))
            continue
        if _is_folder(before):
            removals.append(_Step("rmdir", path, "", old_mode))
        elif before:
            removals.append(_Step("set_aside", path, _spare_name(path, edits)))
        if _is_folder(after):
            creations.append(_Step("mkdir", path))
        elif after:
            creations.append(_Step("place", path, _spare_name(path, edits), digest=after.digest))
    unlocks = []
    for folder in sorted({os.path.dirname(step.path) for step in removals + creations}):
        if _is_folder(now := file_state(folder)) and now and now.mode & stat.S_IRWXU != stat.S_IRWXU:
            unlocks.append(_Step("chmod", folder, "", stat.S_IMODE(now.mode), now.mode | stat.S_IRWXU))
            if folder not in edits:
                modes[folder] = stat.S_IMODE(now.mode)
    locks = [_Step("chmod", path, "", _open_mode(path), modes[path]) for path in sorted(modes, reverse=True)]
    return unlocks + removals[::-1] + creations + locks


def _open_mode(folder: str) -> int:
    """A folder's mode now, or the one that a new folder is made with."""
    now = file_state(folder)
    return stat.S_IMODE(now.mode) if now and now.is_folder else stat.S_IRWXU


def _spare_name(path: str, edits: dict[str, FileEdit]) -> str:
    """A new name in the nearest folder above `path` that is there both before and after."""
    folder = os.path.dirname(path)
    while (edit := edits.get(folder)) and not (_is_folder(edit.before) and _is_folder(edit.after)):
        folder = os.path.dirname(folder)
    return os.path.join(folder, f".rbforge-{os.urandom(8).hex()}.tmp")


def _carry_out(steps: list[_Step], edits: dict[str, FileEdit]) -> None:
    # The slow work comes first, so that the files are half-changed for as short a time as can be.
    for step in steps:
        if step.action == "place" and (after := edits[step.path].after):
            with _writable(os.path.dirname(step.spare)):
                _write_spare(step, after)
    if changed := changed_paths(edits.values()):
        raise ChangedSinceError(changed)
    for step in steps:
        match step.action:
            case "chmod":
                os.chmod(step.path, stat.S_IMODE(step.new_mode))
            case "set_aside":
                os.rename(step.path, step.spare)
            case "rmdir":
                os.rmdir(step.path)
            case "mkdir":
                os.mkdir(step.path, stat.S_IRWXU)
            case "place":
                os.rename(step.spare, step.path)


def _write_spare(step: _Step, after: FileState) -> None:
    name = shown_path(step.path, "")
    if stat.S_ISLNK(after.mode):
        os.symlink(after.digest, step.spare)
        return
    if not (stat.S_ISREG(after.mode) and after.source):
        raise RefusedError(f"nothing was changed, because the content for {name} was not kept")
    os.close(os.open(step.spare, os.O_CREAT | os.O_EXCL, stat.S_IRUSR | stat.S_IWUSR))
    shutil.copyfile(after.source, step.spare)
    if (written := file_state(step.spare, any_size=True)) is None or written.digest != after.digest:
        raise RefusedError(f"nothing was changed, because the content kept for {name} is damaged")
    if sys.platform != "win32":
        with suppress(OSError):
            old = os.lstat(step.path)
            os.chown(step.spare, old.st_uid, old.st_gid)
    os.chmod(step.spare, stat.S_IMODE(after.mode))


@contextmanager
def _writable(folder: str) -> Iterator[None]:
    mode = stat.S_IMODE(os.stat(folder).st_mode)
    if is_locked := not os.access(folder, os.W_OK):
        os.chmod(folder, mode | stat.S_IWUSR)
    try:
        yield
    finally:
        if is_locked:
            os.chmod(folder, mode)


def _write_journal(journal: Path, steps: list[_Step], *, done: bool, commit: Commit | None = None) -> None:
    signs = (commit.path, commit.added, commit.removed) if commit else None
    record = {"version": _VERSION, "done": done, "steps": steps, "commit": signs}
    write_atomic(journal, json.dumps(record).encode(), mode=0o600, durable=False)


def _was_committed(path: str, added: Sequence[str], removed: Sequence[str]) -> bool:
    def plain(text: str) -> str:
        return text.replace("\r\n", "\n").strip()

    try:
        now = plain(Path(path).read_bytes().decode(errors="replace"))
    except OSError:
        return False
    return any(plain(text) in now for text in added) or any(plain(text) not in now for text in removed)


def _recover(journal: Path) -> bool:
    """Reverse the journal's steps unless all were done, and remove the temporary files. True if all were."""
    try:
        record = json.loads(journal.read_bytes())
        steps, done = [_Step(*step) for step in record["steps"]], record["done"]
        if signs := record.get("commit"):
            done = _was_committed(*signs)
    except FileNotFoundError:
        return False
    except ValueError:
        # The machine lost power before the journal reached the disk.
        steps, done = [], True
    for step in reversed(steps) if not done else ():
        with suppress(OSError):
            _reverse(step)
    for step in steps:
        # An old file that could not be put back stays under its temporary name, so that it is not lost.
        if step.action == "place" or (done and step.spare):
            with suppress(OSError), _writable(os.path.dirname(step.spare)):
                os.unlink(step.spare)
    journal.unlink()
    return bool(done)


def _reverse(step: _Step) -> None:
    """Harmless if the step was never taken, or if somebody has changed the path since."""
    folder = os.path.dirname(step.path)
    if os.path.realpath(folder) != folder:
        return
    now = file_state(step.path, any_size=True)
    match step.action:
        case "chmod" if now and stat.S_IMODE(now.mode) == stat.S_IMODE(step.new_mode):
            if not stat.S_ISLNK(now.mode):
                os.chmod(step.path, step.old_mode)
        case "place" if now and now.digest == step.digest and not os.path.lexists(step.spare):
            os.unlink(step.path)
        case "mkdir":
            os.rmdir(step.path)
        case "rmdir" if now is None:
            os.mkdir(step.path)
            os.chmod(step.path, step.old_mode | stat.S_IRWXU)
        case "set_aside" if now is None:
            os.rename(step.spare, step.path)
