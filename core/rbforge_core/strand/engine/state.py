"""The state between turns. It stays in its stored form, since every turn hashes it, and is never mutated."""

from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.strand.canonical import LARGEST_WHOLE, digest, is_number, tidy, without
from rbforge_core.strand.engine.genes import draw_genes, draw_sense_genes
from rbforge_core.strand.errors import StateError
from rbforge_core.strand.persona.model import Persona

# Far above any real value, and far below one that would overflow in a turn.
_LARGEST = 1e120


def with_digest(state: Json) -> Json:
    """`state` with its digest brought up to date."""
    body = dict(state)
    body.pop("digest", None)
    body["digest"] = digest(body)
    return body


def check_seed(seed: object) -> int:
    if type(seed) is not int or not 0 <= seed <= LARGEST_WHOLE:
        raise StateError(f"must be a whole number from 0 to {LARGEST_WHOLE}", "seed")
    return seed


def blank_state(persona: Persona, seed: int) -> Json:
    """The state before any turn, without a digest, with the fallback levels standing in for `rest`."""
    levels = {of.id: of.levels[of.fallback] for of in persona.variables if of.kind != "step"}
    state: Json = {
        "probbit_persona_state": 1,
        "persona": persona.reference(),
        "seed": seed,
        "turn": 0,
        "genes": draw_genes(persona, seed),
        "mood": {of.id: [0] * len(of.levels) for of in persona.variables if of.kind == "mood"},
        "history": {feature.of: [] for feature in persona.history},
        "prev": levels | ({"agenda": list(persona.steps)} if persona.steps else {}),
        "rest": levels,
    }
    if persona.senses:
        norm = {of.id: {"mean": tidy(of.mean), "var": tidy(of.var), "n": 0} for of in persona.senses}
        state["senses"] = {"genes": draw_sense_genes(persona, seed), "norm": norm}
    if persona.learning:
        traits = [persona.variables[at] for at in persona.learning.traits]
        for key in ("learned", "credit"):
            state[key] = {trait.id: [0] * len(trait.levels) for trait in traits}
        if persona.wording.why_past:
            state["learned_from"] = {trait.id: {"rewards": 0, "corrections": 0} for trait in traits}
    return state


def after_control(state: Json, control: str) -> Json:
    """Any control line clears the credit, so that nothing is learned from a turn before it."""
    if "credit" not in state:
        return state
    keys = ("credit", "learned") if control == "erase" else ("credit",)
    return with_digest(
        state | {key: {trait: [0] * len(row) for trait, row in state[key].items()} for key in keys}
    )


def check_digest(state: object) -> Json:
    """`state`, if it is a state that matches its own digest. This needs no persona."""
    if not isinstance(state, dict) or state.get("probbit_persona_state") != 1:
        raise StateError("not a persona state (format 1)")
    if state.get("digest") != digest(without(state, "digest")):
        raise StateError("the state does not match its digest")
    return state


def check_state(persona: Persona, given: object) -> Json:
    """`given`, if it is a state of `persona`. Anyone can compute a digest, so its shape is checked too."""
    state = check_digest(given)
    if state.get("persona") != persona.reference():
        raise StateError(f"the state belongs to another persona than this {persona.name} {persona.version}")
    blank = blank_state(persona, check_seed(state.get("seed")))
    _check_shape(without(state, "digest"), blank, "state")
    senses: Json = state.get("senses", {"genes": None, "norm": {}})
    if state["genes"] != blank["genes"] or senses["genes"] != blank.get("senses", senses)["genes"]:
        raise StateError("the state's genes are not those of its seed")
    for of in persona.variables:
        for key in ("prev", "rest"):
            _require(of.kind == "step" or state[key][of.id] in of.levels, f"state.{key}.{of.id}")
    if persona.steps:
        _require(sorted(state["prev"]["agenda"]) == sorted(persona.steps), "state.prev")
    _require(type(state["turn"]) is int and 0 <= state["turn"] < LARGEST_WHOLE, "state.turn")
    for name, normal in senses["norm"].items():
        _require(normal["var"] >= 0 and type(normal["n"]) is int, f"state.senses.norm.{name}")
    return state


def _check_shape(value: Any, model: Any, path: str) -> None:
    if isinstance(model, dict):
        _require(isinstance(value, dict) and value.keys() == model.keys(), path)
        for key in model:
            _check_shape(value[key], model[key], f"{path}.{key}")
    elif model == []:
        _require(isinstance(value, list) and all(isinstance(flag, bool) for flag in value), path)
    elif isinstance(model, list):
        _require(isinstance(value, list) and len(value) == len(model), path)
        for item in value:
            _check_shape(item, model[0], path)
    else:
        _require(isinstance(value, str) if isinstance(model, str) else is_number(value), path)
        _require(isinstance(value, str) or abs(value) < _LARGEST, path)


def _require(fits: bool, path: str) -> None:
    if not fits:
        raise StateError("does not fit the persona", path)
