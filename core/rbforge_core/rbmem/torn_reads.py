"""Reading a file that `rbmem` may be rewriting in place, and telling a torn read from a whole one."""

import os
import stat
import sys
import time
from enum import IntEnum
from typing import NamedTuple

from rbforge_core.base.errors import os_cause
from rbforge_core.rbmem.errors import RbmemError
from rbforge_core.rbmem.lock import LastWrite
from rbforge_core.rbmem.snapshot import Snapshot

# How long a file must have been left alone, in seconds, before what was read is believed.
# A file that is open for writing is believed in the end, because on a network every file seems to be.
_WHILE_OPEN, _WHILE_OPEN_AND_SHRUNKEN = 3.0, 30.0
_SUSPECT_TO_READ, _SUSPECT_TO_WRITE = 0.5, 1.0
_UNKNOWN_TO_WRITE = 0.1
# File times come from a coarse clock: within one tick, a change can leave the stamp as it was.
_TICK = 0.011
_LAST_META_VALUES = (b"mode: full", b"mode: compact", b"mode: minified")


class ReadTrust(IntEnum):
    """What a reading is good for."""

    NONE = 0
    READ = 1
    WRITE = 2


class FileRead(NamedTuple):
    """One pass over a file. `steady` is false if it changed meanwhile; `being_written` is None if unknown."""

    data: bytes
    stamp: str
    age: float
    steady: bool
    being_written: bool | None


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


def age_of(status: os.stat_result) -> float:
    """Seconds since the last write. A time in the future counts as far away as one in the past."""
    return abs(time.time() - status.st_mtime)


def stamp_is_final(age: float) -> bool:
    """Whether any further change is sure to give the file another stamp."""
    return age > _TICK


def read_once(path: os.PathLike[str]) -> FileRead | None:
    """None if there is no such file."""
    try:
        with open(path, "rb", buffering=0, opener=_open_at_once) as file:
            before = os.fstat(file.fileno())
            if not stat.S_ISREG(before.st_mode):
                raise RbmemError(f"{os.fspath(path)} is not a regular file")
            age = age_of(before)
            data = file.readall()
            being_written = _has_writer(file.fileno())
            steady = len(data) == before.st_size and stamp_of(os.fstat(file.fileno())) == stamp_of(before)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise RbmemError(f"cannot read {os_cause(error)}") from None
    return FileRead(data, stamp_of(before), age, steady, being_written)


def judge(reading: FileRead, snapshot: Snapshot, known: Snapshot, last_write: LastWrite) -> ReadTrust:
    """How far to believe that `snapshot` is the whole file, given the last one that was."""
    if reading.stamp == last_write.stamp:
        return ReadTrust.WRITE
    shrunken = _has_shrunk(snapshot, known, last_write)
    if reading.being_written and reading.age < _WHILE_OPEN:
        return ReadTrust.NONE
    if reading.being_written and shrunken and reading.age < _WHILE_OPEN_AND_SHRUNKEN:
        return ReadTrust.READ
    if shrunken or snapshot.damage or _is_unfinished(snapshot):
        if reading.age < _SUSPECT_TO_READ:
            return ReadTrust.NONE
        return ReadTrust.READ if reading.age < _SUSPECT_TO_WRITE else ReadTrust.WRITE
    return (
        ReadTrust.READ
        if reading.being_written is None and reading.age < _UNKNOWN_TO_WRITE
        else ReadTrust.WRITE
    )


def _has_shrunk(snapshot: Snapshot, known: Snapshot, last_write: LastWrite) -> bool:
    """A torn read lacks the end of the file: it has fewer sections, or not the one that was last."""
    before = known.index.entries
    if len(snapshot.index.entries) < max(len(before), last_write.sections):
        return True
    return bool(before) and before[-1].path not in snapshot


def _is_unfinished(snapshot: Snapshot) -> bool:
    return not snapshot.index.entries and not snapshot.utf8.rstrip().endswith(_LAST_META_VALUES)


def _open_at_once(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _has_writer(descriptor: int) -> bool | None:
    """Linux refuses a read lease while anyone has the file open for writing.

    That is the only sign of a rewrite that has paused exactly between two sections.
    """
    if sys.platform != "linux":
        return None
    import fcntl
    import signal

    try:
        # A writer that arrives during the lease raises a signal here. Unlike SIGIO, this one is harmless.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return True
    except OSError:
        return None
    return False
