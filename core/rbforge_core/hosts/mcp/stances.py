"""The four `probbit_*` tools. They keep no state, take no sense readings and cannot pause or resume."""

from pathlib import Path
from typing import Any

from rbforge_core import strand
from rbforge_core.base.errors import InputError, RBForgeError, RefusedError, os_cause
from rbforge_core.hosts.mcp import paths
from rbforge_core.tools import schema
from rbforge_core.tools.offering.offers import Offer
from rbforge_core.workspace import Workspace

_FIELDS: dict[str, dict[str, Any]] = {
    "persona": {"type": "object", "description": "A persona document. Without one, the default persona."},
    "persona_path": {"type": "string", "description": "Or a YAML or JSON persona in the workspace."},
    "seed": {"type": "integer", "minimum": 0, "description": "Picks the individual."},
    "state": {"type": "object", "description": "The state from the call before, unchanged."},
    "inputs": {"type": "object", "description": "This turn's values for the persona's inputs."},
    "event": {"type": "object", "description": "Values for the persona's inputs, and elapsed_hours."},
    "strand": {"type": "string", "description": "A strand's text."},
    "strand_path": {"type": "string", "description": "A .strand file in the workspace."},
}


def _offer(name: str, description: str, fields: tuple[str, ...], required: tuple[str, ...] = ()) -> Offer:
    properties = {field: _FIELDS[field] for field in fields}
    shape = {"type": "object", "properties": properties, "additionalProperties": False}
    return Offer(name, description, shape | {"required": list(required)})


_INIT = _offer(
    "probbit_persona_init",
    "Start an individual from a persona and a seed. Gives its state, to pass to the next call.",
    fields=("persona", "persona_path", "seed"),
)
_TURN = _offer(
    "probbit_persona_turn",
    "Take one turn. Gives the stance to write from and the next state. Sense readings are refused.",
    fields=("persona", "persona_path", "state", "inputs"),
    required=("state",),
)
EVENT = _offer(
    "probbit_live_event",
    "Take one event, from a state or a seed, and log it if strand_path is given. An existing strand is "
    "continued. Gives the stance, the next state and the strand's head. Sense readings are refused.",
    fields=("persona", "persona_path", "state", "seed", "event", "strand_path"),
)
_VERIFY = _offer(
    "probbit_live_verify",
    "Replay a strand, given as text or by path. Gives ok, or the first line that differs.",
    fields=("strand", "strand_path"),
)

OFFERS = (_INIT, _TURN, EVENT, _VERIFY)
BY_NAME = {offer.name: offer for offer in OFFERS}


def call(workspace: Workspace, offer: Offer, arguments: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """The answer, and whether it is an error. A strand that diverges is a verdict and not an error."""
    given = {key: value for key, value in arguments.items() if value is not None}
    try:
        if found := schema.problems(offer.schema, given):
            raise InputError(f"bad arguments: {'; '.join(map(str, found))}")
        return _verify(workspace, given) if offer is _VERIFY else _step(workspace, offer, given), False
    except RBForgeError as error:
        return strand.error_object(error), True
    except OSError as error:
        return strand.error_object(InputError(os_cause(error))), True


def _step(workspace: Workspace, offer: Offer, given: dict[str, Any]) -> dict[str, Any]:
    persona = given.get("persona")
    if "persona_path" in given:
        if persona is not None:
            raise InputError("give persona or persona_path, not both")
        persona = paths.confined(workspace, given["persona_path"], paths.PERSONA)
    if offer is _INIT:
        return strand.init_state(persona, given.get("seed"))
    if offer is _TURN:
        return strand.persona_turn(persona, given["state"], given.get("inputs"))
    return strand.live_event(
        persona,
        given.get("event"),
        state=given.get("state"),
        seed=given.get("seed"),
        strand_path=_writable(workspace, given["strand_path"]) if "strand_path" in given else None,
    )


def _writable(workspace: Workspace, given: str) -> Path:
    path = paths.confined(workspace, given, paths.STRAND)
    if host := strand.read_labels(path).get("host"):
        raise RefusedError(f"{given} is kept by {host}; an agent may not add to its host's record of it")
    return path


def _verify(workspace: Workspace, given: dict[str, Any]) -> dict[str, Any]:
    if len(given) != 1:
        raise InputError("give either strand or strand_path")
    if "strand" in given:
        return strand.verify_text(given["strand"])
    return strand.verify(paths.confined(workspace, given["strand_path"], paths.STRAND))
