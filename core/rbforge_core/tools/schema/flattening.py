"""A schema's unions and conditions, expanded into flat schemas that have neither."""

from collections.abc import Iterator
from random import Random
from typing import Any

from rbforge_core.tools.schema.budget import tick
from rbforge_core.tools.schema.linking import ANYTHING, NOTHING, Node, ref_targets
from rbforge_core.tools.schema.patterns import matches
from rbforge_core.tools.schema.vocabulary import TYPES

# For a schema with no `type`, the keywords that show which one its author had in mind.
_TYPE_HINTS = {
    "object": {"properties", "required", "additionalProperties", "patternProperties", "minProperties"},
    "array": {"items", "prefixItems", "contains", "minItems"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
}


class FlatSchema:
    """Linked schemas that all apply to one value, read without their combining keywords."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes

    def each(self, keyword: str) -> list[Any]:
        return [node[keyword] for node in self.nodes if keyword in node]

    def sizes(self, what: str) -> tuple[int, int]:
        """The least and most of `Length`, `Items` or `Properties`."""
        return int(max(self.each(f"min{what}"), default=0)), int(min(self.each(f"max{what}"), default=2**31))

    def types(self) -> list[str]:
        """The types allowed, the likeliest first and null last."""
        stated = [[names] if isinstance(names, str) else names for names in self.each("type")]
        if not stated:
            shown = [name for name, signs in _TYPE_HINTS.items() if any(signs & n.keys() for n in self.nodes)]
            return shown or list(TYPES)
        allowed = [
            name
            for name in dict.fromkeys(name for names in stated for name in names)
            if all(name in names or (name == "integer" and "number" in names) for names in stated)
        ]
        return sorted(allowed, key=lambda name: name == "null")

    def names(self) -> list[str]:
        """Every property that is named."""
        groups = [*self.each("properties"), *self.each("required")]
        return list(dict.fromkeys(name for group in groups for name in group))

    def with_dependents(self, names: list[str]) -> list[str]:
        """`names`, the required properties, and all that those require in turn."""
        found = list(dict.fromkeys([*names, *(name for group in self.each("required") for name in group)]))
        for name in found:
            for needs in self.each("dependentRequired"):
                tick()
                found += [other for other in needs.get(name, ()) if other not in found]
        return found

    def of_property(self, name: str) -> list[Node]:
        found = []
        for node in self.nodes:
            own = [node["properties"][name]] if name in node.get("properties", ()) else []
            own += [part for key, part in node.get("patternProperties", {}).items() if matches(key, name)]
            found += own or [node.get("additionalProperties", ANYTHING)]
        if all(node is ANYTHING for node in found):
            return self.each("unevaluatedProperties")
        return found

    def of_item(self, index: int) -> list[Node]:
        found = []
        for node in self.nodes:
            prefix = node.get("prefixItems", ())
            found.append(prefix[index] if index < len(prefix) else node.get("items", ANYTHING))
        return found


def flatten(nodes: list[Node], random: Random | None) -> Iterator[FlatSchema]:
    """One flat schema for each way to pick among the branches. Some may accept no value."""
    # Each entry: the nodes taken, the nodes still to take, and the choices still to make.
    stack: list[tuple[dict[int, Node], list[Node], list[list[list[Node]]]]] = [({}, list(nodes), [])]
    while stack:
        tick()
        taken, waiting, choices = stack.pop()
        for node in waiting:
            if id(node) not in taken:
                taken[id(node)] = node
                waiting += [*ref_targets(node), *node.get("allOf", ())]
                choices += _choices(node)
        if id(NOTHING) in taken:
            continue
        if not choices:
            yield FlatSchema(list(taken.values()))
            continue
        for option in random.sample(choices[0], len(choices[0])) if random else reversed(choices[0]):
            tick()
            stack.append((dict(taken), list(option), choices[1:]))


def _choices(node: Node) -> Iterator[list[list[Node]]]:
    for keyword in ("anyOf", "oneOf"):
        if keyword in node:
            yield [[branch] for branch in sorted(node[keyword], key=lambda b: b.get("type") == "null")]
    if "if" in node:
        yield [[node["if"], node.get("then", ANYTHING)], [node.get("else", ANYTHING)]]
    for name, part in node.get("dependentSchemas", {}).items():
        yield [[{"required": [name]}, part], [{"properties": {name: NOTHING}}]]
