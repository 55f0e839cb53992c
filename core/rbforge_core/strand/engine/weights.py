"""From evidence to a weight for each level of each variable."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from rbforge_core.base.data import Json
from rbforge_core.strand.canonical import r6
from rbforge_core.strand.persona.model import Effect, Persona, Weights, centred


class WeightCalculator:
    """One individual's weights. Never reorder a sum here: the last digit of its result is hashed."""

    def __init__(self, persona: Persona, shifts: Json) -> None:
        self._variables = persona.variables
        self._zeros = [(0.0,) * len(of.levels) for of in persona.variables]
        self._bases = [
            [
                base + shifts.get(of.id, 0) * c
                for base, c in zip(of.base, centred(len(of.levels)), strict=True)
            ]
            for of in persona.variables
        ]
        self._weights = lru_cache(16 * len(persona.variables))(self._summed)
        self._resting = [self._summed(at, zeros, zeros) for at, zeros in enumerate(self._zeros)]
        self._moods = [at for at, of in enumerate(persona.variables) if of.kind == "mood"]
        self._learned = persona.learning.traits if persona.learning else ()

    def weigh(
        self, pushes: Iterable[tuple[float, Effect]], state: Json, hours: float
    ) -> tuple[list[Weights], Json]:
        """The weights and the moods' new accumulators. Each push is a factor and an effect."""
        evidence: dict[int, Sequence[float]] = {}
        for factor, effect in pushes:
            for at, row in effect:
                so_far = evidence.get(at, self._zeros[at])
                evidence[at] = [total + factor * row[level] for level, total in enumerate(so_far)]
        moods = {}
        for at in self._moods:
            mood, pushed = self._variables[at], evidence.get(at, self._zeros[at])
            kept = mood.inertia * (0.5 ** (hours / mood.half_life_hours) if mood.half_life_hours else 1)
            moods[mood.id] = evidence[at] = [
                r6(kept * old + (1 - mood.inertia) * pushed[level])
                for level, old in enumerate(state["mood"][mood.id])
            ]
        weights = self._resting.copy()
        for at in {*evidence, *self._learned}:
            zeros = self._zeros[at]
            learned = tuple(state["learned"][self._variables[at].id]) if at in self._learned else zeros
            weights[at] = self._weights(at, learned, tuple(evidence.get(at, zeros)))
        return weights, moods

    def _summed(self, at: int, learned: Weights, evidence: Weights) -> Weights:
        return tuple(
            [r6(base + learned[level] + evidence[level]) for level, base in enumerate(self._bases[at])]
        )
