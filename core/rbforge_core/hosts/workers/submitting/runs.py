"""Having workers execute runs."""

from collections.abc import Callable
from threading import Event
from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError, RefusedError
from rbforge_core.hosts.workers.channel import PeerChannel, PeerLostError
from rbforge_core.hosts.workers.messages import PART_SIZE, RunsWork, tool_to_dict
from rbforge_core.hosts.workers.submitting.pool import MOST_LOSSES, WorkerPool
from rbforge_core.sandbox import Execution, Outcome
from rbforge_core.sandbox.grant import covers_section
from rbforge_core.tools.runs.running import RunGroup
from rbforge_core.tools.runs.sections import MemorySections

_MOST_BY_DEFAULT = 256


class WorkerExecutor:
    """Has workers execute runs. By default a batch keeps two chunks in flight for each of their slots."""

    most_lines = 100

    def __init__(self, workers: WorkerPool, jobs: int | None = None) -> None:
        self._workers, self._jobs = workers, jobs

    def width(self) -> int:
        return self._jobs or min(_MOST_BY_DEFAULT, 2 * max(1, self._workers.slots()))

    def execute(self, chunk: RunGroup, stop: Event) -> None:
        losses = 0
        while chunk.jobs and (channel := self._workers.assign("runs", _work(chunk), stop)):
            before = len(chunk.jobs)
            try:
                with channel:
                    _serve_worker(channel, chunk, stop)
            except PeerLostError as loss:
                chunk.lose(f"worker {channel.peer} was lost while it ran")
                self._workers.note(f"worker {channel.peer} is lost ({loss}); its job goes to another")
            losses = losses + 1 if len(chunk.jobs) == before else 0
            if losses == MOST_LOSSES:
                raise RBForgeError(f"gave up: {losses} workers in a row were lost over the same job")

    def __call__(self, group: RunGroup) -> None:
        """As the executor of a single call."""
        self.execute(group, group.control.cancel or Event())


def section_handlers(executing: Callable[[], RunGroup | None]) -> dict[str, Callable[..., Any]]:
    """A worker has no memory file, so a `sections` grant is served, and checked again, here."""

    def sections(path: str) -> MemorySections:
        group = executing()
        if not (group and group.started and covers_section(group.permit.grant.sections, path)):
            raise RefusedError(f"the section {path} is not granted")
        return group.sections

    return {
        "read_section": lambda path: sections(path).read(path),
        "update_section": lambda path, value: sections(path).update(path, value),
    }


def _work(chunk: RunGroup) -> RunsWork:
    """The worker asks for the arguments that do not fit, since a job cannot travel in parts."""
    runs: list[tuple[int, str | None]] = []
    room = PART_SIZE
    for run_id, job in chunk.jobs.items():
        fits = len(job.arguments) <= room
        runs.append((run_id, job.arguments if fits else None))
        if fits:
            room -= len(job.arguments)
    return RunsWork(tool_to_dict(chunk.permit.proposal, next(iter(chunk.jobs.values()))), runs)


def _serve_worker(channel: PeerChannel, chunk: RunGroup, stop: Event) -> None:
    failures: list[Exception] = []

    def report(ended: list[tuple[int, Json]], starting: list[int]) -> bool:
        try:
            chunk.finish([(run_id, Execution.from_dict(values)) for run_id, values in ended])
            return not starting or (not stop.is_set() and chunk.start(starting, channel.peer))
        except Exception as error:
            # The submitter's own failure, such as a full disk, must not be recorded as the worker's.
            failures.append(error)
            return False

    grant = chunk.permit.grant
    channel.cancel = chunk.stop_signal(None if grant else stop)
    channel.handlers = section_handlers(lambda: chunk) | {
        "report": report,
        "arguments": lambda run_id: chunk.jobs[run_id].arguments,
    }
    try:
        channel.ask("begin")
    except RefusedError as refusal:
        chunk.lose(f"worker {channel.peer} failed: {refusal}")
        chunk.set_worker(list(chunk.jobs), channel.peer)
        chunk.end(Outcome.REFUSED, f"worker {channel.peer} refused the run: {refusal}")
    if failures:
        raise failures[0]
    chunk.lose(f"worker {channel.peer} gave no result")
