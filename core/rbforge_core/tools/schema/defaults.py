"""Giving each omitted property the default that its schema shows."""

from collections.abc import Iterable, Iterator
from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.tools.schema.budget import budget, tick
from rbforge_core.tools.schema.linking import ANYTHING, Node, in_place, ref_targets
from rbforge_core.tools.schema.patterns import matches
from rbforge_core.tools.schema.validation import alternatives, is_valid, linked


def with_defaults(schema: Any, arguments: Json) -> Json:
    """Valid `arguments` with defaults filled in at every depth. The same object if none was missing."""
    try:
        with budget(arguments):
            filled: Json = _DefaultFiller().filled([linked(schema)], arguments, frozenset())
            return filled
    except RecursionError:
        raise InputError("the schema's defaults are nested too deeply to fill in") from None


def argument_defaults(schema: Any) -> Iterator[tuple[str, Any]]:
    """Each argument's name and default, in every branch of the schema."""
    for node in alternatives(linked(schema)):
        for name, part in node.get("properties", {}).items():
            if holder := _default_holder(part):
                yield name, holder["default"]


class _DefaultFiller:
    def __init__(self) -> None:
        self._has_defaults: dict[int, bool] = {}

    def filled(self, nodes: list[Node], value: Any, inside: frozenset[int]) -> Any:
        """`inside` names the defaults that `value` is part of, so that a recursive one is used once."""
        if not isinstance(value, dict | list) or not any(map(self._reaches_a_default, nodes)):
            return value
        tick()
        nodes = [part for node in nodes for part in _applying(node, value)]
        if isinstance(value, list):
            items = [self.filled(_of_item(nodes, at), item, inside) for at, item in enumerate(value)]
            return value if _are_same(items, value) else items
        result = {name: self.filled(_of_property(nodes, name), item, inside) for name, item in value.items()}
        for node in nodes:
            for name, part in node.get("properties", {}).items():
                if name not in result and (holder := _default_holder(part)) and id(holder) not in inside:
                    parts = _of_property(nodes, name)
                    result[name] = self.filled(parts, holder["default"], inside | {id(holder)})
        return value if len(result) == len(value) and _are_same(result.values(), value.values()) else result

    def _reaches_a_default(self, root: Node) -> bool:
        """Whether there is anything to fill in beneath `root`. Large arguments are walked only if so."""
        if id(root) not in self._has_defaults:
            nodes, seen = [root], {id(root)}
            for node in nodes:
                new = {id(part): part for part in _parts(node) if id(part) not in seen}
                seen.update(new)
                nodes += new.values()
            self._has_defaults[id(root)] = any("default" in node for node in nodes[1:])
        return self._has_defaults[id(root)]


def _applying(node: Node, value: Any) -> Iterator[Node]:
    """`node`, and those of its branches that `value` takes."""
    tick()
    yield node
    parts = [*ref_targets(node), *node.get("allOf", ())]
    for union in ("anyOf", "oneOf"):
        parts += [next((part for part in node.get(union, ()) if is_valid(part, value)), ANYTHING)]
    if isinstance(value, dict):
        # A condition on an omitted property is a condition on its default.
        holders = {name: _default_holder(part) for name, part in node.get("properties", {}).items()}
        value = {name: holder["default"] for name, holder in holders.items() if holder} | value
        parts += [part for name, part in node.get("dependentSchemas", {}).items() if name in value]
    if "if" in node:
        parts.append(node.get("then" if is_valid(node["if"], value) else "else", ANYTHING))
    for part in filter(None, parts):
        yield from _applying(part, value)


def _default_holder(node: Node) -> Node | None:
    """The schema that states a property's default: its own, or the nearest that it refers to."""
    if "default" in node:
        return node
    return next((part for part in alternatives(node) if "default" in part), None)


def _of_property(nodes: list[Node], name: str) -> list[Node]:
    found = []
    for node in nodes:
        patterns = node.get("patternProperties", {})
        own = [part for pattern, part in patterns.items() if matches(pattern, name)]
        if name in node.get("properties", ()):
            own.append(node["properties"][name])
        found += own or [node.get("additionalProperties", ANYTHING)]
    return found


def _of_item(nodes: list[Node], at: int) -> list[Node]:
    return [
        node["prefixItems"][at] if at < len(node.get("prefixItems", ())) else node.get("items", ANYTHING)
        for node in nodes
    ]


def _parts(node: Node) -> Iterator[Node]:
    yield from in_place(node)
    yield from node.get("properties", {}).values()
    yield from node.get("patternProperties", {}).values()
    yield from node.get("prefixItems", ())
    yield from (node[keyword] for keyword in ("items", "additionalProperties") if keyword in node)


def _are_same(these: Iterable[Any], those: Iterable[Any]) -> bool:
    return all(one is other for one, other in zip(these, those, strict=True))
