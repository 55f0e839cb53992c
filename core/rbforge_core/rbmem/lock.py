"""The lock that writers of one memory file share, and the record of their last write.

The lock file exists only while it is held, so that it is never committed. The record is in the state folder.
"""

import hashlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from rbforge_core.base.errors import os_cause
from rbforge_core.base.state import private_folder, state_folder
from rbforge_core.rbmem.errors import RbmemError

TIMEOUT_SECONDS = 60.0
_RECORDS = "writes"
_RECORD_VERSION = "1"
_RECORD_SIZE = 128
# The folder is untrusted: a link there must not lead us to another file, nor a pipe stall us.
_SAFE_OPEN_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class LastWrite(NamedTuple):
    """The last locked write. It tells other processes that a fresh file is whole, or that it has shrunk."""

    stamp: str = ""
    sections: int = 0


class WriteLock:
    """Exclusive across threads and processes, and re-entrant. The kernel frees it when its holder dies."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._record_name = hashlib.sha256(os.fsencode(path)).hexdigest()[:24]
        self._threads = threading.RLock()
        self._held = False

    @staticmethod
    def of(memory_file: Path) -> "WriteLock":
        """The same lock for every path that leads to `memory_file`."""
        folder, name = os.path.split(os.path.realpath(memory_file))
        path = Path(folder, f".{name}.lock")
        with _LOCKS_GUARD:
            return _LOCKS.setdefault((os.getpid(), path), WriteLock(path))

    @contextmanager
    def hold(self) -> Iterator[None]:
        if not self._threads.acquire(timeout=TIMEOUT_SECONDS):
            raise self._timeout_error()
        try:
            if self._held:
                yield
                return
            with self._across_processes():
                self._held = True
                try:
                    yield
                finally:
                    self._held = False
        finally:
            self._threads.release()

    def last_write(self) -> LastWrite:
        record = state_folder() / _RECORDS / self._record_name
        with suppress(OSError, ValueError), _opened(record, os.O_RDONLY) as descriptor:
            version, stamp, sections = os.read(descriptor, _RECORD_SIZE).decode().split()
            if version == _RECORD_VERSION:
                return LastWrite(stamp, int(sections))
        return LastWrite()

    def record_write(self, last_write: LastWrite) -> None:
        """The record is only a hint, so a failure to write it is ignored."""
        text = f"{_RECORD_VERSION} {last_write.stamp} {last_write.sections}"
        with (
            suppress(OSError),
            _opened(private_folder(_RECORDS) / self._record_name, os.O_WRONLY | os.O_CREAT) as descriptor,
        ):
            os.write(descriptor, text.ljust(_RECORD_SIZE).encode())

    @contextmanager
    def _across_processes(self) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(self._windows_lock() if sys.platform == "win32" else self._flock())
            except TimeoutError:
                raise self._timeout_error() from None
            except OSError as error:
                raise RbmemError(f"cannot lock the memory file for writing: {os_cause(error)}") from None
            yield

    def _windows_lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        return FileLock(self._path, timeout=TIMEOUT_SECONDS)

    @contextmanager
    def _flock(self) -> Iterator[None]:
        # Importing `filelock` takes longer than a write.
        import fcntl

        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            # NFS wants it open for writing, but another user's lock file may allow only reading.
            theirs = os.path.exists(self._path) and not os.access(self._path, os.W_OK)
            with _opened(self._path, os.O_CREAT | (os.O_RDONLY if theirs else os.O_RDWR)) as descriptor:
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    time.sleep(0.003)
                    continue
                if not self._is_at_path(descriptor):
                    continue  # the last holder removed this file after we had opened it
                try:
                    yield
                    return
                finally:
                    with suppress(OSError):
                        os.unlink(self._path)
                    # A forked child may share the descriptor, so closing it is not enough.
                    fcntl.flock(descriptor, fcntl.LOCK_UN)
        raise TimeoutError

    def _is_at_path(self, descriptor: int) -> bool:
        try:
            return os.path.samestat(os.fstat(descriptor), os.lstat(self._path))
        except FileNotFoundError:
            return False

    def _timeout_error(self) -> RbmemError:
        return RbmemError(f"another writer has held {self._path} for {TIMEOUT_SECONDS:.0f} s; is it stopped?")


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[int]:
    descriptor = os.open(path, flags | _SAFE_OPEN_FLAGS, 0o666)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


_LOCKS: WeakValueDictionary[tuple[int, Path], WriteLock] = WeakValueDictionary()
_LOCKS_GUARD = threading.Lock()
