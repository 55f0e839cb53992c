"""One held call: rehearse it, ask a person, and make exactly the rehearsed changes real."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from rbforge_core.base.errors import RBForgeError, error_text
from rbforge_core.conversations.held import CallToHold, hold, try_lock
from rbforge_core.conversations.records import HoldCause
from rbforge_core.ledger import Ledger, retention
from rbforge_core.sandbox import Execution, Outcome, RecordedRequest
from rbforge_core.sandbox.changes import some_paths
from rbforge_core.sandbox.services import HostServices, NetworkSettings
from rbforge_core.sandbox.staging.rehearsal import NONE, staging_kind
from rbforge_core.tools.holding.read_files import ReadFiles
from rbforge_core.tools.rehearsal import kept
from rbforge_core.tools.rehearsal.rehearsing import execute_staged
from rbforge_core.tools.runs import run_log
from rbforge_core.tools.runs.permits import PermitCheck
from rbforge_core.tools.runs.records import NOT_STARTED, Run, RunKind
from rbforge_core.tools.runs.sections import StoredSection
from rbforge_core.tools.undo.sections import with_sections

if TYPE_CHECKING:
    from rbforge_core.tools.runs.running import RunGroup

_KEPT = "held"
_READING_METHODS = ("GET", "HEAD")


class HeldRun:
    """For a run that has started. Its caller learns nothing that the tool read until a person allows it."""

    def __init__(self, group: "RunGroup", run_id: int, give_up: Event | None = None) -> None:
        """`give_up` ends a wait, as the caller's own `cancel` does, but does not stop the tool."""
        self._group, self._registry, self._ledger = group, group.registry, group.ledger
        self._run, self._job = group.run(run_id), group.jobs[run_id]
        self._cause = HoldCause.ASK if group.asks else HoldCause.ALERT
        self._stop, self._give_up = group.stop_signal(group.control.cancel), give_up or Event()
        self._reads = ReadFiles(self._registry, self._job.grant)
        self._was_allowed = False
        self._refusal: Execution | None = None

    def execute(self) -> None:
        """Take the run to its end, and have the group record it."""
        if staging_kind() == NONE:
            error = "this call must be rehearsed for a person to allow, and this machine cannot contain that"
            self._finish(Execution(Outcome.REFUSED, error=error, containment=NOT_STARTED, returncode=1))
            return
        with _kept_folder(self._ledger, self._run.id) as folder:
            network = NetworkSettings(hold=self._hold_request, hold_reads=True)
            control = replace(self._group.control, cancel=self._stop)
            staged = execute_staged(self._registry, self._job, control, network, folder)
            execution = staged.execution
            if execution.outcome is Outcome.REFUSED:
                self._finish(execution)
                return
            self._reads.note(execution)
            rehearsal = self._record(execution)
            try:
                refusal = self._refusal or self._why_not_allowed(rehearsal, staged.obstacles)
            except KeyboardInterrupt:
                self._withhold(
                    _failure(Outcome.CANCELLED, "the call was cancelled while it waited"), execution
                )
                raise
            if refusal:
                self._withhold(refusal, execution)
            elif rehearsal.ok and (staged.edits or execution.changes):
                self._apply(folder, execution)
            else:
                self._finish(_as_real(execution))

    def _hold_request(self, request: RecordedRequest, is_wanted: Callable[[], bool]) -> str:
        """Called in the gateway's threads. After an alert a GET waits too, because its URL can carry data."""
        if self._refusal:
            return self._refusal.error
        only_reads = request.method in _READING_METHODS
        if only_reads and not self._group.has_alert():
            return ""
        cause = HoldCause.REQUEST if self._cause is HoldCause.ASK and not only_reads else HoldCause.ALERT
        shown = RecordedRequest.from_dict(self._run.private.mask(asdict(replace(request, error=""))))
        refusal = self._ask(replace(self._call(cause), request=shown), is_wanted)
        if refusal is None:
            # An alert can be dismissed without a look at this call, which is not enough for `--ask`.
            self._was_allowed |= cause is HoldCause.REQUEST or self._cause is HoldCause.ALERT
            return ""
        if is_wanted():
            self._refusal = self._refusal or refusal
            self._stop.set()
        return refusal.error

    def _why_not_allowed(self, rehearsal: Run, obstacles: tuple[str, ...]) -> Execution | None:
        if rehearsal.outcome is Outcome.CANCELLED:
            return _failure(Outcome.CANCELLED, "the run was cancelled")
        if rehearsal.ok and obstacles:
            # The obstacles name files, so they are for the person alone.
            return _failure(
                Outcome.NOT_APPLIED,
                "nothing was changed, because the call could not be rehearsed exactly; "
                f"a person can read why with `rbforge runs show {rehearsal.id}`",
            )
        changes = rehearsal.changes if rehearsal.ok else ()
        if self._was_allowed and not changes:
            return None
        return self._ask(replace(self._call(self._cause), run_id=rehearsal.id, changes=changes))

    def _ask(self, call: CallToHold, is_wanted: Callable[[], bool] = lambda: True) -> Execution | None:
        """Wait for a person. Returns how the run ends if it may not go on."""

        def is_cancelled() -> bool:
            return self._stop.is_set() or self._give_up.is_set()

        if on_hold := self._group.control.on_hold:
            on_hold()
        try:
            if reason := hold(self._ledger, call, lambda: not is_cancelled() and is_wanted()):
                return _failure(Outcome.CANCELLED if is_cancelled() else Outcome.DENIED, reason)
            permit = PermitCheck(self._registry, self._group.permit).now()
        except (RBForgeError, OSError) as error:
            return _failure(Outcome.DENIED, f"the call could not wait for a person: {error_text(error)}")
        if permit.refusal or permit.grant != self._group.permit.grant:
            why = permit.refusal or "its grant was changed while the call waited"
            return _failure(Outcome.NOT_APPLIED, f"nothing was changed: {why}")
        return None

    def _call(self, cause: HoldCause) -> CallToHold:
        run = self._run
        arguments = json.loads(run.arguments or "null")
        return CallToHold(run.name, arguments, cause, run.origin.conversation, run.origin.call, run.id)

    def _record(self, execution: Execution) -> Run:
        """The rehearsal is a run of its own, so that what was denied can still be read. Returned masked."""
        rehearsal = run_log.add(self._ledger, replace(self._run, kind=RunKind.REHEARSAL))
        return run_log.finish(self._ledger, rehearsal, execution).masked()

    def _apply(self, folder: Path, execution: Execution) -> None:
        registry = self._registry
        sections: list[StoredSection] = []

        def apply() -> Execution:
            if changed := self._reads.changed():
                names = some_paths(changed, str(registry.folder.resolve()))
                return _failure(
                    Outcome.NOT_APPLIED,
                    f"nothing was changed, because {names} changed while the call waited; call it again",
                )
            try:
                sections.extend(kept.apply(registry, folder))
            except (RBForgeError, OSError) as error:
                return _failure(Outcome.NOT_APPLIED, error_text(error))
            return _as_real(execution)

        applied = self._group.recorded(self._run.id, HostServices(), apply)
        if applied.outcome is Outcome.NOT_APPLIED:
            self._withhold(_failure(applied.outcome, applied.error), execution)
        else:
            self._finish(with_sections(registry, applied, sections) if sections else applied)

    def _withhold(self, refusal: Execution, execution: Execution) -> None:
        """End the run with no result. The ledger still lists the requests that were really sent."""
        sent = tuple(request for request in execution.requests if request.sent)
        if any(request.method not in _READING_METHODS for request in sent):
            note = "The requests that a person allowed earlier in this call were sent"
            refusal = replace(refusal, error=f"{refusal.error}. {note}")
        ended = replace(refusal, requests=sent, containment=execution.containment)
        self._group.finish([(self._run.id, ended)], tell_requests=False)

    def _finish(self, execution: Execution) -> None:
        self._group.finish([(self._run.id, execution)])


def _failure(outcome: Outcome, error: str) -> Execution:
    return Execution(outcome, error=error, returncode=1)


def _as_real(execution: Execution) -> Execution:
    """A rehearsal's result, without the changes that it only staged."""
    return replace(execution, changes=(), staging="", caveats=())


@contextmanager
def _kept_folder(ledger: Ledger, run_id: int) -> Iterator[Path]:
    """Where the staged bytes wait. Those of a process that died are removed by the next held call."""
    folder = retention.run_folder(ledger.db, run_id) / _KEPT
    for other in folder.parent.parent.glob(f"*/{_KEPT}"):
        with try_lock(_lock_of(ledger, other)) as is_abandoned:
            if is_abandoned:
                _remove(other)
    with try_lock(_lock_of(ledger, folder)):
        try:
            yield folder
        finally:
            _remove(folder)


def _lock_of(ledger: Ledger, folder: Path) -> Path:
    return ledger.path.with_name("waiters") / f"run-{folder.parent.name}.lock"


def _remove(folder: Path) -> None:
    kept.discard(folder)
    with suppress(OSError):
        folder.parent.rmdir()
