"""Executing chunks on this machine."""

import os
from queue import Empty, SimpleQueue
from threading import Event

from rbforge_core.sandbox.engine import Sandbox
from rbforge_core.tools.runs.running import RunGroup, execute_here


def count_cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalExecutor:
    """Each run in flight has a fork server to itself, since one server can keep only a few cores busy."""

    most_lines = 1

    def __init__(self, jobs: int | None = None) -> None:
        self._jobs = jobs or count_cores()
        self._idle: SimpleQueue[Sandbox] = SimpleQueue()

    def width(self) -> int:
        return self._jobs

    def execute(self, chunk: RunGroup, stop: Event) -> None:
        try:
            sandbox = self._idle.get_nowait()
        except Empty:
            sandbox = Sandbox()
        try:
            if not stop.is_set():
                execute_here(chunk, sandbox.execute, stop)
        finally:
            self._idle.put(sandbox)

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()
