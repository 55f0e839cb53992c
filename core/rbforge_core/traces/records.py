"""One line of a trace, in whichever format. Any part of it may have any shape."""

import re
from typing import Any, Literal, NamedTuple

from rbforge_core.agent.events import EVENT_FORMAT, Event
from rbforge_core.base.data import Json, parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.guardrails.trace import TRACE_FORMAT, checked_entry

TraceKind = Literal["goal", "guardrails", "forge"]

_ARRAY = re.compile(r"\[\s*(\{|$)")


class TraceRecord(NamedTuple):
    kind: TraceKind
    conversation: str
    """A goal's id, or a conversation's. Forge rows have none."""
    type: str
    at: str
    body: Json
    event: Event | None = None

    @classmethod
    def of(cls, event: Event) -> "TraceRecord":
        return cls("goal", event.goal_id, event.type, event.timestamp, event.payload, event)

    @property
    def turn(self) -> int | None:
        """The step of a goal that it belongs to."""
        return self.event.iteration if self.event else None

    @property
    def is_verdict(self) -> bool:
        return (self.kind, self.type) in (("goal", "guardrail"), ("guardrails", "check"))

    def to_dict(self) -> Json:
        return self.event.to_dict() if self.event else self.body


def read_record(line: str) -> TraceRecord:
    """InputError says what is wrong with a torn or foreign line."""
    if _ARRAY.match(line):
        raise InputError("the line starts a JSON array; a trace has one object on each line")
    row = parse_json(line, "the line")
    match row:
        case {"format": str(name)} if name == EVENT_FORMAT:
            try:
                return TraceRecord.of(Event.from_dict(row))
            except InputError as error:
                raise InputError(f"the line is {error}") from None
        case {"format": str(name)} if name == TRACE_FORMAT:
            checked_entry(row, "the line")
            return TraceRecord("guardrails", row["conversation"], row["type"], text_of(row.get("at")), row)
        case {"ts": at, "event": str(event), "payload": dict()}:
            return TraceRecord("forge", "", event.removeprefix("forge_tool."), text_of(at), row)
    raise InputError("the line is JSON, but not part of a trace")


def repairs_of(verdict: Json) -> tuple[str, ...]:
    """The chat protocol sends all arguments as a JSON string, so decoding those once repairs nothing."""
    repairs = names_of(verdict.get("repairs"))
    sent = [object_of(call).get("args") for call in list_of(object_of(verdict.get("reply")).get("calls"))]
    if sent and not any(text_of(args).lstrip().startswith('"') for args in sent):
        return tuple(repair for repair in repairs if repair != "decoded_arguments")
    return repairs


def text_of(value: object) -> str:
    return value if isinstance(value, str) else ""


def object_of(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def list_of(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def names_of(value: object) -> tuple[str, ...]:
    return tuple(item for item in list_of(value) if isinstance(item, str))


def count_of(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 10**12 else None
