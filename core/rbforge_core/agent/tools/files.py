"""`read_file`, `write_file` and `list_dir`."""

import hashlib
import io
import os
import stat
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from rbforge_core.agent.tools.paths import WorkspacePaths
from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.clipping import as_text
from rbforge_core.base.clock import timestamp
from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.base.files import encoding_of
from rbforge_core.base.limits import Limit

_OTHER_FIELDS = 350


def read_file(paths: WorkspacePaths, path: str, offset: int, budget: int) -> Json:
    """As much of the text as the model will be shown, so that it can ask for the rest."""
    with open_plain(paths.file(path), "rb", path) as file:
        status = os.fstat(file.fileno())
        Limit.ARGUMENTS.check(status.st_size, f"{path}, which exec can still search,")
        data = file.read(Limit.ARGUMENTS.get())
    # Line ends stay as they are, since the model may write the text back.
    text = io.TextIOWrapper(io.BytesIO(data), encoding_of(data), "replace", newline="").read()
    room = budget - _OTHER_FIELDS
    part = text[offset : offset + room]
    while (size := len(as_text(part))) > room:
        part = part[: len(part) * room // size]
    end = offset + len(part)
    return {
        "content": part,
        "hash": hashlib.sha256(data).hexdigest(),
        "size": len(data),
        "mtime": timestamp(datetime.fromtimestamp(status.st_mtime, UTC)),
        **({"next_offset": end, "cut": f"{len(text) - end:,} more characters"} if end < len(text) else {}),
    }


def write_file(paths: WorkspacePaths, path: str, contents: str, mode: str) -> Json:
    target = paths.file(path)
    try:
        data = contents.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"contents has half of a surrogate pair at character {error.start}") from None
    if path.endswith(("/", os.sep)) or (os.path.lexists(target) and not target.is_file()):
        raise _not_plain(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    if mode == "append":
        with open_plain(target, "ab", path) as file:
            refuse_hard_link(file, path)
            file.write(data)
    elif mode == "create":
        _create(target, data, path)
    else:
        write_atomic(target, data)
    return {"path": path, "mode": mode, "bytes": len(data)}


def _create(target: Path, data: bytes, name: str) -> None:
    """A file that already holds `data` counts as created, so that the call can be repeated."""
    try:
        with open_plain(target, "xb", name) as file:
            file.write(data)
    except FileExistsError:
        with open_plain(target, "rb", name) as file:
            if file.read(len(data) + 1) != data:
                raise RefusedError(f"{name} already exists with other contents, and was left alone") from None


def list_dir(paths: WorkspacePaths, path: str) -> Json:
    with os.scandir(paths.inside(path)) as entries:
        found = sorted((entry.name, _kind(entry)) for entry in entries)
    return {"entries": [{"name": name, "kind": kind} for name, kind in found]}


def open_plain(real: Path, mode: str, name: str, permissions: int = 0o666) -> IO[Any]:
    """Open a regular file, without following a link or waiting on a pipe that has taken its place."""
    if os.path.lexists(real) and not real.is_file():
        raise _not_plain(name)
    wary = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    file = open(real, mode, opener=lambda path, flags: os.open(path, flags | wary, permissions))  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise _not_plain(name)
    return file


def refuse_hard_link(file: IO[Any], name: str) -> None:
    if os.fstat(file.fileno()).st_nlink > 1:
        raise RefusedError(f"{name} has other names, perhaps outside the workspace, so it is not appended to")


def _not_plain(name: str) -> RefusedError:
    return RefusedError(f"{name} is not a regular file")


def _kind(entry: os.DirEntry[str]) -> str:
    if entry.is_dir(follow_symlinks=False):
        return "dir"
    return "file" if entry.is_file(follow_symlinks=False) else "other"
