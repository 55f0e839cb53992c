"""Runs that travel together, and the rules for starting them that hold wherever they are executed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from threading import Event
from typing import Protocol

from rbforge_core.base.errors import NotFoundError
from rbforge_core.sandbox import Execution, Job, Outcome
from rbforge_core.tools.runs import run_log, running
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.runs.running import Control, Permit
from rbforge_core.tools.versions.registry import Registry

NEVER_TWICE = "it may or may not have taken effect, and a tool with a grant is never run twice"


class Leave:
    """What the ledger allows, as time passes, for the version that was current when this was made."""

    def __init__(self, registry: Registry, name: str, *, trial: bool = False) -> None:
        self.registry = registry
        self.first = running.trial_permit(registry.newest(name)) if trial else running.permit(registry, name)

    def now(self) -> Permit:
        first, name = self.first, self.first.proposal.name
        if first.kind != "run":
            return first
        try:
            permit = running.permit(self.registry, name)
        except NotFoundError as error:
            return Permit(first.proposal, first.kind, first.number, refusal=str(error))
        if permit.proposal.digest == first.proposal.digest:
            return permit
        refusal = f"version {first.number} of {name} has been replaced by version {permit.number}"
        return Permit(first.proposal, first.kind, first.number, refusal=refusal)


class Chunk:
    """Recorded runs of one version under one grant. One thread at a time may use it.

    `on_start` and `on_end` are called inside the ledger's transaction. `on_start` hears only of runs with a
    grant.
    """

    def __init__(
        self,
        leave: Leave,
        on_end: Callable[[Run], None],
        on_start: Callable[[Run], None] | None = None,
    ) -> None:
        self.registry = leave.registry
        self.permit = leave.now()
        #: The runs that have not ended, by id, in order.
        self.pending: dict[int, tuple[Run, Job]] = {}
        self.started: set[int] = set()
        self._leave, self._on_end, self._on_start = leave, on_end, on_start

    def add(self, arguments: object, control: Control) -> Run:
        """Record a run. One that is refused, or has bad arguments, is over at once and is not pending."""
        run, job = running.begin(self.registry, self.permit, arguments, control)
        if job:
            self.pending[run.id] = run, job
        return run

    def start(self, ids: Sequence[int], worker: str | None = None) -> bool:
        """Give leave to execute these runs, unless the approval has changed: that ends the whole chunk."""
        if not all(run_id in self.pending and run_id not in self.started for run_id in ids):
            return False
        permit = self._leave.now()
        if permit.refusal or permit.grant != self.permit.grant:
            self.end(run_log.NOT_ADMITTED, permit.refusal or "its grant was changed while the run waited")
            return False
        self.attribute(ids, worker)
        if permit.grant and self._on_start:
            with self.registry.ledger.db.transaction(durable=True):
                for run_id in ids:
                    self._on_start(self.pending[run_id][0])
        self.started.update(ids)
        return True

    def attribute(self, ids: Iterable[int], worker: str | None) -> None:
        for run_id in ids:
            run, job = self.pending[run_id]
            if run.origin.worker != worker:
                self.pending[run_id] = replace(run, origin=replace(run.origin, worker=worker)), job

    def finish(self, executions: Iterable[tuple[int, Execution]]) -> None:
        with self.registry.ledger.db.transaction():
            for run_id, execution in executions:
                if run_id in self.started:
                    self._on_end(running.finish(self.registry, self._take(run_id), execution))

    def lose(self, why: str) -> None:
        """Nothing more will be heard of the runs that have started. Those with no grant may start again."""
        if self.permit.grant:
            self._give_up(sorted(self.started), run_log.UNKNOWN, f"outcome unknown: {why}; {NEVER_TWICE}")
        self.started.clear()

    def end(self, outcome: str = Outcome.CANCELLED, error: str = "stopped before it had a result") -> None:
        """End every run that is still pending."""
        self.lose("it was stopped while it ran")
        self._give_up(list(self.pending), outcome, error)

    def _give_up(self, ids: list[int], outcome: str, error: str) -> None:
        if ids:
            with self.registry.ledger.db.transaction():
                for run_id in ids:
                    self._on_end(running.give_up(self.registry, self._take(run_id), outcome, error))

    def _take(self, run_id: int) -> Run:
        self.started.discard(run_id)
        return self.pending.pop(run_id)[0]


class Executor(Protocol):
    """Where chunks are executed."""

    most_lines: int
    """In one chunk."""

    def width(self) -> int:
        """How many chunks should be in flight at this moment."""

    def execute(self, chunk: Chunk, stop: Event) -> None:
        """Called from many threads. After `stop`, nothing more starts; a run with a grant is left to end."""
