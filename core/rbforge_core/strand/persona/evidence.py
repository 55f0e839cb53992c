"""Compiling what moves a stance: inputs, their history, senses and learning."""

from collections.abc import Sequence
from typing import Any

from rbforge_core.strand.canonical import tidy
from rbforge_core.strand.persona.fields import PersonaField
from rbforge_core.strand.persona.model import Effect, History, Input, Learning, Sense
from rbforge_core.strand.persona.variables import MOST_SPREAD, Variables

SOURCE_KINDS = ("human", "env", "self", "clock")
SENSE_GENES = ("gain", "threshold", "habituation")
_INPUT_KEYS = {"flag": (), "level": ("levels",), "number": ("max",)}
_SENSE_KEYS = """
id kind unit prior drift_cap scale src var_cap half_life_events zcap dead_zone var_floor say effects
gain_spread threshold_spread habituation_spread
"""


def spoken(name: str) -> str:
    return name.replace("_", " ")


def read_input(field: PersonaField, variables: Variables, taken: set[str]) -> Input:
    kind = field["kind"].choice(_INPUT_KEYS)
    field.only("id", "kind", "default", "effects", "reactivity_spread", "say", *_INPUT_KEYS[kind])
    name = field["id"].new_id(taken)
    most = field["max"].positive(1)
    levels = field["levels"].levels(64) if kind == "level" else ()
    default: Any
    effects: dict[str | None, Effect]
    say: dict[str | None, str]
    if levels:
        default = field["default"].choice(levels, levels[0])
        effects = {key: variables.effect(value) for key, value in field["effects"].keyed_by(levels)}
        mapped = isinstance(field["say"].value, dict)
        say = dict.fromkeys(levels, spoken(name) if mapped else field["say"].text(spoken(name)))
        if mapped:
            say.update({key: value.text() for key, value in field["say"].keyed_by(levels)})
    else:
        default = (
            field["default"].flag(False) if kind == "flag" else tidy(field["default"].number(0, 0, most))
        )
        effects = {None: variables.effect(field["effects"])}
        say = {None: field["say"].text(spoken(name))}
    spread = field["reactivity_spread"].number(0, 0, MOST_SPREAD)
    return Input(name, kind, levels, most, default, spread, effects, say)


def read_history(field: PersonaField, variables: Variables, flags: Sequence[str], taken: set[str]) -> History:
    field.only("id", "of", "kind", "window", "cap", "effects", "say")
    name = field["id"].new_id(taken)
    return History(
        id=name,
        of=field["of"].choice(flags),
        kind=field["kind"].choice(("streak", "recent")),
        window=field["window"].whole(5, 1, 10_000),
        cap=field["cap"].whole(5, 1, 10_000),
        effect=variables.effect(field["effects"]),
        say=field["say"].text(spoken(name)),
    )


def read_sense(field: PersonaField, variables: Variables, taken: set[str]) -> Sense:
    is_number = field["kind"].choice(("flag", "number")) == "number"
    field.only(*_SENSE_KEYS.split(), *(["range"] if is_number else []))
    name = field["id"].new_id(taken)
    log_scale = field["scale"].choice(("linear", "log1p"), "linear") == "log1p"
    prior = field["prior"].only("mean", "var")
    mean, var = prior["mean"].number(), prior["var"].number(low=0, high=1e30)
    return Sense(
        id=name,
        unit=field["unit"].text(),
        range=_range(field["range"], log_scale) if is_number else None,
        log_scale=log_scale and is_number,
        sources=field["src"].choices(SOURCE_KINDS) if field["src"] else ("env",),
        mean=mean,
        var=var,
        drift_cap=field["drift_cap"].number(low=0),
        var_cap=field["var_cap"].number(4 * var, 0, 1e31),
        var_floor=field["var_floor"].positive(0.01),
        half_life=field["half_life_events"].positive(10),
        zcap=field["zcap"].number(6, 0.000001),
        dead_zone=field["dead_zone"].number(0.5, 0),
        spreads={gene: field[f"{gene}_spread"].number(0, 0, MOST_SPREAD) for gene in SENSE_GENES},
        effect=variables.effect(field["effects"]),
        say=field["say"].text(spoken(name)),
    )


def read_learning(field: PersonaField, variables: Variables, flags: Sequence[str]) -> Learning:
    field.only("from", "traits", "rate", "step_cap", "total_cap")
    return Learning(
        flags=field["from"].choices(flags, 1, 2),
        traits=variables.find_traits(field["traits"], 1),
        rate=field["rate"].number(low=0),
        step_cap=field["step_cap"].number(low=0),
        total_cap=field["total_cap"].number(low=0),
    )


def _range(field: PersonaField, log_scale: bool) -> tuple[float, float]:
    low, high = (item.number() for item in field.items(2, 2))
    if low >= high:
        field.expect("[lowest, highest]")
    if log_scale and low <= -1:
        field.fail("must stay above -1 on the log1p scale")
    return low, high
