"""A goal's events, and the summary of a goal that they add up to."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from typing import Literal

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

    @property
    def intervention(self) -> str | None:
        """The action of a verdict that kept a reply from running."""
        action = self.payload.get("action") if self.type == "guardrail" else None
        return None if action == "execute" else action

    def to_dict(self) -> Json:
        return {"format": EVENT_FORMAT, "version": _VERSION, **vars(self)}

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
    """The hash of the strand's last line when the goal last looked: `strand verify` sees a cut tail by it."""

    def to_dict(self) -> Json:
        return dict(vars(self))


def goal_changes(event: Event) -> Json:
    """The fields of its `Goal` that an event sets."""
    payload = event.payload
    changes: Json = {"events": event.id, "updated_at": event.timestamp}
    match event.type:
        case "start":
            changes.update(status="running", reason=None, details="", model=payload["model"])
            changes.update(worker=payload.get("worker"))
        case "stance":
            changes.update(strand=payload["strand"], head=payload["head"])
        case "guardrail":
            changes.update(steps=event.iteration)
        case "termination":
            changes.update(status="ended", reason=payload["reason"], details=payload["details"])
            if payload.get("head"):
                changes.update(head=payload["head"])
    return changes


def goal_ids(text: str) -> Iterator[str]:
    """Ids for a goal that is set now: the plain one, then others in case it is taken."""
    letters = unicodedata.normalize("NFKD", text[:1000]).encode("ascii", "ignore").decode().lower()
    slug = re.sub(r"[^a-z0-9]+", "-", letters).strip("-") or "goal"
    moment = f"{datetime.now(UTC):%Y%m%d-%H%M%S}"
    for number in count(1):
        suffix = f"-{number}" if number > 1 else ""
        yield f"{moment}-{slug[: _SLUG_LENGTH - len(suffix)].rstrip('-')}{suffix}"
