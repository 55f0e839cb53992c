"""jsonschema's errors in words that say what was expected and stay short whatever the value."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from rbforge_core.tools.schema.linking import Node
from rbforge_core.tools.schema.values import listed, quoted

_Explanation = tuple[tuple[str | int, ...], str]

_TEMPLATES = {
    "const": "{value} is not the expected value {limit}",
    "minimum": "{value} is less than the minimum of {limit}",
    "maximum": "{value} is greater than the maximum of {limit}",
    "exclusiveMinimum": "{value} must be greater than {limit}",
    "exclusiveMaximum": "{value} must be less than {limit}",
    "multipleOf": "{value} is not a multiple of {limit}",
    "minLength": "{value} is too short: the minimum length is {limit}",
    "maxLength": "{value} is too long: the maximum length is {limit}",
    "minItems": "{value} has too few items: the minimum is {limit}",
    "maxItems": "{value} has too many items: the maximum is {limit}",
    "minProperties": "{value} has too few properties: the minimum is {limit}",
    "maxProperties": "{value} has too many properties: the maximum is {limit}",
    "minContains": "{value} has too few items that fit `contains`: the minimum is {limit}",
    "maxContains": "{value} has too many items that fit `contains`: the maximum is {limit}",
    "pattern": "{value} does not match the pattern {limit}",
    "uniqueItems": "{value} repeats an item, and items must be unique",
    "oneOf": "{value} fits more than one of the oneOf choices, and must fit exactly one",
}
_KINDS = ("type", "const", "enum")


def explained(error: Any) -> Iterator[_Explanation]:
    """An error's field and message. For a union, those of the branch that was evidently meant."""
    if not error.context:
        yield tuple(error.absolute_path), _message(error)
        return
    branches = defaultdict(list)
    for inner in error.context:
        branches[inner.relative_schema_path[0]].append(inner)
    meant = [found for found in branches.values() if not any(map(_is_other_kind, found))]
    if meant:
        for inner in min(meant, key=_distance):
            yield from explained(inner)
    else:
        choices = expected({"anyOf": error.validator_value})
        yield tuple(error.absolute_path), f"{quoted(error.instance)} is not {choices}"


def expected(node: Node, depth: int = 3) -> str:
    """What a schema takes, in a few words; empty if it does not say."""
    if "const" in node:
        return quoted(node["const"])
    if "enum" in node:
        return f"one of {listed(node['enum'])}"
    if "type" in node:
        return _types(node["type"])
    parts = node["$ref"].targets if "$ref" in node else node.get("anyOf") or node.get("oneOf") or ()
    words = [expected(part, depth - 1) for part in parts[:6]] if depth else []
    return " or ".join(dict.fromkeys(filter(None, words)))


def _types(names: str | list[str]) -> str:
    articles = {"null": "", "array": "an ", "integer": "an ", "object": "an "}
    return " or ".join(
        articles.get(name, "a ") + name for name in ([names] if isinstance(names, str) else names)
    )


def _is_other_kind(error: Any) -> bool:
    return error.validator in _KINDS and not error.relative_path and bool(expected(error.schema))


def _distance(found: list[Any]) -> tuple[int, int]:
    """How badly a branch fits. A wrong constant suggests another branch, so it outweighs other errors."""
    return sum(error.validator in ("const", "enum") for error in found), len(found)


def _message(error: Any) -> str:
    keyword, limit, value = error.validator, error.validator_value, quoted(error.instance)
    if keyword in _TEMPLATES:
        return _TEMPLATES[keyword].format(value=value, limit=quoted(limit) if keyword != "oneOf" else "")
    if keyword == "type":
        return f"{value} is not {_types(limit)}"
    if keyword == "enum":
        return f"{value} is not one of {listed(limit)}"
    if keyword == "required":
        kind = expected(error.schema.get("properties", {}).get(error.path[-1], {}))
        return f"{quoted(error.path[-1])} is a required property" + (f"; give {kind}" if kind else "")
    if keyword == "dependentRequired":
        return f"{quoted(error.path[-1])} is required when {quoted(error.message)} is given"
    if keyword == "contains":
        return f"{value} has no item that is {expected(limit) or 'as `contains` describes'}"
    if keyword == "not":
        return f"{value} is not allowed here"
    return _unexpected(error.path[-1], list(error.schema.get("properties", ())))


def _unexpected(name: str, known: list[str]) -> str:
    message = f"{quoted(name)} is not an allowed property"
    if close := get_close_matches(name[:100], [other for other in known[:500] if len(other) <= 100], 1):
        return f"{message}; did you mean {quoted(close[0])}?"
    return f"{message}; the properties are {listed(known)}" if known else message
