"""Executing runs for a submitter."""

import json
import time
from dataclasses import replace
from functools import partial
from typing import Any

from rbforge_core import sandbox
from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError
from rbforge_core.base.limits import MB
from rbforge_core.hosts.workers.channel import PeerChannel
from rbforge_core.hosts.workers.messages import RunsWork, job_from
from rbforge_core.hosts.workers.permissions import WorkerPermissions
from rbforge_core.sandbox.services import HostServices
from rbforge_core.tools.packages import environments
from rbforge_core.tools.proposals.lock import LOCK_KEY, PackageLock
from rbforge_core.tools.undo.recording import execute_recorded

# Results wait for the chunk's end, unless they are this old or this large.
_HELD_SECONDS = 1.0
_HELD_SIZE = MB


class _SubmitterSections:
    def __init__(self, channel: PeerChannel) -> None:
        self._channel = channel

    def read(self, path: str) -> Any:
        return self._channel.ask("read_section", path=path)

    def update(self, path: str, value: Any) -> None:
        self._channel.ask("update_section", path=path, value=value)


def execute(channel: PeerChannel, permissions: WorkerPermissions, tool: Json, arguments: str) -> Json:
    job = job_from(tool, arguments)
    permissions.check_grant(job.grant)
    if LOCK_KEY in tool:
        # The submitter's ledger has admitted these packages, or lets them be fetched.
        try:
            job = replace(job, packages=environments.ensure(PackageLock.parse(tool[LOCK_KEY])).folder)
        except RBForgeError as error:
            return sandbox.Execution(sandbox.Outcome.REFUSED, error=str(error), returncode=1).to_dict()
    services = HostServices(_SubmitterSections(channel))
    work = partial(sandbox.execute, job, cancel=channel.run_over, services=services)
    # What undo needs stays in this worker's state folder, on the machine that has the files.
    return (execute_recorded(job, services, work) if job.grant.write else work()).to_dict()


def execute_chunk(channel: PeerChannel, permissions: WorkerPermissions, work: RunsWork) -> None:
    """With a grant, it asks before starting each run, so that a kill leaves only one of them in doubt."""
    tool, runs = work
    grant = job_from(tool, "").grant
    permissions.check_grant(grant)
    ended: list[tuple[int, Json]] = []
    size, reported_at = 0, 0.0
    unstarted = [run_id for run_id, _ in runs]
    for run_id, carried in runs:
        arguments = carried or channel.ask("arguments", run_id=run_id)
        starting = [run_id] if grant else unstarted
        unstarted = []
        if starting or size > _HELD_SIZE or time.monotonic() - reported_at > _HELD_SECONDS:
            if not channel.ask("report", ended=ended, starting=starting):
                return
            ended, size, reported_at = [], 0, time.monotonic()
        ended.append((run_id, execute(channel, permissions, tool, arguments)))
        size += len(json.dumps(ended[-1]))
        if channel.over.is_set():
            break
    channel.ask("report", ended=ended, starting=[])
