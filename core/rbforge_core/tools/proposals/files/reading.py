"""Reading a proposal file into `forge_tool`'s keywords."""

import os
from difflib import get_close_matches
from typing import Any

from rbforge_core.base.data import Json, read_data
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath, label, read_text
from rbforge_core.base.visible import visible
from rbforge_core.tools.proposals.files.block import split_block
from rbforge_core.tools.proposals.files.inference import inferred_fields
from rbforge_core.tools.proposals.proposal import FIELDS

_CALLER_ONLY = ("memory_path", "trace_path", "rbmem_cli", "timeout_seconds")
_SYNONYMS = {
    **dict.fromkeys(("source", "code"), "implementation"),
    **dict.fromkeys(("parameters", "input_schema", "inputSchema"), "schema"),
    "permissions": "grants",
    "high_impact": "review_required",
}


def read_proposal(path: StrPath) -> Json:
    """The fields that a file gives. A Python file is parsed, and never imported or run."""
    stem, suffix = os.path.splitext(os.path.basename(path))
    if suffix.lower() == ".py":
        return python_fields(read_text(path), label(path), stem)
    fields = _known(read_data(path), label(path))
    lines = fields.get("implementation")
    if isinstance(lines, list) and all(isinstance(line, str) for line in lines):
        fields["implementation"] = "".join(lines)
    return fields


def python_fields(text: str, name: str, stem: str) -> Json:
    if not text.strip():
        raise InputError(f"{name} is empty")
    source, block = split_block(text, name)
    stated = _known(block, name)
    if "implementation" in stated:
        raise InputError(f"{name}: the file's own code is the implementation; take that key out of the block")
    # From the whole text, so that an error's line is the file's.
    return inferred_fields(text, stated, name, stem) | stated | {"implementation": source}


def _known(fields: Any, name: str) -> Json:
    if not isinstance(fields, dict):
        raise InputError(
            f"{name} must hold one proposal: a mapping with name, description, schema, implementation "
            "and category. A Python proposal's file name ends in .py"
        )
    for key in fields:
        if key in _CALLER_ONLY:
            raise InputError(
                f"{name}: a proposal may not choose {key}; whoever forges it does. Remove that key"
            )
        if key not in FIELDS:
            close = [_SYNONYMS[key]] if key in _SYNONYMS else get_close_matches(key[:60].lower(), FIELDS, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(FIELDS)}"
            raise InputError(f"{name}: unknown key {visible(repr(key), width=60)}; {hint}")
    return fields
