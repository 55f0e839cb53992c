"""JSON as a memory file holds it, and as `rbmem` judges it."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from json.encoder import encode_basestring as _string
from operator import itemgetter
from typing import Any

from rbforge_core.base.errors import InputError
from rbforge_core.rbmem.scalars import END, HUMAN_END, HUMAN_START, START, SURROGATE

_DEEPEST = 127
_TABLE_ROWS = 8
_CONTAINERS = (dict, list, tuple)
_WORDS = {None: "null", True: "true", False: "false"}
# Python's wording of a syntax error, and `rbmem`'s.
_CAUSES = {
    "Expecting property name enclosed in double quotes": "key must be a string",
    "Expecting value": "expected value",
    "Expecting ':' delimiter": "expected `:`",
    "Expecting ',' delimiter": "expected `,` or a closing bracket",
    "Extra data": "trailing characters",
}


def dumps(value: Any) -> str:
    """`json.dumps` with indent 2, sorted keys and unescaped Unicode, which is slow before Python 3.13."""
    try:
        text = _encode(value, "\n")
    except (TypeError, ValueError) as error:
        raise InputError(f"this value cannot be written as JSON: {error}") from None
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
    if text.count("[") + text.count("{") > _DEEPEST and _too_deep(value):
        return "recursion limit exceeded"
    if may_hold_surrogate(text) and re.search(SURROGATE, json.dumps(value, ensure_ascii=False)):
        return "lone surrogate in hex escape"
    return None


def may_hold_surrogate(text: str) -> bool:
    return "\\" in text and ("\\ud" in text or "\\uD" in text)


def _encode(value: Any, margin: str) -> str:
    if isinstance(value, _CONTAINERS):
        if len(margin) > 2 * _DEEPEST:
            raise ValueError(f"it is nested more than {_DEEPEST} levels deep")
        return _encode_object(value, margin) if isinstance(value, dict) else _encode_array(value, margin)
    if value is None or value is True or value is False:
        return _WORDS[value]
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return repr(value)
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _encode_object(value: dict[Any, Any], margin: str) -> str:
    inner = margin + "  "
    try:
        items = [
            f"{_string(key)}: {_string(item) if type(item := value[key]) is str else _encode(item, inner)}"
            for key in sorted(value)
        ]
    except TypeError:
        if all(isinstance(key, str) for key in value):
            raise
        named = {key if isinstance(key, str) else json.dumps(key): item for key, item in value.items()}
        return _encode_object(named, margin)
    return f"{{{inner}{f',{inner}'.join(items)}{margin}}}" if items else "{}"


def _encode_array(value: Sequence[Any], margin: str) -> str:
    if not value:
        return "[]"
    inner = margin + "  "
    return f"[{inner}{f',{inner}'.join(_encode_each(value, inner))}{margin}]"


def _encode_each(values: Sequence[Any], margin: str) -> Iterable[str]:
    """Values of one type are encoded without a Python call for each, which a long registry needs."""
    types = set(map(type, values))
    if types == {str}:
        return map(_string, values)
    if types == {int} or (types == {float} and all(map(math.isfinite, values))):
        return map(repr, values)
    if types == {dict} and len(values) > _TABLE_ROWS and len(margin) < _DEEPEST:
        keys = values[0].keys()
        if set(map(type, keys)) == {str} and all(map(keys.__eq__, map(dict.keys, values))):
            return _encode_table(values, sorted(keys), margin)
    return [_encode(value, margin) for value in values]


def _encode_table(rows: Sequence[dict[str, Any]], keys: list[str], margin: str) -> Iterable[str]:
    inner = margin + "  "
    fields = ",".join(f"{inner}{_string(key).replace('%', '%%')}: %s" for key in keys)
    columns = [_encode_each(list(map(itemgetter(key), rows)), inner) for key in keys]
    return map(f"{{{fields}{margin}}}".__mod__, zip(*columns, strict=True))


def _too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(_DEEPEST):
        children = (parent.values() if type(parent) is dict else parent for parent in level)
        level = [child for group in children for child in group if type(child) in (dict, list)]
    return bool(level)


def _describe(error: json.JSONDecodeError) -> str:
    rest, column = error.doc[error.pos : error.pos + 5], error.colno
    cause = _CAUSES.get(error.msg, error.msg.removesuffix(" at").lower())
    word = next((word for word in _WORDS.values() if rest[:1] == word[0]), None)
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
