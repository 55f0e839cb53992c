"""What tells one project from another at the same path."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from rbforge_core.base.git import Repository

_AT_FDCWD, _STATX_BTIME, _STATX_SIZE, _BTIME_OFFSET = -100, 0x800, 256, 80


class Identity(NamedTuple):
    """The marks of the project that is at a path now. Each is empty if there is no such thing."""

    file: str
    """When the memory file was first generated. Branches, clones and moves all keep it."""
    repository: str
    folder: str

    @classmethod
    def at(cls, memory_file: Path, generated_at: str = "") -> "Identity":
        folder = memory_file.resolve().parent
        repository = Repository.around(folder)
        return cls(generated_at, _folder_mark(repository.common) if repository else "", _folder_mark(folder))


class KnownIdentities(NamedTuple):
    """Every mark that a ledger's project has had. A ledger from 0.1.0 has none until it is opened."""

    files: tuple[str, ...] = ()
    repositories: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()

    def plus(self, identity: Identity) -> "KnownIdentities":
        pairs = zip(self, identity, strict=True)
        return KnownIdentities(*((*old, new) if new and new not in old else old for old, new in pairs))

    def likeness(self, found: Identity) -> int:
        """0 for another project. The higher it is, the surer it is that `found` is this one."""
        if found.file in self.files:
            return 3
        if not any(self):
            return 1
        same_repository, same_folder = found.repository in self.repositories, found.folder in self.folders
        if found.file and self.files:
            # Two people can each start the file, so within one work tree any file belongs to the project.
            return 2 if same_repository and same_folder else 0
        if found.repository and self.repositories:
            return 2 if same_repository else 0
        return 2 if same_folder else 0


def _folder_mark(folder: Path) -> str:
    """Stays the same when a folder is renamed, and differs when it is deleted and made again."""
    try:
        status = os.stat(folder)
    except OSError:
        return ""
    # The inode alone would not do: a file system gives a deleted folder's inode to the next one.
    born = _linux_birth_time(folder) if sys.platform == "linux" else getattr(status, "st_birthtime", "")
    return f"{status.st_ino}-{born}"


def _linux_birth_time(folder: Path) -> str:
    """Python's `stat` leaves it out on Linux. Empty where the file system keeps none."""
    import ctypes
    import struct

    statx, answer = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(_STATX_SIZE)
    if not statx or statx(_AT_FDCWD, os.fsencode(folder), 0, _STATX_BTIME, answer):
        return ""
    (filled,) = struct.unpack_from("I", answer)
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BTIME_OFFSET)
    return f"{seconds}.{nanoseconds:09}" if filled & _STATX_BTIME else ""
