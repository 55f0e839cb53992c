"""The one path for tool code: begin, start, execute, finish. `RunGroup.start` is its only gate."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from threading import Event

from rbforge_core import sandbox
from rbforge_core.base.data import to_json
from rbforge_core.base.errors import InputError, RBForgeError
from rbforge_core.base.limits import Limit
from rbforge_core.base.private_arguments import MASK, PrivateArguments
from rbforge_core.sandbox import Execution, Job, Outcome
from rbforge_core.sandbox.services import HostServices
from rbforge_core.tools import schema
from rbforge_core.tools.checks import entry_point
from rbforge_core.tools.packages import preparing
from rbforge_core.tools.runs import run_log
from rbforge_core.tools.runs.permits import Permit, PermitCheck, current_permit, run_permit
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.runs.revocations import RevocationWatch, StopSignal
from rbforge_core.tools.runs.run_limits import AllowedLimits
from rbforge_core.tools.runs.sections import MemorySections
from rbforge_core.tools.versions.records import NO_ORIGIN, Origin
from rbforge_core.tools.versions.registry import Registry

NEVER_TWICE = "it may or may not have taken effect, and a tool with a grant is never run twice"

_PROBLEMS_SHOWN = 5
_WHOLE_FLOAT = re.compile(r"(?:\.0|e\+\d+)[,\]}]")

Executor = Callable[["RunGroup"], None]
"""Executes a group's pending runs. It must ask `start` first, and give each execution to `finish`."""


def execute_here(
    group: "RunGroup", execute: Callable[..., Execution] | None = None, give_up: Event | None = None
) -> None:
    """The executor for this machine, and the only one that can hold a call for a person.

    `execute` is that of a sandbox other than the shared one. `give_up` ends a held call's wait.
    """
    execute, control = execute or sandbox.execute, group.control
    services = HostServices(group.sections if group.permit.grant.sections else None)
    for run_id, job in list(group.jobs.items()):
        if not group.start([run_id], can_hold=True):
            continue
        if group.holds:
            from rbforge_core.tools.holding.held_run import HeldRun

            HeldRun(group, run_id, give_up).execute()
        else:
            stop = group.stop_signal(control.cancel)
            work = partial(execute, job, on_output=control.on_output, cancel=stop, services=services)
            group.finish([(run_id, group.recorded(run_id, services, work))])


@dataclass(frozen=True)
class Control:
    """How a caller bounds, watches and stops a call, where the call came from, and who executes it."""

    timeout: float | None = None
    origin: Origin = NO_ORIGIN
    on_output: Callable[[str], None] | None = None
    cancel: Event | None = None
    observe: bool = False
    """Report what an active tool tries, as is always done for a trial."""
    executor: Executor = execute_here
    on_hold: Callable[[], None] | None = None
    """Told each time that the call starts to wait for a person."""

    def __post_init__(self) -> None:
        timeout = self.timeout
        if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
            raise InputError(f"the timeout must be a positive number of seconds, not {timeout!r}")


UNWATCHED = Control()


def call(registry: Registry, permit: Permit, arguments: object, control: Control = UNWATCHED) -> Run:
    """Make one recorded call. Whatever the arguments are and the tool does, the answer is a Run."""
    ended: list[Run] = []
    group = RunGroup(registry, permit, control, ended.append)
    run = group.begin(arguments)
    group.execute(control.executor)
    return ended[-1] if ended else run


def call_active(registry: Registry, name: str, arguments: object, control: Control = UNWATCHED) -> Run:
    """Call whichever version of `name` is active, under its grant."""
    run = call(registry, current_permit(registry, name), arguments, control)
    # A new version or grant may have come between begin and start. That is no reason to fail the caller.
    if run.outcome is Outcome.NOT_ADMITTED and not (permit := run_permit(registry, name)).refusal:
        return call(registry, permit, arguments, control)
    return run


class RunGroup:
    """Runs under one permit, from their first record to their last. One thread at a time may use it.

    A single call is a group of one, and a batch has a group for each chunk. `on_start` and `on_end` are
    called inside the ledger's transaction, and `on_start` only for runs with a grant. If that transaction
    fails after a run has executed, `on_end` is called again, outside it, with the run marked as not recorded.
    """

    def __init__(
        self,
        registry: Registry,
        permit: Permit,
        control: Control,
        on_end: Callable[[Run], None],
        on_start: Callable[[Run], None] | None = None,
    ) -> None:
        self.registry, self.permit, self.control = registry, permit, control
        # Kept, so that a run ends in the ledger where it began even if the project is replaced meanwhile.
        self.ledger = registry.ledger
        #: The jobs of the runs that have not ended, by run id, in order.
        self.jobs: dict[int, Job] = {}
        self.started: set[int] = set()
        #: As of the last `start`: whether calls wait for a person, and whether the approval is the reason.
        self.holds = self.asks = False
        #: What serves a `sections` grant. Runs with a grant execute one at a time, so they can share it.
        self.sections = MemorySections(registry)
        self._runs: dict[int, Run] = {}
        self._on_end, self._on_start = on_end, on_start
        self._revocations = RevocationWatch(registry, permit)

    def begin(self, arguments: object) -> Run:
        """Record a run. One that is refused, or has bad arguments, is over at once and gets no job."""
        permit, proposal, ledger = self.permit, self.permit.proposal, self.ledger
        text, fault = _check_arguments(permit, arguments)
        run = run_log.add(ledger, run_log.new_run(permit, text, self.control.origin))
        if permit.refusal or text is None or fault:
            outcome = Outcome.NOT_ADMITTED if permit.refusal else Outcome.BAD_ARGUMENTS
            return run_log.give_up(ledger, run, outcome, permit.refusal or fault)
        try:
            packages = self._packages
        except RBForgeError as error:
            return run_log.give_up(ledger, run, Outcome.REFUSED, str(error))
        self._runs[run.id] = run
        self.jobs[run.id] = Job(
            source=proposal.source,
            entry=entry_point(proposal),
            arguments=text,
            grant=permit.grant,
            workspace=self.registry.folder,
            timeout=self.control.timeout or self._limits.given.seconds,
            memory=self._limits.memory,
            observe=self.control.observe or permit.kind.is_tryout,
            web=proposal.is_web and not packages,
            packages=packages,
            # A relative path is then refused as the workspace's file, which shows the grant that it needs.
            in_workspace=permit.kind.is_tryout and proposal.wants_power,
            placeholders=proposal.asks.secrets if permit.kind.is_tryout else (),
        )
        return run

    def start(self, ids: Sequence[int], worker: str | None = None, *, can_hold: bool = False) -> bool:
        """Whether these runs may execute now. If the permit no longer holds, the whole group ends.

        So it does if they must wait for a person, unless the executor `can_hold` and then obeys `holds`.
        """
        if not all(run_id in self.jobs and run_id not in self.started for run_id in ids):
            return False
        permit = PermitCheck(self.registry, self.permit).now()
        if permit.refusal or permit.grant != self.permit.grant:
            self.end(Outcome.NOT_ADMITTED, permit.refusal or "its grant was changed while the run waited")
            return False
        self.asks = permit.ask
        self.holds = self.asks or (permit.can_write_or_send and self.has_alert())
        if self.holds and not can_hold:
            why = "it was approved with --ask" if self.asks else "this conversation has an alert"
            self.end(
                Outcome.REFUSED,
                f"a person must allow each call of {permit.proposal.name}, because {why}. "
                "A worker cannot wait for that, so make the call without a broker",
            )
            return False
        if permit.grant.read or permit.grant.write:
            from rbforge_core.sandbox import replacement

            # No tool may see files that a killed undo or apply left half-changed.
            replacement.recover()
        if worker:
            self.set_worker(ids, worker)
        if permit.grant and self._on_start:
            with self.ledger.db.transaction(durable=True):
                for run_id in ids:
                    self._on_start(self._runs[run_id])
        self.started.update(ids)
        return True

    def run(self, run_id: int) -> Run:
        """A run that has not ended, as it was recorded."""
        return self._runs[run_id]

    def has_alert(self) -> bool:
        """Whether the calling conversation has an alert that nobody has dismissed."""
        if not (conversation := self.control.origin.conversation):
            return False
        from rbforge_core.conversations.alerts import standing_alert

        return standing_alert(self.ledger, conversation) is not None

    def stop_signal(self, cancel: Event | None) -> Event:
        """What an executor polls while a run executes. It is set by `cancel`, or by a revocation."""
        return StopSignal(self._revocations, cancel)

    def execute(self, executor: Executor) -> None:
        """Hand the runs to an executor. However it returns, none of them is left open."""
        try:
            if self.jobs:
                executor(self)
        finally:
            self.end()

    def finish(self, executions: Iterable[tuple[int, Execution]], *, tell_requests: bool = True) -> None:
        """Record what the sandbox reported. A report for a run that has not started is ignored.

        Without `tell_requests`, a run's requests are recorded but kept from its caller.
        """

        def tell(run: Run) -> None:
            self._on_end(run if tell_requests else replace(run, requests=()))

        ledger = self.ledger
        ended = [
            (self._take(key), self._with_sections(self._explained(one)))
            for key, one in executions
            if key in self.started
        ]
        try:
            with ledger.db.transaction():
                for run, execution in ended:
                    tell(run_log.finish(ledger, run, execution))
        except (RBForgeError, OSError) as error:
            # The tool has done its work, so a full disk must not cost the caller the result.
            for run, execution in ended:
                tell(run_log.unrecorded(run, execution, error))
        run_log.erase_dropped()

    def recorded(self, run_id: int, services: HostServices, work: Callable[[], Execution]) -> Execution:
        """Call `work`, which must use `services`, and add the files that changed to its execution."""
        sections = self.sections if services.sections else None
        if not (self.jobs[run_id].grant.write or sections):
            return work()
        from rbforge_core.tools.undo.recording import execute_recorded

        def on_interrupt(observed: Execution) -> None:
            self.finish([(run_id, _unknown("it was stopped while it ran", observed))])

        on_snapshot = partial(run_log.note_snapshot, self.ledger, self._runs[run_id])
        return execute_recorded(self.jobs[run_id], services, work, on_interrupt, on_snapshot, sections)

    def set_worker(self, ids: Iterable[int], worker: str) -> None:
        for run_id in ids:
            run = self._runs[run_id]
            self._runs[run_id] = replace(run, origin=replace(run.origin, worker=worker))

    def lose(self, why: str) -> None:
        """Nothing more will be heard of the runs that have started. Those with no grant may start again."""
        if self.permit.grant and self.started:
            self.finish(
                [(run_id, _unknown(why, Execution(Outcome.UNKNOWN))) for run_id in sorted(self.started)]
            )
        self.started.clear()

    def end(
        self, outcome: Outcome = Outcome.CANCELLED, error: str = "stopped before it had a result"
    ) -> None:
        """End every run that is still open."""
        self.lose("it was stopped while it ran")
        self._give_up(list(self.jobs), outcome, error)

    @cached_property
    def _limits(self) -> AllowedLimits:
        return AllowedLimits.of(self.ledger, self.permit.proposal)

    @cached_property
    def _packages(self) -> str:
        """The folder of the version's packages, installed now if need be."""
        proposal, is_admitted = self.permit.proposal, self.permit.kind.needs_admission
        # An admitted version with no lock has no packages, and its source need not be read for them.
        return (
            "" if is_admitted and not proposal.lock else preparing.folder_for(proposal, approved=is_admitted)
        )

    def _explained(self, execution: Execution) -> Execution:
        """The sandbox knows neither why it was told to stop, nor how a tool gets other limits."""
        if execution.outcome is Outcome.NOT_ADMITTED:
            # Callers take this outcome to mean that nothing ran, and call again. Only `start` may give it.
            return _unknown("it had started, but was reported as not admitted", execution)
        if execution.outcome is Outcome.CANCELLED and (decision := self._revocations.found):
            return replace(execution, outcome=Outcome.REVOKED, error=f"stopped while it ran: {decision}")
        return (
            execution
            if execution.outcome is Outcome.OK
            else self._limits.explain(execution, self.control.timeout)
        )

    def _with_sections(self, execution: Execution) -> Execution:
        if not (written := self.sections.take_written()):
            return execution
        from rbforge_core.tools.undo.sections import with_sections

        return with_sections(self.registry, execution, written)

    def _give_up(self, ids: list[int], outcome: Outcome, error: str) -> None:
        ledger = self.ledger
        if ids:
            with ledger.db.transaction():
                for run_id in ids:
                    self._on_end(run_log.give_up(ledger, self._take(run_id), outcome, error))

    def _take(self, run_id: int) -> Run:
        self.started.discard(run_id)
        del self.jobs[run_id]
        return self._runs.pop(run_id)


def _unknown(why: str, observed: Execution) -> Execution:
    error = f"outcome unknown: {why}; {NEVER_TWICE}"
    return replace(observed, outcome=Outcome.UNKNOWN, error=error, containment="unknown", returncode=1)


def _check_arguments(permit: Permit, arguments: object) -> tuple[str | None, str]:
    """The arguments as JSON, if they can be written so, and what is wrong with them."""
    if not isinstance(arguments, dict):
        return None, f"the arguments must be a JSON object, not {type(arguments).__name__}"
    try:
        text = to_json(arguments, "the arguments object", Limit.ARGUMENTS)
    except InputError as error:
        return None, str(error)
    if permit.refusal:
        return text, ""
    if MASK in text and _holds_a_mask(permit, arguments):
        return text, f"bad arguments: {MASK} stands for a private value that was not stored; give it again"
    if found := schema.problems(permit.proposal.schema, arguments):
        more = f"; and {len(found) - _PROBLEMS_SHOWN} more" if len(found) > _PROBLEMS_SHOWN else ""
        return text, f"bad arguments: {'; '.join(map(str, found[:_PROBLEMS_SHOWN]))}{more}"
    try:
        if (filled := schema.with_defaults(permit.proposal.schema, arguments)) is not arguments:
            text = to_json(filled, "the arguments with their defaults", Limit.ARGUMENTS)
    except InputError as error:
        return text, f"bad arguments: {error}"
    if _WHOLE_FLOAT.search(text):
        whole = schema.with_integers(permit.proposal.schema, filled)
        text = to_json(whole, "the arguments", Limit.ARGUMENTS)
    return text, ""


def _holds_a_mask(permit: Permit, arguments: object) -> bool:
    return MASK in PrivateArguments(permit.proposal.schema).values(arguments)
