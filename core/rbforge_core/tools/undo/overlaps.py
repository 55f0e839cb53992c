"""Noticing runs that may write the same paths at the same time, in any process."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress

from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.tools.undo.store import UndoStore, lock_file


class ActiveRun:
    """A locked file that lists a run's paths. A run that overlaps it appends a line to it."""

    def __init__(self, store: UndoStore, paths: Sequence[str]) -> None:
        folder = os.path.join(store.folder, "active")
        self._path, self._paths = os.path.join(folder, os.urandom(8).hex()), paths
        with open(os.path.join(store.folder, "active.lock"), "ab") as turn:
            lock_file(turn)
            others = [self._mark_if_shared(os.path.join(folder, name)) for name in os.listdir(folder)]
            self._found_another = any(others)
            self._file = open(self._path, "xb", buffering=0)  # noqa: SIM115
            lock_file(self._file)
            self._size = self._file.write(json.dumps(list(paths)).encode())

    @property
    def overlapped(self) -> bool:
        return self._found_another or os.fstat(self._file.fileno()).st_size > self._size

    def close(self) -> None:
        self._file.close()
        with suppress(OSError):
            os.unlink(self._path)

    def _mark_if_shared(self, marker: str) -> bool:
        with suppress(OSError, ValueError), open(marker, "r+b") as file:
            if lock_file(file, wait=False):
                # Its process has died.
                os.unlink(marker)
                return False
            theirs = json.loads(file.readline())
            if any(beneath(path, theirs) for path in self._paths) or any(
                beneath(path, self._paths) for path in theirs
            ):
                file.write(b"\n")
                return True
        return False
