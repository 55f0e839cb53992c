"""A section's `temporal:`, `source:` and `graph:` blocks, each read from and written to its lines."""

import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

from rbforge_core.rbmem.scalars import (
    check_scalar,
    quote,
    quote_time,
    read_fields,
    read_scalar,
    read_time,
    trim,
)

_USUAL_TEMPORAL = re.compile(
    r'\n  created_at: "([-+:.\w]+)"\n  updated_at: "([-+:.\w]+)"\n  expires_at: null'
)
_SHORT_GRAPH = 1000


class Temporal(NamedTuple):
    """A section's times. One that is missing or not a time is None."""

    created_at: str | None
    updated_at: str | None
    expires_at: str | None

    @classmethod
    def parse(cls, text: str) -> "Temporal":
        if usual := _USUAL_TEMPORAL.fullmatch(text):
            return cls(read_time(usual[1]), read_time(usual[2]), None)
        fields = read_fields(text)
        return cls(*[read_time(fields.get(name)) for name in cls._fields])

    def filled(self, now: str) -> "Temporal":
        """With `now` for a missing required time, as `rbmem` reports it."""
        return Temporal(self.created_at or now, self.updated_at or now, self.expires_at)

    def lines(self) -> str:
        return "".join(f"\n  {name}: {quote_time(time)}" for name, time in self._asdict().items())


class Source(NamedTuple):
    """Who or what wrote a section."""

    kind: str
    path: str | None = None
    actor: str | None = None
    hash: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Source | None":
        fields = read_fields(text)
        kind = fields.get("kind")
        return None if kind is None else cls(kind, *map(fields.get, cls._fields[1:]))

    def to_dict(self) -> dict[str, str]:
        return {name: value for name, value in self._asdict().items() if value is not None}

    def check(self) -> None:
        for name, value in self.to_dict().items():
            check_scalar(value, f"source {name}")

    def lines(self) -> str:
        return "".join(f"\n  {name}: {quote(value)}" for name, value in self.to_dict().items())


class Relation(NamedTuple):
    """An edge from a section to a path, which need not exist."""

    to: str
    type: str = "related"
    valid_from: str | None = None
    valid_until: str | None = None
    inferred: bool = False
    confidence: float | None = None


class Graph(NamedTuple):
    """What kind of node a section is, and its edges."""

    node_type: str | None = None
    relations: tuple[Relation, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Graph | None":
        # Tools of one category mostly have the same few lines.
        return _parse_short_graph(text) if len(text) < _SHORT_GRAPH else _parse_graph(text)

    def check(self) -> None:
        check_scalar(self.node_type or "", "node type")
        for relation in self.relations:
            check_scalar(relation.to, "relation target")
        for kind in {relation.type for relation in self.relations}:
            check_scalar(kind, "relation type")

    def lines(self) -> str:
        text = "" if self.node_type is None else f"\n  node_type: {quote(self.node_type)}"
        if self.relations:
            text += "\n  relations:" + "".join(map(_relation_lines, self.relations))
        return text


def _parse_graph(text: str) -> Graph | None:
    node_type = None
    opened: list[dict[str, Any]] = []
    # Most lines of a large graph are these two, and they say nothing.
    text = text.replace("\n      valid_from: null\n      valid_until: null\n", "\n")
    for line in text.split("\n"):
        key, colon, value = trim(line).partition(":")
        if not colon:
            continue
        if key == "- to":
            opened.append({"to": read_scalar(value) or ""})
        elif key == "node_type":
            node_type = read_scalar(value)
        elif opened and key in _RELATION_FIELDS:
            opened[-1][key] = _RELATION_FIELDS[key](read_scalar(value))
    if node_type is None and not opened:
        return None
    return Graph(node_type, tuple([Relation(**fields) for fields in opened]))


_parse_short_graph = lru_cache(maxsize=256)(_parse_graph)


# The registry's relations are written again with every forge.
@lru_cache(maxsize=1 << 15)
def _relation_lines(relation: Relation) -> str:
    to, kind, valid_from, valid_until, inferred, confidence = relation
    text = (
        f"\n    - to: {quote(to)}\n      type: {quote(kind)}"
        f"\n      valid_from: {quote_time(valid_from)}\n      valid_until: {quote_time(valid_until)}"
    )
    if inferred:
        text += "\n      inferred: true"
    return text if confidence is None else f"{text}\n      confidence: {confidence:.2f}"


def _read_confidence(text: str | None) -> float | None:
    try:
        number = float(text or "")
    except ValueError:
        return None
    if not math.isfinite(number):
        return None
    return number / 100 if number > 1 else number


_RELATION_FIELDS: dict[str, Any] = {
    "type": lambda text: "related" if text is None else text,
    "valid_from": read_time,
    "valid_until": read_time,
    "inferred": lambda text: (text or "").lower() == "true",
    "confidence": _read_confidence,
}
