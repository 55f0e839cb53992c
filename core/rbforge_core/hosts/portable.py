"""Tools and results in a form that every client accepts.

One schema that a client, or its model's API, refuses would cost the user the whole list.
"""

import json
import re
from typing import Any

from rbforge_core.tools.offering.offers import Offer
from rbforge_core.tools.schema import argument_names

# Model APIs refuse these at the top of a tool's schema, and other names for its arguments.
_NOT_AT_TOP = frozenset({"allOf", "anyOf", "oneOf", "not", "enum", "const", "if", "$ref", "$dynamicRef"})
_ARGUMENT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
# Clients drop a tool that misuses this keyword.
_HEADER = '"x-mcp-header"'
_REFERENCES = ('"$ref"', '"$dynamicRef"')
_SURROGATE = re.compile("[\ud800-\udfff]")


def portable(offer: Offer, *, references: bool = True) -> Offer:
    """Where a schema has to be loosened, the description quotes it. Calls are held to the real one.

    `references=False` is for a framework that follows them itself, and fails on those that it cannot.
    """
    schema, description = offer.schema, _SURROGATE.sub("\ufffd", offer.description)
    properties = {name: _as_object(part) for name, part in schema.get("properties", {}).items()}
    is_odd = _is_odd(schema, *(() if references else _REFERENCES))
    if is_odd or _NOT_AT_TOP & schema.keys() or not all(map(_ARGUMENT_NAME.fullmatch, properties)):
        description += f"\n\nThe arguments must fit this JSON Schema: {json.dumps(schema)}"
        return Offer(offer.name, description, _loosened(schema, properties))
    return Offer(offer.name, description, schema | {"properties": properties})


def answer_text(answer: dict[str, Any]) -> tuple[str, bool]:
    """`answer` as JSON, and whether it holds a lone surrogate, which can only travel as an escape."""
    text = json.dumps(answer, ensure_ascii=False)
    escaped = not text.isascii() and bool(_SURROGATE.search(text))
    return json.dumps(answer) if escaped else text, escaped


def _as_object(part: dict[str, Any] | bool) -> dict[str, Any]:
    return part if isinstance(part, dict) else {} if part else {"not": {}}


def _is_odd(schema: dict[str, Any], *marks: str) -> bool:
    text = json.dumps(schema, ensure_ascii=False)
    return bool(_SURROGATE.search(text)) or any(mark in text for mark in (_HEADER, *marks))


def _loosened(schema: dict[str, Any], properties: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Accepts all that `schema` does. References go, since what they point at may have gone."""
    kept = {name: part for name, part in properties.items() if not _is_odd(part, *_REFERENCES)}
    names = list(filter(_ARGUMENT_NAME.fullmatch, argument_names(schema)))
    return {
        "type": "object",
        "properties": {name: kept.get(name, {}) for name in names},
        "required": [name for name in schema.get("required", ()) if name in names],
        "additionalProperties": True,
    }
