"""Executing runs for a submitter."""

import json
import time
from typing import Any

from rbforge_core import sandbox
from rbforge_core.base.data import Json
from rbforge_core.base.limits import MB
from rbforge_core.hosts.workers import shapes
from rbforge_core.hosts.workers.allowance import Allowance
from rbforge_core.hosts.workers.link import Link

# Results wait for the chunk's end, unless they are this old or this large.
_HELD_SECONDS = 1.0
_HELD_SIZE = MB


class _Sections:
    def __init__(self, link: Link) -> None:
        self._link = link

    def read(self, path: str) -> Any:
        return self._link.ask("read_section", path=path)

    def update(self, path: str, value: Any) -> None:
        self._link.ask("update_section", path=path, value=value)


def execute(link: Link, allowance: Allowance, tool: Json, arguments: str) -> Json:
    job = shapes.job_from(tool, arguments)
    allowance.check_grant(job.grant)
    return sandbox.execute(job, cancel=link.over, sections=_Sections(link)).to_dict()


def execute_chunk(link: Link, allowance: Allowance, job: Json) -> None:
    """With a grant, leave is asked for each run, so that a kill leaves only one of them in doubt."""
    tool, runs = job["tool"], job["runs"]
    grant = shapes.job_from(tool, "").grant
    allowance.check_grant(grant)
    ended: list[tuple[int, Json]] = []
    size, reported_at = 0, 0.0
    for index, (run_id, carried) in enumerate(runs):
        arguments = carried or link.ask("arguments", run_id=run_id)
        starting = [run_id] if grant else [] if index else [each for each, _ in runs]
        if starting or size > _HELD_SIZE or time.monotonic() - reported_at > _HELD_SECONDS:
            if not link.ask("report", ended=ended, starting=starting):
                return
            ended, size, reported_at = [], 0, time.monotonic()
        ended.append((run_id, execute(link, allowance, tool, arguments)))
        size += len(json.dumps(ended[-1]))
        if link.over.is_set():
            break
    link.ask("report", ended=ended, starting=[])
