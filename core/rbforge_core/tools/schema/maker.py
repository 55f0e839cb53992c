"""Making values that a schema takes: propose candidates from each shape, and keep those that validate."""

from collections.abc import Hashable, Iterator
from itertools import chain, islice
from random import Random
from typing import Any

from rbforge_core.base.limits import Limit
from rbforge_core.tools.schema.budget import tick
from rbforge_core.tools.schema.linking import ANYTHING, NOTHING, Node
from rbforge_core.tools.schema.scalars import MOST_SIZE, numbers, strings
from rbforge_core.tools.schema.shapes import Shape, shapes
from rbforge_core.tools.schema.validation import is_valid
from rbforge_core.tools.schema.values import identity

_Path = tuple[str | int, ...]
# The ids of the schemas that the enclosing values were made from.
_Trail = tuple[int, ...]

_MOST_SHAPES = 64
_MOST_MISSES = 120
# After this many values, or this deep, only what the schema demands is added.
_LEAN_AFTER = 1000
_LEAN_DEPTH = 8
_NONE: Any = object()


class Maker:
    """Ordinary values with every property filled or, given a seed, varied and awkward ones."""

    def __init__(self, seed: str | None = None) -> None:
        self._random = None if seed is None else Random(seed)
        self._made = 0
        self._room = Limit.ARGUMENTS.get()
        self.stuck_at: _Path = ()

    def values(self, nodes: list[Node], path: _Path = (), trail: _Trail = ()) -> Iterator[Any]:
        """Distinct values that all of `nodes` take, the best first. Call it within a `budget`."""
        self._made += 1
        seen: set[Hashable] = set()
        for shape in islice(shapes(nodes, self._random), _MOST_SHAPES):
            own = tuple(id(node) for node in shape.nodes if node is not ANYTHING)
            returns = max(map(trail.count, own), default=0)
            lean = returns > bool(self._random) or self._made > _LEAN_AFTER or len(path) > _LEAN_DEPTH
            # A recursive schema must end somewhere: past this, only a branch that holds nothing will do.
            for candidates in self._sources(shape, path, trail + own, lean, flat=returns > 3):
                for value in _valid(candidates, nodes, seen):
                    self._spend(len(value) if isinstance(value, str) else 1)
                    yield value

    def _sources(
        self, shape: Shape, path: _Path, trail: _Trail, lean: bool, flat: bool
    ) -> Iterator[Iterator[Any]]:
        if not self._random or self._random.random() < 0.15:
            yield iter([*shape.each("default"), *chain(*shape.each("examples"))])
        if fixed := [[value] for value in shape.each("const")] or shape.each("enum"):
            yield iter(self._ordered(min(fixed, key=len)))
            return
        for kind in self._ordered(shape.types()):
            if kind == "string":
                yield strings(shape, self._random)
            elif kind in ("integer", "number"):
                yield numbers(shape, kind == "integer", self._random)
            elif kind == "boolean":
                yield iter(self._ordered([True, False]))
            elif kind == "null":
                yield iter([None])
            elif not flat:
                yield (self._arrays if kind == "array" else self._objects)(shape, path, trail, lean)

    def _ordered(self, options: list[Any]) -> list[Any]:
        return self._random.sample(options, len(options)) if self._random else options

    def _arrays(self, shape: Shape, path: _Path, trail: _Trail, lean: bool) -> Iterator[list[Any]]:
        least, most = shape.sizes("Items")
        prefix = max(map(len, shape.each("prefixItems")), default=0)
        demands = [(n["contains"], int(n.get("minContains", 1))) for n in shape.nodes if "contains" in n]
        needed = sum(times for _, times in demands)
        if max(least, needed) > min(most, MOST_SIZE):
            return
        wanted = [part for part, times in demands for _ in range(times)]
        sizes = [min(most, max(least, prefix + needed)), max(least, needed)]
        if self._random and not lean:
            sizes.insert(0, min(most, sizes[0] + self._random.choice((0, 0, 1, 1, 2, 3, 5, 20))))
        if not lean:
            sizes += range(sizes[0] + 1, min(most, sizes[0] + 3) + 1)
        for skip in range(1 if lean else _MOST_MISSES):
            made = False
            for size in dict.fromkeys(sizes):
                if (items := self._items(shape, wanted, size, skip, path, trail)) is not None:
                    made = made or bool(items)
                    yield items
            if not made:
                return

    def _items(
        self, shape: Shape, wanted: list[Node], size: int, skip: int, path: _Path, trail: _Trail
    ) -> list[Any] | None:
        """`size` items, of which the last ones also fit the `contains` schemas in `wanted`."""
        unique = any(shape.each("uniqueItems"))
        streams: dict[Hashable, Iterator[Any]] = {}
        seen: set[Hashable] = set()
        items: list[Any] = []
        last_key: Hashable = None
        for index in range(size):
            tick()
            nodes = shape.of_item(index) + wanted[size - 1 - index : size - index]
            key = tuple(map(id, nodes))
            if key == last_key and not unique and (not self._random or index > 20):
                self._spend(len(repr(items[-1])))
                items.append(items[-1])
                continue
            if key not in streams or self._random:
                streams[key] = islice(self.values(nodes, (*path, index), trail), skip, None)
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

    def _objects(self, shape: Shape, path: _Path, trail: _Trail, lean: bool) -> Iterator[dict[str, Any]]:
        streams: dict[str, Iterator[Any]] = {}
        values: dict[str, Any] = {}

        def filled(name: str) -> bool:
            if name not in streams:
                streams[name] = self.values(shape.of_property(name), (*path, name), trail)
                values[name] = next(streams[name], _NONE)
            return values[name] is not _NONE

        required = shape.with_dependents([])
        for name in required:
            if not filled(name):
                self._stuck((*path, name))
                return
        while True:
            for names in self._selections(shape, required, path, trail, lean):
                yield {name: values[name] for name in names if filled(name)}
            fresh = {name: next(stream, _NONE) for name, stream in streams.items()}
            fresh = {name: value for name, value in fresh.items() if value is not _NONE}
            if not fresh:
                return
            values |= fresh

    def _selections(
        self, shape: Shape, required: list[str], path: _Path, trail: _Trail, lean: bool
    ) -> Iterator[list[str]]:
        """Which properties to give, the best choice first."""
        least, most = shape.sizes("Properties")
        named = [name for name in shape.names() if not any(n is NOTHING for n in shape.of_property(name))]
        demanded = set(required)
        optional = [name for name in named if name not in demanded]
        extra = least - len(named)
        # A map inside the arguments may get entries. The arguments themselves get only names that they must.
        if self._random and path and not named and not lean:
            extra += self._random.randrange(4)
        optional += islice(self._new_names(shape, named, path, trail), min(max(extra, 0), MOST_SIZE))
        room, lacking = max(0, most - len(required)), max(0, least - len(required))
        picks = [optional[:lacking]] if lean else [optional[:room], optional[:lacking]]
        if self._random and not lean:
            share = self._random.choice((0.0, 0.5, 0.5, 1.0))
            picks.insert(0, [name for name in optional if self._random.random() < share])
        if not lean:
            picks += [[name] for name in optional[:10]]
            picks += [[other for other in optional if other != name] for name in optional[:10]]
        order = {name: index for index, name in enumerate(named)}
        for pick in picks:
            yield sorted(shape.with_dependents(pick), key=lambda name: order.get(name, len(order)))

    def _new_names(self, shape: Shape, taken: list[str], path: _Path, trail: _Trail) -> Iterator[str]:
        rules = [{"type": "string"}, *shape.each("propertyNames")]
        patterns = [[{"pattern": pattern}] for group in shape.each("patternProperties") for pattern in group]
        for pattern in [*patterns, []]:
            yield from (name for name in self.values(rules + pattern, path, trail) if name not in taken)

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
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
