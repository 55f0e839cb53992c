"""Keeping the logs that we write in a project out of git, without touching a file that git may track.

It uses no pathlib, since a hook calls it at every event.
"""

import os
import re
from contextlib import suppress

from rbforge_core.base.errors import RefusedError
from rbforge_core.base.files import StrPath

STRANDS = ".probbit"
DEFAULT_TRACE = "data/traces/RBForge.jsonl"
_IGNORE = ".gitignore"


def keep_out_of_git(*paths: StrPath, default_place: bool = False) -> None:
    """Have git ignore these files of one existing folder. A failure to do so does not stop the write.

    A folder that we chose gets a `.gitignore` that ignores itself too, which works before `git init` as
    well. A file that the user named is listed in the repository's own `info/exclude`.
    """
    real = [os.path.realpath(path) for path in paths]
    folder = os.path.dirname(real[0])
    strands, found, _ = f"{folder}{os.sep}".partition(f"{os.sep}{STRANDS}{os.sep}")
    with suppress(OSError):
        if found and _own_ignore_file(strands + found, ["*"]):
            return
        if default_place and _own_ignore_file(folder, [_pattern(os.path.basename(path)) for path in real]):
            return
        _exclude(folder, real)


def ignore_existing_logs(workspace: StrPath) -> None:
    """Have git ignore the logs in our default places. Release 0.1.0 wrote them without doing so."""
    strands, trace = os.path.join(workspace, STRANDS), os.path.join(workspace, DEFAULT_TRACE)
    with suppress(OSError):
        if os.path.isdir(strands) and not os.path.islink(strands):
            _own_ignore_file(strands, ["*"])
    with suppress(RefusedError):
        if os.path.isfile(trace):
            refuse_link_out(workspace, trace)
            keep_out_of_git(trace, default_place=True)


def refuse_link_out(workspace: StrPath, path: StrPath) -> None:
    """For a path that we chose: a link that came with the project must not lead a write out of it."""
    inside = os.path.join(os.path.realpath(workspace), "")
    if not os.path.realpath(path).startswith(inside):
        raise RefusedError(f"{path} leads through a link out of the workspace, so it is not written")


def _own_ignore_file(folder: str, patterns: list[str]) -> bool:
    """False if the folder has a `.gitignore` of someone else's."""
    path = os.path.join(folder, _IGNORE)
    data = os.fsencode(
        "\n".join(["# Written by rbforge: logs may hold private text.", f"/{_IGNORE}", *patterns, ""])
    )
    try:
        with open(path, "xb") as file:
            file.write(data)
    except FileExistsError:
        return _start_of(path, len(data) + 1) == data
    return True


def _exclude(folder: str, paths: list[str]) -> None:
    while not (git := git_folder(folder)):
        if folder == os.path.dirname(folder):
            return
        folder = os.path.dirname(folder)
    exclude = os.path.join(git, "info", "exclude")
    if os.path.realpath(exclude) != exclude:
        return
    listed = _start_of(exclude, -1)
    lines = [os.fsencode(_pattern(os.path.relpath(path, folder))) for path in paths]
    if new := [line for line in lines if line not in listed.splitlines()]:
        os.makedirs(os.path.dirname(exclude), exist_ok=True)
        with open(exclude, "ab") as file:
            file.write((b"\n" if listed[-1:] not in (b"", b"\n") else b"") + b"\n".join(new) + b"\n")


def git_folder(top: str) -> str | None:
    """The repository's own folder, if `top` is the top of a working tree, a linked one or a submodule."""
    git = os.path.join(top, ".git")
    if pointer := _start_of(git, 4096).removeprefix(b"gitdir:").strip():
        git = os.path.join(top, os.fsdecode(pointer))
    if not os.path.isfile(os.path.join(git, "HEAD")):
        return None
    return os.path.realpath(
        os.path.join(git, os.fsdecode(_start_of(os.path.join(git, "commondir"), 4096).strip()))
    )


def _start_of(path: str, size: int) -> bytes:
    """Nothing unless it is a regular file, so that a pipe cannot stall us."""
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read(size)


def _pattern(relative: str) -> str:
    """A pattern for exactly this path. A line end in a name cannot be escaped, so `?` stands for it."""
    escaped = re.sub(r"[\\*?\[ ]", r"\\\g<0>", relative.replace(os.sep, "/"))
    return "/" + re.sub(r"[\r\n]", "?", escaped)
