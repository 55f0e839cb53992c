"""Where each project's ledger is kept. Projects that follow one another at a path each have their own."""

import hashlib
import json
import os
import time
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.errors import os_cause
from rbforge_core.base.state import private_folder, state_folder
from rbforge_core.ledger.database import Database, LedgerError, create
from rbforge_core.ledger.identity import Identity, KnownIdentities

_LEDGERS = "ledgers"
_LEDGER, _OWNER, _PROJECT = "ledger.sqlite", "memory-path", "project.json"
_PRUNED = "pruned"
_VERSION = 1

KEEP_PRUNED_DAYS = 30


class PrunedLedger(NamedTuple):
    memory_file: Path
    days_left: int
    """How long it can still be adopted. At 0 it is dropped."""


class LedgerFolder(NamedTuple):
    """A folder that holds one ledger, and says whose it is."""

    path: Path

    @classmethod
    def claim(cls, memory_file: Path, identity: Identity) -> "LedgerFolder":
        """The folder of the project that is at `memory_file` now. A new project gets a new ledger."""
        try:
            folders = cls.at(memory_file)
            alike = [folder for folder in folders if folder.identities().likeness(identity)]
            if alike:
                chosen = max(alike, key=lambda folder: folder.identities().likeness(identity))
            else:
                key, taken = _key(memory_file), {folder.path.name for folder in folders}
                names = (key if number == 1 else f"{key}-{number}" for number in count(1))
                chosen = cls(private_folder(_LEDGERS, next(name for name in names if name not in taken)))
            chosen._set_up(memory_file, identity, is_latest=[chosen] == folders[:1])
        except OSError as error:
            raise LedgerError(
                f"the state folder cannot hold the ledger ({os_cause(error)}). "
                "Free some space there, or make it writable"
            ) from error
        return chosen

    @classmethod
    def at(cls, memory_file: Path) -> list["LedgerFolder"]:
        """The folders of all the projects that have been at this path, the latest first."""
        owners = state_folder().glob(f"{_LEDGERS}/{_key(memory_file)}*/{_OWNER}")
        return sorted((cls(owner.parent) for owner in owners), key=LedgerFolder.last_claimed, reverse=True)

    @classmethod
    def all(cls) -> list["LedgerFolder"]:
        return [cls(owner.parent) for owner in sorted(state_folder().glob(f"{_LEDGERS}/*/{_OWNER}"))]

    @classmethod
    def prune(cls, *, dry_run: bool = False, now: bool = False) -> list[PrunedLedger]:
        """Mark the ledgers of projects that are gone, and drop those that were marked long enough ago.

        A project that has moved looks the same as one that was deleted, so its owner gets time to adopt it.
        """
        gone = []
        for folder in cls.all():
            # A ledger is kept if there is any doubt.
            with suppress(LedgerError):
                if not folder.is_abandoned():
                    continue
                days_left = 0 if now else folder._days_left()
                gone.append(PrunedLedger(folder.memory_file(), days_left))
                if dry_run:
                    continue
                if not days_left:
                    folder.forget_undo()
                    folder.drop()
                elif not (folder.path / _PRUNED).exists():
                    (folder.path / _PRUNED).touch()
        return gone

    @property
    def ledger(self) -> Path:
        return self.path / _LEDGER

    def memory_file(self) -> Path:
        return Path(os.fsdecode((self.path / _OWNER).read_bytes()))

    def last_claimed(self) -> int:
        try:
            return os.stat(os.path.join(self.path, _PROJECT)).st_mtime_ns
        except OSError:
            return 0

    def identities(self) -> KnownIdentities:
        path = self.path / _PROJECT
        try:
            stored = json.loads(path.read_bytes())
            return KnownIdentities(*(tuple(stored[key]) for key in KnownIdentities._fields))
        except FileNotFoundError:
            return KnownIdentities()
        except (ValueError, LookupError, TypeError):
            raise LedgerError(
                f"{path} is damaged. Restore it from a backup, or delete it if the ledger beside it "
                "belongs to this project"
            ) from None

    def is_abandoned(self) -> bool:
        """Whether the project's folder is gone. One that is only on another git branch is not."""
        memory_file = self.memory_file()
        try:
            os.lstat(memory_file.parent)
            return False
        except OSError as error:
            # A folder that may not be entered, or a disk that does not answer, is not gone.
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                return False
        repository, known = Identity.at(memory_file).repository, self.identities()
        return not (repository and (repository in known.repositories or not any(known)))

    def retired(self) -> list[Path]:
        """The ledgers that release 0.1.0 set aside when it made a new memory file, newest first."""
        return sorted(self.path.glob("retired-*.sqlite"), reverse=True)

    def copy_files_to(self, other: "LedgerFolder") -> None:
        """Copy what is kept beside the ledger, such as the copies of the memory file."""
        import shutil

        own = shutil.ignore_patterns(f"{_LEDGER}*", _OWNER, _PROJECT, _PRUNED)
        shutil.copytree(self.path, other.path, ignore=own, dirs_exist_ok=True)

    def start_over(self) -> Path | None:
        """Put an empty ledger in place of this one, and return where the old one is kept."""
        kept = self.path / f"damaged-{time.time_ns()}.sqlite"
        for ending in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                os.rename(f"{self.ledger}{ending}", f"{kept}{ending}")
        create(self.ledger)
        return kept if kept.exists() else None

    def forget_undo(self) -> None:
        from rbforge_core.ledger import retention

        with suppress(LedgerError), closing(Database(self.ledger)) as db:
            retention.drop_undo_records(retention.undo_record_keys(db))

    def drop(self) -> None:
        import shutil

        shutil.rmtree(self.path)

    def _days_left(self) -> int:
        try:
            seconds = max(0, time.time() - (self.path / _PRUNED).stat().st_mtime)
        except FileNotFoundError:
            return KEEP_PRUNED_DAYS
        return max(0, KEEP_PRUNED_DAYS - int(seconds // (24 * 60 * 60)))

    def _set_up(self, memory_file: Path, identity: Identity, *, is_latest: bool) -> None:
        # The owner is written after the ledger. So a ledger that is missing later on has been lost.
        if not (self.path / _OWNER).exists():
            create(self.ledger)
            write_atomic(self.path / _OWNER, os.fsencode(memory_file.resolve()), durable=False)
        if (self.path / _PRUNED).exists():
            # The project is back, so the wait starts again if it goes a second time.
            (self.path / _PRUNED).unlink(missing_ok=True)
        known = self.identities()
        if known.plus(identity) != known or not is_latest:
            stored = {"version": _VERSION, **known.plus(identity)._asdict()}
            write_atomic(self.path / _PROJECT, json.dumps(stored).encode(), mode=0o600)


def _key(memory_file: Path) -> str:
    return hashlib.sha256(os.fsencode(memory_file.resolve())).hexdigest()[:24]
