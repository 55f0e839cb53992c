"""A goal's events, and how each changes the goal's summary."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import count
from typing import Literal

from rbforge_core.agent import payloads
from rbforge_core.agent.payloads import read_as
from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError

EVENT_FORMAT = "rbforge-agent"
_VERSION = 1
_SLUG_LENGTH = 48
_FIELDS = {"goal_id": str, "id": int, "iteration": int, "timestamp": str, "type": str, "payload": dict}

GoalStatus = Literal["running", "unfinished", "ended"]
EndReason = Literal["done", "max_iterations", "no_progress", "fatal", "cancelled"]


@dataclass(frozen=True)
class Event:
    """One fact about a goal. `id` is its place in the goal, from 1; `iteration` is its step."""

    goal_id: str
    id: int
    iteration: int
    timestamp: str
    type: str
    payload: Json

    @cached_property
    def data(self) -> object:
        """The payload as its record from `payloads`. None for a type that this version does not know."""
        return read_as(payloads.PAYLOADS[self.type], self.payload) if self.type in payloads.PAYLOADS else None

    @property
    def intervention(self) -> str | None:
        """The action of a verdict that kept a reply from running."""
        data = self.data
        return data.action if isinstance(data, payloads.VerdictPayload) and data.action != "execute" else None

    def require(self, *names: str) -> None:
        """Refuse the event if one of these fields is missing or has the wrong type, and so reads as empty."""
        for name in names:
            read = getattr(self.data, name)
            if not isinstance(self.payload.get(name), list if isinstance(read, tuple) else type(read)):
                raise InputError(f"event {self.id} is not a sound {self.type} event")

    def to_dict(self) -> Json:
        return {"format": EVENT_FORMAT, "version": _VERSION} | {name: getattr(self, name) for name in _FIELDS}

    @classmethod
    def from_dict(cls, row: object) -> "Event":
        """Read a row of a debug log. The payload is not checked, and is as untrusted as the file."""
        if not isinstance(row, dict) or row.get("format") != EVENT_FORMAT:
            raise InputError("not an event of the agent")
        if row.get("version") != _VERSION:
            raise InputError(f"an event of version {row.get('version')!r:.40}; upgrade rbforge-tui")
        for name, kind in _FIELDS.items():
            if type(row.get(name)) is not kind:
                raise InputError(f"an event without a sound {name}")
        return cls(**{name: row[name] for name in _FIELDS})


@dataclass(frozen=True)
class Goal:
    """Where a goal stands. An unfinished one has not started, or has lost its runner."""

    goal_id: str
    goal: str
    created_at: str
    updated_at: str
    status: GoalStatus = "unfinished"
    reason: EndReason | None = None
    details: str = ""
    steps: int = 0
    events: int = 0
    model: str | None = None
    worker: str | None = None
    strand: str | None = None
    head: str | None = None
    """The hash of the last strand line that the goal saw. `strand verify` uses it to detect a cut strand."""

    def to_dict(self) -> Json:
        return dict(vars(self))


def new_goal(first: Event) -> Goal:
    return Goal(
        first.goal_id, read_as(payloads.GoalPayload, first.payload).goal, first.timestamp, first.timestamp
    )


def goal_changes(event: Event) -> Json:
    """The fields of its `Goal` that an event sets."""
    changes: Json = {"events": event.id, "updated_at": event.timestamp}
    match event.data:
        case payloads.StartPayload(model=model, worker=worker):
            changes.update(status="running", reason=None, details="", model=model, worker=worker)
        case payloads.StancePayload(strand=strand, head=head):
            changes.update(strand=strand, head=head)
        case payloads.VerdictPayload():
            changes.update(steps=event.iteration)
        case payloads.EndPayload(reason=reason, details=details, head=head):
            changes.update(status="ended", reason=reason, details=details)
            if head:
                changes.update(head=head)
    return changes


def goal_ids(text: str) -> Iterator[str]:
    """Ids for a new goal: the time and its first words, then numbered ones in case that is taken."""
    letters = unicodedata.normalize("NFKD", text[:1000]).encode("ascii", "ignore").decode().lower()
    slug = re.sub(r"[^a-z0-9]+", "-", letters).strip("-") or "goal"
    moment = f"{datetime.now(UTC):%Y%m%d-%H%M%S}"
    for number in count(1):
        suffix = f"-{number}" if number > 1 else ""
        yield f"{moment}-{slug[: _SLUG_LENGTH - len(suffix)].rstrip('-')}{suffix}"
