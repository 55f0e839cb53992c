"""Genes: the small, fixed differences between individuals of one persona, drawn from the seed."""

import hashlib
import math

from rbforge_core.base.data import Json
from rbforge_core.strand.canonical import tidy
from rbforge_core.strand.persona.evidence import SENSE_GENES
from rbforge_core.strand.persona.model import Persona


def normal_draw(*parts: object) -> float:
    """A standard normal number that depends only on `parts` (Box-Muller over their hash)."""
    hashed = hashlib.sha256("|".join(("probbit-persona/1", *map(str, parts))).encode()).digest()
    first, second = (((int.from_bytes(hashed[at : at + 8]) >> 11) + 0.5) / 2**53 for at in (0, 8))
    return math.sqrt(-2 * math.log(first)) * math.cos(2 * math.pi * second)


def draw_genes(persona: Persona, seed: int) -> Json:
    def draw(spread: float, which: str, name: str) -> float:
        return spread * normal_draw(persona.name, seed, which, name)

    return {
        "shift": {of.id: _r4(draw(of.spread, "shift", of.id)) for of in persona.variables if of.spread},
        "react": {
            of.id: _r4(math.exp(draw(of.spread, "react", of.id))) for of in persona.inputs if of.spread
        },
    }


def draw_sense_genes(persona: Persona, seed: int) -> Json:
    genes: Json = {which: {} for which in SENSE_GENES}
    for sense in persona.senses:
        for which, spread in sense.spreads.items():
            if spread:
                drawn = spread * normal_draw(persona.name, seed, "sense", sense.id, which)
                genes[which][sense.id] = _r4(drawn if which == "threshold" else math.exp(drawn))
    return genes


def _r4(number: float) -> float:
    return tidy(round(number, 4))
