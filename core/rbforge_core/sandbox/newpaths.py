"""Write grants for paths that do not exist yet. A Landlock rule needs an existing file or folder.

A folder is made before the run, and removed after it if it stayed empty. A file is made without a name
(O_TMPFILE) and linked into place when the tool opens it to write, so until then the tool finds it absent.
"""

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from rbforge_core.sandbox._inside.paths import open_real

if sys.platform != "win32":
    import fcntl

# Pythons built against an old C library have no os.O_TMPFILE.
_TMPFILE = 0o20000000


class NewPaths(ExitStack):
    """`folders` were made in advance. `unnamed` maps each unnamed file's path to its descriptor.

    With `root`, a handle on the root of overlay staging's mounts, everything is made in those.
    """

    def __init__(self, root: int | None = None) -> None:
        super().__init__()
        self._root = root
        self._prefix = "" if root is None else f"/proc/self/fd/{root}"
        self.folders: list[str] = []
        self.unnamed: dict[str, int] = {}

    def prepare(self, granted: Sequence[str]) -> None:
        if sys.platform != "linux":
            return
        for given in granted:
            path = os.path.normpath(given)
            if os.path.lexists(self._prefix + path):
                self._lock_if_empty(path)
                continue
            self._make_folder(os.path.dirname(path))
            # A name with neither a slash nor a suffix could be either, so it gets both.
            if given.endswith("/") or not os.path.splitext(path)[1]:
                self._make_folder(path)
            if not given.endswith("/"):
                self._make_unnamed_file(path)

    def create(self, path: str, certain: bool) -> None:
        """Link an unnamed file into place. Unless a write is `certain`, remove it later if none came."""
        if (file := self.unnamed.pop(path, None)) is None:
            return
        parent, name = self._parent(path)
        with suppress(OSError):
            if path in self.folders:
                os.rmdir(name, dir_fd=parent)
            os.link(f"/proc/self/fd/{file}", name, dst_dir_fd=parent, follow_symlinks=True)
            if not certain:
                self._remove_if_untouched(file, parent, name)

    def _parent(self, path: str) -> tuple[int, str]:
        folder, name = os.path.split(path)
        handle = open_real(folder, self._root)
        self.callback(os.close, handle)
        return handle, name

    def _make_folder(self, path: str) -> None:
        if os.path.lexists(self._prefix + path):
            return
        self._make_folder(os.path.dirname(path))
        parent, name = self._parent(path)
        with suppress(FileExistsError):
            os.mkdir(name, dir_fd=parent)
            self.folders.append(path)
            if (lock := self._lock_if_empty(path)) is not None:
                self.callback(_remove_if_unused, lock, parent, name)

    def _lock_if_empty(self, path: str) -> int | None:
        """Take a shared lock, so that the run that made this folder does not remove it while we use it."""
        with suppress(OSError):
            lock = os.open(self._prefix + path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            self.callback(os.close, lock)
            with os.scandir(lock) as entries:
                if next(entries, None) is None:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    return lock
        return None

    def _make_unnamed_file(self, path: str) -> None:
        parent, name = self._parent(path)
        try:
            file = self.unnamed[path] = os.open(
                ".", _TMPFILE | os.O_DIRECTORY | os.O_WRONLY, 0o666, dir_fd=parent
            )
            self.callback(os.close, file)
        except OSError:
            # This file system has no unnamed files.
            if not os.path.lexists(self._prefix + path):
                file = os.open(name, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o666, dir_fd=parent)
                self.callback(os.close, file)
                self._remove_if_untouched(file, parent, name)

    def _remove_if_untouched(self, file: int, parent: int, name: str) -> None:
        def remove() -> None:
            with suppress(OSError):
                if os.stat(name, dir_fd=parent, follow_symlinks=False).st_mtime_ns == 0:
                    os.unlink(name, dir_fd=parent)

        os.utime(file, ns=(0, 0))
        self.callback(remove)


def _remove_if_unused(lock: int, parent: int, name: str) -> None:
    with suppress(OSError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.rmdir(name, dir_fd=parent)
