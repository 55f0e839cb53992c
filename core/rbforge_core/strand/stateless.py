"""Turns for callers that pass the state back each time, such as an agent over MCP.

These refuse sense readings, because an agent may not grade itself.
"""

import os
from collections.abc import Mapping

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath
from rbforge_core.strand.canonical import plain
from rbforge_core.strand.engine.state import after_control, check_state
from rbforge_core.strand.engine.turn import Engine
from rbforge_core.strand.errors import EventError, StateError
from rbforge_core.strand.individual import Individual
from rbforge_core.strand.persona.loading import PersonaSource, load_persona
from rbforge_core.strand.persona.model import Persona


def init_state(persona: PersonaSource = None, seed: int | None = None) -> Json:
    """The state before any event."""
    return Engine(load_persona(persona), seed).initial_state()


def persona_turn(persona: PersonaSource, state: object, inputs: object = None) -> Json:
    """`{"stance", "state"}` after one event."""
    if state is None:
        raise StateError("a turn needs the state from the call before")
    return live_event(persona, inputs, state=state)


def live_event(
    persona: PersonaSource,
    event: object = None,
    *,
    state: object = None,
    seed: int | None = None,
    strand_path: StrPath | None = None,
) -> Json:
    """`{"stance", "state"}`, plus `strand: {path, events, head}` when the event is logged.

    An existing strand is continued. A state given with it must be the one that it has reached.
    """
    if isinstance(event, Mapping) and event.get("senses") not in (None, {}):
        raise EventError("sense readings come from the host, never from the agent", "senses")
    compiled = load_persona(persona)
    given = None if state is None else _checked(compiled, state)
    individual = Individual(compiled, seed=seed, state=given, strand=strand_path)
    with individual.held():
        # Control lines written since the caller's last event may have changed the state.
        valid = [given, after_control(given, "pause"), after_control(given, "erase")] if given else []
        if given and individual.cursor.state not in valid:
            raise StateError("the state is not the one that the strand has reached; leave it out to carry on")
        stance = individual.live({} if event is None else event).stance
    position, after = individual.cursor
    result = {"stance": stance, "state": after}
    if strand_path is not None:
        result["strand"] = {"path": os.fspath(strand_path), "events": position.events, "head": position.head}
    return result


def _checked(persona: Persona, state: object) -> Json:
    try:
        copied = plain(state, "the state")
    except InputError as error:
        raise StateError(str(error)) from None
    return check_state(persona, copied)
