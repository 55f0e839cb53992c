"""JSON Schema counts 10.0 as an integer, but Python cannot slice, count or repeat with it."""

from collections.abc import Iterable
from typing import Any

from rbforge_core.base.errors import InputError
from rbforge_core.tools.schema.budget import budget, tick
from rbforge_core.tools.schema.linking import ANYTHING, Node
from rbforge_core.tools.schema.validation import alternatives, linked


def with_integers(schema: Any, arguments: Any) -> Any:
    """Valid `arguments`, with an int for each whole float where the schema has integers and no numbers."""
    try:
        with budget(arguments):
            return _converted(_applying([linked(schema)]), arguments)
    except InputError:
        return arguments


def _converted(nodes: list[Node], value: Any) -> Any:
    if not nodes or not isinstance(value, float | dict | list):
        return value
    if isinstance(value, float):
        from decimal import Decimal

        named = [node.get("type", ()) for node in nodes]
        whole = any("integer" in kinds for kinds in named) and not any("number" in kinds for kinds in named)
        # By way of its digits, or 1e23 would become 99999999999999991611392.
        return int(Decimal(repr(value))) if whole and value.is_integer() else value
    tick()
    if isinstance(value, dict):
        return {
            name: _converted(_applying(_of_property(node, name) for node in nodes), item)
            for name, item in value.items()
        }
    rest = _applying(node.get("items", ANYTHING) for node in nodes)
    prefixes = [node["prefixItems"] for node in nodes if "prefixItems" in node]
    return [
        _converted(_applying(prefix[at] for prefix in prefixes if at < len(prefix)) or rest, item)
        for at, item in enumerate(value)
    ]


def _of_property(node: Node, name: str) -> Node:
    part: Node = node.get("properties", ANYTHING).get(name, node.get("additionalProperties", ANYTHING))
    return part


def _applying(nodes: Iterable[Node]) -> list[Node]:
    return [part for node in nodes if node for part in alternatives(node)]
