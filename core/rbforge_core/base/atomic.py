"""Replacing a file so that a reader, or a crash, finds the old bytes or the new and never a mix."""

import os
from collections.abc import Callable
from contextlib import suppress

from rbforge_core.base.files import StrPath


def write_atomic(
    path: StrPath,
    data: bytes,
    *,
    mode: int = 0o666,
    durable: bool = True,
    before_replace: Callable[[], None] | None = None,
) -> None:
    """Write `data` to the file that `path` leads to, keeping its mode, its owner and any symlink to it.

    `mode` is for a new file. `durable=False` skips the syncs. `before_replace` may raise to call it off.
    """
    # Without pathlib, which would be a tenth of a hook's start-up time.
    folder, base = os.path.split(target := os.path.realpath(path))
    temporary = os.path.join(folder, f".{base}.{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            _inherit(target, temporary)
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        if before_replace:
            before_replace()
        os.replace(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError):
            error.filename, error.filename2 = str(path), None
        raise
    if durable:
        _sync_folder(folder)


def remove_leftovers(path: StrPath) -> None:
    """Delete the temporary files of writers that were killed. Only safe under the file's write lock."""
    folder, base = os.path.split(os.path.realpath(path))
    prefix = f".{base}."
    for name in os.listdir(folder):
        if name.startswith(prefix) and name.endswith(".tmp") and len(name) == len(prefix) + 16:
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(folder, name))


def _inherit(target: str, temporary: str) -> None:
    try:
        old = os.stat(target)
    except FileNotFoundError:
        return
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(temporary, old.st_uid, old.st_gid)
    os.chmod(temporary, old.st_mode & 0o7777)


def _sync_folder(folder: str) -> None:
    # Windows and some network file systems cannot sync a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
