"""Compiling a habit: when it is active, and the limits that it then sets."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from rbforge_core.strand.canonical import clip, compact
from rbforge_core.strand.persona.fields import PersonaField
from rbforge_core.strand.persona.model import Constraint, Habit, StanceVariable
from rbforge_core.strand.persona.rules import read_rules
from rbforge_core.strand.persona.variables import Variables

# What a condition may test, by key: "flag", "number", or the levels that it takes.
Facts = Mapping[str, str | tuple[str, ...]]
_RELATIVE = {"prev": 0, "prev-1": -1, "prev+1": 1}


def read_habit(field: PersonaField, variables: Variables, facts: Facts, taken: set[str]) -> Habit:
    field.only("id", "when", "then", "rules", "say", "priority")
    name = field["id"].new_id(taken)
    when = tuple((key, _condition(value, facts[key])) for key, value in field["when"].keyed_by(facts))
    limits = []
    for key, value in field["then"].keyed_by(variables.positions):
        at = variables.positions[key]
        variable = variables.all[at]
        limits.append((at, tuple(_limit(value, at, variable, prev) for prev in range(len(variable.levels)))))
    rules = read_rules(field["rules"], variables)
    if not limits and not rules:
        field.fail("needs then or rules")
    return Habit(
        name, when, tuple(limits), rules, field["say"].text(""), field["priority"].number(0, -100, 100)
    )


def _condition(field: PersonaField, kind: str | tuple[str, ...]) -> Callable[[Any], bool]:
    if isinstance(kind, tuple):
        return frozenset(kind[level] for level in _allowed(field, kind, None)).__contains__
    if kind == "flag" or isinstance(field.value, bool):
        wanted = field.flag()
        return lambda value: bool(value) == wanted
    if isinstance(field.value, dict):
        if not (field.only("at_least", "at_most")["at_least"] or field["at_most"]):
            field.fail("needs at_least or at_most")
        low, high = field["at_least"].number(-math.inf), field["at_most"].number(math.inf)
    else:
        low, high = field.number(), math.inf
    return lambda value: low <= value <= high


def _limit(field: PersonaField, at: int, variable: StanceVariable, prev: int) -> Constraint:
    allowed = _allowed(field, variable.levels, prev)
    text = compact({"vars": [variable.id], "allow": [[variable.token(level)] for level in allowed]})
    return Constraint("tables", text, (at,), lambda chosen: chosen[at] in allowed)


def _allowed(field: PersonaField, levels: tuple[str, ...], prev: int | None) -> list[int]:
    """The levels that a limit allows, in ascending order."""

    def position(item: PersonaField) -> int:
        if prev is not None and isinstance(item.value, str) and item.value in _RELATIVE.keys() - levels:
            return int(clip(prev + _RELATIVE[item.value], 0, len(levels) - 1))
        return item.position(levels)

    def listed(part: PersonaField) -> set[int]:
        return {position(item) for item in (part.items(1) if isinstance(part.value, list) else [part])}

    if not isinstance(field.value, dict):
        return sorted(listed(field))
    field.only("not", "at_most", "at_least")
    if not (field["not"] or field["at_most"] or field["at_least"]):
        field.fail("needs not, at_most or at_least")
    low = position(field["at_least"]) if field["at_least"] else 0
    high = position(field["at_most"]) if field["at_most"] else len(levels) - 1
    barred = listed(field["not"]) if field["not"] else set()
    return [level for level in range(low, high + 1) if level not in barred]
