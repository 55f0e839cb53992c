"""Places in a JSON value. A change gives a new value, so an old one is safe to keep or to share."""

from collections.abc import Sequence
from typing import Any

Place = tuple[str | int, ...]


class _Absent:
    def __repr__(self) -> str:
        return "ABSENT"


ABSENT: Any = _Absent()
"""The value of a property that is left out, which is neither null nor empty."""


def value_at(value: Any, place: Place) -> Any:
    for step in place:
        if isinstance(value, dict):
            value = value.get(step, ABSENT)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return ABSENT
    return value


def with_value(value: Any, place: Place, new: Any, order: Sequence[str] = ()) -> Any:
    """`value` with `new` at `place`, whose parent must exist. A new property takes its rank in `order`."""
    if not place:
        return new
    step = place[0]
    inner = with_value(value[step], place[1:], new, order) if place[1:] else new
    if isinstance(step, int):
        return [*value[:step], *([] if inner is ABSENT else [inner]), *value[step + 1 :]]
    if inner is ABSENT:
        return {key: item for key, item in value.items() if key != step}
    changed = value | {step: inner}
    return changed if step in value else {key: changed[key] for key in order if key in changed} | changed


def same(one: Any, other: Any) -> bool:
    """Equal and of one type, since Python holds 1, 1.0 and True equal."""
    return type(one) is type(other) and one == other
