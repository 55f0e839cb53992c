"""Checking the settings that a caller, or a trace, gives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from rbforge_core.base.errors import InputError
from rbforge_core.guardrails.replies import brief

Names = str | Iterable[str]
Schemas = Mapping[str, Any]
Prerequisites = Mapping[str, Iterable[str | Mapping[str, str]]]


@dataclass(frozen=True)
class Prerequisite:
    """A tool that has to have run, with the same value for `match_arg` if that is set."""

    tool: str
    match_arg: str | None = None

    def to_json(self) -> str | dict[str, str]:
        return self.tool if self.match_arg is None else {"tool": self.tool, "match_arg": self.match_arg}

    def __str__(self) -> str:
        return self.tool if self.match_arg is None else f"{self.tool} (with the same {self.match_arg})"


def names(value: object, setting: str) -> tuple[str, ...]:
    """Distinct names in their order. A set is sorted, so that nudges and traces repeat exactly."""
    if value is None:
        return ()
    items: list[Any] = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(item, str) for item in items):
        raise InputError(f"{setting} must be a tool's name or a list of names, not {brief(value)}")
    return tuple(sorted(items) if isinstance(value, set | frozenset) else dict.fromkeys(items))


def count(value: object, setting: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise InputError(f"{setting} must be a whole number, 0 or more, not {brief(value)}")
    return value


def by_tool(value: object, setting: str) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(isinstance(name, str) for name in value):
        raise InputError(f"{setting} must be a mapping with tool names as its keys, not {brief(value)}")
    return dict(value)


def prerequisites(value: object) -> dict[str, tuple[Prerequisite, ...]]:
    return {
        tool: tuple(_prerequisite(tool, entry) for entry in _entries(needs))
        for tool, needs in by_tool(value, "tool_prerequisites").items()
    }


def _entries(needs: object) -> Iterable[object]:
    return needs if isinstance(needs, Iterable) and not isinstance(needs, str | Mapping) else [needs]


def _prerequisite(tool: str, entry: object) -> Prerequisite:
    match entry:
        case str(name):
            return Prerequisite(name)
        case {"tool": str(name), "match_arg": str(argument)}:
            return Prerequisite(name, argument)
        case {"tool": str(name), **rest} if not rest:
            return Prerequisite(name)
    raise InputError(
        f'a prerequisite of {tool} must be a name or {{"tool": NAME, "match_arg": KEY}}, not {brief(entry)}'
    )
