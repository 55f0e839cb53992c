"""Keeping private arguments out of the record of a conversation: a guardrail trace, or a goal's events."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from rbforge_core.base.data import Json, parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.base.private_arguments import PrivateArguments
from rbforge_core.base.private_values import PrivateValues

# The two built-in tools that carry another tool's arguments, and the key under which each does.
_CARRIERS = {"forge_tool": "expected_args", "run_forged_tool": "arguments"}
# An entry's other fields are names, ids and counts, which its readers depend on.
_TEXT_FIELDS = ("content", "text", "reasoning", "message", "details", "repairs", "ignored", "output", "alert")


class PrivateCalls:
    """Learns the private values in a conversation's calls, and masks them in all its later entries."""

    def __init__(self, schema_of: Callable[[str], object]) -> None:
        self.values = PrivateValues()
        self._schema_of = schema_of
        self._names: set[str] = set()
        self._proposed: dict[str, object] = {}

    def offer(self, schema: object) -> None:
        """Note a schema's private names, by which values are found in a call that cannot be parsed."""
        self._names |= PrivateArguments(schema).names()

    def learn(self, tool: str, arguments: Any) -> None:
        """Note the private values in one call."""
        self._replace(tool, arguments, self._learn_values)

    def masked(self, entry: Json) -> Json:
        """A copy of a trace's entry or an event's payload that is fit to store."""

        def mask_arguments(tool: str, arguments: Any) -> Any:
            return self._replace(tool, arguments, PrivateArguments.masked)

        rewrite_entry(entry, lambda text: text, self.learn)
        if self._names and entry.get("action", "execute") != "execute":
            self._learn_by_name(entry.get("reply"))
        if not (self.values or self._names):
            return entry
        return rewrite_entry(entry, self.values.mask, mask_arguments)

    def _learn_values(self, private: PrivateArguments, arguments: Any) -> Any:
        self._names |= private.names()
        self.values.add(private.values(_parsed(arguments)))
        return arguments

    def _replace(self, tool: str, arguments: Any, change: Callable[[PrivateArguments, Any], Any]) -> Any:
        given = _parsed(arguments)
        if tool in _CARRIERS and isinstance(given, dict):
            name, key = str(given.get("name")), _CARRIERS[tool]
            if tool == "forge_tool":
                self._proposed[name] = _parsed(given.get("schema"))
            if isinstance(arguments, dict) and key in arguments:
                return arguments | {key: change(self._private(name), arguments[key])}
            change(self._private(name), given.get(key))
            return arguments
        return change(self._private(tool), arguments)

    def _private(self, tool: str) -> PrivateArguments:
        return PrivateArguments(self._proposed.get(tool)) or PrivateArguments(self._schema_of(tool))

    def _learn_by_name(self, reply: object) -> None:
        names = "|".join(map(re.escape, self._names))
        value = r""""((?:[^"\\\n]|\\.)*+)|'((?:[^'\\\n]|\\.)*+)|([^\s,<>)}\]]++)"""
        pattern = rf"""(?<!\w)(?:{names})["']?\s{{0,20}}[:=>]\s{{0,20}}\[?(?:{value})"""
        for text in _unparsed_texts(reply):
            self.values.add(found[found.lastindex or 0] for found in re.finditer(pattern, text))


def rewrite_entry(entry: Json, text: Callable[[Any], Any], arguments: Callable[[str, Any], Any]) -> Json:
    """A copy with each call's arguments put through `arguments`, and then all its text through `text`."""
    copy = dict(entry)
    for field in _TEXT_FIELDS:
        if field in entry:
            copy[field] = text(entry[field])
    for name, field in (("tool", "args"), ("name", "arguments")):
        if field in entry:
            copy[field] = text(arguments(str(entry.get(name)), entry[field]))
    for field in ("reply", "nudge"):
        if isinstance(entry.get(field), dict):
            copy[field] = rewrite_entry(entry[field], text, arguments)
    if isinstance(entry.get("calls"), list):
        copy["calls"] = [rewrite_entry(call, text, arguments) for call in entry["calls"]]
    return copy


def _parsed(arguments: Any) -> Any:
    """Models often send an object as JSON text."""
    if isinstance(arguments, str):
        with suppress(InputError):
            return parse_json(arguments, "the arguments")
    return arguments


def _unparsed_texts(reply: object) -> Iterator[str]:
    match reply:
        case {"text": str(text)}:
            yield text
        case {"calls": list(calls)}:
            yield from (call["args"] for call in calls if isinstance(call.get("args"), str))
