"""GLM: `<tool_call>NAME`, pairs of `<arg_key>K</arg_key><arg_value>V</arg_value>`, `</tool_call>`."""

import re

from rbforge_core.guardrails.replies import ToolCall
from rbforge_core.guardrails.rescue.segments import NAME, Segment, SegmentKind, Syntax, cut_off, malformed
from rbforge_core.guardrails.rescue.values import call_with_json
from rbforge_core.guardrails.toolset import Toolset

_PAIR = re.compile(r"\s*+<arg_key>([^<>]++)</arg_key>\s*+<arg_value>")
_END = re.compile(r"\s*+</tool_call>")
_VALUE_TAG = re.compile(
    r"(?P<nested></arg_key>\s*+<arg_value>)|</arg_value>(?P<last>(?=\s*+(?:<arg_key>|</tool_call>)))?"
)


def _read(opening: re.Match[str], tools: Toolset) -> Segment:
    text, position = opening.string, opening.end()
    if text.startswith("{", position):
        # No family writes this, and the object could be either the arguments or another call.
        return malformed(call_with_json(opening["name"], text, position).end)
    args: dict[str, str] = {}
    while pair := _PAIR.match(text, position):
        closer = _value_end(text, pair.end())
        if not closer:
            return cut_off(text)
        if (key := pair[1].strip()) in args:
            return malformed(len(text))
        args[key], position = text[pair.end() : closer.start()], closer.end()
    # Without its closer, the call may have been cut off between two arguments.
    end = _END.match(text, position)
    return (
        Segment(SegmentKind.MARKED, end.end(), (ToolCall(opening["name"], args),)) if end else cut_off(text)
    )


def _value_end(text: str, start: int) -> re.Match[str] | None:
    """The closer of the value at `start`, past any pairs that the value holds."""
    depth = 0
    for tag in _VALUE_TAG.finditer(text, start):
        if tag["nested"]:
            depth += 1
        elif depth:
            depth -= 1
        elif tag["last"] is not None:
            return tag
    return None


SYNTAX = Syntax(
    "glm", re.compile(rf"<tool_call>\s*+(?P<name>{NAME})\s*+(?=<arg_key>|</tool_call>|\{{)"), _read
)
