"""Where each value of a JSON or YAML text stands, so that one can be changed and the rest left alone."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import yaml

from rbforge_core.base.data import parse_json
from rbforge_core.base.yaml_data import parse_yaml

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*(?s:.*?)\*/")
_JSON_TOKEN = re.compile(rf'{_STRING}|[{{}}\[\]]|[^\s{{}}\[\],:"]+')


class OutlineNode(NamedTuple):
    """A `flow` collection has brackets and a `block` is indented. `lines` is YAML's `|` or `>` text."""

    start: int
    end: int
    style: Literal["scalar", "lines", "flow", "block"]
    members: tuple["OutlineMember", ...] = ()

    def member(self, key: str) -> "OutlineMember | None":
        """The last of that key, which is the one that counts."""
        return next((member for member in reversed(self.members) if member.key == key), None)


class OutlineMember(NamedTuple):
    """An entry of a collection. In a list it has no key, and starts where its value does."""

    key: str | None
    start: int
    key_end: int
    value: OutlineNode


class Outline(NamedTuple):
    """A text's value and its root, both None if it holds nothing. Errors name the line."""

    value: Any
    root: OutlineNode | None


def outline_json(text: str, name: str) -> Outline:
    """JSON, with `//` and `/* */` comments."""
    bare = _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
    if not bare.strip():
        return Outline(None, None)
    value = parse_json(bare, name if "\n" in bare else f"{name}, line 1,")
    tokens = _JSON_TOKEN.finditer(bare)
    return Outline(value, _json_node(next(tokens), tokens))


def first_json_comment(text: str) -> int | None:
    """Its line."""
    found = next((found for found in _STRING_OR_COMMENT.finditer(text) if not found[1]), None)
    return text.count("\n", 0, found.start()) + 1 if found else None


def outline_yaml(text: str, name: str) -> Outline:
    value = parse_yaml(text, name)
    events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
    root = _yaml_node(first, events) if first else None
    return Outline(value, root if root and root.start < root.end else None)


def _json_node(token: re.Match[str], tokens: Iterator[re.Match[str]]) -> OutlineNode:
    if token[0] not in ("{", "["):
        return OutlineNode(token.start(), token.end(), "scalar")
    members = []
    while (first := next(tokens))[0] not in ("}", "]"):
        if token[0] == "{":
            members.append(
                OutlineMember(json.loads(first[0]), *first.span(), _json_node(next(tokens), tokens))
            )
        else:
            members.append(OutlineMember(None, first.start(), first.start(), _json_node(first, tokens)))
    return OutlineNode(token.start(), first.end(), "flow", tuple(members))


def _yaml_node(event: Any, events: Iterator[Any]) -> OutlineNode:
    start = event.start_mark.index
    if not isinstance(event, yaml.CollectionStartEvent):
        is_lines = getattr(event, "style", None) in ("|", ">")
        return OutlineNode(start, event.end_mark.index, "lines" if is_lines else "scalar")
    members = []
    while not isinstance(first := next(events), yaml.CollectionEndEvent):
        at = first.start_mark.index
        if isinstance(event, yaml.MappingStartEvent):
            members.append(
                OutlineMember(first.value, at, first.end_mark.index, _yaml_node(next(events), events))
            )
        else:
            members.append(OutlineMember(None, at, at, _yaml_node(first, events)))
    if event.flow_style:
        return OutlineNode(start, first.end_mark.index, "flow", tuple(members))  # type: ignore[union-attr]
    return OutlineNode(start, members[-1].value.end, "block", tuple(members))
