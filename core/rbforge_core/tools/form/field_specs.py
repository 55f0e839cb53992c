"""What a part of a schema can hold, as the few variants that a form has controls for.

This only chooses controls. The validator alone decides whether a value is valid.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from typing import Any

from rbforge_core.base.errors import InputError
from rbforge_core.tools.form.places import ABSENT, same
from rbforge_core.tools.schema.budget import budget
from rbforge_core.tools.schema.linking import ANYTHING, NOTHING, Node, ref_targets
from rbforge_core.tools.schema.validation import is_valid, linked

_MOST_BRANCHES = 256
_DEEPEST = 12
_UNIONS = ("anyOf", "oneOf")
CONDITIONS = "$conditions"
"""A flattened schema lists here each of its parts that has an `if` or `dependentSchemas`."""


class FieldKind(Enum):
    """A row's control. A variant has one of the first seven."""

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
    """Which variant of a union is meant."""
    ADD = auto()
    BULK = auto()
    """A value too large to edit in place."""


_KINDS = {
    "string": FieldKind.TEXT,
    "integer": FieldKind.NUMBER,
    "number": FieldKind.NUMBER,
}
_HOLDS: dict[FieldKind, tuple[type, ...]] = {
    FieldKind.TEXT: (str,),
    FieldKind.NUMBER: (int, float),
    FieldKind.OBJECT: (dict,),
    FieldKind.LIST: (list,),
    FieldKind.TICKS: (list,),
}


@dataclass(frozen=True, eq=False)
class FieldVariant:
    kind: FieldKind
    type_name: str
    node: Node
    choices: tuple[Any, ...] = ()
    conditional_parts: tuple[Node, ...] = ()
    """Every schema under an object's `then`, `else` and `dependentSchemas`, flattened."""

    @cached_property
    def properties(self) -> dict[str, Any]:
        """Every named property, including those under `then`, `else` and `dependentSchemas`."""
        node = self.node
        named = dict(node.get("properties", {}))
        for part in self.conditional_parts:
            found = part.get("properties", {}).items()
            named |= {name: one for name, one in found if name not in named and one is not NOTHING}
        for part in (node, *self.conditional_parts):
            named |= {name: self.extra for name in part.get("required", ()) if name not in named}
        return {name: part for name, part in named.items() if part is not NOTHING}

    @cached_property
    def required(self) -> frozenset[str]:
        return frozenset(self.node.get("required", ()))

    @property
    def extra(self) -> Any:
        """The schema of a property that is not named. Patterns are left to the validator."""
        if "patternProperties" in self.node:
            return ANYTHING
        return self.node.get("additionalProperties", ANYTHING)

    @property
    def expects_extras(self) -> bool:
        """Whether the schema's author plainly meant there to be properties that are not named."""
        stated = self.node.get("additionalProperties", NOTHING) is not NOTHING
        return stated or "patternProperties" in self.node or "propertyNames" in self.node

    def item(self, index: int) -> Any:
        prefix = self.node.get("prefixItems", ())
        return prefix[index] if index < len(prefix) else self.node.get("items", ANYTHING)

    def has_choice(self, value: Any) -> bool:
        return any(same(value, choice) for choice in self.choices)

    def holds(self, value: Any) -> bool:
        """Whether this variant's control can show `value` as it is."""
        if self.kind is FieldKind.CHOICE:
            return self.has_choice(value)
        if self.kind is FieldKind.TICKS and isinstance(value, list):
            return len(value) == sum(any(same(one, item) for item in value[:999]) for one in self.choices)
        return self.kind is FieldKind.JSON or type(value) in _HOLDS[self.kind]


ANY_JSON = FieldVariant(FieldKind.JSON, "JSON", ANYTHING)


@dataclass(frozen=True, eq=False)
class FieldSpec:
    """One part of a schema. It has more than one variant if it is a union."""

    variants: tuple[FieldVariant, ...]
    nullable: bool
    default: Any = ABSENT
    description: str = ""


class FieldSpecs:
    """The specs of one schema, each worked out at first need, since a schema may refer to itself."""

    def __init__(self, schema: Node) -> None:
        try:
            schema = linked(schema)
        except InputError:
            # A version that failed its checks can still be opened.
            schema = {"type": "object"}
        # Each entry keeps its node alive, so that its id is not reused.
        self._flat: dict[int, tuple[Any, list[Node]]] = {}
        self._specs: dict[int, tuple[Any, FieldSpec]] = {}
        objects = tuple(variant for variant in self.of(schema).variants if variant.kind is FieldKind.OBJECT)
        self.root = FieldSpec(
            objects or (FieldVariant(FieldKind.OBJECT, "object", ANYTHING),), nullable=False
        )

    def of(self, node: Any) -> FieldSpec:
        if id(node) not in self._specs:
            self._specs[id(node)] = (node, ANY_JSON_SPEC)
            self._specs[id(node)] = (node, self._spec(node))
        return self._specs[id(node)][1]

    def tags(self, variant: FieldVariant) -> dict[str, Any]:
        """The properties that can have only one value, and so tell an object's branch from the others."""
        specs = ((name, self.of(part).variants) for name, part in variant.properties.items())
        return {name: all_[0].choices[0] for name, all_ in specs if len(all_) == len(all_[0].choices) == 1}

    def flattened(self, node: Any) -> list[Node]:
        return self._flattened(node, 0)

    def accepts(self, node: Any, value: Any) -> bool:
        """Whether `value` fits a part of the schema. False if that cannot be checked."""
        try:
            with budget():
                return is_valid(node, value)
        except (InputError, RecursionError):
            return False

    def _conditional_parts(self, node: Node) -> tuple[Node, ...]:
        found = [node]
        for each in islice(found, _MOST_BRANCHES):
            for rule in each.get(CONDITIONS, ()):
                parts = [rule[key] for key in ("then", "else") if key in rule]
                for part in (*parts, *rule.get("dependentSchemas", {}).values()):
                    found += [one for one in self.flattened(part) if not any(one is old for old in found)]
        return tuple(found[1:])

    def _spec(self, node: Any) -> FieldSpec:
        flat = self._flattened(node, 0)
        found = [variant for branch in flat for variant in self._variants(branch)]
        nullable = any(variant is ANY_JSON or variant.has_choice(None) for variant in found)
        picks = [variant for variant in found if variant.kind is FieldKind.CHOICE]
        variants = [variant for variant in found if variant.kind is not FieldKind.CHOICE]
        if choices := tuple(choice for variant in picks for choice in variant.choices if choice is not None):
            name = "boolean" if all(isinstance(choice, bool) for choice in choices) else "choice"
            null = (None,) if nullable and not variants else ()
            variants.insert(0, FieldVariant(FieldKind.CHOICE, name, ANYTHING, choices + null))
        first = flat[0] if flat else ANYTHING
        return FieldSpec(
            (ANY_JSON,) if ANY_JSON in variants or not variants else tuple(variants),
            nullable,
            next((branch["default"] for branch in flat if "default" in branch), ABSENT),
            first.get("description", ""),
        )

    def _variants(self, node: Node) -> Iterator[FieldVariant]:
        if "const" in node or "enum" in node:
            choices = [node["const"]] if "const" in node else node["enum"]
            yield FieldVariant(FieldKind.CHOICE, "choice", node, tuple(choices))
            return
        if "type" not in node and not {"properties", "items"} & node.keys():
            yield ANY_JSON
            return
        for name in _types(node) or ["object" if "properties" in node else "array"]:
            if name in ("null", "boolean"):
                yield FieldVariant(FieldKind.CHOICE, name, node, (None,) if name == "null" else (True, False))
            elif name == "array":
                yield self._list(node)
            elif name == "object":
                yield FieldVariant(FieldKind.OBJECT, name, node, (), self._conditional_parts(node))
            else:
                yield FieldVariant(_KINDS[name], name, node)

    def _list(self, node: Node) -> FieldVariant:
        if node.get("uniqueItems") and "prefixItems" not in node:
            item = self.of(node.get("items", ANYTHING))
            first, *others = item.variants
            if first.kind is FieldKind.CHOICE and not (others or item.nullable) and len(first.choices) <= 50:
                return FieldVariant(FieldKind.TICKS, "choices", node, first.choices)
        return FieldVariant(FieldKind.LIST, "list", node)

    def _flattened(self, node: Any, depth: int) -> list[Node]:
        """One plain schema for each way to choose among the unions in `node`."""
        if node is NOTHING:
            return []
        if depth > _DEEPEST:
            return [ANYTHING]
        if id(node) not in self._flat:
            own = _followed(node)
            factors = [self._flattened(part, depth + 1) for part in own.get("allOf", ())]
            factors += [
                [flat for part in own[union] for flat in self._flattened(part, depth + 1)]
                for union in _UNIONS
                if union in own
            ]
            found = [{key: value for key, value in own.items() if key not in ("allOf", *_UNIONS)}]
            found[0][CONDITIONS] = [own] if "if" in own or "dependentSchemas" in own else []
            if own.get("anyOf") or own.get("oneOf"):
                found[0].pop("title", None)
            for factor in factors:
                both = (_merged(one, other) for one in found for other in factor)
                found = [one for one in islice(both, _MOST_BRANCHES) if one.get("type") != []]
            self._flat[id(node)] = (node, found)
        return self._flat[id(node)][1]


ANY_JSON_SPEC = FieldSpec((ANY_JSON,), nullable=True)


def _followed(node: Node) -> Node:
    """`node` with its `$ref` followed. Keywords beside a `$ref` win over its target's."""
    merged = node
    while "$ref" in node:
        node = ref_targets(node)[0]
        merged = node | merged
    return {keyword: value for keyword, value in merged.items() if keyword != "$ref"}


def _types(node: Node) -> list[str]:
    stated = node.get("type", [])
    return [stated] if isinstance(stated, str) else stated


def _merged(one: Node, other: Node) -> Node:
    both = other | one
    both[CONDITIONS] = [*one.get(CONDITIONS, ()), *other.get(CONDITIONS, ())]
    if "type" in one and "type" in other:
        mine, theirs = _types(one), _types(other)
        whole = ["integer"] if all({"integer", "number"} & {*names} for names in (mine, theirs)) else []
        both["type"] = [name for name in mine if name in theirs] or whole
    if "required" in one and "required" in other:
        both["required"] = [*dict.fromkeys([*one["required"], *other["required"]])]
    if "properties" in one and "properties" in other:
        first, second = one["properties"], other["properties"]
        pairs = {name: [first[name], second[name]] for name in first if name in second}
        shared = {name: NOTHING if NOTHING in pair else {"allOf": pair} for name, pair in pairs.items()}
        both["properties"] = first | second | shared
    return both
