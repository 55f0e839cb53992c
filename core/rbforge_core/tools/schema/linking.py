"""Turning a schema into a checked copy whose references are already followed.

In the copy every subschema is a dict in 2020-12's keywords, `$ref` holds a `RefTargets`, and `$schema` and
`$id` are gone. So nothing that validates with it can fetch a document or switch to another dialect's
validator, and defaults, samples and the form need to know only one dialect.

A `$dynamicRef` depends on the way that led to it. The `referencing` library works that out during each
validation; here a subschema gets one copy for each set of dynamic anchors that it can be reached with.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any
from urllib.parse import unquote, urljoin

from rbforge_core.base.errors import InputError
from rbforge_core.tools.schema import vocabulary
from rbforge_core.tools.schema.budget import budget, tick
from rbforge_core.tools.schema.dialects import CONTAINS_ONLY_COUNTS, Dialect, Translation, translated
from rbforge_core.tools.schema.values import field_name, quoted

Node = dict[str, Any]
_Path = tuple[str | int, ...]
# The dynamic anchors in force: each name, with the id of the outermost schema that has it.
_Scope = frozenset[tuple[str, int]]

ANYTHING: Node = {}
NOTHING: Node = {"not": ANYTHING}
_NOT_COPIED = {"$schema", "$id", "$defs", "definitions", *vocabulary.REFERENCES}
_COPIED = (vocabulary.KEYWORDS - _NOT_COPIED) | {CONTAINS_ONLY_COUNTS}


@dataclass(eq=False, repr=False, slots=True)
class RefTargets:
    """The schemas that a node refers to. They are wrapped so that `repr` does not follow a cycle."""

    targets: list[Node]


@dataclass(frozen=True)
class _Subschema:
    original: Node
    translation: Translation
    base: str
    """The address that its references are relative to."""
    path: _Path

    def path_to(self, keyword: str) -> _Path:
        return (*self.path, self.translation.written_as.get(keyword, keyword))


class SchemaDocument:
    """One schema, checked keyword by keyword. Raises `InputError` for a part that is wrong."""

    def __init__(self, root: Any) -> None:
        self._root = root
        self._parts: list[_Subschema] = []
        self._by_id: dict[int, _Subschema] = {}
        self._named: dict[tuple[str, str], Any] = {("", ""): root}
        self._dynamic_anchors: dict[str, dict[str, int]] = {}
        self._index(root, "", (), Dialect.DRAFT_2020)
        # A reference can point outside the known keywords, so following one can add to the list.
        self._targets = {id(part.original): self._find_targets(part) for part in self._parts}

    def linked(self, node: Any) -> Node:
        """The linked copy of the root, or of a schema inside it."""
        # Dynamic anchors can multiply the copies.
        with budget():
            return self._linked(node)

    def _linked(self, node: Any) -> Node:
        copies: dict[tuple[int, _Scope], Node] = {}
        made: list[tuple[Node, _Subschema, _Scope]] = []

        def copy_of(child: Any, outer: _Scope) -> Node:
            if isinstance(child, bool):
                return ANYTHING if child else NOTHING
            tick()
            part = self._by_id[id(child)]
            scope = self._entered(part.base, outer)
            if (id(child), scope) not in copies:
                made.append((copies.setdefault((id(child), scope), {}), part, scope))
            return copies[id(child), scope]

        result = copy_of(node, frozenset())
        for copy, part, scope in made:
            for keyword, value in part.translation.keywords.items():
                if keyword not in _COPIED:
                    continue
                if keyword in vocabulary.HOLD_ONE:
                    value = copy_of(value, scope)
                elif keyword in vocabulary.HOLD_LIST:
                    value = [copy_of(item, scope) for item in value]
                elif keyword in vocabulary.HOLD_NAMED:
                    value = {name: copy_of(item, scope) for name, item in value.items()}
                copy[keyword] = value
            if targets := self._targets_in(scope, part):
                copy["$ref"] = RefTargets([copy_of(target, scope) for target in targets])
        _refuse_endless({id(copy): (copy, part) for copy, part, _ in made})
        return result

    def has(self, node: Node) -> bool:
        """Whether `node` is the root, or a schema that takes effect inside it."""
        return id(node) in self._by_id

    def stated(self, keyword: str) -> Iterator[tuple[_Path, Any]]:
        """Each use of a keyword: its place and its value."""
        for part in self._parts:
            if keyword in part.translation.keywords:
                yield part.path_to(keyword), part.translation.keywords[keyword]

    def ignored(self) -> Iterator[tuple[_Path, str]]:
        """Each keyword that has no effect under its draft: its place and the reason."""
        for part in self._parts:
            yield from ((part.path_to(keyword), why) for keyword, why in part.translation.ignored.items())

    def _index(self, node: Any, base: str, path: _Path, dialect: Dialect) -> None:
        if not vocabulary.is_schema(node):
            raise invalid(path, f'must be a schema such as {{"type": "string"}}, not {quoted(node)}')
        if isinstance(node, bool) or id(node) in self._by_id:
            return
        translation = translated(node, dialect, is_root=node is self._root)
        keywords = translation.keywords
        if isinstance(own := keywords.get("$id"), str):
            base = _joined(base, own.removesuffix("#"))
        part = _Subschema(node, translation, base, path)
        for keyword, expected in vocabulary.misused(keywords):
            raise invalid(part.path_to(keyword), f"must be {expected}, not {quoted(keywords[keyword])}")
        self._parts.append(part)
        self._by_id[id(node)] = part
        for name in ("", *translation.anchors):
            self._named.setdefault((base, name), node)
        if (anchor := translation.dynamic_anchor) is not None and self._named[base, anchor] is node:
            self._dynamic_anchors.setdefault(base, {})[anchor] = id(node)
        for steps, child in vocabulary.subschemas(keywords):
            self._index(child, base, part.path_to(str(steps[0])) + steps[1:], translation.dialect)

    def _find_targets(self, part: _Subschema) -> dict[str, Any]:
        keywords = part.translation.keywords
        return {word: self._target(part, word) for word in vocabulary.REFERENCES if word in keywords}

    def _target(self, part: _Subschema, keyword: str) -> Any:
        reference = part.translation.keywords[keyword]
        address, _, fragment = reference.partition("#")
        base = _joined(part.base, address)
        if (base, "") not in self._named:
            raise invalid(
                part.path_to(keyword),
                f"{quoted(reference)} is not local: nothing is fetched, so copy that schema "
                'under $defs and refer to it as "#/$defs/NAME"',
            )
        resource, steps = self._named[base, ""], _pointer_steps(fragment)
        target = _descend(resource, steps) if steps else self._named.get((base, fragment))
        if not vocabulary.is_schema(target):
            raise invalid(part.path_to(keyword), f"{quoted(reference)} leads to no schema")
        self._index(target, base, steps, self._by_id[id(resource)].translation.dialect)
        return target

    def _entered(self, base: str, scope: _Scope) -> _Scope:
        """The scope inside the schema at `base`. An anchor that an outer schema has set stays as it is."""
        anchors = self._dynamic_anchors.get(base)
        return frozenset((anchors | dict(scope)).items()) if anchors else scope

    def _targets_in(self, scope: _Scope, part: _Subschema) -> list[Any]:
        targets = dict(self._targets[id(part.original)])
        if isinstance(first := targets.get("$dynamicRef"), dict):
            name = part.translation.keywords["$dynamicRef"].partition("#")[2]
            # It is dynamic only if the schema that it names has that dynamic anchor itself.
            if self._by_id[id(first)].translation.dynamic_anchor == name:
                targets["$dynamicRef"] = self._by_id[dict(scope).get(name, id(first))].original
        return list(targets.values())


def _refuse_endless(copies: dict[int, tuple[Node, _Subschema]]) -> None:
    if not any("$ref" in copy for copy, _ in copies.values()):
        return

    graph = {key: list(map(id, in_place(copy))) for key, (copy, _) in copies.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = set(error.args[1])
        part = next(part for key, (copy, part) in copies.items() if key in cycle and "$ref" in copy)
        cause = "is endless: it leads back to itself without entering a property or an item"
        raise invalid(part.path_to("$ref"), cause) from None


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
