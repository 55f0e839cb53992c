"""What a part of a schema can hold, as the few shapes that a form has controls for.

This only chooses controls. Whether a value is valid is always the validator's word.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from typing import Any

from rbforge_core.base.errors import InputError
from rbforge_core.tools.form.paths import ABSENT, same
from rbforge_core.tools.schema.linking import ANYTHING, Document, Node

_MOST_BRANCHES = 256
_DEEPEST = 12
_UNIONS = ("anyOf", "oneOf")


class Kind(Enum):
    """A row's control. A shape has one of the first seven."""

    TEXT = auto()
    NUMBER = auto()
    JSON = auto()
    CHOICE = auto()
    OBJECT = auto()
    LIST = auto()
    TICKS = auto()
    """A list of distinct choices."""
    TICK = auto()
    BRANCH = auto()
    """Which shape of a union is meant."""
    ADD = auto()
    BULK = auto()
    """A value too large to edit in place."""


_KINDS = {
    "string": Kind.TEXT,
    "integer": Kind.NUMBER,
    "number": Kind.NUMBER,
    "object": Kind.OBJECT,
    "array": Kind.LIST,
}
_HOLDS: dict[Kind, tuple[type, ...]] = {
    Kind.TEXT: (str,),
    Kind.NUMBER: (int, float),
    Kind.OBJECT: (dict,),
    Kind.LIST: (list,),
    Kind.TICKS: (list,),
}


@dataclass(frozen=True, eq=False)
class Shape:
    kind: Kind
    type_name: str
    node: Node
    choices: tuple[Any, ...] = ()

    @cached_property
    def properties(self) -> dict[str, Any]:
        """Every property that is named, those that only a condition brings in too."""
        node = self.node
        conditional = [node.get("then"), node.get("else"), *node.get("dependentSchemas", {}).values()]
        named = dict(node.get("properties", {}))
        for part in conditional:
            if isinstance(part, dict):
                named |= {name: one for name, one in part.get("properties", {}).items() if name not in named}
        named |= {name: self.extra for name in node.get("required", ()) if name not in named}
        return {name: part for name, part in named.items() if part is not False}

    @cached_property
    def required(self) -> frozenset[str]:
        return frozenset(self.node.get("required", ()))

    @property
    def extra(self) -> Any:
        """The schema of a property that is not named. Patterns are left to the validator."""
        return (
            ANYTHING if "patternProperties" in self.node else self.node.get("additionalProperties", ANYTHING)
        )

    @property
    def invites_more(self) -> bool:
        """Whether the schema's author plainly meant there to be properties that are not named."""
        stated = self.node.get("additionalProperties", False) is not False
        return stated or "patternProperties" in self.node or "propertyNames" in self.node

    def item(self, index: int) -> Any:
        prefix = self.node.get("prefixItems", ())
        return prefix[index] if index < len(prefix) else self.node.get("items", ANYTHING)

    def offers(self, value: Any) -> bool:
        return any(same(value, choice) for choice in self.choices)

    def holds(self, value: Any) -> bool:
        """Whether this shape's control can show `value` as it is."""
        if self.kind is Kind.CHOICE:
            return self.offers(value)
        if self.kind is Kind.TICKS and isinstance(value, list):
            return len(value) == sum(any(same(one, item) for item in value[:999]) for one in self.choices)
        return self.kind is Kind.JSON or type(value) in _HOLDS[self.kind]


FREE = Shape(Kind.JSON, "JSON", ANYTHING)


@dataclass(frozen=True, eq=False)
class Slot:
    """One part of a schema. It has more than one shape if it is a union."""

    shapes: tuple[Shape, ...]
    nullable: bool
    default: Any = ABSENT
    description: str = ""


class Slots:
    """The slots of one schema, each worked out at first need, since a schema may refer to itself."""

    def __init__(self, schema: Node) -> None:
        self._document: Document | None
        try:
            self._document = Document(schema)
        except InputError:
            # A version that failed its checks can still be opened.
            self._document, schema = None, {"type": "object"}
        # Each entry holds its node, so that the id stays taken.
        self._flat: dict[int, tuple[Any, list[Node]]] = {}
        self._slots: dict[int, tuple[Any, Slot]] = {}
        objects = tuple(shape for shape in self.of(schema).shapes if shape.kind is Kind.OBJECT)
        self.root = Slot(objects or (Shape(Kind.OBJECT, "object", ANYTHING),), nullable=False)

    def of(self, node: Any) -> Slot:
        if id(node) not in self._slots:
            self._slots[id(node)] = (node, FREE_SLOT)
            self._slots[id(node)] = (node, self._slot(node))
        return self._slots[id(node)][1]

    def tags(self, shape: Shape) -> dict[str, Any]:
        """The properties that can have only one value, and so tell an object's branch from the others."""
        slots = ((name, self.of(part).shapes) for name, part in shape.properties.items())
        return {name: all_[0].choices[0] for name, all_ in slots if len(all_) == len(all_[0].choices) == 1}

    def _slot(self, node: Any) -> Slot:
        flat = self._flattened(node, 0)
        found = [shape for branch in flat for shape in self._shapes(branch)]
        nullable = any(shape is FREE or shape.offers(None) for shape in found)
        picks = [shape for shape in found if shape.kind is Kind.CHOICE]
        shapes = [shape for shape in found if shape.kind is not Kind.CHOICE]
        if choices := tuple(choice for shape in picks for choice in shape.choices if choice is not None):
            name = "boolean" if all(isinstance(choice, bool) for choice in choices) else "choice"
            shapes.insert(0, Shape(Kind.CHOICE, name, ANYTHING, choices))
        first = flat[0] if flat else ANYTHING
        return Slot(
            (FREE,) if FREE in shapes or not shapes else tuple(shapes),
            nullable,
            next((branch["default"] for branch in flat if "default" in branch), ABSENT),
            first.get("description", ""),
        )

    def _shapes(self, node: Node) -> Iterator[Shape]:
        if "const" in node or "enum" in node:
            yield Shape(
                Kind.CHOICE, "choice", node, (node["const"],) if "const" in node else (*node["enum"],)
            )
            return
        if "type" not in node and not {"properties", "items"} & node.keys():
            yield FREE
            return
        for name in _types(node) or ["object" if "properties" in node else "array"]:
            if name in ("null", "boolean"):
                yield Shape(Kind.CHOICE, name, node, (None,) if name == "null" else (True, False))
            elif name == "array":
                yield self._list(node)
            else:
                yield Shape(_KINDS[name], name, node)

    def _list(self, node: Node) -> Shape:
        if node.get("uniqueItems") and "prefixItems" not in node:
            item = self.of(node.get("items", ANYTHING))
            first, *others = item.shapes
            if first.kind is Kind.CHOICE and not (others or item.nullable) and len(first.choices) <= 50:
                return Shape(Kind.TICKS, "choices", node, first.choices)
        return Shape(Kind.LIST, "list", node)

    def _flattened(self, node: Any, depth: int) -> list[Node]:
        """One plain schema for each way to choose among the unions in `node`."""
        if node is False:
            return []
        if not isinstance(node, dict) or depth > _DEEPEST:
            return [ANYTHING]
        if id(node) not in self._flat:
            own = self._followed(node)
            factors = [self._flattened(part, depth + 1) for part in own.get("allOf", ())]
            factors += [
                [flat for part in own[union] for flat in self._flattened(part, depth + 1)]
                for union in _UNIONS
                if union in own
            ]
            found = [{key: value for key, value in own.items() if key not in ("allOf", *_UNIONS)}]
            if own.get("anyOf") or own.get("oneOf"):
                found[0].pop("title", None)
            for factor in factors:
                both = (_merged(one, other) for one in found for other in factor)
                found = [one for one in islice(both, _MOST_BRANCHES) if one.get("type") != []]
            self._flat[id(node)] = (node, found)
        return self._flat[id(node)][1]

    def _followed(self, node: Node) -> Node:
        try:
            return self._document.followed(node) if self._document and "$ref" in node else node
        except InputError:
            return ANYTHING


FREE_SLOT = Slot((FREE,), nullable=True)


def _types(node: Node) -> list[str]:
    stated = node.get("type", [])
    return [stated] if isinstance(stated, str) else stated


def _merged(one: Node, other: Node) -> Node:
    both = other | one
    if "type" in one and "type" in other:
        mine, theirs = _types(one), _types(other)
        whole = ["integer"] if all({"integer", "number"} & {*names} for names in (mine, theirs)) else []
        both["type"] = [name for name in mine if name in theirs] or whole
    if "required" in one and "required" in other:
        both["required"] = [*dict.fromkeys([*one["required"], *other["required"]])]
    if "properties" in one and "properties" in other:
        first, second = one["properties"], other["properties"]
        shared = {name: {"allOf": [first[name], second[name]]} for name in first if name in second}
        both["properties"] = first | second | shared
    return both
