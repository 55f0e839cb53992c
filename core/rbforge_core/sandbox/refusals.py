"""Naming the grant items that a run lacked."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from rbforge_core.base.errors import InputError
from rbforge_core.sandbox.grant import KEYS, Grant, find_program, is_reserved_section, real_path
from rbforge_core.sandbox.records import Effect

_COMPLAINT = re.compile(r"(?m)^(.{1,1000}?)(?:: (?:Permission denied|Operation not permitted)(.{0,1000}))$")
_QUOTED = re.compile(r"['‘\"]([^'’\"]+)['’\"]")
_SHELL = re.compile(r"\S*(?:sh|env|xargs): ")
_WRITING = re.compile(r"(?i)creat|writ|remov|touch|mov|chang|mkdir|tee|lock")
_SCANNED = 16_000


def missing_grant(effects: Iterable[Effect]) -> Grant:
    """The refused items that a grant could name."""
    items = []
    for effect in effects:
        reserved = effect.key == "sections" and is_reserved_section(effect.target)
        if not effect.allowed and effect.key in KEYS and not reserved:
            with suppress(InputError):
                items += Grant.parse({effect.key: effect.target}).items()
    return Grant.of(items)


def complains_of_refusal(text: str) -> bool:
    return _COMPLAINT.search(text[-_SCANNED:]) is not None


def refused_to_programs(text: str, grant: Grant, start: Path) -> Iterator[Effect]:
    """What started programs say that they were denied. They raise no audit events, so this is a guess."""
    for match in _COMPLAINT.finditer(text[-_SCANNED:]):
        complaint = match[1]
        quoted = _QUOTED.findall(match[0])
        name = quoted[-1] if quoted else complaint.rpartition(": ")[2].rpartition(" ")[2]
        if not name or "\0" in name:
            continue
        if _WRITING.search(complaint.replace(name, "")):
            key = "write"
        elif (
            _SHELL.match(complaint)
            and "open" not in complaint.replace(name, "")
            and find_program(name, start)
        ):
            key = "exec"
        elif os.path.exists(real_path(name, start)):
            key = "read"
        else:
            continue
        target = name if key == "exec" else real_path(name, start)
        if not grant.covers(key, target, start):
            yield Effect(key, target, False, "reported by a program")
