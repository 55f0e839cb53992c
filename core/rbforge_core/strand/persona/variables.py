"""Compiling traits, moods, the agenda, couplings, and effects on them."""

import math
from collections.abc import Sequence

from rbforge_core.strand.canonical import r6
from rbforge_core.strand.persona.fields import PersonaField
from rbforge_core.strand.persona.model import Coupling, Effect, StanceVariable, Weights, centred

MOST_SPREAD = 20
_MOST_VARIABLES = 256
_KEYS = ("id", "levels", "prior", "logw", "spread", "say", "fallback")


class Variables:
    """A persona's variables, and the readers of fields that refer to them."""

    def __init__(self, root: PersonaField) -> None:
        taken = {"agenda"} if root["agenda"] else set()
        traits = [_variable(item, "trait", taken) for item in root["traits"].items(1, _MOST_VARIABLES)]
        moods = [_variable(item, "mood", taken) for item in root["moods"].items(0, _MOST_VARIABLES)]
        agenda = root["agenda"].only("steps", "prefer", "say_order")
        self.steps = agenda["steps"].levels(8) if agenda else ()
        self.all = (*traits, *moods, *_steps(agenda["prefer"], self.steps))
        self.positions = {variable.id: index for index, variable in enumerate(self.all)}
        self.traits = [trait.id for trait in traits]

    def find(self, field: PersonaField) -> int:
        return self.positions[field.choice(self.positions)]

    def find_traits(self, field: PersonaField, least: int) -> tuple[int, ...]:
        return tuple(self.positions[name] for name in field.choices(self.traits, least))

    def effect(self, field: PersonaField) -> Effect:
        targets = [(self.positions[key], value) for key, value in field.keyed_by(self.positions)]
        return tuple(
            (at, _weights(value, self.all[at].levels, self.all[at].kind == "step")) for at, value in targets
        )

    def coupling(self, field: PersonaField) -> Coupling:
        field.only("vars", "align", "table")
        first, second = (self.positions[name] for name in field["vars"].choices(self.positions, 2, 2))
        rows, columns = self.all[first].levels, self.all[second].levels
        if bool(field["align"]) == bool(field["table"]):
            field.fail("needs either align or table")
        if field["align"]:
            align = field["align"].number()
            cells = [tuple(align * a * b for b in centred(len(columns))) for a in centred(len(rows))]
        else:
            field["table"].keyed_by(rows)
            cells = [_by_level(field["table"][level], columns) for level in rows]
        return Coupling(first, second, tuple(tuple(map(r6, row)) for row in cells))


def _variable(field: PersonaField, kind: str, taken: set[str]) -> StanceVariable:
    field.only(*_KEYS, *(("inertia", "half_life_hours") if kind == "mood" else ()))
    name = field["id"].new_id(taken)
    levels = field["levels"].levels()
    count = len(levels)
    base = _base(field, count)
    inertia = field["inertia"].number(0.5, 0, 1)
    if inertia == 1:
        field["inertia"].expect("below 1")
    return StanceVariable(
        id=name,
        kind=kind,
        levels=levels,
        base=base,
        fallback=field["fallback"].position(levels) if field["fallback"] else base.index(max(base)),
        spread=field["spread"].number(0, 0, MOST_SPREAD),
        say=tuple(item.text() for item in field["say"].items(count, count))
        if field["say"]
        else ("",) * count,
        inertia=inertia,
        half_life_hours=field["half_life_hours"].positive() if field["half_life_hours"] else None,
    )


def _base(field: PersonaField, count: int) -> Weights:
    if field["prior"] and field["logw"]:
        field["logw"].fail("give prior or logw, not both")
    if field["logw"]:
        return tuple(item.number() for item in field["logw"].items(count, count))
    if not field["prior"]:
        return (0.0,) * count
    prior = [item.number(low=0) for item in field["prior"].items(count, count)]
    total = add_up(prior) or field["prior"].fail("needs a weight above 0")
    return tuple(math.log(max(share / total, 1e-6)) for share in prior)


def add_up(numbers: Sequence[float]) -> float:
    """Left to right. From Python 3.12 `sum` corrects its rounding, which would move some hashes."""
    total = 0.0
    for number in numbers:
        total += number
    return total


def _steps(prefer: PersonaField, steps: tuple[str, ...]) -> list[StanceVariable]:
    prefer.keyed_by(steps)
    slots = tuple(f"s{slot}" for slot in range(len(steps)))
    return [
        StanceVariable(f"step.{step}", "step", slots, _weights(prefer[step], slots, True), fallback=slot)
        for slot, step in enumerate(steps)
    ]


def _weights(field: PersonaField, levels: tuple[str, ...], is_step: bool) -> Weights:
    if isinstance(field.value, list):
        return tuple(item.number() for item in field.items(len(levels), len(levels)))
    if isinstance(field.value, dict):
        return _by_level(field, levels)
    # A positive number pulls a step earlier, which is towards the low slots.
    weight = -field.number(0) if is_step else field.number(0)
    return tuple(weight * centre for centre in centred(len(levels)))


def _by_level(field: PersonaField, levels: tuple[str, ...]) -> Weights:
    field.keyed_by(levels)
    return tuple(field[level].number(0) for level in levels)
