"""Harmony (gpt-oss): `<|channel|>commentary to=functions.NAME <|constrain|>json<|message|>`, then JSON."""

import re

from rbforge_core.guardrails.rescue.reasoning import read_reasoning
from rbforge_core.guardrails.rescue.segments import NAME, Segment, SegmentKind, Syntax
from rbforge_core.guardrails.rescue.values import call_with_json
from rbforge_core.guardrails.toolset import Toolset

_WORDS = r"[^<{]{0,300}+"
_RECIPIENT = re.compile(rf"\bto=({NAME})")
_END_OF_ANALYSIS = re.compile(r"<\|end\|>")


def _read(opening: re.Match[str], tools: Toolset) -> Segment:
    text, channel = opening.string, opening["channel"].lower()
    if channel == "analysis":
        return read_reasoning(text, opening.end(), _END_OF_ANALYSIS)
    recipient = _RECIPIENT.search(opening[0])
    if not recipient:
        return Segment(SegmentKind.MARKER if opening["message"] else SegmentKind.TEXT, opening.end())
    segment = call_with_json(tools.unprefixed(recipient[1]), text, opening.end())
    return (
        segment
        if channel == "commentary"
        else Segment(SegmentKind.TEXT, segment.end, ignored=segment.ignored)
    )


def _read_end(opening: re.Match[str], tools: Toolset) -> Segment:
    """If no channel was opened before this end, the prompt opened one: `analysis`."""
    opened = opening.string.rfind("<|channel|>", 0, opening.start()) >= 0
    return Segment(SegmentKind.MARKER if opened else SegmentKind.END_OF_REASONING, opening.end())


END = Syntax("harmony", re.compile(rf"<\|end\|>(?=\s*+<\|start\|>{_WORDS}<\|channel\|>)"), _read_end)
# The recipient may stand before the channel or after it.
SYNTAX = Syntax(
    "harmony",
    re.compile(
        rf"(?:<\|start\|>{_WORDS})?<\|channel\|>\s*+(?P<channel>\w++)"
        rf"(?:{_WORDS}(?:<\|constrain\|>{_WORDS})?(?P<message><\|message\|>))?"
    ),
    _read,
)
