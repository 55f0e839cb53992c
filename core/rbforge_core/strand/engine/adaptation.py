"""How an event updates the senses' normals, the history and the learned weights."""

import math
from typing import Any, NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.strand.canonical import clip, r6
from rbforge_core.strand.persona.model import Persona, Sense
from rbforge_core.strand.persona.variables import add_up


class SenseReading(NamedTuple):
    """A sense's value against its normal. `zd` is `z` past the dead zone; `z0` is against the prior."""

    sense: Sense
    raw: Any
    source: str
    z: float
    zd: float
    z0: float
    gain: float
    before: Json
    after: Json


def score_reading(sense: Sense, raw: Any, source: str, senses: Json) -> SenseReading:
    """Score a reading against its normal. `senses` is `state["senses"]`."""
    genes, normal = senses["genes"], senses["norm"][sense.id]
    mean, var = normal["mean"], normal["var"]
    x = r6(math.log(1 + raw) if sense.log_scale else float(raw))
    half_life = r6(clip(sense.half_life * genes["habituation"].get(sense.id, 1), 1, 10_000))
    rate = r6(1 - 0.5 ** (1 / half_life))
    z = _z(sense, x, mean, var)
    dead = r6(clip(sense.dead_zone + genes["threshold"].get(sense.id, 0), 0, sense.zcap - 0.000001))
    gap = float(x - mean)
    after = {
        "mean": r6(clip(mean + rate * gap, sense.mean - sense.drift_cap, sense.mean + sense.drift_cap)),
        "var": r6(clip((1 - rate) * (var + rate * (gap * gap)), 0, sense.var_cap)),
        "n": min(normal["n"] + 1, 1_000_000),
    }
    zd = r6(math.copysign(max(abs(z) - dead, 0), z))
    z0 = _z(sense, x, sense.mean, sense.var)
    return SenseReading(sense, raw, source, z, zd, z0, genes["gain"].get(sense.id, 1), normal, after)


def update_history(persona: Persona, history: Json, inputs: Json) -> tuple[Json, dict[str, int]]:
    """The watched flags with this event's added, and each history feature's count."""
    lengths: dict[str, int] = {}
    for feature in persona.history:
        lengths[feature.of] = max(lengths.get(feature.of, 0), feature.window, feature.cap)
    flags = {name: [*history[name], inputs[name]][-length:] for name, length in lengths.items()}
    counts = {}
    for feature in persona.history:
        seen = flags[feature.of]
        count = (
            [*seen[::-1], False].index(False) if feature.kind == "streak" else sum(seen[-feature.window :])
        )
        counts[feature.id] = min(count, feature.cap)
    return flags, counts


def learn(persona: Persona, state: Json, inputs: Json) -> Json:
    """The parts of the state that this event's reward or correction changes."""
    learning = persona.learning
    if not learning:
        return {}
    reward, *correction = (inputs[flag] for flag in learning.flags)
    sign = reward - sum(correction)
    if not sign:
        return {}
    learned = {}
    for trait, weights in state["learned"].items():
        cap = learning.step_cap
        steps = [clip(sign * learning.rate * credit, -cap, cap) for credit in state["credit"][trait]]
        mean, cap = add_up(steps) / len(steps), learning.total_cap
        learned[trait] = [
            r6(clip(old + (step - mean), -cap, cap)) for old, step in zip(weights, steps, strict=True)
        ]
    if "learned_from" not in state:
        return {"learned": learned}
    key = "rewards" if sign > 0 else "corrections"
    tallies = {
        trait: tally | {key: tally[key] + (learned[trait] != state["learned"][trait])}
        for trait, tally in state["learned_from"].items()
    }
    return {"learned": learned, "learned_from": tallies}


def _z(sense: Sense, x: float, mean: float, var: float) -> float:
    return r6(clip((x - mean) / math.sqrt(var + sense.var_floor), -sense.zcap, sense.zcap))
