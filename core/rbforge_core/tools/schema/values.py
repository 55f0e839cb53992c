"""JSON values as JSON Schema compares them, and as messages quote them."""

import json
from collections.abc import Hashable, Iterable
from itertools import islice
from typing import Any

from rbforge_core.base.visible import visible

_WIDTH = 60


def identity(value: Any) -> Hashable:
    """Equal for values that JSON Schema holds equal: 1 and 1.0, but not 1 and true."""
    if isinstance(value, str) or value is None:
        return value
    if isinstance(value, dict):
        return frozenset((key, identity(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(identity, value))
    # As text, because integers can be chosen so that all their hashes collide.
    whole = isinstance(value, float) and value.is_integer()
    return repr(int(value) if whole else value).encode()


def all_distinct(items: list[Any]) -> bool:
    return len(set(map(identity, items))) == len(items)


def quoted(value: Any) -> str:
    """A value on one short line, whatever its size."""
    if isinstance(value, str):
        rest = f"... ({len(value):,} characters)" if len(value) > _WIDTH else ""
        return visible(repr(value[:_WIDTH])) + rest
    text = ""
    for piece in json.JSONEncoder(ensure_ascii=False, default=repr).iterencode(value):
        text += piece[: _WIDTH + 1]
        if len(text) > _WIDTH:
            return visible(text[:_WIDTH]) + "..."
    return visible(text)


def listed(values: Iterable[Any], most: int = 12) -> str:
    shown = [quoted(value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def field_name(path: Iterable[str | int]) -> str:
    """A path as code would spell it, such as `edges[0].to`."""
    name = ""
    for step in path:
        plain = isinstance(step, str) and len(step) <= _WIDTH and step.replace("$", "_").isidentifier()
        name += f".{visible(str(step))}" if plain else f"[{quoted(step)}]"
    return name.removeprefix(".")
