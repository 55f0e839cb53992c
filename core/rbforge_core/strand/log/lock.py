"""The writer's lock: a file that names its holder.

It is probbit's lock format and not a library's, so that the two programs never write one strand at once.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rbforge_core.strand.canonical import compact
from rbforge_core.strand.errors import LockedError
from rbforge_core.strand.log.lines import open_without_waiting

WAIT_SECONDS = 3.0


def now_text() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


class StrandLock:
    """Re-entrant, but not for sharing between threads."""

    def __init__(self, guarded: str, wait: float = WAIT_SECONDS) -> None:
        self._guarded = guarded
        self._path = f"{os.path.realpath(guarded)}.lock"
        self._wait = wait
        self._content: bytes | None = None

    @contextmanager
    def held(self) -> Iterator[None]:
        if self._content:
            yield
            return
        self._content = self._acquire()
        try:
            yield
        finally:
            if self._read() == self._content:
                os.unlink(self._path)
            self._content = None

    def check(self) -> None:
        if not self._content or self._read() != self._content:
            raise LockedError(f"the lock on {self._guarded} was removed or taken by another writer")

    def _acquire(self) -> bytes:
        content = f"{compact({'pid': os.getpid(), 'since': now_text(), 't': time.time_ns()})}\n".encode()
        deadline = time.monotonic() + self._wait
        waited_for = None
        while not self._create(content):
            holder = self._read()
            if holder is not None and _is_dead(holder) and self._remove_stale():
                continue
            # Restart the timeout whenever the holder changes, since the queue is then moving.
            if holder != waited_for:
                waited_for, deadline = holder, time.monotonic() + self._wait
            if time.monotonic() >= deadline:
                who = f"process {pid}" if (pid := _pid(holder)) else "a writer that it does not name"
                raise LockedError(
                    f"{self._guarded} is locked by {who}; if that has gone, remove {self._path}"
                )
            time.sleep(0.002 + os.urandom(1)[0] / 50_000)
        return content

    def _create(self, content: bytes) -> bool:
        """Write the file first and then link it into place, so that nobody reads an empty lock."""
        draft = f"{self._path}.{os.urandom(6).hex()}.tmp"
        try:
            _write_new(draft, content)
            try:
                os.link(draft, self._path)
            except FileExistsError:
                raise
            except OSError:
                # Some file systems have no hard links.
                _write_new(self._path, content)
        except FileExistsError:
            return False
        except OSError as error:
            error.filename = self._guarded
            raise
        finally:
            with suppress(OSError):
                os.unlink(draft)
        return True

    def _read(self) -> bytes | None:
        try:
            with open(self._path, "rb", opener=open_without_waiting) as file:
                return file.read(1024)
        except OSError:
            return None

    def _remove_stale(self) -> bool:
        """Hold flock on the stale file, or two waiters could each remove the other's new lock."""
        import fcntl

        try:
            with open(self._path, "rb", opener=open_without_waiting) as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if _is_dead(file.read(1024)) and os.path.samestat(
                    os.fstat(file.fileno()), os.stat(self._path)
                ):
                    os.unlink(self._path)
                    return True
        except OSError:
            pass
        return False


def _write_new(path: str, content: bytes) -> None:
    with open(path, "xb") as file:
        file.write(content)


def _pid(content: bytes | None) -> int | None:
    try:
        pid = json.loads(content or b"")["pid"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return pid if type(pid) is int and 0 < pid < 2**31 else None


def _is_dead(content: bytes) -> bool:
    # On Windows, signal 0 is not a probe.
    if (pid := _pid(content)) is None or sys.platform == "win32":
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
