"""Tools and results in a form that every client accepts.

One schema that a client, or its model's API, refuses would cost the user the whole list.
"""

import json
import re
from typing import Any

from mcp import types

from rbforge_core.tools.offers import Offer
from rbforge_core.tools.schema import argument_names

# Model APIs refuse these at the top of a tool's schema, and other names for its arguments.
_NOT_AT_TOP = frozenset({"allOf", "anyOf", "oneOf", "not", "enum", "const", "if", "$ref", "$dynamicRef"})
_ARGUMENT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
# Clients drop a tool that misuses this keyword.
_HEADER = '"x-mcp-header"'
_SURROGATE = re.compile("[\ud800-\udfff]")


def listed(offer: Offer) -> types.Tool:
    """Where a schema has to be loosened, the description quotes it. Calls are held to the real one."""
    schema, description = offer.schema, _SURROGATE.sub("\ufffd", offer.description)
    properties = {name: _as_object(part) for name, part in schema.get("properties", {}).items()}
    if _NOT_AT_TOP & schema.keys() or not all(map(_ARGUMENT_NAME.fullmatch, properties)) or _is_odd(schema):
        description += f"\n\nThe arguments must fit this JSON Schema: {json.dumps(schema)}"
        schema = _loosened(schema, properties)
    else:
        schema = schema | {"properties": properties}
    return types.Tool(name=offer.name, description=description, input_schema=schema)


def result(answer: dict[str, Any], *, failed: bool) -> types.CallToolResult:
    text = json.dumps(answer, ensure_ascii=False)
    if not text.isascii() and _SURROGATE.search(text):
        # A lone surrogate can only travel as an escape, and so only inside the text.
        return types.CallToolResult(content=[types.TextContent(text=json.dumps(answer))], is_error=failed)
    return types.CallToolResult(
        content=[types.TextContent(text=text)], structured_content=answer, is_error=failed
    )


def _as_object(part: dict[str, Any] | bool) -> dict[str, Any]:
    return part if isinstance(part, dict) else {} if part else {"not": {}}


def _is_odd(schema: dict[str, Any], *marks: str) -> bool:
    text = json.dumps(schema, ensure_ascii=False)
    return bool(_SURROGATE.search(text)) or any(mark in text for mark in (_HEADER, *marks))


def _loosened(schema: dict[str, Any], properties: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Accepts all that `schema` does. References go, since what they point at may have gone."""
    kept = {name: part for name, part in properties.items() if not _is_odd(part, '"$ref"', '"$dynamicRef"')}
    names = list(filter(_ARGUMENT_NAME.fullmatch, argument_names(schema)))
    return {
        "type": "object",
        "properties": {name: kept.get(name, {}) for name in names},
        "required": [name for name in schema.get("required", ()) if name in names],
        "additionalProperties": True,
    }
