"""The sandbox's values as JSON."""

from pathlib import Path

from rbforge_core.base.data import Json
from rbforge_core.sandbox import Grant, Job
from rbforge_core.tools.proposals.proposal import Proposal


def tool_json(run: Proposal, job: Job) -> Json:
    """All of a job but its arguments, which is what the runs of a chunk have in common."""
    shared = vars(job) | {"grant": job.grant.to_dict(), "workspace": str(job.workspace)}
    del shared["arguments"]
    return {"name": run.name, "digest": run.digest, "job": shared}


def job_from(tool: Json, arguments: str) -> Job:
    shared = tool["job"]
    rebuilt = {"grant": Grant.from_dict(shared["grant"]), "workspace": Path(shared["workspace"])}
    return Job(**shared | rebuilt, arguments=arguments)
