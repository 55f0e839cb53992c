"""Line 1 of a strand: the persona, the seed and the state that everything after it is replayed from."""

import json
from typing import Any, NamedTuple

from rbforge_core import __version__
from rbforge_core.base.data import Json
from rbforge_core.strand.canonical import canon, compact, digest, sha256, without
from rbforge_core.strand.engine.state import check_digest, check_state
from rbforge_core.strand.errors import DivergenceError, PersonaError, StateError, UnsupportedError
from rbforge_core.strand.log.chain import CheckedLine, Position, check_line, read_json, read_record
from rbforge_core.strand.persona.compiling import compile_persona
from rbforge_core.strand.persona.model import Persona

ENGINE_NAME = f"rbforge {__version__}"
_KEYS = ("probbit_strand", "engine", "persona", "seed", "state", "document")
_STATE_KEYS = """
probbit_persona_state persona seed turn genes mood history prev rest senses learned credit learned_from digest
""".split()  # noqa: SIM905


class Header(NamedTuple):
    """Either `persona` is compiled, or `unsupported` names the field that this engine cannot run."""

    engine: str
    name: str
    version: str
    seed: Any
    state: Json
    position: Position
    persona: Persona | None
    unsupported: str | None
    # In a later segment of a strand, the hash of line 2, which repeats the end of the segment before.
    sealed: Any = None


def header_line(persona: Persona, state: Json, engine: str = ENGINE_NAME) -> bytes:
    values = (1, engine, persona.reference(), state["seed"], json.loads(canon(state)), persona.document)
    return compact(dict(zip(_KEYS, values, strict=True))).encode()


def read_header(text: bytes, known: Persona | None = None) -> Header:
    """DivergenceError says what is wrong with it. `known` saves compiling a persona that the caller has."""
    record = read_json(text, "the header is not JSON")
    if not isinstance(record, dict) or record.get("probbit_strand") != 1:
        raise DivergenceError("not a probbit strand (format 1)")
    document, named = record.get("document"), record.get("persona")
    persona, unsupported = None, next((key for key in record if key not in _KEYS), None)
    try:
        persona = (
            known if known and compact(known.document) == compact(document) else compile_persona(document)
        )
    except UnsupportedError as error:
        unsupported = unsupported or error.path
    except PersonaError as error:
        raise DivergenceError(f"the persona document: {error}") from None
    if not isinstance(named, dict) or named.get("digest") not in _digests(record["document"], persona):
        raise DivergenceError("the persona digest does not match the document")
    try:
        state = check_digest(record.get("state"))
        unsupported = unsupported or next((f"state.{key}" for key in state if key not in _STATE_KEYS), None)
        if persona := None if unsupported else persona:
            check_state(persona, state)
    except StateError as error:
        raise DivergenceError(f"the initial state: {error}") from None
    engine = record.get("engine")
    if (
        not isinstance(engine, str)
        or text != (header_line(persona, state, engine) if persona else compact(record).encode())
        or (named, record.get("seed")) != (state.get("persona"), state.get("seed"))
    ):
        raise DivergenceError("the header is not as written")
    segment = record.get("segment")
    sealed = segment.get("sealed") if isinstance(segment, dict) else None
    name, version = str(named.get("name")), str(named.get("version"))
    return Header(
        engine, name, version, record.get("seed"), state, Position(sha256(text)), persona, unsupported, sealed
    )


def _digests(document: Json, persona: Persona | None) -> list[str]:
    if persona:
        return [persona.digest]
    # Newer engines leave out of the digest the fields that only affect display.
    hashed = without(document, "bound", "expectation", "display")
    for block, keys in (("engine", ("trajectory",)), ("identity", ("keep", "warn", "cue", "traits"))):
        if isinstance(hashed.get(block), dict):
            hashed[block] = without(hashed[block], *keys)
    emptied = without(hashed, "engine") if hashed.get("engine") == {} else hashed
    return [digest(document), digest(hashed), digest(emptied)]


def check_next_line(header: Header, position: Position, text: bytes) -> CheckedLine:
    """Like `check_line`, but in a later segment the header vouches for line 2 in place of its `prev`."""
    if header.sealed is None or position != header.position:
        return check_line(position, text)
    if sha256(text) != header.sealed:
        raise DivergenceError("the line is not the one that segment.sealed names")
    record = read_record(text)
    events = record.get("n", record.get("checkpoint"))
    return CheckedLine(
        "unknown", record, Position(header.sealed, events if type(events) is int else 0), "segment"
    )
