"""Hermes, Llama and many others: `{"name": NAME, "arguments": {...}}`, alone or in an array.

Cohere's keys are `tool_name` and `parameters`.
"""

import re
from dataclasses import replace

from rbforge_core.guardrails.replies import ToolCall
from rbforge_core.guardrails.rescue.segments import Ignored, Segment, SegmentKind, Syntax
from rbforge_core.guardrails.rescue.values import past_fence, read_json
from rbforge_core.guardrails.toolset import Toolset

_NAME_KEYS = ("tool", "name", "tool_name")
_ARGUMENT_KEYS = ("args", "arguments", "parameters")
# A lone bracket in quotes, as in `print("{")`, opens nothing.
_NOT_QUOTED = r"""(?!(?<=["'].)["']\W)"""


def _read(opening: re.Match[str], tools: Toolset) -> Segment:
    text = opening.string
    wrapped = opening["wrapped"]
    value, segment = read_json(text, opening.end() if wrapped else opening.start(), is_call=bool(wrapped))
    if wrapped:
        segment = replace(segment, end=past_fence(text, segment.end))
    if segment.kind is SegmentKind.TEXT:
        return segment
    items = [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]
    if calls := tuple(call for item in items if (call := _call(item))):
        return Segment(
            SegmentKind.MARKED if wrapped else SegmentKind.BARE, segment.end, calls, segment.repairs
        )
    names_a_tool = any(tools.resolve(item.get(key)) for item in items for key in _NAME_KEYS)
    return Segment(SegmentKind.TEXT, segment.end, ignored=Ignored.DATA if names_a_tool else None)


def _call(item: dict[str, object]) -> ToolCall | None:
    name = next((item[key] for key in _NAME_KEYS if key in item), None)
    key = next((key for key in _ARGUMENT_KEYS if key in item), None)
    if not isinstance(name, str) or (key == "parameters" and _is_definition(item)):
        return None
    if key is None:
        return ToolCall(name, {}) if len(item.keys() - {"tool_call_id"}) == 1 else None
    return ToolCall(name, item[key])


def _is_definition(item: dict[str, object]) -> bool:
    """Whether this is a tool's own definition, repeated from the prompt."""
    match item:
        case {"parameters": {"type": "object", "properties": dict()}} | {"description": str()}:
            return True
    return False


# Anything that starts like JSON is read whole, call or not: only an outermost object can be a call.
SYNTAX = Syntax(
    "json",
    re.compile(
        r"(?P<wrapped><tool_call>\s*+```\w*+\s*+)(?=[{\[])"
        rf"""|\{{{_NOT_QUOTED}\s*+(?:["']|\{{\s*+["']|//|/\*|\w++\s*+:)"""
        rf"""|\[{_NOT_QUOTED}\s*+(?:[{{\["']|(?:[\d.\-]++|true|false|null)\s*+,)"""
    ),
    _read,
)
