"""Mistral: `[TOOL_CALLS]NAME{...}`, and `NAME[ARGS]{...}` with or without that marker."""

import re
from dataclasses import replace

from rbforge_core.guardrails.rescue.segments import NAME, Segment, Syntax, name_before
from rbforge_core.guardrails.rescue.values import call_with_json
from rbforge_core.guardrails.toolset import Toolset


def _read(opening: re.Match[str], tools: Toolset) -> Segment:
    name = opening["name"] or name_before(opening)
    segment = call_with_json(name, opening.string, opening.end())
    return segment if opening["name"] else replace(segment, lead=len(name))


SYNTAX = Syntax(
    "mistral",
    re.compile(rf"\[TOOL_CALLS\]\s*+(?P<name>{NAME})(?:\[CALL_ID\]{NAME})?\s*+(?:\[ARGS\]|(?=\{{))|\[ARGS\]"),
    _read,
)
