"""Executing chunks on this machine."""

import os
from queue import Empty, SimpleQueue
from threading import Event

from rbforge_core.hosts.batch.chunk import Chunk
from rbforge_core.sandbox.engine import Sandbox
from rbforge_core.tools.runs.sections import MemorySections


def count_cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Cores:
    """Each run in flight has a fork server to itself, since one server can keep only a few cores busy."""

    most_lines = 1

    def __init__(self, jobs: int | None = None) -> None:
        self._jobs = jobs or count_cores()
        self._idle: SimpleQueue[Sandbox] = SimpleQueue()

    def width(self) -> int:
        return self._jobs

    def execute(self, chunk: Chunk, stop: Event) -> None:
        grant = chunk.permit.grant
        sections = MemorySections(chunk.registry) if grant.sections else None
        try:
            sandbox = self._idle.get_nowait()
        except Empty:
            sandbox = Sandbox()
        try:
            for run_id, (_, job) in list(chunk.pending.items()):
                if stop.is_set() or not chunk.start([run_id]):
                    return
                execution = sandbox.execute(job, cancel=None if grant else stop, sections=sections)
                chunk.finish([(run_id, execution)])
        finally:
            self._idle.put(sandbox)

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()
