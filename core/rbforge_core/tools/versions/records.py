"""The values that the engine hands out: tools, versions and decisions."""

import json
import sys
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from rbforge_core.base.clock import timestamp
from rbforge_core.base.data import Json
from rbforge_core.ledger.tools import RegisteredRow, ShownRow, ToolRow, WaitingRow
from rbforge_core.ledger.versions import DecisionRow
from rbforge_core.sandbox import Grant
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.versions.trial import Trial

CHANGED_REASON = "CHANGED: its record was edited from outside"


class Status(StrEnum):
    """Where a version stands in the ledger."""

    UNCHECKED = "unchecked"  # from elsewhere; admitted at its first use if it passes the checks
    FAILED = "failed"
    QUEUED = "queued"
    ADMITTED = "admitted"
    REJECTED = "rejected"
    REVOKED = "revoked"
    UNDECIDED = "undecided"  # found in the file, or replaced in the queue by a newer version


class State(StrEnum):
    """Where a tool stands. Only an active one runs; an unchecked one becomes active or failed when used."""

    ACTIVE = "active"
    UNCHECKED = "unchecked"
    QUEUED = "queued"
    FAILED = "failed"
    REJECTED = "rejected"
    REVOKED = "revoked"
    EXPIRED = "expired"
    CHANGED = "CHANGED"
    MISSING = "MISSING"


_STATE_OF: dict[str, State] = {status: State.__members__.get(status.name, State.QUEUED) for status in Status}
_STATE_OF[Status.ADMITTED] = State.ACTIVE


@dataclass(frozen=True)
class Origin:
    """Where a forge or a run came from, by recorded ids."""

    goal_id: str | None = None
    step: int | None = None
    strand: str | None = None
    event: int | None = None
    alert: str | None = None
    """The passage that set off the security sense earlier on. A version forged after one needs review."""
    worker: str | None = None
    conversation: str | None = None
    call: int | None = None
    """The number of the call in that conversation."""

    def columns(self) -> dict[str, str | None]:
        known = {key: value for key, value in vars(self).items() if value is not None}
        return {"goal_id": self.goal_id, "origin": json.dumps(known) if known else None}

    @classmethod
    def from_json(cls, text: str | None) -> "Origin":
        return cls(**json.loads(text)) if text else NO_ORIGIN


NO_ORIGIN = Origin()


class Metrics(NamedTuple):
    usage_count: int = 0
    success_count: int = 0
    last_used_at: str | None = None

    @property
    def failure_count(self) -> int:
        return self.usage_count - self.success_count

    @property
    def success_rate(self) -> float:
        return round(self.success_count / self.usage_count, 4) if self.usage_count else 0.0

    @staticmethod
    def from_row(row: ToolRow | ShownRow | RegisteredRow) -> "Metrics":
        return _shared_metrics(row.usage_count, row.success_count, row.last_used_at)

    def to_dict(self) -> Json:
        return {**self._asdict(), "failure_count": self.failure_count, "success_rate": self.success_rate}


# Most tools in a long list have never been used, so they can share one object.
_shared_metrics = lru_cache(maxsize=64)(Metrics)


class Tool(NamedTuple):
    """A row of the registry: light enough to list ten thousand."""

    name: str
    state: State
    number: int
    digest: str
    category: str
    summary: str
    """The start of the description."""
    waiting: int | None
    """The number of the version that waits in Review."""
    metrics: Metrics
    decision_id: int | None = None
    """The last decision about this version, which holds its grant."""

    @classmethod
    def from_row(cls, row: ShownRow) -> "Tool":
        return cls(
            row.name,
            state_of(row),
            row.number,
            row.digest,
            row.category,
            row.summary,
            row.waiting,
            Metrics.from_row(row),
            row.decision_id,
        )

    def to_dict(self) -> Json:
        return {
            "name": self.name,
            "state": self.state.lower(),
            "version": self.number,
            "digest": self.digest,
            "category": self.category,
            "description": self.summary,
            "waiting_version": self.waiting,
            "metrics": self.metrics.to_dict(),
        }


class QueuedVersion(NamedTuple):
    """A row of the review queue."""

    name: str
    number: int
    digest: str
    category: str
    queued_at: str
    changed: bool
    reason: str

    @classmethod
    def from_row(cls, row: WaitingRow) -> "QueuedVersion":
        changed = bool(row.outside_id)
        # A long queue repeats a few categories and reasons, so each is kept once.
        category, reason = sys.intern(row.category), CHANGED_REASON if changed else sys.intern(row.reason)
        return cls(row.name, row.number, row.digest, category, row.queued_at, changed, reason)

    def to_dict(self) -> Json:
        return {"version" if key == "number" else key: value for key, value in self._asdict().items()}


def state_of(row: ShownRow) -> State:
    if row.outside_id:
        return State.CHANGED
    if row.missing and row.status != Status.REVOKED:
        return State.MISSING
    state = _STATE_OF[row.status]
    expired = row.expires_at and state is State.ACTIVE and (row.lapsed or row.expires_at <= timestamp())
    return State.EXPIRED if expired else state


class Decision(DecisionRow):
    """Who decided what about a version, when, by which route and why."""

    @property
    def grant(self) -> Grant:
        return Grant.from_dict(json.loads(self.granted))

    @property
    def expired(self) -> bool:
        return bool(self.lapsed) or (self.expires_at is not None and self.expires_at <= timestamp())

    def __str__(self) -> str:
        said = f": {self.reason}" if self.reason else ""
        return f"version {self.number} was {self.kind.replace('_', ' ')} by {self.who}{said}"

    @classmethod
    def from_row(cls, row: DecisionRow) -> "Decision":
        return cls._make(row)

    def to_dict(self) -> Json:
        values = self._asdict() | {"grant": self.grant.to_dict(), "ask": bool(self.ask)}
        del values["granted"], values["lapsed"]
        values["version"] = values.pop("number")
        return values


@dataclass(frozen=True)
class Version:
    """One proposal that reached the ledger."""

    id: int
    number: int
    proposal: Proposal
    status: Status
    reason: str
    """Why it waits, or why it failed."""
    decision: Decision | None
    """The decision in force."""
    trial: Trial | None
    created_at: str
    queued_at: str | None
    origin: Origin

    @property
    def name(self) -> str:
        return self.proposal.name

    @property
    def digest(self) -> str:
        return self.proposal.digest

    @property
    def in_force(self) -> bool:
        """Whether it is admitted, and its approval has not expired."""
        return self.status is Status.ADMITTED and not (self.decision and self.decision.expired)

    @property
    def grant(self) -> Grant:
        """The power that it was given."""
        return self.decision.grant if self.decision and self.status is Status.ADMITTED else Grant()

    @property
    def ask(self) -> bool:
        """Whether it was approved on condition that a person allows each call."""
        return bool(self.decision and self.decision.ask)

    def to_dict(self) -> Json:
        return {
            "name": self.name,
            "version": self.number,
            "digest": self.digest,
            "status": self.status,
            "reason": self.reason,
            "created_at": self.created_at,
            "forged_by": self.proposal.forged_by,
            "decision": self.decision.to_dict() if self.decision else None,
        }
