"""A stance in words: a line for the model and a reason for a person. Both are hashed: never reword them."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.strand.engine.adaptation import SenseReading
from rbforge_core.strand.engine.deciding import StanceDecision
from rbforge_core.strand.persona.evidence import spoken
from rbforge_core.strand.persona.model import Effect, Persona, centred
from rbforge_core.strand.persona.variables import add_up


class StanceCause(NamedTuple):
    """An input or a history feature that bears on this turn."""

    say: str
    effect: Effect
    scale: float
    gain: float


def stance_line(
    persona: Persona, decision: StanceDecision, rest: Json, agenda: Sequence[str]
) -> tuple[str, int]:
    """The line, and its length in tokens."""
    wording = persona.wording
    if decision.conflict:
        phrases = [habit.say for habit in decision.kept if habit.id not in decision.conflict]
    else:
        phrases = [habit.say for habit in decision.bound]
        phrases += [habit.say for habit in decision.kept if habit.when]
        # Joined by a character that is not prose, so that a phrase cannot match across two habits.
        by_habits = "\0".join(phrases)
        moved: list[str] = []
        usual: list[str] = []
        for at in wording.order:
            trait, level = persona.variables[at], decision.choices[at].level
            if trait.say[level] not in by_habits:
                (usual if trait.levels[level] == rest[trait.id] else moved).append(trait.say[level])
        phrases += moved + usual
        if agenda and wording.say_order:
            phrases.append(f"order: {' > '.join(agenda)}")
    return _fitted(wording.prefix, tuple(phrases), wording.max_tokens)


def noticed(readings: Sequence[SenseReading]) -> SenseReading | None:
    """The reading that pushes hardest, if any pushes."""
    pushing = [reading for reading in readings if reading.gain * reading.zd]
    return max(pushing, key=lambda reading: abs(reading.gain * reading.zd), default=None)


def why(
    persona: Persona,
    decision: StanceDecision,
    readings: Sequence[SenseReading],
    causes: Sequence[StanceCause],
    state: Json,
) -> str:
    """`state` is the state after this turn."""
    parts = [f"{habit.say or spoken(habit.id)} (habit)" for habit in decision.bound]
    if readings:
        parts += _about_senses(readings)
    parts += _about_causes(persona, causes)
    if "learned_from" in state:
        parts += _about_learning(persona, decision, state)
    if decision.status != "ok":
        parts.append(f"engine: {decision.status}")
    return "; ".join(parts) or "baseline (no live evidence)"


@lru_cache(256)
def _fitted(prefix: str, phrases: tuple[str, ...], max_tokens: int) -> tuple[str, int]:
    kept = [phrase for phrase in dict.fromkeys(phrases) if phrase]
    while True:
        line = f"{prefix}{'; '.join(kept) or 'neutral'}."
        tokens = max(math.ceil(len(line) / 4), math.ceil(len(line.split()) * 4 / 3))
        if tokens <= max_tokens or not kept:
            return line, tokens
        kept.pop()


def _about_senses(readings: Sequence[SenseReading]) -> Iterator[str]:
    if strongest := noticed(readings):
        side = f"{'far ' if abs(strongest.z) >= 2 else ''}{'above' if strongest.z > 0 else 'below'}"
        count = _counted(strongest.before["n"], "reading")
        yield f"{strongest.sense.say} {side} its normal (z {strongest.z:+.1f} over {count})"
        return
    usual = max(readings, key=lambda reading: abs(reading.z0) - abs(reading.z))
    if abs(usual.z0) - abs(usual.z) >= 1:
        figures = f"z {usual.z:+.1f} over {usual.before['n']} readings, {usual.z0:+.1f} against its prior"
        yield f"{usual.sense.say} usual for it now ({figures})"


def _about_causes(persona: Persona, causes: Sequence[StanceCause]) -> list[str]:
    ranked = []
    for cause in causes:
        pushes = [
            (persona.variables[at].id, push)
            for at, weights in cause.effect
            if persona.variables[at].kind != "step" and abs(push := _push(weights, cause.scale)) >= 0.15
        ]
        if pushes:
            pushes.sort(key=lambda push: -abs(push[1]))
            moves = ", ".join([f"{name} {'up' if push > 0 else 'down'}" for name, push in pushes[:2]])
            ranked.append((add_up([abs(push) for _, push in pushes]), f"{cause.say} -> {moves}"))
    ranked.sort(key=lambda item: -item[0])
    return [text for _, text in ranked[:2]]


@lru_cache(1024)
def _push(weights: tuple[float, ...], scale: float) -> float:
    return add_up(
        [scale * weight * centre for weight, centre in zip(weights, centred(len(weights)), strict=True)]
    )


def _about_learning(persona: Persona, decision: StanceDecision, state: Json) -> Iterator[str]:
    traits = persona.learning.traits if persona.learning else ()
    chosen = [(persona.variables[at], decision.choices[at].level) for at in traits]
    trait, level = max(chosen, key=lambda pair: abs(state["learned"][pair[0].id][pair[1]]))
    weight, tally = state["learned"][trait.id][level], state["learned_from"][trait.id]
    if abs(weight) >= 0.05:
        counts = f"{_counted(tally['rewards'], 'reward')}, {_counted(tally['corrections'], 'correction')}"
        yield f"learned: {trait.id} {weight:+.2f} on {trait.levels[level]} ({counts})"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
