"""JSON as a memory file holds it, and as `rbmem` judges it."""

import json
import math
import re
from typing import Any

from rbforge_core.base.data import is_deeper_than
from rbforge_core.base.errors import InputError
from rbforge_core.rbmem.scalars import END, HUMAN_END, HUMAN_START, START, SURROGATE

_DEEPEST = 127
# Python's wording of a syntax error, and `rbmem`'s.
_CAUSES = {
    "Expecting property name enclosed in double quotes": "key must be a string",
    "Expecting value": "expected value",
    "Expecting ':' delimiter": "expected `:`",
    "Expecting ',' delimiter": "expected `,` or a closing bracket",
    "Extra data": "trailing characters",
}


def dumps(value: Any) -> str:
    """JSON with an indent of 2, sorted keys and unescaped Unicode, as `rbmem` writes it."""
    try:
        # The round trip makes every key a string, so that keys of mixed types can be sorted.
        plain = json.loads(json.dumps(value, ensure_ascii=False, allow_nan=False))
        if is_deeper_than(plain, _DEEPEST):
            raise ValueError(f"it is nested more than {_DEEPEST} levels deep")
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"this value cannot be written as JSON: {error}") from None
    text = json.dumps(plain, indent=2, sort_keys=True, ensure_ascii=False)
    return text if text.isascii() else re.sub(SURROGATE, lambda lone: f"\\u{ord(lone[0]):04x}", text)


def escape_markers(text: str) -> str:
    """The same JSON without section markers, which can only be inside its strings."""
    if "SECTION" in text:
        for marker in (END, START, HUMAN_END, HUMAN_START):
            text = text.replace(marker, f"\\u{ord(marker[0]):04x}{marker[1:]}")
    return text


def loads(text: str) -> Any:
    """The value of a section's JSON. The `ValueError` for anything else is worded as `rbmem` words it."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise ValueError(_describe(error)) from None
    except RecursionError:
        raise ValueError("recursion limit exceeded") from None


def problem(text: str) -> str | None:
    """Why `rbmem`, which is stricter than Python, would not take `text` for JSON."""
    try:
        value = loads(text)
    except ValueError as error:
        return str(error)
    if text.count("[") + text.count("{") > _DEEPEST and is_deeper_than(value, _DEEPEST):
        return "recursion limit exceeded"
    if may_hold_surrogate(text) and re.search(SURROGATE, json.dumps(value, ensure_ascii=False)):
        return "lone surrogate in hex escape"
    return None


def may_hold_surrogate(text: str) -> bool:
    return "\\" in text and ("\\ud" in text or "\\uD" in text)


def _describe(error: json.JSONDecodeError) -> str:
    rest, column = error.doc[error.pos : error.pos + 5], error.colno
    cause = _CAUSES.get(error.msg, error.msg.removesuffix(" at").lower())
    word = next((word for word in ("null", "true", "false") if rest[:1] == word[0]), None)
    if not rest:
        cause, column = "EOF while parsing", column - 1
    elif word and cause == "expected value":
        cause = "expected ident"
        column += next(at for at in range(len(word)) if rest[at : at + 1] != word[at])
    return f"{cause} at line {error.lineno} column {column}"


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("number out of range")
    return number


_DECODER = json.JSONDecoder(parse_constant=_number, parse_float=_number)
