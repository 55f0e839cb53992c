"""Cutting the input into chunks, keeping a bounded number in flight, and giving the results in order."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from threading import Condition, Event
from typing import Protocol

from rbforge_core.base.clock import span
from rbforge_core.base.data import parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath
from rbforge_core.hosts.batch.input_lines import InputLine, InputReader, lines_of
from rbforge_core.hosts.batch.journal import HELD_BACK, BatchJournal
from rbforge_core.sandbox import Outcome
from rbforge_core.tools.runs import run_log
from rbforge_core.tools.runs.permits import PermitCheck
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.runs.running import Control, RunGroup

MOST_IN_FLIGHT = 1024
# Long enough to hide a broker's cost, and short enough that a lost chunk is little lost work.
_CHUNK_SECONDS = 0.5
# How far runs may get ahead of the output, behind a slow line or a reader that has stopped.
_MOST_AHEAD = 20_000
_TICK_SECONDS = 0.2
_NOT_AN_ARRAY = "begins an array, but a batch has one JSON object on each line; `jq -c '.[]'` converts it"


class ChunkExecutor(Protocol):
    """Where a batch's chunks are executed."""

    most_lines: int
    """In one chunk."""

    def width(self) -> int:
        """How many chunks should be in flight at this moment."""

    def execute(self, chunk: RunGroup, stop: Event) -> None:
        """Called from many threads. After `stop`, nothing more starts; a run with a grant is left to end."""


@dataclass
class Progress:
    """`given` counts results in input order, of which `kept` are from before an interruption."""

    total: int | None = None
    given: int = 0
    failed: int = 0
    kept: int = 0
    uncontained: bool = False
    complete: bool = False
    can_continue: bool = False
    began: float = field(default_factory=time.monotonic)

    def __str__(self) -> str:
        rate = max(0, self.given - self.kept) / max(time.monotonic() - self.began, 1e-3)
        parts = [f"{self.given:,}{'' if self.total is None else f' of {self.total:,}'} lines"]
        parts += [f"{self.failed:,} failed", f"{rate:,.{0 if rate > 10 else 1}f} a second"]
        if self.total and rate and not self.complete:
            parts.append(f"{span((self.total - self.given) / rate)} left")
        return ", ".join(parts)


class Batch:
    """One tool over a file with an object of arguments on each line. `-` is standard input."""

    def __init__(
        self, check: PermitCheck, path: StrPath, executor: ChunkExecutor, timeout: float | None = None
    ) -> None:
        self._check, self._path, self._executor = check, path, executor
        self._control = Control(timeout)
        self._journal = BatchJournal(check, path)
        self._progress = Progress()
        self._changed = Condition()
        self._halt = Event()
        self._failure: BaseException | None = None
        self._in_flight = self._taken = 0
        self._chunk_lines = 1
        self._held_back = False

    def run(
        self,
        give: Callable[[str], None],
        *,
        resume: bool | None = None,
        stop: Event | None = None,
        note: Callable[[str], None] = lambda _text: None,
        watch: Callable[[Progress], None] = lambda _progress: None,
    ) -> Progress:
        """Call `give` with each line's result as JSON, from the first line even when continuing.

        An interrupted batch is continued by default. `resume=False` restarts it, and `resume=True` fails if
        there is none to continue.
        """
        journal, progress = self._journal, self._progress
        with journal.opened(resume, note):
            progress.total, progress.began = journal.total, time.monotonic()
            reader = InputReader(lines_of(self._path), self._changed)
            try:
                with ThreadPoolExecutor(MOST_IN_FLIGHT, "batch") as threads:
                    try:
                        self._dispatch(reader, threads, give, stop or Event(), watch)
                    finally:
                        self._halt.set()
            finally:
                with self._changed:
                    reader.close()
            while self._give_next(give):
                pass
            if failure := self._failure or reader.failure:
                raise failure
            unfinished = self._held_back or not progress.complete
            progress.can_continue = unfinished and not journal.piped and journal.any_spent()
            if not progress.can_continue:
                journal.drop()
        return progress

    def _dispatch(
        self,
        reader: InputReader,
        threads: ThreadPoolExecutor,
        give: Callable[[str], None],
        stop: Event,
        watch: Callable[[Progress], None],
    ) -> None:
        progress = self._progress
        while not (stop.is_set() or self._halt.is_set()):
            # A held call is rehearsed on what the one before it left.
            width = 1 if self._check.first.ask else min(self._executor.width(), MOST_IN_FLIGHT)
            with self._changed:
                while self._in_flight < width and (lines := reader.take(self._room(width))):
                    self._in_flight += 1
                    self._taken = lines[-1].place
                    threads.submit(self._work, lines)
                in_flight, exhausted = self._in_flight, reader.exhausted
            gave = self._give_next(give)
            watch(progress)
            if exhausted and not in_flight and not gave:
                progress.complete = progress.given == self._taken
                return
            with self._changed:
                if not gave and self._in_flight == in_flight and not self._may_send(reader, width):
                    self._changed.wait(_TICK_SECONDS)

    def _may_send(self, reader: InputReader, width: int) -> bool:
        return reader.waiting and self._in_flight < width and self._room(width) > 0

    def _room(self, width: int) -> int:
        """How many lines the next chunk may have."""
        total = self._progress.total
        # Chunks get smaller towards the end of the input, so that the last ones finish together.
        share = self._chunk_lines if total is None else max(1, (total - self._taken) // width)
        return min(self._chunk_lines, share, _MOST_AHEAD - (self._taken - self._progress.given))

    def _give_next(self, give: Callable[[str], None]) -> bool:
        progress = self._progress
        found = self._journal.result(progress.given + 1) if progress.given < self._taken else None
        if found is None:
            return False
        outcome, output = found
        give(output)
        progress.given += 1
        progress.failed += outcome != Outcome.OK
        self._held_back |= outcome in HELD_BACK
        return True

    def _work(self, lines: list[InputLine]) -> None:
        try:
            fresh = [line for line in lines if not self._journal.is_kept(line)]
            with self._changed:
                self._progress.kept += len(lines) - len(fresh)
            if fresh and not self._halt.is_set():
                self._execute(fresh)
        except BaseException as error:
            self._failure = self._failure or error
            self._halt.set()
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def _execute(self, lines: list[InputLine]) -> None:
        journal = self._journal
        places: dict[int, tuple[int, int]] = {}
        durations: list[float] = []

        def ended(run: Run) -> None:
            journal.end(*places[run.id], run)
            durations.append(run.duration_ms / 1000)
            if run.containment == "uncontained":
                self._progress.uncontained = True

        permit = self._check.now()
        control = replace(self._control, cancel=None if permit.grant else self._halt)
        chunk = RunGroup(
            self._check.registry, permit, control, ended, lambda run: journal.mark_spent(places[run.id][0])
        )
        runs = [self._begin(chunk, line) for line in lines]
        with chunk.registry.ledger.db.transaction():
            for line, run in zip(lines, runs, strict=True):
                places[run.id] = line.place, line.number
                journal.add(line, run.id or None)
                if run.id not in chunk.jobs:
                    journal.end(line.place, line.number, run)
        chunk.execute(lambda group: self._executor.execute(group, self._halt))
        if seconds := sum(durations):
            fitting = int(_CHUNK_SECONDS * len(durations) / seconds)
            self._chunk_lines = max(1, min(fitting, 4 * len(lines), self._executor.most_lines))

    def _begin(self, chunk: RunGroup, line: InputLine) -> Run:
        try:
            if isinstance(line.text, InputError):
                raise line.text
            if line.place == 1 and line.text.lstrip().startswith("["):
                raise InputError(f"line {line.number} {_NOT_AN_ARRAY}")
            return chunk.begin(parse_json(line.text, f"line {line.number}"))
        except InputError as error:
            # Nothing was asked of the tool, so the ledger has no run.
            return replace(
                run_log.new_run(chunk.permit, None), outcome=Outcome.BAD_ARGUMENTS, error=str(error)
            )
