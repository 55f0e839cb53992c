"""Checking an event against its persona. One bad value refuses all of it."""

from typing import Any, NamedTuple, NoReturn

from rbforge_core.base.data import Json
from rbforge_core.strand.canonical import compact, is_number, r6
from rbforge_core.strand.errors import EventError
from rbforge_core.strand.persona.model import Input, Persona, Sense

# An input that no persona can declare, so it is logged and chained but moves nothing.
LINK_INPUT = "rbforge.link"


class CheckedEvent(NamedTuple):
    """`inputs` is what the stance repeats; `readings` holds each sense read, with its value and source."""

    logged: Json
    hours: float
    inputs: Json
    readings: list[tuple[Sense, Any, str]]
    ignored: list[str]


def source_kind(source: object) -> str | None:
    """`human` for `human:ada`, and so on; None if it is not a source."""
    if not isinstance(source, str):
        return None
    kind, colon, name = source.partition(":")
    if kind in ("human", "env"):
        return kind if not colon or (0 < len(name) <= 200 and name.isprintable()) else None
    return source if source in ("self", "clock") else None


def read_event(persona: Persona, given: object) -> CheckedEvent:
    """`given` must already be plain."""
    if not isinstance(given, dict):
        _refuse("", "an event must be a JSON object", given)
    hours = given.get("elapsed_hours", 0)
    if not is_number(hours) or hours < 0:
        _refuse("elapsed_hours", "must be a number, at least 0", hours)
    inputs = {of.id: _value(of, given[of.id]) if of.id in given else of.default for of in persona.inputs}
    if "src" in given and (persona.senses or persona.reward_from):
        inputs["src"] = _source(given["src"], "src")
    readings = []
    if "senses" in given and persona.senses:
        readings = _readings(persona, given["senses"], inputs.get("src"))
        inputs["senses"] = given["senses"]
    if persona.reward_from and persona.learning:
        for flag in persona.learning.flags:
            if inputs[flag] and source_kind(inputs.get("src")) not in persona.reward_from:
                _refuse("src", f"{flag} must come from {' or '.join(persona.reward_from)}", inputs.get("src"))
    hours = r6(hours)
    ignored = sorted(given.keys() - inputs.keys() - {"elapsed_hours"})
    return CheckedEvent(given | {"elapsed_hours": hours}, hours, inputs, readings, ignored)


def _value(declared: Input, value: Any) -> Any:
    if declared.kind == "level":
        if value not in declared.levels:
            _refuse(declared.id, f"must be one of {', '.join(declared.levels)}", value)
    else:
        _check(declared.id, value, (0, declared.most) if declared.kind == "number" else None)
    return value


def _readings(persona: Persona, given: object, source: str | None) -> list[tuple[Sense, Any, str]]:
    if not isinstance(given, dict):
        _refuse("senses", "must map each sense to its reading", given)
    known = [sense.id for sense in persona.senses]
    for name in given:
        if name not in known:
            raise EventError(f"the persona has no such sense; it has {', '.join(known)}", f"senses.{name}")
    return [_reading(sense, given[sense.id], source) for sense in persona.senses if sense.id in given]


def _reading(sense: Sense, value: Any, source: str | None) -> tuple[Sense, Any, str]:
    path = f"senses.{sense.id}"
    if isinstance(value, dict):
        if "v" not in value or value.keys() - {"v", "src"}:
            _refuse(path, "must be a value, or an object with v and src", value)
        source = _source(value["src"], f"{path}.src") if "src" in value else source
        value = value["v"]
    _check(path, value, sense.range)
    if source is None or source_kind(source) not in sense.sources:
        _refuse(path, f"its src must be {' or '.join(sense.sources)}", source)
    return sense, value, source


def _check(path: str, value: Any, bounds: tuple[float, float] | None) -> None:
    if bounds is None:
        if not isinstance(value, bool):
            _refuse(path, "must be true or false", value)
    elif not is_number(value) or not bounds[0] <= value <= bounds[1]:
        _refuse(path, f"must be a number from {bounds[0]:g} to {bounds[1]:g}", value)


def _source(value: Any, path: str) -> str:
    if not source_kind(value):
        _refuse(path, "must be human[:id], env[:id], self or clock", value)
    return str(value)


def _refuse(path: str, wanted: str, value: object) -> NoReturn:
    raise EventError(f"{wanted}, not {compact(value)[:60]}", path)
