"""Personas as callers name them: a file, a document, or nothing for the default."""

import json
import os
from collections.abc import Mapping
from functools import cache
from typing import Any

from rbforge_core.base.data import parse_json
from rbforge_core.base.errors import InputError, LimitError
from rbforge_core.base.files import StrPath, label, read_text
from rbforge_core.strand.canonical import plain
from rbforge_core.strand.errors import PersonaError
from rbforge_core.strand.persona.compiling import compile_persona
from rbforge_core.strand.persona.default import DEFAULT_PERSONA
from rbforge_core.strand.persona.model import Persona

PersonaSource = Persona | Mapping[str, Any] | StrPath | None


def load_persona(source: PersonaSource = None) -> Persona:
    """Compile a persona. The result can be given to any number of hosts."""
    if source is None:
        return _default()
    if isinstance(source, Persona):
        return source
    try:
        document = plain(_read(source) if isinstance(source, str | os.PathLike) else source, "the persona")
    except InputError as error:
        raise PersonaError(str(error)) from None
    if not isinstance(document, dict):
        raise PersonaError("a persona must be a mapping that starts with probbit_persona: 1")
    return compile_persona(document)


@cache
def _default() -> Persona:
    return load_persona(DEFAULT_PERSONA)


def _read(path: StrPath) -> Any:
    text, name = read_text(path), label(path)
    if not text.strip():
        raise InputError(f"{name} is empty")
    try:
        document = parse_json(text, name)
    except InputError as error:
        if isinstance(error, LimitError) or name.lower().endswith(".json"):
            raise
        from rbforge_core.strand.persona.yaml_subset import parse_subset

        return parse_subset(text, name)
    json.loads(text, object_pairs_hook=_refuse_repeats)
    return document


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    seen = set()
    for key, _ in pairs:
        if key in seen:
            raise InputError(f"the key {key!r} is given twice")
        seen.add(key)
