"""Qwen: `<function=NAME><parameter=KEY>value</parameter></function>`; Llama puts JSON between the tags.

Values are not escaped and `</parameter>` may be missing, so a tag is told from data by its neighbours.
"""

import re
from collections.abc import Container
from dataclasses import replace
from itertools import accumulate, pairwise

from rbforge_core.guardrails.replies import ToolCall
from rbforge_core.guardrails.rescue.segments import NAME, Segment, SegmentKind, Syntax, cut_off, malformed
from rbforge_core.guardrails.rescue.values import call_with_json
from rbforge_core.guardrails.toolset import Toolset

Tag = re.Match[str]

_TAG = re.compile(
    rf"<(?:(?P<nested>function={NAME}>(?=\s*+(?:<parameter=|</function>|\{{)))|(?P<end>/function>)"
    r"|parameter=(?P<key>[^<>\n]{1,200}+)>|(?P<close>/parameter>))"
)
_END = re.compile(r"\s*+</function>")
_BODY = re.compile(r"\s*+(?:(?P<json>\{)|<parameter=|</function>)")
_SPACE = re.compile(r"\s*+")
_AFTER_CALL = re.compile(r"\s*+(?:\Z|</?tool_call>|<function=|<\||```\s*+\Z)")
_EDGE_NEWLINES = re.compile(r"\A\r?\n|\r?\n\Z")


def _read(opening: Tag, tools: Toolset) -> Segment:
    text, name = opening.string, opening["name"]
    body = _BODY.match(text, opening.end())
    if not body:
        return malformed(opening.end())
    if body["json"]:
        segment = call_with_json(name, text, opening.end())
        end = _END.match(text, segment.end)
        return replace(segment, end=end.end()) if end else malformed(segment.end)
    tags = _own_tags(text, opening.end())
    if not tags:
        return cut_off(text)
    args = _arguments(text, tags, tools.parameters(name))
    end_of_call = tags[-1].end()
    return (
        malformed(len(text))
        if args is None
        else Segment(SegmentKind.MARKED, end_of_call, (ToolCall(name, args),))
    )


def _own_tags(text: str, start: int) -> list[Tag] | None:
    """The call's parameter tags and then its `</function>`, without those of calls inside its values."""
    tags: list[Tag] = []
    depth = 0
    for tag in _TAG.finditer(text, start):
        if tag["nested"]:
            depth += 1
        elif depth:
            depth -= bool(tag["end"])
        elif not tag["end"]:
            tags.append(tag)
        elif not tags or _ends_call(text, tags[-1], tag):
            return [*tags, tag]
    return None


def _ends_call(text: str, previous: Tag, end: Tag) -> bool:
    following = _TAG.search(text, end.end())
    if following and following["close"]:
        return False  # a value is still open
    if previous["close"]:
        return _adjacent(text, previous, end)
    return bool(_AFTER_CALL.match(text, end.end()))


def _adjacent(text: str, first: Tag, second: Tag) -> bool:
    return bool(_SPACE.fullmatch(text, first.end(), second.start()))


def _arguments(text: str, tags: list[Tag], declared: Container[str] | None) -> dict[str, str] | None:
    """The values between `tags`, or None if they could be divided in more than one way."""
    bounds = _balanced(text, tags) or _tolerant(text, tags, declared)
    if not bounds:
        return None
    args: dict[str, str] = {}
    for tag, following in pairwise(bounds):
        if tag["key"]:
            if (key := tag["key"].strip()) in args:
                return None
            args[key] = _EDGE_NEWLINES.sub("", text[tag.end() : following.start()])
    return args


def _balanced(text: str, tags: list[Tag]) -> list[Tag] | None:
    """The outermost tags, if every opener has its closer and nothing lies between parameters."""
    depths = list(accumulate(1 if tag["key"] else -1 for tag in tags[:-1]))
    if depths and (depths[-1] or min(depths) < 0):
        return None
    outer = [tag for tag, depth in zip(tags, depths, strict=False) if depth == (1 if tag["key"] else 0)]
    bounds = [*outer, tags[-1]]
    return (
        bounds if all(tag["key"] or _adjacent(text, tag, after) for tag, after in pairwise(bounds)) else None
    )


def _tolerant(text: str, tags: list[Tag], declared: Container[str] | None) -> list[Tag] | None:
    """The tags that divide the values, where a closer is missing or a value holds half a pair."""
    bounds = [tags[0]]
    stray_closer = False
    for tag, following in pairwise(tags[1:]):
        last = bounds[-1]
        if tag["close"]:
            stray_closer = bool(following["close"]) or not _adjacent(text, tag, following)
            if not stray_closer:
                bounds.append(tag)
        elif last["close"]:
            bounds.append(tag)
        elif stray_closer:
            return None
        else:
            starts_line = text[tag.start() - 1] == "\n"
            known = declared is None or tag["key"].strip() in declared
            on_own_lines = text[last.end()] in "\r\n"
            if known and (starts_line or not on_own_lines):
                bounds.append(tag)
            elif starts_line or (known and declared is not None):
                return None
    return [*bounds, tags[-1]]


SYNTAX = Syntax("qwen_xml", re.compile(rf"<function=(?P<name>{NAME})>"), _read)
