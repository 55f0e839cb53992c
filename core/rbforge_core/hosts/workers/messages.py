"""The records that pass through the broker, in the format `rbforge.worker.v1`."""

from pathlib import Path
from typing import Any, NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.base.limits import KB
from rbforge_core.sandbox import Grant, Job
from rbforge_core.tools.proposals.lock import LOCK_KEY
from rbforge_core.tools.proposals.proposal import Proposal

#: The most that one message to the broker carries of a larger whole.
PART_SIZE = 128 * KB


class QueuedJob(NamedTuple):
    """What a submitter puts in the queue. `work` has the fields of a RunsWork or a GoalWork, by `kind`."""

    kind: str
    id: str
    expires: float
    lost_seconds: float
    work: Json

    def to_dict(self) -> Json:
        values = self._asdict()
        return {**values.pop("work"), **values}

    @classmethod
    def from_dict(cls, values: Json) -> "QueuedJob":
        work = dict(values)
        return cls(work.pop("kind"), work.pop("id"), work.pop("expires"), work.pop("lost_seconds"), work)


class RunsWork(NamedTuple):
    """`tool` is from `tool_to_dict`. A run is its id and its arguments, or None if they must be asked for."""

    tool: Json
    runs: list[tuple[int, str | None]]


class GoalWork(NamedTuple):
    """`server` has the fields of a ModelChoice."""

    goal: Json
    memory: str
    settings: Json
    powers: Json
    strand: str | None
    server: Json


class ModelChoice(NamedTuple):
    """What the submitter knows about which model to use."""

    named: str | None  # --base-url
    usual: str  # OPENAI_BASE_URL
    model: str  # OPENAI_MODEL
    expected: bool  # whether OPENAI_API_KEY is set, so that the mock would be a surprise
    begun_with: str | None = None  # the real model that a resumed goal has used


class JobReply(NamedTuple):
    """A worker's reply to a job: either `word`, a nonce for their channel, or a refusal."""

    worker: str
    word: str = ""
    refusal: str = ""


class ChannelMessage(NamedTuple):
    """`kind` is ask, answer, part, last_part, beat, cancel, stop_run or bye."""

    kind: str
    number: int = 0
    question: str = ""
    given: Json | None = None
    value: Any = None
    error: str = ""


class WorkerInfo(NamedTuple):
    name: str
    slots: int
    kinds: list[str]


def message_to_dict(message: JobReply | ChannelMessage) -> Json:
    """Leaves out an empty `refusal` or `error`, since in this format their presence means a failure."""
    return {
        key: value for key, value in message._asdict().items() if value or key not in ("refusal", "error")
    }


def tool_to_dict(proposal: Proposal, job: Job) -> Json:
    """All of a job but its arguments, which is what the runs of a chunk have in common."""
    shared = vars(job) | {"grant": job.grant.to_dict(), "workspace": str(job.workspace)}
    del shared["arguments"], shared["packages"]
    lock = {LOCK_KEY: proposal.lock.to_dict()} if proposal.lock else {}
    return {"name": proposal.name, "digest": proposal.digest, "job": shared, **lock}


def job_from(tool: Json, arguments: str) -> Job:
    shared = tool["job"]
    rebuilt = {
        "grant": Grant.from_dict(shared["grant"]),
        "workspace": Path(shared["workspace"]),
        "packages": "",
    }
    return Job(**shared | rebuilt, arguments=arguments)
