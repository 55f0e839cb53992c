"""One line of a trace, in whichever format. Any part of it may have any shape."""

import re
from typing import Literal, NamedTuple

from rbforge_core.agent.events import EVENT_FORMAT, Event
from rbforge_core.agent.payloads import VerdictPayload, read_as, text_of
from rbforge_core.base.data import Json, parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.guardrails import ToolCall
from rbforge_core.guardrails.trace import TRACE_FORMAT, checked_entry

TraceKind = Literal["goal", "guardrails", "forge"]

_ARRAY = re.compile(r"\[\s*(\{|$)")


class RecordedCalls(NamedTuple):
    """A guardrail trace's `record`: the calls that succeeded."""

    calls: tuple[ToolCall, ...]
    done: bool


class TraceRecord(NamedTuple):
    kind: TraceKind
    conversation: str
    """A goal's id, or a conversation's. Forge rows have none."""
    type: str
    at: str
    body: Json
    data: object = None
    """The body as a typed record, if it is of a type that has one."""
    event: Event | None = None

    @classmethod
    def of(cls, event: Event) -> "TraceRecord":
        return cls("goal", event.goal_id, event.type, event.timestamp, event.payload, event.data, event)

    @property
    def turn(self) -> int | None:
        """The step of a goal that it belongs to."""
        return self.event.iteration if self.event else None


_ENTRIES: dict[str, type] = {"check": VerdictPayload, "record": RecordedCalls}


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
            data = read_as(_ENTRIES[row["type"]], row) if row["type"] in _ENTRIES else None
            return TraceRecord(
                "guardrails", row["conversation"], row["type"], text_of(row.get("at")), row, data
            )
        case {"ts": at, "event": str(event), "payload": dict()}:
            return TraceRecord("forge", "", event.removeprefix("forge_tool."), text_of(at), row)
    raise InputError("the line is JSON, but not part of a trace")


def repairs_of(verdict: VerdictPayload) -> tuple[str, ...]:
    """The chat protocol sends all arguments as a JSON string, so decoding those once is not a repair."""
    sent = verdict.reply_calls if verdict.repairs else ()
    if sent and not any(text_of(call.args).lstrip().startswith('"') for call in sent):
        return tuple(repair for repair in verdict.repairs if repair != "decoded_arguments")
    return verdict.repairs
