"""Accepting plainly valid values without importing jsonschema.

Importing jsonschema takes longer than a whole run of a small tool, and most arguments do not need it.
True means valid. False means only that jsonschema must decide, so keywords that depend on a subschema
failing (`not`, `oneOf`, `if`) are always left to it.
"""

from collections.abc import Callable
from typing import Any

from rbforge_core.tools.schema.budget import tick
from rbforge_core.tools.schema.linking import ANYTHING, Node, ref_targets
from rbforge_core.tools.schema.patterns import matches
from rbforge_core.tools.schema.values import all_distinct

_NAMES: dict[type, tuple[str, ...]] = {
    str: ("string",),
    int: ("integer", "number"),
    float: ("number",),
    bool: ("boolean",),
    list: ("array",),
    dict: ("object",),
    type(None): ("null",),
}
_NOT_PLAIN = frozenset(
    {"not", "oneOf", "if", "contains", "multipleOf", "patternProperties", "propertyNames"}
    | {"dependentRequired", "dependentSchemas", "unevaluatedItems", "unevaluatedProperties"}
)
_COMPOSED = frozenset({"$ref", "allOf", "anyOf", "enum", "const"})


def accepts(node: Node, value: Any) -> bool:
    kind = type(value)
    if kind not in _NAMES or not _NOT_PLAIN.isdisjoint(node):
        return False
    if wanted := node.get("type"):
        names = _NAMES[kind]
        if not (wanted in names if type(wanted) is str else any(name in wanted for name in names)):
            return False
    if kind in _CHECKS and not _CHECKS[kind](node, value):
        return False
    return _COMPOSED.isdisjoint(node) or _composed(node, value)


def _composed(node: Node, value: Any) -> bool:
    tick()
    if "const" in node and not _among([node["const"]], value):
        return False
    if "enum" in node and not _among(node["enum"], value):
        return False
    if not all(accepts(part, value) for part in (*ref_targets(node), *node.get("allOf", ()))):
        return False
    for branch in node.get("anyOf", ()):
        if accepts(branch, value):
            return True
    return "anyOf" not in node


def _among(choices: list[Any], value: Any) -> bool:
    kind = type(value)
    return kind not in (list, dict) and value in choices and type(choices[choices.index(value)]) is kind


def _string(node: Node, value: str) -> bool:
    size = len(value)
    in_range: bool = node.get("minLength", 0) <= size <= node.get("maxLength", size)
    return in_range and ("pattern" not in node or matches(node["pattern"], value))


def _number(node: Node, value: float) -> bool:
    return bool(
        node.get("minimum", value) <= value <= node.get("maximum", value)
        and ("exclusiveMinimum" not in node or value > node["exclusiveMinimum"])
        and ("exclusiveMaximum" not in node or value < node["exclusiveMaximum"])
    )


def _array(node: Node, value: list[Any]) -> bool:
    tick()
    size = len(value)
    if not node.get("minItems", 0) <= size <= node.get("maxItems", size):
        return False
    prefix, rest = node.get("prefixItems", ()), node.get("items", ANYTHING)
    for index, item in enumerate(value if rest else value[: len(prefix)]):
        if not accepts(prefix[index] if index < len(prefix) else rest, item):
            return False
    return not node.get("uniqueItems") or all_distinct(value)


def _object(node: Node, value: dict[str, Any]) -> bool:
    tick()
    size = len(value)
    if not node.get("minProperties", 0) <= size <= node.get("maxProperties", size):
        return False
    named, rest = node.get("properties", ANYTHING), node.get("additionalProperties", ANYTHING)
    for name, item in value.items():
        if not accepts(named.get(name, rest), item):
            return False
    return all(name in value for name in node.get("required", ()))


_CHECKS: dict[type, Callable[[Node, Any], bool]] = {
    str: _string,
    int: _number,
    float: _number,
    list: _array,
    dict: _object,
}
