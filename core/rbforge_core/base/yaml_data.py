"""YAML read as plain JSON values, with aliases counted against the size limit."""

import math
import re
from typing import Any

import yaml

from rbforge_core.base.errors import InputError
from rbforge_core.base.files import paste_hint
from rbforge_core.base.limits import Limit

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# YAML 1.2's core schema. Under 1.1, which PyYAML follows, `no` is false, `1:30` is 90 and dates are objects.
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,4000}")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_TAGS = {
    None,
    "!",
    *(f"tag:yaml.org,2002:{tag}" for tag in ("str", "int", "float", "bool", "null", "seq", "map")),
}


def parse_yaml(text: str, name: str, limit: Limit = Limit.DOCUMENT) -> Any:
    """One YAML document. Keys are always text, and a key given twice is refused."""
    try:
        return _YamlValueBuilder(text, name, limit).document()
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):
            # PyYAML's scanner reads ahead, so it can hit its own depth limit before ours.
            raise Limit.NESTING.refusal(name) from None
        mark = error.problem_mark
        line, hint = (f", line {mark.line + 1}", _hint(text, mark.line)) if mark else ("", "")
        raise InputError(f"{name}{line}: not valid YAML or JSON: {error.problem}{hint}") from None
    except (yaml.YAMLError, UnicodeError) as error:
        odd = yaml.reader.Reader.NON_PRINTABLE.search(text)
        number = text.count("\n", 0, odd.start()) + 1 if odd else None
        line = f", line {number}" if number else ""
        raise InputError(f"{name}{line}: not valid YAML or JSON: {str(error).splitlines()[0]}") from None


def _hint(text: str, index: int) -> str:
    # PyYAML reports a malformed key on the line after it.
    *before, line = text.split("\n", index + 1)[: index + 1]
    if line.lstrip(" ").startswith("\t"):
        return "; indent with spaces, not tabs"
    return paste_hint(line) or paste_hint("".join(before[-1:]))


class _YamlValueBuilder:
    """Builds from parser events, so that a limit stops it before the work is done."""

    def __init__(self, text: str, name: str, limit: Limit) -> None:
        self._events = yaml.parse(text, _Loader)
        self._name = name
        self._limit = limit
        self._most_size = limit.get()
        self._most_depth = Limit.NESTING.get()
        self._size = 0
        self._deepest = 0
        self._anchors: dict[str, tuple[Any, int, int]] = {}

    def document(self) -> Any:
        values = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                values.append(self._value(next(self._events), 0))
                if len(values) > 1 and values[-1] is not None:
                    raise self._error(event, "a second document starts here; keep one to a file")
        return values[0] if values else None

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"*{event.anchor} names no finished anchor")
            value, size, height = self._anchors[event.anchor]
            self._spend(size, depth + height)
            return value
        if event.tag not in _TAGS:
            raise self._error(event, f"the tag {event.tag} is not supported")
        size_before, deepest_before, self._deepest = self._size, self._deepest, depth
        if isinstance(event, yaml.ScalarEvent):
            self._spend(len(event.value) + 1, depth)
            value = _scalar(event)
        else:
            self._spend(1, depth + 1)
            build = self._sequence if isinstance(event, yaml.SequenceStartEvent) else self._mapping
            value = build(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - size_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(key := next(self._events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self._error(key, "a key must be plain text")
            if key.value in own:
                raise self._error(key, f"the key {key.value!r} is given twice")
            self._spend(len(key.value), depth)
            value = self._value(next(self._events), depth)
            if key.value != "<<" or key.style:
                own[key.value] = value
                continue
            for part in value if isinstance(value, list) else [value]:
                if not isinstance(part, dict):
                    raise self._error(key, "<< takes a mapping or a list of mappings")
                merged = part | merged
        return merged | own

    def _spend(self, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if self._size > self._most_size:
            raise self._limit.refusal(f"{self._name}, with its aliases expanded,")
        if depth > self._most_depth:
            raise Limit.NESTING.refusal(self._name)

    def _error(self, event: Any, cause: str) -> InputError:
        return InputError(f"{self._name}, line {event.start_mark.line + 1}: {cause}")


def _scalar(event: Any) -> Any:
    text: str = event.value
    is_text = event.tag.endswith(("str", "!")) if event.tag else bool(event.style)
    if is_text:
        return text
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    return text
