"""Which ledger belongs to the project that is at a memory file's path now."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rbforge_core.base.git import Repository
from rbforge_core.base.git_ignore import ignore_existing_logs
from rbforge_core.ledger import Ledger, LedgerError
from rbforge_core.ledger.folders import LedgerFolder
from rbforge_core.ledger.identity import Identity, KnownIdentities
from rbforge_core.ledger.revocation_logs import RevocationLog
from rbforge_core.rbmem import MemoryFile
from rbforge_core.tools.store.backups import latest_copy


class Project(NamedTuple):
    identity: Identity
    known: KnownIdentities
    folder: LedgerFolder
    ledger: Ledger
    logs: list[RevocationLog]

    def former_folders(self) -> list[LedgerFolder]:
        """The ledgers that this project left behind when it moved and has not adopted, the latest first."""
        found = []
        for folder in sorted(LedgerFolder.all(), key=LedgerFolder.last_claimed, reverse=True):
            with suppress(LedgerError, OSError):
                if folder != self.folder and self.has_moved_from(folder):
                    found.append(folder)
        return found

    def has_moved_from(self, folder: LedgerFolder) -> bool:
        """Whether `folder` belongs to this project, at a path that it has left."""
        known, memory_file, identity = folder.identities(), folder.memory_file(), self.identity
        if not any(known):
            # Release 0.1.0 kept no marks, so its last copy of the memory file has to tell.
            copy = latest_copy(Ledger(folder.ledger)) if folder.is_abandoned() else None
            return bool(copy and copy.meta.generated_at == identity.file)
        if identity.file not in known.files:
            return False
        if identity.folder not in known.folders:
            return folder.is_abandoned()
        return not memory_file.exists() or Identity.at(memory_file).folder != identity.folder


class ProjectFinder:
    """Safe to share between threads."""

    def __init__(self, memory: MemoryFile) -> None:
        self._memory = memory
        self._lock = threading.Lock()
        self._found: Project | None = None
        self._found_for: object = None

    def last(self) -> Project:
        return self._found or self.current()

    def current(self) -> Project:
        """Costs two `stat` calls, unless the memory file has changed or is missing."""
        with self._lock:
            path, found = self._memory.path, self._found
            outside = self._memory.stamp() or Identity.at(path)
            if found and self._found_for == (outside, found.folder.last_claimed()):
                return found
            if found and not found.ledger.path.exists() and not LedgerFolder.at(path):
                # The state folder may be in the middle of being restored. Until then every use fails.
                return found
            if not found:
                ignore_existing_logs(path.parent)
            identity = Identity.at(path, self._memory.generated_at())
            folder = LedgerFolder.claim(path, identity)
            self._found_for = (outside, folder.last_claimed())
            known = folder.identities()
            ledger = found.ledger if found and found.folder == folder else Ledger(folder.ledger)
            self._found = Project(identity, known, folder, ledger, RevocationLog.all_of(path, known))
            return self._found


def is_on_another_branch(memory_file: Path) -> bool:
    """Whether the file is missing only because the commit that is checked out does not have it."""
    repository = Repository.around(memory_file.resolve().parent)
    if not repository or memory_file.exists():
        return False
    name = repository.name_of(memory_file)
    in_head = repository.output("ls-tree", "HEAD", "--", name)
    return not in_head and bool(repository.output("rev-list", "-1", "--all", "--reflog", "--", name))
