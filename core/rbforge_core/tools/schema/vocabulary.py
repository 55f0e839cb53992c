"""The keywords of JSON Schema 2020-12 and what each must hold.

The metaschema says the same, and a test keeps the two in step. Applying it would cost an import
of jsonschema and, for some lists, quadratic time.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")

HOLD_ONE = frozenset(
    {"items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"}
    | {"unevaluatedItems", "unevaluatedProperties", "contentSchema"}
)
HOLD_LIST = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
HOLD_NAMED = frozenset({"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"})
REFERENCES = ("$ref", "$dynamicRef")
ANCHORS = ("$anchor", "$dynamicAnchor")


def is_schema(value: Any) -> bool:
    return isinstance(value, dict | bool)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_names(value: Any) -> bool:
    return (
        isinstance(value, list) and all(isinstance(v, str) for v in value) and len(set(value)) == len(value)
    )


def _is_types(value: Any) -> bool:
    return value in TYPES or (_is_names(value) and bool(value) and all(name in TYPES for name in value))


def _is_map_of(holds: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(holds, value.values()))


_RULES: list[tuple[Any, str, Callable[[Any], bool]]] = [
    (HOLD_ONE - {"items"}, "a schema", is_schema),
    (["items"], "a schema (a list of them needs prefixItems, or an older draft in $schema)", is_schema),
    (HOLD_LIST, "a list of one or more schemas", lambda v: isinstance(v, list) and bool(v)),
    (HOLD_NAMED, "an object of schemas", lambda v: isinstance(v, dict)),
    (["type"], f"one of {', '.join(TYPES)}, or a list of them", _is_types),
    (["required"], "a list of distinct property names", _is_names),
    (["dependentRequired"], "an object of lists of distinct property names", _is_map_of(_is_names)),
    (["enum", "examples"], "a list", lambda v: isinstance(v, list)),
    (["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], "a number", _is_number),
    (["multipleOf"], "a number above 0", lambda v: _is_number(v) and v > 0),
    (
        [end + what for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")],
        "a whole number, 0 or more",
        lambda v: _is_number(v) and v >= 0 and v == int(v),
    ),
    (["uniqueItems", "deprecated", "readOnly", "writeOnly"], "true or false", lambda v: isinstance(v, bool)),
    (
        {"title", "description", "pattern", "format", "contentEncoding", "contentMediaType"}
        | {"$schema", "$comment", *REFERENCES},
        "a string",
        lambda v: isinstance(v, str),
    ),
    (["$id"], "a URI with no fragment", lambda v: isinstance(v, str) and "#" not in v[:-1]),
    (
        ANCHORS,
        "a plain name",
        lambda v: isinstance(v, str) and bool(re.fullmatch(r"(?a)[A-Za-z_][-\w.]*", v)),
    ),
]
_EXPECTED = {keyword: (what, holds) for keywords, what, holds in _RULES for keyword in keywords}
KEYWORDS = frozenset({*_EXPECTED, "const", "default"})


def misused(node: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each keyword of `node` whose value is of the wrong kind, with what it should be."""
    for keyword, value in node.items():
        if keyword in _EXPECTED and not _EXPECTED[keyword][1](value):
            yield keyword, _EXPECTED[keyword][0]


def subschemas(node: dict[str, Any]) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """The schemas directly inside `node`, each with the steps that lead to it."""
    for keyword, value in node.items():
        if keyword in HOLD_ONE:
            yield (keyword,), value
        elif keyword in HOLD_LIST:
            yield from (((keyword, index), item) for index, item in enumerate(value))
        elif keyword in HOLD_NAMED:
            yield from (((keyword, name), item) for name, item in value.items())
