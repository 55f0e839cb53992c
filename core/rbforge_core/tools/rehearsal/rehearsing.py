"""One rehearsal. Only a person's surfaces may start one, because unapproved code reads real files here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from rbforge_core.base.errors import RefusedError
from rbforge_core.sandbox import Grant, Job, RecordedRequest
from rbforge_core.sandbox.services import HostServices, NetworkSettings
from rbforge_core.sandbox.staging.rehearsal import StagedRun, staged_run, staging_kind
from rbforge_core.tools.rehearsal import kept
from rbforge_core.tools.runs import running
from rbforge_core.tools.runs.permits import Permit, trial_permit
from rbforge_core.tools.runs.records import Run, RunKind
from rbforge_core.tools.runs.running import UNWATCHED, Control, RunGroup
from rbforge_core.tools.runs.sections import StagedSections, section_changes
from rbforge_core.tools.versions.records import Version
from rbforge_core.tools.versions.registry import Registry


@dataclass(frozen=True)
class StagedExecutor:
    """Executes on this machine with writes staged and requests kept back.

    `clock` is the time that the tool is to see.
    """

    live_reads: bool = False
    replies: Sequence[RecordedRequest] = ()
    clock: datetime | None = None

    def __call__(self, group: RunGroup) -> None:
        for run_id, job in list(group.jobs.items()):
            if group.start([run_id]):
                control = replace(group.control, cancel=group.stop_signal(group.control.cancel))
                network = NetworkSettings(stand_in=True, live_reads=self.live_reads, replies=self.replies)
                timed = replace(job, clock=self.clock.timestamp()) if self.clock else job
                staged = execute_staged(group.registry, timed, control, network)
                group.finish([(run_id, staged.execution)])


def execute_staged(
    registry: Registry, job: Job, control: Control, network: NetworkSettings, keep: Path | None = None
) -> StagedRun:
    """Execute a job with its writes and memory updates staged.

    With `keep`, the changes are saved in that new folder for `kept.apply`.
    """
    sections = StagedSections(registry)

    def services() -> HostServices:
        sections.reset()
        return HostServices(sections if job.grant.sections else None, network)

    with staged_run(job, services, on_output=control.on_output, cancel=control.cancel) as run:
        written = sections.take_written()
        if keep:
            kept.save(keep, run, written)
    changes = run.execution.changes + section_changes(written)
    return run._replace(execution=replace(run.execution, changes=changes))


def rehearse(
    registry: Registry,
    version: Version,
    arguments: object,
    control: Control = UNWATCHED,
    *,
    grant: Grant | None = None,
    live_reads: bool = False,
    replies: Sequence[RecordedRequest] = (),
    clock: datetime | None = None,
) -> Run:
    """Call a version under `grant`, by default the one that it asks for."""
    executor = StagedExecutor(live_reads, replies, clock)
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
