"""Comparing paths, opening them without following links, and removing what a tool left."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence


def beneath(path: str, roots: Iterable[str]) -> bool:
    """Whether an absolute path is one of `roots` or lies under one."""
    return any(path == root or path.startswith(root.rstrip(os.sep) + os.sep) for root in roots)


def outermost(paths: Iterable[str]) -> list[str]:
    """The paths that no other one covers."""
    kept: list[str] = []
    for path in sorted(paths):
        if not beneath(path, kept):
            kept.append(path)
    return kept


def first_missing(path: str) -> str:
    """The path itself, or the highest folder that must be made for it."""
    while not os.path.lexists(parent := os.path.dirname(path)):
        path = parent
    return path


def paths_excluding(root: str, packages: Sequence[str], secret: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """The paths that cover `root` but not the excluded folders, each with False if it may only be listed.

    Landlock cannot exclude, so a folder above an excluded one is replaced by its entries. The right to
    list is inherited, so nothing above a secret folder gets it.
    """
    if beneath(root, secret) or root in packages:
        return
    holds_secret = any(beneath(path, [root]) for path in secret)
    if not holds_secret and not any(beneath(path, [root]) for path in packages):
        yield root, True
        return
    if not holds_secret:
        yield root, False
    excluded = (*packages, *secret)
    try:
        entries = [entry.path for entry in os.scandir(root) if not entry.is_symlink()]
    except OSError:
        return
    prefix = root.rstrip("/") + "/"
    split = {prefix + path[len(prefix) :].partition("/")[0] for path in excluded if path.startswith(prefix)}
    for path in entries:
        yield from paths_excluding(path, packages, secret) if path in split else [(path, True)]


def open_real(path: str, root: int | None = None) -> int:
    """A handle on an absolute path, one step at a time so that no link can be swapped in.

    `root` is a handle on the root of other mounts than this process's.
    """
    flags = getattr(os, "O_PATH", os.O_RDONLY | os.O_NONBLOCK) | os.O_NOFOLLOW
    handle = os.open("/", flags) if root is None else os.dup(root)
    try:
        for part in filter(None, path.split("/")):
            parent, handle = handle, os.open(part, flags, dir_fd=handle)
            os.close(parent)
            if stat.S_ISLNK(os.fstat(handle).st_mode):
                raise OSError(f"{path} has become a link to somewhere else since it was granted")
    except OSError as error:
        os.close(handle)
        if error.errno:
            error.filename = path
        raise
    return handle


def remove_tree(root: str) -> None:
    """Remove a folder that nothing is writing to, however deep it is and whatever its modes are."""
    try:
        os.rmdir(root)
    except FileNotFoundError:
        return
    except OSError:
        pending = [root]
        while pending:
            pending += _lift_contents(pending.pop(), root)
        os.rmdir(root)


def _lift_contents(folder: str, root: str) -> list[str]:
    """Delete a folder's files and move its folders up to the root, so that no path grows too long."""
    os.chmod(folder, 0o700)
    lifted = []
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            os.chmod(entry.path, 0o700)
            lifted.append(os.path.join(root, os.urandom(12).hex()))
            os.rename(entry.path, lifted[-1])
        else:
            os.unlink(entry.path)
    if folder != root:
        os.rmdir(folder)
    return lifted
