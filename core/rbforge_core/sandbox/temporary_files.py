"""Naming the grant for a tool that replaces its one granted file by writing another beside it and renaming.

Both steps change the folder, so a grant for the temporary file's name would not help.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rbforge_core.sandbox.grant import real_path
from rbforge_core.sandbox.records import Effect, Job

_TEMPORARY = re.compile(r"(?i)^\.?tmp|[._-](?:te?mp|new|part|partial|swp)(?![a-z])|~$")
_REFUSED_RENAME = re.compile(r"Permission denied: .{1,1000} -> '([^'\0]{1,1000})'")
_REFUSED_TO_PROGRAM = re.compile(r"temporary file ([^\s\0]{1,1000}): Permission denied")
_SCANNED = 32_000


def with_folders_needed(job: Job, effects: Sequence[Effect], errors: str) -> tuple[Effect, ...]:
    """`effects`, in which a refusal of such a step is a refusal of the folder."""
    if not job.grant.write or (all(effect.allowed for effect in effects) and "denied" not in errors):
        return tuple(effects)
    start = job.workspace or Path(os.sep)
    files = [
        path
        for path in job.grant.write
        if not os.path.isdir(path) and not job.grant.covers("write", os.path.dirname(path), start)
    ]
    renamed = [
        replace(effect, target=os.path.dirname(effect.target))
        if effect.key == "write" and not effect.allowed and _is_temporary(effect.target, files)
        else effect
        for effect in effects
    ]
    text = errors[-_SCANNED:]
    named = [*_REFUSED_RENAME.findall(text), *_REFUSED_TO_PROGRAM.findall(text)]
    folders = {os.path.dirname(real_path(name, start)) for name in named if name.isprintable()}
    renamed += [Effect("write", folder, False) for folder in map(os.path.dirname, files) if folder in folders]
    return tuple(dict.fromkeys(renamed))


def _is_temporary(path: str, granted: Sequence[str]) -> bool:
    folder, name = os.path.split(path)
    is_beside = any(os.path.dirname(file) == folder for file in granted)
    return is_beside and bool(_TEMPORARY.search(name)) and "\0" not in path and not os.path.lexists(path)
