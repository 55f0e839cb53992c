"""Restating a subschema of an older draft in 2020-12's keywords, the only ones that other modules read."""

import re
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from rbforge_core.tools.schema import vocabulary


class Dialect(Enum):
    """A draft of JSON Schema. The value is its part of the `$schema` address."""

    DRAFT_4 = "draft-04"
    DRAFT_6 = "draft-06"
    DRAFT_7 = "draft-07"
    DRAFT_2019 = "draft/2019-09"
    DRAFT_2020 = "draft/2020-12"


CONTAINS_ONLY_COUNTS = "$containsOnlyCounts"
"""Marks a node whose `contains` evaluates no item for `unevaluatedItems`, as before 2020-12."""

_ADDRESS = re.compile(r"https?://json-schema\.org/(?:(.+)/)?schema#?")
_BEFORE_2019 = (Dialect.DRAFT_4, Dialect.DRAFT_6, Dialect.DRAFT_7)

_SINCE_2020 = {"prefixItems", "$dynamicRef"}
_SINCE_2019 = {"dependentRequired", "dependentSchemas", "minContains", "maxContains", "$recursiveRef"} | {
    "unevaluatedItems",
    "unevaluatedProperties",
}
_SINCE_7 = {"if", "then", "else"}
_SINCE_6 = {"const", "contains", "propertyNames"}
_LACKS = {
    Dialect.DRAFT_4: _SINCE_2020 | _SINCE_2019 | _SINCE_7 | _SINCE_6,
    Dialect.DRAFT_6: _SINCE_2020 | _SINCE_2019 | _SINCE_7,
    Dialect.DRAFT_7: _SINCE_2020 | _SINCE_2019,
    Dialect.DRAFT_2019: _SINCE_2020,
    Dialect.DRAFT_2020: {"additionalItems", "$recursiveRef"},
}
# These decide nothing about a value, so they are kept even where a draft ignores what is beside `$ref`.
_KEPT_BESIDE_REF = {
    "$ref",
    "$schema",
    "$comment",
    "$defs",
    "definitions",
    "title",
    "description",
    "default",
    "examples",
} | {"deprecated", "readOnly", "writeOnly", "format", "contentEncoding", "contentMediaType"}


def dialect_named(address: str) -> Dialect | None:
    """The draft that a `$schema` names. An address with no version means the latest."""
    if match := _ADDRESS.fullmatch(address):
        return next((one for one in Dialect if one.value == (match[1] or Dialect.DRAFT_2020.value)), None)
    return None


@dataclass
class Translation:
    """One subschema in 2020-12's keywords. The subschemas inside it are still the originals."""

    dialect: Dialect
    keywords: dict[str, Any]
    anchors: list[str] = field(default_factory=list)
    dynamic_anchor: str | None = None
    """2019-09's `$recursiveAnchor` is a dynamic anchor with an empty name."""
    written_as: dict[str, str] = field(default_factory=dict)
    """The original name of each keyword that was renamed."""
    ignored: dict[str, str] = field(default_factory=dict)
    """Each keyword that has no effect, and why."""

    def ignore(self, keyword: str, why: str) -> None:
        if keyword in self.keywords:
            del self.keywords[keyword]
            self.ignored[keyword] = why

    def rename(self, old: str, new: str) -> None:
        if old in self.keywords:
            self.keywords[new] = self.keywords.pop(old)
            self.written_as[new] = old


def translated(node: dict[str, Any], outer: Dialect, *, is_root: bool) -> Translation:
    """`node` under its own `$schema` or, if it names no draft, that of the schema around it."""
    stated = node.get("$schema")
    dialect = (dialect_named(stated) if isinstance(stated, str) else None) or outer
    result = Translation(dialect, dict(node))
    for keyword in sorted(_LACKS[dialect] & node.keys()):
        result.ignore(keyword, f"{dialect.value} has no such keyword; check $schema")
    if dialect is Dialect.DRAFT_4:
        _translate_draft_4(result)
    if dialect is not Dialect.DRAFT_2020:
        _translate_items(result)
    _split_dependencies(result)
    if dialect in _BEFORE_2019:
        _ignore_beside_ref(result, is_root)
        _split_id(result)

    result.anchors += [node[word] for word in vocabulary.ANCHORS if isinstance(node.get(word), str)]
    if dialect is Dialect.DRAFT_2020:
        result.dynamic_anchor = node.get("$dynamicAnchor")
    elif dialect is Dialect.DRAFT_2019:
        result.rename("$recursiveRef", "$dynamicRef")
        result.dynamic_anchor = "" if node.get("$recursiveAnchor") is True else None
    return result


def _translate_draft_4(result: Translation) -> None:
    keywords = result.keywords
    if isinstance(keywords.get("id"), str):
        result.rename("id", "$id")
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if keywords.get(exclusive) is False:
            del keywords[exclusive]
        elif keywords.get(exclusive) is True:
            result.rename(bound, exclusive)


def _ignore_beside_ref(result: Translation, is_root: bool) -> None:
    keywords = result.keywords
    if "$ref" not in keywords:
        return
    # A misused keyword stays, so that it is refused.
    kept = _KEPT_BESIDE_REF | {keyword for keyword, _ in vocabulary.misused(keywords)}
    if is_root or "$schema" in keywords:
        # A whole document keeps its address.
        kept.add("$id")
    if is_root and keywords.get("type") == "object":
        # Arguments are an object in any draft.
        kept.add("type")
    for keyword in sorted((vocabulary.KEYWORDS & keywords.keys()) - kept):
        result.ignore(keyword, f"{result.dialect.value} reads nothing beside $ref; put the $ref in an allOf")


def _split_id(result: Translation) -> None:
    """Before `$anchor`, the fragment of `$id` did its job."""
    if isinstance(own := result.keywords.get("$id"), str):
        result.keywords["$id"], _, anchor = own.partition("#")
        if anchor:
            result.anchors.append(anchor)


def _translate_items(result: Translation) -> None:
    if isinstance(result.keywords.get("items"), list):
        result.rename("items", "prefixItems")
        result.rename("additionalItems", "items")
    result.ignore("additionalItems", "it applies only when items is a list")
    if "contains" in result.keywords:
        result.keywords[CONTAINS_ONLY_COUNTS] = True


def _split_dependencies(result: Translation) -> None:
    """Later drafts split this keyword in two, and allow a validator to go on reading it."""
    keywords = result.keywords
    needs = keywords.get("dependencies")
    if not isinstance(needs, dict) or not all(isinstance(one, list | dict | bool) for one in needs.values()):
        result.ignore("dependencies", "it must give each property a list of names or a schema")
        return
    del keywords["dependencies"]
    split = {
        "dependentRequired": {name: need for name, need in needs.items() if isinstance(need, list)},
        "dependentSchemas": {name: need for name, need in needs.items() if not isinstance(need, list)},
    }
    for keyword, part in split.items():
        if part and keyword not in keywords:
            keywords[keyword] = part
            result.written_as[keyword] = "dependencies"
        elif part and isinstance(others := keywords.get("allOf", []), list):
            keywords["allOf"] = [*others, {keyword: part}]
