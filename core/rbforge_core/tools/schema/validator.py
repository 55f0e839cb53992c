"""jsonschema's 2020-12 validator, for linked schemas, with the keywords that could stall it replaced."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry

from rbforge_core.tools.schema.budget import tick
from rbforge_core.tools.schema.dialects import CONTAINS_ONLY_COUNTS
from rbforge_core.tools.schema.linking import NOTHING, Node, RefTargets, ref_targets
from rbforge_core.tools.schema.patterns import matches
from rbforge_core.tools.schema.values import all_distinct

_Errors = Iterator[ValidationError]
_Keyword = Callable[[Any, Any, Any, Node], Iterable[ValidationError] | None]
_ERRORS_PER_BRANCH = 10


def errors(node: Node, value: Any) -> _Errors:
    """What is wrong with `value`, found lazily. Call it within a `budget`."""
    found: _Errors = _ROOT.descend(value, node)
    return found


def _passes(validator: Any, value: Any, node: Node) -> bool:
    return next(validator.descend(value, node), None) is None


def _ref(validator: Any, ref: RefTargets, value: Any, node: Node) -> _Errors:
    for target in ref.targets:
        yield from validator.descend(value, target)


def _any_of(validator: Any, branches: list[Node], value: Any, node: Node) -> _Errors:
    # The stock keyword keeps every error of every branch: a million for a list of a million items.
    context: list[ValidationError] = []
    for index, branch in enumerate(branches):
        found = list(islice(validator.descend(value, branch, schema_path=index), _ERRORS_PER_BRANCH))
        if not found:
            return
        context += found
    yield ValidationError("no branch fits", context=context)


def _one_of(validator: Any, branches: list[Node], value: Any, node: Node) -> _Errors:
    fitting = sum(1 for _ in islice((b for b in branches if _passes(validator, value, b)), 2))
    if fitting == 2:
        yield ValidationError("several branches fit")
    elif not fitting:
        yield from _any_of(validator, branches, value, node)


def _pattern(validator: Any, pattern: str, value: Any, node: Node) -> _Errors:
    if isinstance(value, str) and not matches(pattern, value):
        yield ValidationError("no match")


def _multiple_of(validator: Any, step: float, value: Any, node: Node) -> _Errors:
    # The stock keyword divides in binary, where 19.99 is no multiple of 0.01. JSON's numbers are decimal.
    for error in Draft202012Validator.VALIDATORS["multipleOf"](validator, step, value, node):
        if Fraction(repr(value)) % Fraction(repr(step)):
            yield error


def _unique_items(validator: Any, wanted: bool, value: Any, node: Node) -> _Errors:
    if wanted and isinstance(value, list) and not all_distinct(value):
        yield ValidationError("repeated item")


def _required(validator: Any, names: list[str], value: Any, node: Node) -> _Errors:
    if isinstance(value, dict):
        yield from (ValidationError("missing", path=[name]) for name in names if name not in value)


def _dependent_required(validator: Any, needs: dict[str, list[str]], value: Any, node: Node) -> _Errors:
    if isinstance(value, dict):
        for given in filter(value.__contains__, needs):
            yield from (ValidationError(given, path=[name]) for name in needs[given] if name not in value)


def _pattern_properties(validator: Any, patterns: dict[str, Node], value: Any, node: Node) -> _Errors:
    for name in value if isinstance(value, dict) else ():
        for pattern, child in patterns.items():
            if matches(pattern, name):
                yield from validator.descend(value[name], child, path=name)


def _additional_properties(validator: Any, rest: Node, value: Any, node: Node) -> _Errors:
    if isinstance(value, dict):
        yield from _others(validator, rest, value, (name for name in value if not _declares(node, name)))


def _unevaluated_properties(validator: Any, rest: Node, value: Any, node: Node) -> _Errors:
    if not isinstance(value, dict):
        return
    names = list(value)
    for part in _applied(validator, value, node):
        if "additionalProperties" in part or (part is not node and "unevaluatedProperties" in part):
            return
        names = [name for name in names if not _declares(part, name)]
    yield from _others(validator, rest, value, names)


def _unevaluated_items(validator: Any, rest: Node, value: Any, node: Node) -> _Errors:
    if not isinstance(value, list):
        return
    indexes = list(range(len(value)))
    for part in _applied(validator, value, node):
        if "items" in part or (part is not node and "unevaluatedItems" in part):
            return
        indexes = [index for index in indexes if index >= len(part.get("prefixItems", ()))]
        if "contains" in part and CONTAINS_ONLY_COUNTS not in part:
            indexes = [index for index in indexes if not _passes(validator, value[index], part["contains"])]
    for index in indexes:
        yield from validator.descend(value[index], rest, path=index)


def _declares(node: Node, name: str) -> bool:
    patterns = node.get("patternProperties", ())
    return name in node.get("properties", ()) or any(matches(pattern, name) for pattern in patterns)


def _others(validator: Any, rest: Node, value: dict[str, Any], names: Iterable[str]) -> _Errors:
    for name in names:
        if rest is NOTHING:
            yield ValidationError("unexpected", path=[name])
        else:
            yield from validator.descend(value[name], rest, path=name)


def _applied(validator: Any, value: Any, node: Node) -> Iterator[Node]:
    """`node`, and the schemas inside it that apply to the same value and so evaluate its parts."""
    tick()
    yield node
    parts = [*node.get("allOf", ()), *ref_targets(node)]
    parts += [b for b in (*node.get("anyOf", ()), *node.get("oneOf", ())) if _passes(validator, value, b)]
    if "if" in node:
        taken = ("if", "then") if _passes(validator, value, node["if"]) else ("else",)
        parts += [node[keyword] for keyword in taken if keyword in node]
    if isinstance(value, dict):
        parts += [part for name, part in node.get("dependentSchemas", {}).items() if name in value]
    for part in parts:
        yield from _applied(validator, value, part)


def _keywords(node: Node) -> Iterator[tuple[str, Any]]:
    # jsonschema calls this for every subschema, even an empty one, so every loop checks the time budget.
    tick()
    for item in node.items():
        yield item
        tick()


_REPLACED: dict[str, _Keyword] = {
    "$ref": _ref,
    "anyOf": _any_of,
    "oneOf": _one_of,
    "pattern": _pattern,
    "multipleOf": _multiple_of,
    "uniqueItems": _unique_items,
    "required": _required,
    "dependentRequired": _dependent_required,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "unevaluatedProperties": _unevaluated_properties,
    "unevaluatedItems": _unevaluated_items,
}
_create: Any = validators.create
_ROOT = _create(
    meta_schema=Draft202012Validator.META_SCHEMA,
    validators={**Draft202012Validator.VALIDATORS, **_REPLACED},
    type_checker=Draft202012Validator.TYPE_CHECKER,
    applicable_validators=_keywords,
)(True, registry=Registry())
