"""Kimi: `<|tool_call_begin|>functions.NAME:N<|tool_call_argument_begin|>`, then JSON."""

import re

from rbforge_core.guardrails.rescue.segments import NAME, Segment, Syntax
from rbforge_core.guardrails.rescue.values import call_with_json
from rbforge_core.guardrails.toolset import Toolset


def _read(opening: re.Match[str], tools: Toolset) -> Segment:
    return call_with_json(tools.unprefixed(opening["name"]), opening.string, opening.end())


SYNTAX = Syntax(
    "kimi",
    re.compile(rf"<\|tool_call_begin\|>\s*+(?P<name>{NAME})(?::\d++)?\s*+<\|tool_call_argument_begin\|>"),
    _read,
)
