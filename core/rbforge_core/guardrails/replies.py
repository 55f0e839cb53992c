"""What a model sends back, and its JSON form."""

import json
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rbforge_core.base.data import check_nesting
from rbforge_core.base.errors import InputError

# Records and events wrap a value in a few levels of their own, and must still be readable.
_WRAPPING = 8


@dataclass(frozen=True)
class TextResponse:
    """A reply that came as text."""

    content: str


@dataclass(frozen=True)
class ToolCall:
    """One call as the model made it. Building one checks nothing."""

    tool: str
    args: Any
    reasoning: str | None = None
    id: str | None = None

    @classmethod
    def native(cls, name: str, arguments: object, id: str | None = None) -> "ToolCall":
        """A call from a chat-completions server, where blank or absent arguments mean that there are none."""
        blank = arguments is None or (isinstance(arguments, str) and not arguments.strip())
        return cls(name, {} if blank else arguments, id=id)

    def to_dict(self) -> dict[str, Any]:
        extras = {"reasoning": self.reasoning, "id": self.id}
        fields = {"tool": self.tool, "args": self.args} | {k: v for k, v in extras.items() if v is not None}
        return {key: plain(value) for key, value in fields.items()}


Reply = TextResponse | list[ToolCall]


def as_reply(response: object) -> Reply:
    """`response` in one of the two shapes. What is neither text nor calls is an empty reply."""
    if isinstance(response, TextResponse) and isinstance(response.content, str):
        return response
    if isinstance(response, str):
        return TextResponse(response)
    if isinstance(response, ToolCall):
        return [response]
    if isinstance(response, list | tuple) and all(isinstance(call, ToolCall) for call in response):
        return list(response)
    return TextResponse("")


def reply_to_dict(reply: Reply) -> dict[str, Any]:
    if isinstance(reply, TextResponse):
        return {"text": reply.content}
    return {"calls": [call.to_dict() for call in reply]}


def reply_from_dict(value: object) -> Reply:
    match value:
        case {"text": str(text)}:
            return TextResponse(text)
        case {"calls": calls}:
            return calls_from_json(calls)
    raise InputError("a recorded reply needs `text` or `calls`")


def calls_from_json(calls: object) -> list[ToolCall]:
    if not isinstance(calls, list) or not all(isinstance(call, Mapping) for call in calls):
        raise InputError("recorded `calls` must be a list of objects")
    return [ToolCall(c.get("tool"), c.get("args"), c.get("reasoning"), c.get("id")) for c in calls]


def plain(value: object) -> Any:
    """A JSON copy of `value`. A part that JSON cannot hold is replaced by a description of it."""
    if isinstance(value, str):
        return value
    wrapped = value
    for _ in range(_WRAPPING):
        wrapped = [wrapped]
    try:
        check_nesting(wrapped, "the value")
        return json.loads(json.dumps(value, default=brief), parse_constant=str)
    except (TypeError, ValueError, RecursionError):
        # An object stays an object, so that a replay gives the same verdict.
        return {"unrecorded": brief(value)} if isinstance(value, dict) else brief(value)


def brief(value: object) -> str:
    """A short `repr`, whatever the value."""
    short = reprlib.Repr()
    short.maxstring, short.maxother, short.maxlevel = 200, 80, 3
    try:
        return short.repr(value)
    except ValueError:  # an integer with too many digits to print
        return f"<{type(value).__name__}>"
