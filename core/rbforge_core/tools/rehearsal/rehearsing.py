"""One rehearsal. Only a person's surfaces may start one, because unapproved code reads real files here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from rbforge_core.base.errors import RefusedError
from rbforge_core.sandbox import Execution, Grant, Job, RecordedRequest
from rbforge_core.sandbox.services import HostServices, NetworkSettings
from rbforge_core.sandbox.staging.rehearsal import staged_run, staging_kind
from rbforge_core.tools.rehearsal import kept
from rbforge_core.tools.runs import running
from rbforge_core.tools.runs.permits import Permit, trial_permit
from rbforge_core.tools.runs.records import Run, RunKind
from rbforge_core.tools.runs.running import UNWATCHED, Control, RunGroup
from rbforge_core.tools.runs.sections import StagedSections
from rbforge_core.tools.versions.records import Version
from rbforge_core.tools.versions.registry import Registry


@dataclass(frozen=True)
class StagedExecutor:
    """Executes on this machine with writes staged and requests kept back.

    With `keep`, the changes are saved in that new folder for `kept.apply`.
    `clock` is the time that the tool is to see.
    """

    live_reads: bool = False
    replies: Sequence[RecordedRequest] = ()
    keep: Path | None = None
    clock: datetime | None = None

    def __call__(self, group: RunGroup) -> None:
        for run_id, job in list(group.jobs.items()):
            if group.start([run_id]):
                control = replace(group.control, cancel=group.stop_signal(group.control.cancel))
                group.finish([(run_id, self._execute(group.registry, job, control))])

    def _execute(self, registry: Registry, job: Job, control: Control) -> Execution:
        if self.clock:
            job = replace(job, clock=self.clock.timestamp())
        sections = StagedSections(registry)
        network = NetworkSettings(stand_in=True, live_reads=self.live_reads, replies=self.replies)

        def services() -> HostServices:
            sections.reset()
            return HostServices(sections if job.grant.sections else None, network)

        with staged_run(job, services, on_output=control.on_output, cancel=control.cancel) as run:
            if self.keep:
                kept.save(self.keep, run, sections.edits())
        return replace(run.execution, changes=run.execution.changes + sections.changes())


def rehearse(
    registry: Registry,
    version: Version,
    arguments: object,
    control: Control = UNWATCHED,
    *,
    grant: Grant | None = None,
    live_reads: bool = False,
    replies: Sequence[RecordedRequest] = (),
    keep: Path | None = None,
    clock: datetime | None = None,
) -> Run:
    """Call a version under `grant`, by default the one that it asks for."""
    executor = StagedExecutor(live_reads, replies, keep, clock)
    permit = rehearsal_permit(registry, version, grant)
    return running.call(registry, permit, arguments, replace(control, executor=executor))


def rehearsal_permit(registry: Registry, version: Version, grant: Grant | None) -> Permit:
    # A bad setting is reported before a run is recorded.
    staging_kind()
    permit = trial_permit(version, RunKind.REHEARSAL)
    if permit.refusal:
        return permit
    try:
        return replace(permit, grant=registry.resolve(version.proposal.asks if grant is None else grant))
    except RefusedError as error:
        return replace(permit, refusal=f"{version.name} cannot be rehearsed: {error}")
