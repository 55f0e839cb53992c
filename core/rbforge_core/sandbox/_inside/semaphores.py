"""Semaphores for `multiprocessing`, whose own are files in /dev/shm, which all of a user's programs share."""

import _thread
import os
import select
import sys
import time
from contextlib import suppress

_RECURSIVE = 0


def install() -> None:
    """Make pools, queues and shared values work."""
    import _multiprocessing  # type: ignore[import-not-found]
    from multiprocessing import context, heap

    vars(_multiprocessing)["SemLock"] = PipeSemaphore
    # Only a fork passes on a pipe, or the tool's own code, which is in no file. So every start is a fork.
    contexts = vars(context)["_concrete_contexts"]
    contexts.update(dict.fromkeys(contexts, contexts["fork"]))
    vars(context)["_default_context"]._default_context = contexts["fork"]
    vars(heap)["Arena"]._dir_candidates = []


class PipeSemaphore:
    """The interface of `_multiprocessing.SemLock`. Its value is the number of bytes that wait in a pipe."""

    SEM_VALUE_MAX = 32767
    name = None

    def __init__(self, kind: int, value: int, maxvalue: int, _name: str, _unlink: bool) -> None:
        self.kind, self.maxvalue = kind, maxvalue
        self.handle, self._writer = os.pipe()
        self._held = self._holder = 0
        for end in (self.handle, self._writer):
            os.set_blocking(end, False)
        os.write(self._writer, bytes(min(value, self.SEM_VALUE_MAX)))

    def __del__(self) -> None:
        with suppress(AttributeError, OSError):
            os.close(self.handle)
            os.close(self._writer)

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        if not (self.kind == _RECURSIVE and self._is_mine()) and not self._take(timeout if block else 0):
            return False
        self._held, self._holder = self._held + 1, _thread.get_ident()
        return True

    def release(self) -> None:
        if self.kind == _RECURSIVE and not self._is_mine():
            raise AssertionError("attempt to release recursive lock not owned by thread")
        if self.kind != _RECURSIVE and self._get_value() >= self.maxvalue:
            raise ValueError("semaphore or lock released too many times")
        self._held -= 1
        if self.kind != _RECURSIVE or not self._held:
            os.write(self._writer, b"\0")

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()

    def _take(self, seconds: float | None) -> bool:
        deadline = None if seconds is None else time.monotonic() + seconds
        poller = select.poll()
        poller.register(self.handle, select.POLLIN)
        while True:
            with suppress(BlockingIOError):
                return bool(os.read(self.handle, 1))
            if deadline is not None and time.monotonic() >= deadline:
                return False
            poller.poll(None if deadline is None else max(0, deadline - time.monotonic()) * 1000)

    def _get_value(self) -> int:
        import fcntl
        import termios

        return int.from_bytes(fcntl.ioctl(self.handle, termios.FIONREAD, bytes(4)), sys.byteorder)

    def _is_zero(self) -> bool:
        return not self._get_value()

    def _count(self) -> int:
        return self._held

    def _is_mine(self) -> bool:
        return self._held > 0 and self._holder == _thread.get_ident()

    def _after_fork(self) -> None:
        self._held = 0
