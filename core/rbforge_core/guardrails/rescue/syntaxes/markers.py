"""Tokens that stand around a call without being part of it, such as `<|python_tag|>` and `</tool_call>`."""

import re

from rbforge_core.guardrails.rescue.segments import Segment, SegmentKind, Syntax
from rbforge_core.guardrails.toolset import Toolset

# What follows one of these is some call's arguments, and not a call itself.
_BEFORE_ARGUMENTS = re.compile("argument|sep")


def _read(opening: re.Match[str], tools: Toolset) -> Segment:
    token = opening[0]
    if _BEFORE_ARGUMENTS.search(token):
        return Segment(SegmentKind.TEXT, opening.end())
    return Segment(SegmentKind.CLOSER if token[1] == "/" else SegmentKind.MARKER, opening.end())


SYNTAX = Syntax(
    "marker",
    re.compile(
        r"<\|start\|>assistant|<[|｜][\w▁/]{1,60}+[|｜]>|\[/?TOOL_(?:CALLS?|REQUEST)\]"
        r"|</?(?:\w{1,20}+:|[|｜]{1,2}+DSML[|｜]{1,2}+ ?)?(?i:(?:tool_?|function_?)calls?|calls|tool_use)>"
    ),
    _read,
)
