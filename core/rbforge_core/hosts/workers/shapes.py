"""The sandbox's values as JSON."""

from pathlib import Path

from rbforge_core.base.data import Json
from rbforge_core.sandbox import Effect, Execution, Job, Outcome
from rbforge_core.tools.proposals.proposal import grant_from
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.versions.trial import effect_dict


def tool_json(run: Run, job: Job) -> Json:
    """All of a job but its arguments, which is what the runs of a chunk have in common."""
    shared = vars(job) | {"grant": job.grant.to_dict(), "workspace": str(job.workspace)}
    del shared["arguments"]
    return {"name": run.name, "digest": run.digest, "job": shared}


def job_from(tool: Json, arguments: str) -> Job:
    shared = tool["job"]
    rebuilt = {"grant": grant_from(shared["grant"]), "workspace": Path(shared["workspace"])}
    return Job(**shared | rebuilt, arguments=arguments)


def execution_json(execution: Execution) -> Json:
    effects = [effect_dict(effect) for effect in execution.effects]
    return vars(execution) | {"effects": effects, "missing": execution.missing.to_dict()}


def execution_from(values: Json) -> Execution:
    rebuilt: Json = {
        "outcome": Outcome(values["outcome"]),
        "effects": tuple(Effect(**effect) for effect in values["effects"]),
        "missing": grant_from(values["missing"]),
    }
    return Execution(**values | rebuilt)
