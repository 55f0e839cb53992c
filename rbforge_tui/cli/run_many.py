"""`rbforge run` with --batch or --broker. A single local run never imports this module."""

import sys
import time
from collections.abc import Callable
from contextlib import closing

from rbforge_core.hosts.batch.batch import Batch, Progress
from rbforge_core.hosts.batch.cores import LocalExecutor
from rbforge_core.hosts.workers.broker import Broker
from rbforge_core.hosts.workers.submitting.pool import WorkerPool
from rbforge_core.hosts.workers.submitting.runs import WorkerExecutor
from rbforge_core.tools.runs.permits import PermitCheck, run_permit, trial_permit
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.versions.registry import Registry
from rbforge_tui.cli.output import warn
from rbforge_tui.cli.signals import stopped_by_signals

_CLEAR_LINE = "\r\x1b[K"


def on_a_worker(call: Callable[[Control], Run], timeout: float | None, broker: str) -> Run:
    executor = WorkerExecutor(WorkerPool(Broker.connect(broker, warn), warn))
    with stopped_by_signals() as stop:
        return call(Control(timeout, cancel=stop, executor=executor))


def batch(
    registry: Registry,
    name: str,
    trial: bool,
    path: str,
    timeout: float | None,
    broker: str | None,
    jobs: int | None,
    resume: bool | None,
) -> bool:
    """Whether every line was ok."""
    permit = trial_permit(registry.newest(name)) if trial else run_permit(registry, name)
    with closing(_ProgressLine()) as display, closing(LocalExecutor(jobs)) as local:
        pool = None if broker is None else WorkerPool(Broker.connect(broker, warn), display.note)
        executor = WorkerExecutor(pool, jobs) if pool else local
        with stopped_by_signals() as stop:
            progress = Batch(PermitCheck(registry, permit), path, executor, timeout).run(
                display.give, resume=resume, stop=stop, note=display.note, watch=display.watch
            )
    warn(f"{'done' if progress.complete else 'stopped'}: {progress}")
    if progress.uncontained:
        warn("warning: this ran UNCONTAINED")
    if progress.can_continue:
        warn("the same command runs the lines that have not run, and prints every result")
    return progress.complete and not progress.failed


class _ProgressLine:
    """Progress on stderr: one line that is rewritten on a terminal, else a line now and then."""

    def __init__(self) -> None:
        self._in_place = sys.stderr.isatty()
        self._shares_screen = self._in_place and sys.stdout.isatty()
        self._period = 0.2 if self._in_place else 5
        self._shown_at = time.monotonic()
        self._showing = False

    def give(self, line: str) -> None:
        if self._shares_screen:
            self.close()
        sys.stdout.write(f"{line}\n")
        sys.stdout.flush()

    def note(self, text: str) -> None:
        self.close()
        warn(text)

    def watch(self, progress: Progress) -> None:
        if time.monotonic() - self._shown_at >= self._period:
            self._shown_at, self._showing = time.monotonic(), self._in_place
            sys.stderr.write(f"{_CLEAR_LINE}{progress}" if self._in_place else f"{progress}\n")
            sys.stderr.flush()

    def close(self) -> None:
        if self._showing:
            self._showing = False
            sys.stderr.write(_CLEAR_LINE)
            sys.stderr.flush()
