"""Turning a schema into a checked copy whose references are already followed.

In the copy every subschema is a dict, `$ref` holds a `RefTargets`, and `$schema` and `$id` are gone. So
nothing that validates with it can fetch a document or switch to another dialect's validator.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any
from urllib.parse import unquote, urljoin

from rbforge_core.base.errors import InputError
from rbforge_core.tools.schema import vocabulary
from rbforge_core.tools.schema.values import field_name, quoted

Node = dict[str, Any]
_Path = tuple[str | int, ...]

ANYTHING: Node = {}
NOTHING: Node = {"not": ANYTHING}
_COPIED = vocabulary.KEYWORDS - {"$schema", "$id", "$defs", "definitions", *vocabulary.REFERENCES}


@dataclass(eq=False, repr=False, slots=True)
class RefTargets:
    """The schemas that a node refers to. They are wrapped so that `repr` does not follow a cycle."""

    targets: list[Node]


class SchemaDocument:
    """One schema, checked keyword by keyword. Raises `InputError` for a part that is wrong."""

    def __init__(self, root: Any) -> None:
        self._root = root
        self._named: dict[tuple[str, str], Any] = {("", ""): root}
        self._nodes: list[Node] = []
        self._places: dict[int, tuple[str, _Path]] = {}
        self._copies: dict[int, Node] = {}
        self._root_base = _base_of(root, "")
        self._index(root, "", ())

    def linked(self, node: Any) -> Node:
        """The linked copy of the root, or of a schema whose references point into it."""
        self._index(node, self._root_base, ())
        # A reference can point outside the known keywords, so following one can add to the list.
        targets = [self._targets(original) for original in self._nodes]
        self._copies = {key: {} for key in self._places}
        for original, its_targets in zip(self._nodes, targets, strict=True):
            self._fill(original, its_targets)
        self._refuse_endless()
        return self._copy(node)

    def followed(self, node: Node) -> Node:
        """`node` with its `$ref` followed. Keywords beside a `$ref` win over its target's."""
        self._index(node, self._root_base, ())
        merged: Node = {}
        seen = set()
        while "$ref" in node and id(node) not in seen:
            seen.add(id(node))
            merged = node | merged
            target = self._target(node, "$ref")
            node = target if isinstance(target, dict) else {} if target else {"not": {}}
        return {keyword: value for keyword, value in (node | merged).items() if keyword != "$ref"}

    def patterns(self) -> Iterator[tuple[_Path, str]]:
        for node in self._nodes:
            _, path = self._places[id(node)]
            if "pattern" in node:
                yield (*path, "pattern"), node["pattern"]
            for pattern in node.get("patternProperties", ()):
                yield (*path, "patternProperties"), pattern

    def _index(self, node: Any, base: str, path: _Path) -> None:
        if not vocabulary.is_schema(node):
            raise invalid(path, f'must be a schema such as {{"type": "string"}}, not {quoted(node)}')
        if isinstance(node, bool) or id(node) in self._places:
            return
        for keyword, expected in vocabulary.misused(node):
            raise invalid((*path, keyword), f"must be {expected}, not {quoted(node[keyword])}")
        base = _base_of(node, base)
        self._nodes.append(node)
        self._places[id(node)] = (base, path)
        self._named.setdefault((base, ""), node)
        for anchor in vocabulary.ANCHORS:
            if anchor in node:
                self._named.setdefault((base, node[anchor]), node)
        for steps, child in vocabulary.subschemas(node):
            self._index(child, base, path + steps)

    def _targets(self, node: Node) -> list[Any]:
        return [self._target(node, keyword) for keyword in vocabulary.REFERENCES if keyword in node]

    def _target(self, node: Node, keyword: str) -> Any:
        base, path = self._places[id(node)]
        address, _, fragment = node[keyword].partition("#")
        base = _joined(base, address)
        if (base, "") not in self._named:
            raise invalid(
                (*path, keyword),
                f"{quoted(node[keyword])} is not local: nothing is fetched, so copy that schema "
                'under $defs and refer to it as "#/$defs/NAME"',
            )
        steps = _pointer_steps(fragment)
        target = _descend(self._named[base, ""], steps) if steps else self._named.get((base, fragment))
        if not vocabulary.is_schema(target):
            raise invalid((*path, keyword), f"{quoted(node[keyword])} leads to no schema")
        self._index(target, base, steps)
        return target

    def _copy(self, node: Any) -> Node:
        return ANYTHING if node is True else NOTHING if node is False else self._copies[id(node)]

    def _fill(self, node: Node, targets: list[Any]) -> None:
        copy = self._copies[id(node)]
        for keyword, value in node.items():
            if keyword not in _COPIED:
                continue
            if keyword in vocabulary.HOLD_ONE:
                value = self._copy(value)
            elif keyword in vocabulary.HOLD_LIST:
                value = [self._copy(item) for item in value]
            elif keyword in vocabulary.HOLD_NAMED:
                value = {name: self._copy(item) for name, item in value.items()}
            copy[keyword] = value
        if targets:
            copy["$ref"] = RefTargets([self._copy(target) for target in targets])

    def _refuse_endless(self) -> None:
        if not any("$ref" in copy for copy in self._copies.values()):
            return

        graph = {id(copy): list(map(id, in_place(copy))) for copy in self._copies.values()}
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            cycle = set(error.args[1])
            key = next(key for key, copy in self._copies.items() if id(copy) in cycle and "$ref" in copy)
            cause = "is endless: it leads back to itself without entering a property or an item"
            raise invalid((*self._places[key][1], "$ref"), cause) from None


def ref_targets(node: Node) -> list[Node]:
    return node["$ref"].targets if "$ref" in node else []


def in_place(node: Node) -> Iterator[Node]:
    """The linked schemas that can apply to the same value that `node` applies to."""
    yield from ref_targets(node)
    for keyword in ("allOf", "anyOf", "oneOf"):
        yield from node.get(keyword, ())
    yield from (node[keyword] for keyword in ("not", "if", "then", "else") if keyword in node)
    yield from node.get("dependentSchemas", {}).values()


def invalid(path: _Path, cause: str) -> InputError:
    return InputError(f"invalid schema: {field_name(path) or 'it'} {cause}")


def _base_of(node: Any, outer: str) -> str:
    own = node.get("$id") if isinstance(node, dict) else None
    return _joined(outer, own.removesuffix("#")) if isinstance(own, str) else outer


def _joined(base: str, address: str) -> str:
    if not (base and address):
        return base or address

    try:
        return urljoin(base, address)
    except ValueError:
        return address


def _pointer_steps(fragment: str) -> tuple[str, ...]:
    if "%" in fragment:
        fragment = unquote(fragment)
    steps = fragment.split("/")[1:] if fragment.startswith("/") else []
    return tuple(step.replace("~1", "/").replace("~0", "~") for step in steps)


def _descend(value: Any, steps: tuple[str, ...]) -> Any:
    for step in steps:
        if isinstance(value, list) and step.isdecimal() and len(step) < 9 and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value
