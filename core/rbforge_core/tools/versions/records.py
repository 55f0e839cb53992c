"""The values that the engine hands out: tools, versions and decisions."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from operator import itemgetter
from sqlite3 import Row
from typing import Any, NamedTuple

from rbforge_core.base.clock import timestamp
from rbforge_core.sandbox import Grant
from rbforge_core.tools.proposals.proposal import Proposal, grant_from
from rbforge_core.tools.versions.trial import Trial

CHANGED_REASON = "CHANGED: its record was edited from outside"
_STANDING = ("outside_id", "missing", "status", "expires_at")


class Status(StrEnum):
    """Where a version stands in the ledger."""

    UNCHECKED = "unchecked"  # from elsewhere; admitted at its first use if it passes the checks
    FAILED = "failed"
    QUEUED = "queued"
    ADMITTED = "admitted"
    REJECTED = "rejected"
    REVOKED = "revoked"
    UNDECIDED = "undecided"  # found in the file, or overtaken in the queue by a newer version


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

    def columns(self) -> dict[str, str | None]:
        known = {key: value for key, value in vars(self).items() if value is not None}
        return {"goal_id": self.goal_id, "origin": json.dumps(known) if known else None}

    @classmethod
    def from_row(cls, row: Row) -> "Origin":
        return cls(**json.loads(row["origin"])) if row["origin"] else NO_ORIGIN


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

    @classmethod
    def from_row(cls, row: Row) -> "Metrics":
        return cls(row["usage_count"], row["success_count"], row["last_used_at"])

    def to_dict(self) -> dict[str, Any]:
        return {**self._asdict(), "failure_count": self.failure_count, "success_rate": self.success_rate}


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

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> list["Tool"]:
        # A row finds a name by going through all of its columns, so they are looked up once.
        def columns(*names: str) -> "itemgetter[Any]":
            return itemgetter(*map(rows[0].keys().index, names))

        if not rows:
            return []
        name, standing = columns("name"), columns(*_STANDING)
        rest, used = columns("number", "digest", "category", "summary", "waiting"), columns(*Metrics._fields)
        metrics = cache(Metrics._make)
        return [
            cls._make((name(row), _state(*standing(row)), *rest(row), metrics(used(row)))) for row in rows
        ]

    def to_dict(self) -> dict[str, Any]:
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


class Waiting(NamedTuple):
    """A row of the review queue."""

    name: str
    number: int
    digest: str
    category: str
    queued_at: str
    changed: bool
    reason: str

    @classmethod
    def from_row(cls, row: Row) -> "Waiting":
        changed = bool(row["outside_id"])
        return cls(
            *(row["name"], row["number"], row["digest"], sys.intern(row["category"]), row["queued_at"]),
            *(changed, CHANGED_REASON if changed else sys.intern(row["reason"])),
        )

    def to_dict(self) -> dict[str, Any]:
        return {"version" if key == "number" else key: value for key, value in self._asdict().items()}


def state_of(row: Row) -> State:
    return _state(*(row[column] for column in _STANDING))


def _state(outside_id: int | None, missing: int, status: str, expires_at: str | None) -> State:
    if outside_id:
        return State.CHANGED
    if missing:
        return State.MISSING
    state = _STATE_OF[status]
    return State.EXPIRED if expires_at and state is State.ACTIVE and _has_passed(expires_at) else state


def _has_passed(stamp: str | None) -> bool:
    return stamp is not None and stamp <= timestamp()


@dataclass(frozen=True)
class Decision:
    """Who decided what about a version, when, by which route and why."""

    id: int
    name: str
    number: int
    digest: str
    kind: str
    """`admitted` (by rule), `approved`, `rolled_back`, `rejected`, `revoked`, `removed` or `retried`."""
    at: str
    who: str
    route: str
    reason: str
    grant: Grant
    expires_at: str | None

    @property
    def expired(self) -> bool:
        return _has_passed(self.expires_at)

    def __str__(self) -> str:
        said = f": {self.reason}" if self.reason else ""
        return f"version {self.number} was {self.kind.replace('_', ' ')} by {self.who}{said}"

    @classmethod
    def from_row(cls, row: Row) -> "Decision":
        plain = ("id", "name", "number", "digest", "kind", "at", "who", "route", "reason", "expires_at")
        return cls(**{key: row[key] for key in plain}, grant=grant_from(json.loads(row["granted"])))

    def to_dict(self) -> dict[str, Any]:
        values = {**vars(self), "grant": self.grant.to_dict()}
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
    def grant(self) -> Grant:
        """The power that it was given."""
        return self.decision.grant if self.decision and self.status is Status.ADMITTED else Grant()

    def to_dict(self) -> dict[str, Any]:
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
