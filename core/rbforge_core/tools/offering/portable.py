"""Tools in a form that every client and model server accepts.

One schema that a client, or its model's API, refuses would cost the user the whole list. The portable form
accepts all that the real schema does, and calls are still checked against the real one.
"""

import json
import re
from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.tools.offering.offers import Offer
from rbforge_core.tools.schema import argument_names
from rbforge_core.tools.schema.vocabulary import HOLD_LIST, HOLD_NAMED, HOLD_ONE, is_schema, misused

SURROGATE = re.compile("[\ud800-\udfff]")

# Model APIs refuse these at the top of a tool's schema, and other names for its arguments.
_NOT_AT_TOP = frozenset({"allOf", "anyOf", "oneOf", "not", "enum", "const", "if", "$ref", "$dynamicRef"})
_ARGUMENT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
# Clients drop a tool that misuses this keyword.
_HEADER = '"x-mcp-header"'
_REFERENCES = ('"$ref"', '"$dynamicRef"')
# llama.cpp turns a schema into a grammar. That fails on a pattern with no anchors, on escapes such as \d,
# on look-arounds, on long repeats, and on a reference that is not a plain pointer.
_ATOM = r"(?:[\w @:/,=#%.-]|\\\.|\[\^?[\w @:/,=#%.+-]+\])"
_REPEAT = r"(?:[*+?]|\{\d{1,2}(?:,\d{0,2})?\})?"
_PLAIN_PATTERN = re.compile(rf"\^(?:(?:{_ATOM}|\((?:{_ATOM}{_REPEAT}\|?)++\)){_REPEAT})++\$", re.ASCII)
_PLAIN_REFERENCE = re.compile(r"#/(\$defs|definitions)/[\w.-]+", re.ASCII)
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
_LONGEST_REPEAT = 1000
# Under these, a looser part can make the whole stricter.
_INVERTING = frozenset({"not", "if", "then", "else", "oneOf", "maxContains"})
_CLOSING = ("additionalProperties", "unevaluatedProperties")


def portable(offer: Offer, *, references: bool = True) -> Offer:
    """What has to be left out of the schema is said in a description.

    `references=False` is for a framework that follows them itself, and fails on those that it cannot.
    """
    rewriter = _Rewriter()
    schema = rewriter.rewritten(offer.schema)
    if rewriter.has_loosened:
        rewriter = _Rewriter(keep_inverting=False)
        schema = rewriter.rewritten(offer.schema)
    schema = {"type": "object", "properties": {}} | schema
    needs_flattening = (
        _is_odd(schema, *(() if references else _REFERENCES))
        or _NOT_AT_TOP & offer.schema.keys()
        or not all(map(_ARGUMENT_NAME.fullmatch, schema["properties"]))
    )
    description = SURROGATE.sub("\ufffd", offer.description)
    if needs_flattening or rewriter.needs_quoting:
        description += f"\n\nThe arguments must fit this JSON Schema: {json.dumps(offer.schema)}"
    return Offer(offer.name, description, _flattened(offer.schema, schema) if needs_flattening else schema)


class _Rewriter:
    """Rewrites a schema at every depth, and notes whether that changed its meaning."""

    def __init__(self, *, keep_inverting: bool = True) -> None:
        self._keep_inverting = keep_inverting
        self.has_loosened = False
        #: Whether something was left out that no description in the new schema mentions.
        self.needs_quoting = False

    def rewritten(self, schema: Json | bool) -> Json:
        if isinstance(schema, bool):
            if not schema:
                self._note_loss()
            return {}
        node = {keyword: self._value(keyword, value) for keyword, value in self._kept(schema).items()}
        types = node.get("type")
        if types == "array" or (isinstance(types, list) and "array" in types):
            node.setdefault("items", {})
        if isinstance(pattern := node.get("pattern"), str) and not _PLAIN_PATTERN.fullmatch(pattern):
            self.has_loosened = True
            del node["pattern"]
            note = f"Must match the regular expression {pattern}"
            node["description"] = f"{node.get('description', '')} {note}".lstrip()
        return node

    def _kept(self, schema: Json) -> Json:
        """The keywords that may stay."""
        # Model APIs read 2020-12, and refuse older forms such as draft 4's `exclusiveMinimum: true`.
        left_out = {"$dynamicRef", "$recursiveRef", "$recursiveAnchor"} | dict(misused(schema)).keys()
        valid = {keyword: value for keyword, value in schema.items() if keyword not in left_out}
        left_out |= {keyword for keyword in _COUNTS if valid.get(keyword, 0) > _LONGEST_REPEAT}
        if not _PLAIN_REFERENCE.fullmatch(valid.get("$ref", "")):
            left_out |= {"$ref"}
        if isinstance(schema.get("items"), list):
            left_out |= {"items", "additionalItems"}
        if not all(map(_PLAIN_PATTERN.fullmatch, valid.get("patternProperties", ()))):
            left_out |= {"patternProperties", *_CLOSING}
        if not self._keep_inverting:
            left_out |= _INVERTING | {"unevaluatedProperties", "unevaluatedItems"}
        kept = {keyword: value for keyword, value in schema.items() if keyword not in left_out}
        if len(kept) < len(schema):
            self._note_loss()
        if "oneOf" in schema and "oneOf" in left_out:
            kept.setdefault("anyOf", schema["oneOf"])
        return kept

    def _value(self, keyword: str, value: Any) -> Any:
        if keyword in _CLOSING and value is False:
            return value
        if (keyword in HOLD_ONE or keyword == "additionalItems") and is_schema(value):
            return self.rewritten(value)
        if keyword in HOLD_LIST and isinstance(value, list):
            return [self.rewritten(part) for part in value]
        if (keyword in HOLD_NAMED or keyword == "dependencies") and isinstance(value, dict):
            parts = {name: self.rewritten(part) if is_schema(part) else part for name, part in value.items()}
            # A property that may never be given is better not shown.
            hidden = [name for name in value if keyword == "properties" and value[name] is False]
            return {name: part for name, part in parts.items() if name not in hidden}
        return value

    def _note_loss(self) -> None:
        self.has_loosened = self.needs_quoting = True


def _is_odd(schema: Json, *marks: str) -> bool:
    text = json.dumps(schema, ensure_ascii=False)
    return bool(SURROGATE.search(text)) or any(mark in text for mark in (_HEADER, *marks))


def _flattened(original: Json, rewritten: Json) -> Json:
    """A plain object of the arguments. References go, since what they point at has gone."""
    kept = {name: part for name, part in rewritten["properties"].items() if not _is_odd(part, *_REFERENCES)}
    names = list(filter(_ARGUMENT_NAME.fullmatch, argument_names(original)))
    return {
        "type": "object",
        "properties": {name: kept.get(name, {}) for name in names},
        "required": [name for name in original.get("required", ()) if name in names],
        "additionalProperties": {},
    }
