"""Generating values for a schema: candidates come from each flat schema, and the valid ones are kept."""

from collections.abc import Hashable, Iterator
from itertools import chain, islice
from random import Random
from typing import Any

from rbforge_core.base.limits import Limit
from rbforge_core.tools.schema.budget import tick
from rbforge_core.tools.schema.flattening import FlatSchema, flatten
from rbforge_core.tools.schema.linking import ANYTHING, NOTHING, Node
from rbforge_core.tools.schema.scalars import MOST_SIZE, numbers, strings
from rbforge_core.tools.schema.validation import is_valid
from rbforge_core.tools.schema.values import identity

_Path = tuple[str | int, ...]
# The ids of the schemas that the enclosing values were made from.
_Ancestors = tuple[int, ...]

_MOST_FLAT_SCHEMAS = 64
_MOST_MISSES = 120
# After this many values, or this deep, only what the schema demands is added.
_MINIMAL_AFTER = 1000
_MINIMAL_DEPTH = 8
_NONE: Any = object()


class ValueGenerator:
    """Ordinary values with every property filled or, given a seed, varied and awkward ones."""

    def __init__(self, seed: str | None = None) -> None:
        self._random = None if seed is None else Random(seed)
        self._made = 0
        self._size_left = Limit.ARGUMENTS.get()
        self.stuck_at: _Path = ()

    def values(self, nodes: list[Node], path: _Path = (), ancestors: _Ancestors = ()) -> Iterator[Any]:
        """Distinct values that all of `nodes` take, the best first. Call it within a `budget`."""
        self._made += 1
        seen: set[Hashable] = set()
        for schema in islice(flatten(nodes, self._random), _MOST_FLAT_SCHEMAS):
            own = tuple(id(node) for node in schema.nodes if node is not ANYTHING)
            repeats = max(map(ancestors.count, own), default=0)
            minimal = (
                repeats > bool(self._random) or self._made > _MINIMAL_AFTER or len(path) > _MINIMAL_DEPTH
            )
            # A recursive schema must end somewhere: after three rounds, arrays and objects are left out.
            for candidates in self._sources(schema, path, ancestors + own, minimal, scalars_only=repeats > 3):
                for value in _valid(candidates, nodes, seen):
                    self._spend(len(value) if isinstance(value, str) else 1)
                    yield value

    def _sources(
        self, schema: FlatSchema, path: _Path, ancestors: _Ancestors, minimal: bool, scalars_only: bool
    ) -> Iterator[Iterator[Any]]:
        if not self._random or self._random.random() < 0.15:
            yield iter([*schema.each("default"), *chain(*schema.each("examples"))])
        if fixed := [[value] for value in schema.each("const")] or schema.each("enum"):
            yield iter(self._ordered(min(fixed, key=len)))
            return
        for kind in self._ordered(schema.types()):
            if kind == "string":
                yield strings(schema, self._random)
            elif kind in ("integer", "number"):
                yield numbers(schema, kind == "integer", self._random)
            elif kind == "boolean":
                yield iter(self._ordered([True, False]))
            elif kind == "null":
                yield iter([None])
            elif not scalars_only:
                yield (self._arrays if kind == "array" else self._objects)(schema, path, ancestors, minimal)

    def _ordered(self, options: list[Any]) -> list[Any]:
        return self._random.sample(options, len(options)) if self._random else options

    def _arrays(
        self, schema: FlatSchema, path: _Path, ancestors: _Ancestors, minimal: bool
    ) -> Iterator[list[Any]]:
        least, most = schema.sizes("Items")
        prefix = max(map(len, schema.each("prefixItems")), default=0)
        demands = [(n["contains"], int(n.get("minContains", 1))) for n in schema.nodes if "contains" in n]
        needed = sum(times for _, times in demands)
        if max(least, needed) > min(most, MOST_SIZE):
            return
        wanted = [part for part, times in demands for _ in range(times)]
        sizes = [min(most, max(least, prefix + needed)), max(least, needed)]
        if self._random and not minimal:
            sizes.insert(0, min(most, sizes[0] + self._random.choice((0, 0, 1, 1, 2, 3, 5, 20))))
        if not minimal:
            sizes += range(sizes[0] + 1, min(most, sizes[0] + 3) + 1)
        for skip in range(1 if minimal else _MOST_MISSES):
            made = False
            for size in dict.fromkeys(sizes):
                if (items := self._items(schema, wanted, size, skip, path, ancestors)) is not None:
                    made = made or bool(items)
                    yield items
            if not made:
                return

    def _items(
        self, schema: FlatSchema, wanted: list[Node], size: int, skip: int, path: _Path, ancestors: _Ancestors
    ) -> list[Any] | None:
        """`size` items, of which the last ones also fit the `contains` schemas in `wanted`."""
        unique = any(schema.each("uniqueItems"))
        streams: dict[Hashable, Iterator[Any]] = {}
        seen: set[Hashable] = set()
        items: list[Any] = []
        last_key: Hashable = None
        for index in range(size):
            tick()
            nodes = schema.of_item(index) + wanted[size - 1 - index : size - index]
            key = tuple(map(id, nodes))
            if key == last_key and not unique and (not self._random or index > 20):
                self._spend(len(repr(items[-1])))
                items.append(items[-1])
                continue
            if key not in streams or self._random:
                streams[key] = islice(self.values(nodes, (*path, index), ancestors), skip, None)
            item = next((value for value in streams[key] if identity(value) not in seen), _NONE)
            if item is _NONE:
                self._stuck((*path, index))
                return None
            if unique:
                seen.add(identity(item))
            else:
                del streams[key]
            items.append(item)
            last_key = key
        return items

    def _objects(
        self, schema: FlatSchema, path: _Path, ancestors: _Ancestors, minimal: bool
    ) -> Iterator[dict[str, Any]]:
        streams: dict[str, Iterator[Any]] = {}
        values: dict[str, Any] = {}

        def filled(name: str) -> bool:
            if name not in streams:
                streams[name] = self.values(schema.of_property(name), (*path, name), ancestors)
                values[name] = next(streams[name], _NONE)
            return values[name] is not _NONE

        required = schema.with_dependents([])
        for name in required:
            if not filled(name):
                self._stuck((*path, name))
                return
        while True:
            for names in self._selections(schema, required, path, ancestors, minimal):
                yield {name: values[name] for name in names if filled(name)}
            fresh = {name: next(stream, _NONE) for name, stream in streams.items()}
            fresh = {name: value for name, value in fresh.items() if value is not _NONE}
            if not fresh:
                return
            values |= fresh

    def _selections(
        self, schema: FlatSchema, required: list[str], path: _Path, ancestors: _Ancestors, minimal: bool
    ) -> Iterator[list[str]]:
        """Which properties to give, the best choice first."""
        least, most = schema.sizes("Properties")
        named = [name for name in schema.names() if not any(n is NOTHING for n in schema.of_property(name))]
        demanded = set(required)
        optional = [name for name in named if name not in demanded]
        extra = least - len(named)
        # A nested map may get made-up keys. The top level gets only those that `minProperties` demands.
        if self._random and path and not named and not minimal:
            extra += self._random.randrange(4)
        optional += islice(self._new_names(schema, named, path, ancestors), min(max(extra, 0), MOST_SIZE))
        room, lacking = max(0, most - len(required)), max(0, least - len(required))
        picks = [optional[:lacking]] if minimal else [optional[:room], optional[:lacking]]
        if self._random and not minimal:
            share = self._random.choice((0.0, 0.5, 0.5, 1.0))
            picks.insert(0, [name for name in optional if self._random.random() < share])
        if not minimal:
            picks += [[name] for name in optional[:10]]
            picks += [[other for other in optional if other != name] for name in optional[:10]]
        order = {name: index for index, name in enumerate(named)}
        for pick in picks:
            yield sorted(schema.with_dependents(pick), key=lambda name: order.get(name, len(order)))

    def _new_names(
        self, schema: FlatSchema, taken: list[str], path: _Path, ancestors: _Ancestors
    ) -> Iterator[str]:
        rules = [{"type": "string"}, *schema.each("propertyNames")]
        patterns = [[{"pattern": pattern}] for group in schema.each("patternProperties") for pattern in group]
        for pattern in [*patterns, []]:
            yield from (name for name in self.values(rules + pattern, path, ancestors) if name not in taken)

    def _spend(self, size: int) -> None:
        self._size_left -= size
        if self._size_left < 0:
            raise Limit.ARGUMENTS.refusal("what the schema demands")

    def _stuck(self, path: _Path) -> None:
        if self.stuck_at[: len(path)] != path:
            self.stuck_at = path


def _valid(candidates: Iterator[Any], nodes: list[Node], seen: set[Hashable]) -> Iterator[Any]:
    misses = 0
    for candidate in candidates:
        tick()
        key = identity(candidate)
        if key not in seen and all(is_valid(node, candidate) for node in nodes):
            seen.add(key)
            misses = 0
            yield candidate
        elif (misses := misses + 1) > _MOST_MISSES:
            return
