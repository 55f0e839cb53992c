"""The file in which a host keeps its state between events."""

import os

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.data import parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath, read_text
from rbforge_core.strand.canonical import Json, canon, plain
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
        kept = None if text is None else text.rstrip("\0")[: len(_OPENINGS[0])]
        if recoverable and kept is not None and any(opening.startswith(kept) for opening in _OPENINGS):
            return None
        raise StateError(f"{name}: {error}") from None
    try:
        return check_state(persona, plain(document, "the state"))
    except InputError as error:
        raise StateError(f"{name}: {error}") from None


def write_state(path: StrPath, state: Json, *, durable: bool = True) -> None:
    write_atomic(path, f"{canon(state)}\n".encode(), durable=durable)
