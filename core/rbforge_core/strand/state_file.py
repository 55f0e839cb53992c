"""The file in which a host keeps its state between events."""

import os

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.data import Json, parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath, read_text
from rbforge_core.strand.canonical import canon, plain
from rbforge_core.strand.engine.state import check_state
from rbforge_core.strand.errors import StateError
from rbforge_core.strand.persona.model import Persona

# A state's keys are sorted, so it starts with one of these.
_OPENINGS = ('{"credit":', '{"digest":')


def read_state(path: StrPath, persona: Persona, *, recoverable: bool = False) -> Json | None:
    """The saved state, or None if there is none yet.

    With `recoverable`, a state that a crash has torn counts as none. Any other file is refused, since
    the next event would overwrite it.
    """
    if not os.path.exists(path):
        return None
    name, text = os.fspath(path), None
    try:
        text = read_text(path)
        if not text.strip():
            return None
        document = parse_json(text, "it")
    except InputError as error:
        if recoverable and text is not None and _starts_like_a_state(text):
            return None
        raise StateError(f"{name}: {error}") from None
    try:
        return check_state(persona, plain(document, "the state"))
    except InputError as error:
        raise StateError(f"{name}: {error}") from None


def refuse_other_file(path: StrPath) -> None:
    """A new state may replace an old one, but not a persona, a strand or anything else."""
    if os.path.isfile(path):
        text = read_text(path).strip()
        if not _starts_like_a_state(text) and not _is_state(text):
            raise StateError(f"{os.fspath(path)} holds something other than a state, so it was left as it is")


def _starts_like_a_state(text: str) -> bool:
    kept = text.rstrip("\0")[: len(_OPENINGS[0])]
    return any(opening.startswith(kept) for opening in _OPENINGS)


def _is_state(text: str) -> bool:
    try:
        document = parse_json(text, "it")
    except InputError:
        return False
    return isinstance(document, dict) and "probbit_persona_state" in document


def write_state(path: StrPath, state: Json, *, durable: bool = True) -> None:
    write_atomic(path, f"{canon(state)}\n".encode(), durable=durable)
