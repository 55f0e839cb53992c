"""Finding the arguments that a schema marks `writeOnly` or `format: password`.

An argument is private if any part of the schema that could apply to it says so, whichever branch of a union
it fits. The schema need not be valid, since a model's proposal is recorded before it is checked.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from rbforge_core.base.data import Json

MASK = "[private]"
"""What is stored in place of a private value."""

_Place = tuple[str | int, ...]
_DEEPEST = 200
_LEFT_OUT = object()


class PrivateArguments:
    """The private arguments of one schema."""

    def __init__(self, schema: object) -> None:
        self._schema = schema
        self._exist = any(map(_is_marked, _objects_in(schema)))

    def __bool__(self) -> bool:
        return self._exist

    def replace(self, arguments: Any, replacement: Callable[[Any, Json], Any]) -> Any:
        """A copy in which `replacement(value, its schema)` stands for each private value."""

        def visit(value: Any, nodes: list[Json], depth: int) -> Any:
            marked = next(filter(_is_marked, nodes), None)
            if marked and depth:
                return value if value is None else replacement(value, marked)
            if not nodes or depth > _DEEPEST:
                return value
            if isinstance(value, dict):
                return {key: visit(item, self._inside(nodes, key), depth + 1) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return [visit(item, self._inside(nodes, at), depth + 1) for at, item in enumerate(value)]
            return value

        return visit(arguments, self._applying([self._schema]), 0) if self else arguments

    def values(self, arguments: Any) -> list[Any]:
        found: list[Any] = []
        self.replace(arguments, lambda value, _node: found.append(value))
        return found

    def masked(self, arguments: Any) -> Any:
        return self.replace(arguments, lambda _value, _node: MASK)

    def omitted(self, arguments: Any, *, only_masks: bool = False) -> Any:
        """A copy without the private values, or without the masks that stand for them."""

        def leave_out(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: leave_out(item) for key, item in value.items() if item is not _LEFT_OUT}
            if isinstance(value, list):
                # Taking an item out would move those after it.
                return ["" if item is _LEFT_OUT else leave_out(item) for item in value]
            return value

        def mark(value: Any, _node: Json) -> Any:
            return value if only_masks and value != MASK else _LEFT_OUT

        return leave_out(self.replace(arguments, mark)) if self else arguments

    def covers(self, place: _Place) -> bool:
        """Whether the value at `place` is private, or is part of one that is."""
        nodes = self._applying([self._schema]) if self else []
        for step in place:
            nodes = self._inside(nodes, step)
            if any(map(_is_marked, nodes)):
                return True
        return False

    def names(self) -> set[str]:
        """The names of the private properties, at any depth."""
        return {
            name
            for node in (_objects_in(self._schema) if self else ())
            for name, part in _named(node, "properties").items()
            if any(map(_is_marked, self._applying([part])))
        }

    def _inside(self, nodes: list[Json], step: str | int) -> list[Json]:
        """The schemas of a property or an item of a value to which `nodes` apply."""
        parts: list[object] = []
        for node in nodes:
            if _is_marked(node):
                parts.append({"writeOnly": True})
            if isinstance(step, int):
                prefix = _listed(node, "prefixItems") or _listed(node, "items")
                rest = [node.get(word) for word in ("items", "additionalItems", "unevaluatedItems")]
                parts += [*(prefix[step : step + 1] or rest), node.get("contains")]
                continue
            named = _named(node, "properties")
            patterned = [
                part for key, part in _named(node, "patternProperties").items() if _may_fit(key, step)
            ]
            parts += patterned
            if step in named:
                parts.append(named[step])
            else:
                parts += [node.get("additionalProperties"), node.get("unevaluatedProperties")]
        return self._applying(parts)

    def _applying(self, parts: list[object]) -> list[Json]:
        """`parts`, with every schema that they bring to bear on the same value."""
        found: dict[int, Json] = {}
        for node in (waiting := list(parts)):
            if not isinstance(node, dict) or id(node) in found:
                continue
            found[id(node)] = node
            for word in ("allOf", "anyOf", "oneOf"):
                waiting += _listed(node, word)
            waiting += [node[word] for word in ("if", "then", "else") if word in node]
            waiting += [*_named(node, "dependentSchemas").values(), *_named(node, "dependencies").values()]
            if "$recursiveRef" in node:
                waiting += [document for _, document in self._documents]
            for word in ("$ref", "$dynamicRef"):
                if isinstance(reference := node.get(word), str):
                    waiting += self._targets(reference)
        return list(found.values())

    def _targets(self, reference: str) -> Iterator[object]:
        from urllib.parse import unquote

        address, _, fragment = reference.partition("#")
        if fragment and not fragment.startswith("/"):
            yield from self._anchored.get(fragment, ())
            return
        for name, target in self._documents:
            if address and name.rpartition("/")[2] != address.rpartition("/")[2]:
                continue
            if not (address or fragment) and target is not self._schema:
                continue
            for step in unquote(fragment).split("/")[1:]:
                if isinstance(target, list):
                    target = {str(at): item for at, item in enumerate(target)}
                key = step.replace("~1", "/").replace("~0", "~")
                target = target.get(key) if isinstance(target, dict) else None
            yield target

    @cached_property
    def _documents(self) -> list[tuple[str, Any]]:
        addresses = ((_id_of(node).partition("#")[0], node) for node in _objects_in(self._schema))
        return [("", self._schema), *((address, node) for address, node in addresses if address)]

    @cached_property
    def _anchored(self) -> dict[str, list[Json]]:
        anchored: dict[str, list[Json]] = {}
        for node in _objects_in(self._schema):
            # Before `$anchor`, the fragment of `$id` did its job.
            for name in (node.get("$anchor"), node.get("$dynamicAnchor"), _id_of(node).partition("#")[2]):
                if name and isinstance(name, str):
                    anchored.setdefault(name, []).append(node)
        return anchored


def _is_marked(node: Json) -> bool:
    return node.get("writeOnly") is True or node.get("format") == "password"


def _id_of(node: Json) -> str:
    """Draft 4 spells `$id` without the dollar."""
    return own if isinstance(own := node.get("$id", node.get("id")), str) else ""


def _may_fit(pattern: str, name: str) -> bool:
    """A pattern that cannot be decided quickly counts as fitting."""
    import regex

    try:
        return regex.search(pattern, name, timeout=0.01) is not None
    except (regex.error, TimeoutError, TypeError, RecursionError):
        return True


def _objects_in(value: object) -> Iterator[Json]:
    seen = set()
    for item in (waiting := [value]):
        if isinstance(item, dict | list) and id(item) not in seen:
            seen.add(id(item))
            waiting += item.values() if isinstance(item, dict) else item
            if isinstance(item, dict):
                yield item


def _named(node: Json, word: str) -> Json:
    return found if isinstance(found := node.get(word), dict) else {}


def _listed(node: Json, word: str) -> list[Any]:
    return found if isinstance(found := node.get(word), list) else []
