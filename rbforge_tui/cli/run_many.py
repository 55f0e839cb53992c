"""`rbforge run` with --batch or --broker. Apart, so that a single local run loads none of it."""

import sys
import time
from contextlib import closing

from rbforge_core.hosts import workers
from rbforge_core.hosts.batch import Batch, Cores, Leave, Progress
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.runs.running import Control
from rbforge_core.workspace import Workspace
from rbforge_tui.cli.output import warn
from rbforge_tui.cli.signals import stopped_by_signals

_CLEAR_LINE = "\r\x1b[K"


def on_a_worker(
    workspace: Workspace, name: str, trial: bool, arguments: object, timeout: float | None, broker: str
) -> Run:
    leave = Leave(workspace.registry, name, trial=trial)
    pool = workers.Workers(workers.Broker.connect(broker, warn), warn)
    with stopped_by_signals() as stop:
        return workers.run_once(pool, leave, arguments, Control(timeout, cancel=stop))


def batch(
    workspace: Workspace,
    name: str,
    trial: bool,
    path: str,
    timeout: float | None,
    broker: str | None,
    jobs: int | None,
    resume: bool | None,
) -> bool:
    """Whether every line was ok."""
    leave, meter = Leave(workspace.registry, name, trial=trial), _Meter()
    executor = (
        Cores(jobs)
        if broker is None
        else workers.Chunks(workers.Workers(workers.Broker.connect(broker, warn), meter.note), jobs)
    )
    with closing(executor), closing(meter), stopped_by_signals() as stop:
        progress = Batch(leave, path, executor, timeout).run(
            meter.give, resume=resume, stop=stop, note=meter.note, watch=meter.watch
        )
    warn(f"{'done' if progress.complete else 'stopped'}: {progress}")
    if progress.uncontained:
        warn("warning: this ran UNCONTAINED")
    if progress.can_continue:
        warn("the same command runs the lines that have not run, and prints every result")
    return progress.complete and not progress.failed


class _Meter:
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
