"""Llama and LFM: `[f(a=1), g(b='x')]`. Olmo 3 writes one call a line, inside `<function_calls>`.

Only keywords with literal values are taken, and they are parsed, never evaluated.
`ast` is not used: it warns about escapes, refuses raw newlines in strings and can overflow its stack.
"""

import math
import re
import unicodedata
from collections.abc import Callable
from typing import Any, TypeVar

from rbforge_core.guardrails.replies import ToolCall
from rbforge_core.guardrails.rescue.segments import NAME, Segment, SegmentKind, Syntax, malformed, name_before
from rbforge_core.guardrails.rescue.values import STRING, extent
from rbforge_core.guardrails.toolset import Toolset

_T = TypeVar("_T")

_TOKEN = re.compile(rf"[rRuU]?(?:{STRING})|[\w.+\-]++|\S", re.DOTALL)
_NAME = re.compile(NAME)
_NEXT_LINE = re.compile(rf"[\s,;]*+(?P<call>{NAME})(?=\()")
_END_OF_LINES = re.compile(r"\s*+</function_calls>")
_HOLDS_TEXT = re.compile(r"""\(\s*+(?:\w++\s*+=|\"\"\"|''')""")
_CONSTANTS = {"True": True, "False": False, "None": None, "true": True, "false": False, "null": None}
_ESCAPE = re.compile(r"\\(x\w{2}|u\w{4}|U\w{8}|N\{[^{}]{1,100}+\}|[0-7]{1,3}|.)", re.DOTALL)
_SIMPLE_ESCAPES = dict(zip("\\'\"abfnrtv", "\\'\"\a\b\f\n\r\t\v", strict=True)) | {"\n": ""}


def _read(opening: re.Match[str], tools: Toolset) -> Segment:
    text = opening.string
    end = extent(text, opening.start(), is_call=tools.resolve(opening["name"]) is not None)
    if isinstance(end, Segment):
        return end
    if text.startswith("(", end):
        return Segment(SegmentKind.TEXT, end)  # a Markdown link
    try:
        return Segment(SegmentKind.BARE, end, _CallListParser(text[opening.start() + 1 : end]).calls())
    except (ValueError, KeyError, OverflowError, RecursionError):
        return malformed(end)


def _read_lines(opening: re.Match[str], tools: Toolset) -> Segment:
    text, position = opening.string, opening.end()
    sources = []
    while line := _NEXT_LINE.match(text, position):
        end = extent(text, line.end(), is_call=True)
        if isinstance(end, Segment):
            return end
        sources.append(text[line.start("call") : end])
        position = end
    closer = _END_OF_LINES.match(text, position)
    try:
        calls = _CallListParser(",".join(sources) + "]").calls()
    except (ValueError, KeyError, OverflowError, RecursionError):
        return malformed(closer.end() if closer else len(text))
    return Segment(SegmentKind.MARKED, closer.end() if closer else position, calls)


def _read_unlisted(opening: re.Match[str], tools: Toolset) -> Segment:
    """`f(a=1)` without the list is as likely to be code as a call. Its values are data all the same."""
    name = name_before(opening)
    is_tool = tools.resolve(name) is not None
    if not is_tool and not (name and _HOLDS_TEXT.match(opening.string, opening.start())):
        return Segment(SegmentKind.TEXT, opening.end())
    end = extent(opening.string, opening.start(), is_call=is_tool)
    return end if isinstance(end, Segment) else Segment(SegmentKind.TEXT, end)


class _CallListParser:
    """Reads a list of calls from just after its opening bracket. Raises ValueError for anything else."""

    def __init__(self, source: str) -> None:
        self._tokens: list[str] = _TOKEN.findall(source)[::-1]

    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(self._items(self._call, "]"))

    def _next(self) -> str:
        if not self._tokens:
            raise ValueError("the list ends early")
        return self._tokens.pop()

    def _skip(self, token: str) -> bool:
        return self._tokens[-1:] == [token] and bool(self._tokens.pop())

    def _items(self, read: Callable[[], _T], closer: str) -> list[_T]:
        items = []
        while not self._skip(closer):
            items.append(read())
            if not self._skip(",") and self._tokens[-1:] != [closer]:
                raise ValueError("a comma is missing")
        return items

    def _name(self, then: str) -> str:
        name = self._next()
        if not _NAME.fullmatch(name) or not self._skip(then):
            raise ValueError(f"expected a name and {then}")
        return name

    def _call(self) -> ToolCall:
        name = self._name("(")
        pairs = self._items(lambda: (self._name("="), self._value()), ")")
        if len(args := dict(pairs)) < len(pairs):
            raise ValueError("a keyword is repeated")
        return ToolCall(name, args)

    def _entry(self) -> tuple[str, Any]:
        key = self._value()
        if not isinstance(key, str) or not self._skip(":"):
            raise ValueError("expected a string and a colon")
        return key, self._value()

    def _value(self) -> Any:
        token = self._next()
        if token == "[":
            return self._items(self._value, "]")
        if token == "{":
            return dict(self._items(self._entry, "}"))
        if token == "(":
            return self._parenthesised()
        if token in _CONSTANTS:
            return _CONSTANTS[token]
        return _string(token) if len(token) > 1 and token[-1] in "\"'" else _number(token)

    def _parenthesised(self) -> Any:
        if self._skip(")"):
            return []
        first = self._value()
        if self._skip(")"):
            return first
        if not self._skip(","):
            raise ValueError("a comma is missing")
        return [first, *self._items(self._value, ")")]


def _number(token: str) -> float:
    try:
        number: float = int(token, 0)
    except ValueError:
        if token.lstrip("+-").isdigit():  # a leading zero, or too many digits
            raise
        number = float(token)
    if not math.isfinite(number):
        raise ValueError("JSON has no such number")
    return number


def _string(token: str) -> str:
    quoted = token.lstrip("rRuU")
    width = 3 if quoted.startswith(quoted[0] * 3) else 1
    body = quoted[width:-width]
    if token[0] in "rR":
        return body
    # Models write a character past U+FFFF as JSON does, in two escapes.
    units = _ESCAPE.sub(_unescape, body).encode("utf-16-le", "surrogatepass")
    return units.decode("utf-16-le", "surrogatepass")


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    if code[0] in "xuU":
        return chr(int(code[1:], 16))
    if code[0] == "N":
        return unicodedata.lookup(code[2:-1])
    return chr(int(code, 8)) if code[0] in "01234567" else _SIMPLE_ESCAPES.get(code, escape[0])


SYNTAX = Syntax("pythonic", re.compile(rf"\[\s*+(?P<name>{NAME})\("), _read)
OLMO = Syntax("olmo", re.compile(rf"<function_calls>\s*+(?={NAME}\()"), _read_lines)
UNLISTED = Syntax("pythonic", re.compile(r"""\((?=\s*+(?:\w++\s*+=|["']))"""), _read_unlisted)
