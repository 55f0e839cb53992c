"""The paths that a client may name: personas and strands inside the workspace, and nothing else."""

import os
from pathlib import Path

from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.base.state import state_folder
from rbforge_core.workspace import Workspace

PERSONA = (".yaml", ".yml", ".json")
STRAND = (".strand",)


def confined(workspace: Workspace, given: str, suffixes: tuple[str, ...]) -> Path:
    """The real path of `given`, which need not exist. Links are followed before anything is judged."""
    try:
        path = Path(os.path.realpath(workspace.folder / given))
    except ValueError as error:
        raise InputError(f"{given!r:.200} cannot be a path: {error}") from None
    if not path.is_relative_to(workspace.folder):
        raise RefusedError(f"{given!r:.200} is outside the workspace, {workspace.folder}")
    if path.is_relative_to(state_folder()):
        raise RefusedError(f"{given!r:.200} is in the state folder")
    if _is_memory(path, workspace.path):
        raise RefusedError(f"{given!r:.200} is the memory file")
    if path.suffix.lower() not in suffixes:
        raise RefusedError(f"{given!r:.200} must lead to a file whose name ends in {' or '.join(suffixes)}")
    if path.exists() and not path.is_file():
        raise RefusedError(f"{given!r:.200} is not a regular file")
    return path


def _is_memory(path: Path, memory: Path) -> bool:
    return path.samefile(memory) if path.exists() and memory.exists() else path == memory.resolve()
