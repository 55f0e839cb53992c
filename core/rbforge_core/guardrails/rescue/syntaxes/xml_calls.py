"""Calls whose arguments are XML-like elements, in three dialects.

- Qwen: `<function=NAME><parameter=KEY>value</parameter></function>`; Llama puts JSON between the outer tags.
- MiniMax and others: `<invoke name="NAME"><parameter name="KEY">value</parameter></invoke>`.
- DeepSeek's DSML: the same with `｜DSML｜` in each tag, and `string="false"` on a value that is JSON.

Values are not escaped and `</parameter>` may be missing, so a tag is told from data by its neighbours.
"""

import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise

from rbforge_core.base.errors import InputError
from rbforge_core.guardrails import loose_json
from rbforge_core.guardrails.replies import ToolCall
from rbforge_core.guardrails.rescue.segments import NAME, Segment, SegmentKind, Syntax, cut_off, malformed
from rbforge_core.guardrails.rescue.values import call_with_json
from rbforge_core.guardrails.toolset import Toolset

Tag = re.Match[str]

_DSML = r"[|｜]{1,2}+DSML[|｜]{1,2}+ ?"
_NAMESPACE = r"(?:\w{1,20}+:)?"
_PREFIX = rf"(?:{_DSML}|{_NAMESPACE})"
_NAMED = r"""\s++name\s*+=\s*+["']?"""
_KEY = r"""(?P<key>[^<>\n"']{1,200}+)["']?(?P<attributes>[^<>\n]{0,80}+)(?<!/)"""
_ANY_END = rf"/(?:function|{_PREFIX}invoke)>"
_ANY_CALL = (
    rf"""(?:function=|{_PREFIX}invoke{_NAMED}){NAME}["']?\s*+>"""
    rf"(?=\s*+(?:<{_PREFIX}parameter[=\s]|<{_ANY_END}|\{{))"
)
_JSON_BODY = re.compile(r"\s*+\{")
_SPACE = re.compile(r"\s*+")
_AFTER_CALL = re.compile(
    rf"\s*+(?:\Z|</?{_PREFIX}(?:tool_calls?|function_calls)>|<function=|<{_PREFIX}invoke\s|<\||```\s*+\Z)"
)
_EDGE_NEWLINES = re.compile(r"\A\r?\n|\r?\n\Z")
_LAST_CLOSER = re.compile(r"</(?P<name>[^\s<>=]{1,200}+)[^<>\n]{0,200}+>\s*+\Z")
_MEANT_AS_CLOSER = re.compile("param|arg|value", re.IGNORECASE)


def _tags(parameter: str, close: str, end: str) -> re.Pattern[str]:
    """One dialect's tags, and those that open and end a call of any dialect inside a value."""
    return re.compile(
        rf"<(?:(?P<nested>{_ANY_CALL})|(?P<end>/{end}>)|(?P<other_end>{_ANY_END})"
        rf"|{parameter}>|(?P<close>/{close}>))"
    )


def _read(pattern: re.Pattern[str], opening: Tag, tools: Toolset, *, verbatim: bool = False) -> Segment:
    """`verbatim` says that the line breaks at the ends of a value belong to it."""
    text, name = opening.string, opening["name"]
    if _JSON_BODY.match(text, opening.end()):
        segment = call_with_json(name, text, opening.end())
        end = _next_tag(pattern, text, segment.end)
        return replace(segment, end=end.end()) if end and end["end"] else malformed(len(text))
    first = _next_tag(pattern, text, opening.end())
    if not first or not (first["key"] or first["end"]):
        return malformed(opening.end())
    tags = _own_tags(pattern, text, opening.end())
    if not tags:
        return cut_off(text)
    args = _arguments(text, tags, tools.parameters(name), verbatim)
    if args is None:
        return malformed(len(text))
    return Segment(SegmentKind.MARKED, tags[-1].end(), (ToolCall(name, args),))


def _next_tag(pattern: re.Pattern[str], text: str, position: int) -> Tag | None:
    space = _SPACE.match(text, position)
    return pattern.match(text, space.end() if space else position)


def _own_tags(pattern: re.Pattern[str], text: str, start: int) -> list[Tag] | None:
    """The call's parameter tags and then its end tag, without those of calls inside its values."""
    tags: list[Tag] = []
    depth = 0
    for tag in pattern.finditer(text, start):
        if tag["nested"]:
            depth += 1
        elif depth:
            depth -= bool(tag["end"] or tag["other_end"])
        elif tag["key"] or tag["close"]:
            tags.append(tag)
        elif tag["end"] and (not tags or _ends_call(text, tags[-1], tag)):
            return [*tags, tag]
    return None


def _ends_call(text: str, previous: Tag, end: Tag) -> bool:
    following = end.re.search(text, end.end())
    if following and following["close"]:
        return False  # a value is still open
    if previous["close"]:
        return _adjacent(text, previous, end)
    return bool(_AFTER_CALL.match(text, end.end()))


def _adjacent(text: str, first: Tag, second: Tag) -> bool:
    return bool(_SPACE.fullmatch(text, first.end(), second.start()))


def _arguments(
    text: str, tags: list[Tag], declared: Container[str] | None, verbatim: bool
) -> dict[str, object] | None:
    """The values between `tags`, or None if they could be divided in more than one way."""
    bounds = _balanced(text, tags) or _tolerant(text, tags, declared)
    if not bounds:
        return None
    args: dict[str, object] = {}
    for tag, following in pairwise(bounds):
        if tag["key"]:
            key, raw = tag["key"].strip().removesuffix("/"), text[tag.end() : following.start()]
            value = raw if following["close"] else _without_wrong_closer(raw, key)
            if value is None or key in args:
                return None
            args[key] = value if verbatim else _EDGE_NEWLINES.sub("", value)
            if 'string="false"' in tag["attributes"]:
                with suppress(InputError):
                    args[key] = loose_json.loads(value)[0]
    return args


def _without_wrong_closer(value: str, key: str) -> str | None:
    """A value that lacks `</parameter>`. None if it ends in a tag that could be either its closer or data."""
    closer = _LAST_CLOSER.search(value)
    if not closer:
        # Text after a closer that is named for the parameter may be a remark, and no part of the value.
        return None if value.count(f"</{key}>") > value.count(f"<{key}") else value
    name = closer["name"]
    if value.count(f"</{name}") <= len(re.findall(rf"<{re.escape(name)}[\s>]", value)):
        return value
    return value[: closer.start()] if name == key or _MEANT_AS_CLOSER.search(name) else None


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


def _invoke_syntax(name: str, prefix: str, *, verbatim: bool) -> Syntax:
    tags = _tags(f"{prefix}parameter{_NAMED}{_KEY}", f"{prefix}parameter", f"{prefix}invoke")
    opening = re.compile(rf"""<{prefix}invoke{_NAMED}(?P<name>{NAME})["']?\s*+>""")
    return Syntax(name, opening, partial(_read, tags, verbatim=verbatim))


_QWEN_TAGS = _tags(r"parameter=(?P<key>[^<>\n]{1,200}+)(?P<attributes>)", "parameter", "function")
QWEN = Syntax("qwen_xml", re.compile(rf"<function=(?P<name>{NAME})>"), partial(_read, _QWEN_TAGS))
INVOKE = _invoke_syntax("invoke_xml", _NAMESPACE, verbatim=False)
DSML = _invoke_syntax("dsml", _DSML, verbatim=True)
