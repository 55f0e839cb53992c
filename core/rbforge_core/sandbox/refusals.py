"""Naming the grant items that a run lacked."""

import os
import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rbforge_core.base.errors import InputError
from rbforge_core.sandbox._inside import wire
from rbforge_core.sandbox.grant import KEYS, Grant, find_program, is_reserved_section
from rbforge_core.sandbox.records import Effect, Job

INFERRED = "reported by a program"
NO_LINKS = (
    "a tool cannot make symbolic links, under any grant, because one could later lead another program "
    "out of the granted folder; copy the file instead"
)

_NO_VARIABLE = r'os(?:>|\.py)", line \d+, in __getitem__'
_OPTIONAL_VARIABLE = r"""(?:getenv|environ\.get)\(\s*["'](\w{1,100})["']\s*(?:,\s*(?:None|""|'')\s*)?\)"""
_ALWAYS_GIVEN = ("HOME", "TMPDIR", "LANG", "PATH")
# What shells, git and the C library look at whenever they start.
_START_UP_FILE = (
    r"/(?:proc/(?:\d+|self|sys)/|sys/|dev/tty$|etc/(?:profile|bash|zsh|environment$|mtab$|inputrc$))"
    r"|.*/(?:\.(?:gitconfig|bashrc|bash_profile|profile|zshenv|curlrc|wgetrc)$|\.config/git/)"
)


def missing_grant(effects: Iterable[Effect]) -> Grant:
    """The refused items that a grant could name."""
    items = []
    for effect in effects:
        reserved = effect.key == "sections" and is_reserved_section(effect.target)
        if not effect.allowed and effect.key in KEYS and not reserved:
            with suppress(InputError):
                items += Grant.parse({effect.key: effect.target}).items()
    return Grant.of(items)


def variable_hint(error: str, traceback: str, job: Job) -> str:
    """How to ask for an environment variable that a failed tool read and was not given; else empty."""
    if (key := re.fullmatch(r"KeyError: '(\w{1,100})'", error)) and re.search(_NO_VARIABLE, traceback):
        names = [key[1]]
    else:
        given = (*_ALWAYS_GIVEN, *job.grant.secrets, *job.placeholders)
        names = [name for name in re.findall(_OPTIONAL_VARIABLE, job.source) if name not in given]
    if not names:
        return ""
    return (
        f"; a tool does not get the host's variables, such as {names[0]}: ask for a token with "
        f'grants={{"secrets": ["{names[0]}"]}}, and take any other value as an argument'
    )


def that_matter(effects: Iterable[Effect], workspace: Path | None) -> list[Effect]:
    """The refusals that can change a result: all but routine probes and looks for what is not there."""
    return [one for one in effects if not one.allowed and not _is_harmless(one, workspace or Path("/"))]


def _is_harmless(refusal: Effect, start: Path) -> bool:
    if refusal.detail in (wire.ROUTINE, wire.HIDDEN):
        return True
    if refusal.detail == INFERRED and re.match(_START_UP_FILE, refusal.target):
        return True
    if "\0" in refusal.target:
        return False
    if refusal.key == "read":
        return not os.path.exists(refusal.target)
    if refusal.key == "hosts":
        # Mail and logging code looks up this machine's own name, and falls back on it as it is.
        return refusal.target == socket.gethostname().lower()
    return refusal.key == "exec" and not find_program(refusal.target, start)
