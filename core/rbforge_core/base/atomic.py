"""Replacing a file so that a reader, or a crash, finds the old bytes or the new and never a mix."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def write_atomic(
    path: Path,
    data: bytes,
    *,
    mode: int = 0o666,
    durable: bool = True,
    before_replace: Callable[[], None] | None = None,
) -> None:
    """Write `data` to the file that `path` leads to, keeping its mode, its owner and any symlink to it.

    `mode` is for a new file. `durable=False` skips the syncs. `before_replace` may raise to call it off.
    """
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name}.{os.urandom(6).hex()}.tmp")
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
            temporary.unlink()
        if isinstance(error, OSError):
            error.filename, error.filename2 = str(path), None
        raise
    if durable:
        _sync_folder(target.parent)


def remove_leftovers(path: Path) -> None:
    """Delete the temporary files of writers that were killed. Only safe under the file's write lock."""
    target = Path(os.path.realpath(path))
    prefix = f".{target.name}."
    for name in os.listdir(target.parent):
        if name.startswith(prefix) and name.endswith(".tmp") and len(name) == len(prefix) + 16:
            (target.parent / name).unlink(missing_ok=True)


def _inherit(target: Path, temporary: Path) -> None:
    try:
        old = target.stat()
    except FileNotFoundError:
        return
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(temporary, old.st_uid, old.st_gid)
    temporary.chmod(old.st_mode & 0o7777)


def _sync_folder(folder: Path) -> None:
    # Windows and some network file systems cannot sync a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
