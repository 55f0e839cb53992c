"""JSON and YAML from outside, held to plain JSON values and to the nesting limit."""

import json
import math
import os
import re
from collections.abc import Callable
from typing import Any

from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath, label, paste_hint, read_text
from rbforge_core.base.limits import Limit

Json = dict[str, Any]
"""A JSON object."""

_CONTAINERS = (dict, list, tuple)


def read_data(path: StrPath, limit: Limit = Limit.DOCUMENT) -> Any:
    """A JSON or YAML file's value. A name ending in `.json` is held to JSON."""
    text, name = read_text(path, limit), label(path)
    if not text.strip():
        raise InputError(f"{name} is empty")
    if os.fspath(path).lower().endswith(".json"):
        return parse_json(text, name)
    try:
        # YAML is nearly a superset of JSON, but is slower and reads tabs and surrogate pairs differently.
        return _loads(text, name)
    except json.JSONDecodeError:
        from rbforge_core.base.yaml_data import parse_yaml

        # The added newline gives a final block scalar the same value whether or not the file ends in one.
        return parse_yaml(text if text.endswith("\n") else f"{text}\n", name, limit)


def parse_json(text: str, name: str) -> Any:
    """Strict JSON: no NaN, no infinities. Errors give the line and column."""
    try:
        return _loads(text, name)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}" if "\n" in text else f"column {error.colno}"
        cause = f"{error.msg.removesuffix(' at')} at {place}{_json_hint(text, error.pos)}"
        raise InputError(f"{name} is not JSON: {cause}") from None


def _json_hint(text: str, at: int) -> str:
    before, after = text[max(0, at - 200) : at].rstrip(), text[at : at + 200]
    # Python 3.13 points at the comma, and earlier versions at the bracket.
    if re.match(r",\s*[\]}]", before[-1:] + after) or re.match(r",\s*[\]}]", after):
        return "; remove the comma before the closing bracket"
    if after.startswith(("//", "/*", "#")):
        return "; JSON has no comments"
    return "; JSON takes double quotes" if after.startswith("'") else paste_hint(after)


def to_json(value: Any, name: str, limit: Limit) -> str:
    """Compact JSON for a value that a caller passed in, or a refusal that says why there is none."""
    check_nesting(value, name)
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} cannot be written as JSON: {error}") from None
    try:
        size = len(text) if text.isascii() else len(text.encode())
    except UnicodeEncodeError:
        # A lone surrogate can only travel as an escape.
        text = json.dumps(value, separators=(",", ":"))
        size = len(text)
    limit.check(size, name)
    return text


def check_nesting(value: Any, name: str) -> None:
    """Refuse a value that is nested too deeply, or that contains itself."""
    if is_deeper_than(value, Limit.NESTING.get()):
        raise Limit.NESTING.refusal(name)


def is_deeper_than(value: Any, depth: int) -> bool:
    level = [value] if isinstance(value, _CONTAINERS) else []
    for _ in range(depth):
        # Keyed by identity, so that a shared part is walked once for each level and not once for each use.
        level = list(
            {
                id(child): child
                for parent in level
                for child in (parent.values() if isinstance(parent, dict) else parent)
                if isinstance(child, _CONTAINERS)
            }.values()
        )
        if not level:
            return False
    return True


def map_leaves(value: Any, change: Callable[[Any], Any], *, keys: bool = False) -> Any:
    """A copy with `change` applied to all that is not an object or an array and, with `keys`, to keys."""
    if isinstance(value, dict):
        return {
            change(key) if keys else key: map_leaves(item, change, keys=keys) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [map_leaves(item, change, keys=keys) for item in value]
    return change(value)


def _loads(text: str, name: str) -> Any:
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise Limit.NESTING.refusal(name) from None
    except json.JSONDecodeError:
        raise
    except ValueError as error:
        raise InputError(f"{name} is not JSON: {error}{_place_of_bad_number(text)}") from None
    if text.count("[") + text.count("{") > Limit.NESTING.get():
        check_nesting(value, name)
    return value


def _place_of_bad_number(text: str) -> str:
    """The decoder does not say where it met a number that it was told to refuse."""
    if "\n" not in text:
        return ""
    for token in re.finditer(r'"(?:[^"\\]++|\\.)*+"|([-+.\w]+)', text):
        try:
            _DECODER.raw_decode(token[1] or "0")
        except ValueError:
            line = text.count("\n", 0, token.start()) + 1
            return f", at line {line}"
    return ""


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:30]} is not a finite number")
    return number


_DECODER = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)
