"""A memory file on disk: cached reads, and locked, atomic writes."""

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from rbforge_core.base.atomic import remove_leftovers, write_atomic
from rbforge_core.base.errors import InputError, os_cause
from rbforge_core.rbmem.edit import Edit
from rbforge_core.rbmem.errors import DamagedError, RbmemError
from rbforge_core.rbmem.lock import LastWrite, WriteLock
from rbforge_core.rbmem.meta import Meta
from rbforge_core.rbmem.snapshot import Snapshot
from rbforge_core.rbmem.torn_reads import (
    FileRead,
    ReadTrust,
    age_of,
    judge,
    read_once,
    stamp_is_final,
    stamp_of,
)

TIMEOUT_SECONDS = 10.0
_PAUSE = 0.005
_META_BYTES = 8192


class _ConcurrentWriteError(Exception):
    """A writer that takes no lock changed the file after we read it."""


class MemoryFile:
    """Safe to share between threads. `meta` heads the file if it has to be created."""

    def __init__(self, path: Path, meta: Meta | None = None, *, human: bool = False) -> None:
        self.path = Path(path)
        try:
            os.path.realpath(self.path)
        except ValueError as error:
            raise InputError(f"{str(path)!r} cannot be a file's path: {error}") from None
        self.meta = meta
        self._human = human
        # The last whole snapshot, and whether an unchanged stamp is enough to use it again.
        self._cached = (Snapshot.missing(), False)

    def stamp(self) -> str:
        """Changes whenever the file does; empty if there is no file."""
        try:
            return stamp_of(os.stat(self.path))
        except OSError:
            return ""

    def generated_at(self) -> str:
        """When the file was first made, or nothing if it does not say. Reads only the file's start."""
        if not os.path.isfile(self.path):
            return ""
        with suppress(OSError), open(self.path, "rb") as file:
            return Snapshot.parse(file.read(_META_BYTES)).meta.generated_at or ""
        return ""

    def read(self) -> Snapshot:
        """The file now. It takes no lock, and waits if another program is partway through a rewrite."""
        return self._read_whole(time.monotonic() + TIMEOUT_SECONDS, to_write=False)

    def lock(self) -> AbstractContextManager[None]:
        """Keep other writers out, across threads and processes. Re-entrant; creates missing folders."""
        if os.path.exists(self.path) and not os.path.isfile(self.path):
            raise RbmemError(f"{self.path} is not a regular file")
        return WriteLock.of(self.path).hold()

    def change(self, apply: Callable[[Edit], None], *, base: Snapshot | None = None) -> Snapshot:
        """Save the changes that `apply` makes, all or none, and return the file as it was written.

        `apply` is called again if a program that takes no lock wrote meanwhile. With `base`, which is
        for repair, the changes are made to that snapshot, and the result replaces even a damaged file.
        """
        with self.lock():
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while True:
                current = self._read_whole(deadline, to_write=True)
                edit = Edit(self.starting_point(current if base is None else base))
                apply(edit)
                changed = edit.result()
                if changed is current:
                    return current
                with suppress(_ConcurrentWriteError):
                    return self._write(changed, current)
                self._wait(deadline)

    def starting_point(self, snapshot: Snapshot) -> Snapshot:
        """What a change to `snapshot` is made on: a new header if it is blank, and a refusal if damaged."""
        if snapshot.damage:
            raise DamagedError(f"{self.path} is damaged, so it was not written to: {snapshot.damage}")
        if not snapshot.is_blank:
            return snapshot
        return Snapshot.parse((self.meta or Meta.new()).render(human=self._human).encode())

    def _read_whole(self, deadline: float, *, to_write: bool) -> Snapshot:
        known, final = self._cached
        if final and known.stamp == self.stamp():
            return known
        snapshot = known
        while reading := read_once(self.path):
            if reading.steady:
                snapshot = _snapshot_of(reading, snapshot)
                trust = judge(reading, snapshot, known, WriteLock.of(self.path).last_write())
                if trust >= (ReadTrust.WRITE if to_write else ReadTrust.READ):
                    if snapshot.index is not known.index:
                        snapshot.inherit(known)
                    if trust is ReadTrust.WRITE:
                        self._cached = (snapshot, stamp_is_final(reading.age))
                    return snapshot
            self._wait(deadline)
        self._cached = (missing := Snapshot.missing(), False)
        return missing

    def _wait(self, deadline: float) -> None:
        if time.monotonic() > deadline:
            raise RbmemError(f"another program keeps rewriting {self.path}; try again when it has finished")
        time.sleep(_PAUSE)

    def _write(self, changed: Snapshot, current: Snapshot) -> Snapshot:
        def check_unchanged() -> None:
            if self.stamp() != current.stamp:
                raise _ConcurrentWriteError

        # A rename would get past the file's mode, which is how a user says "leave this alone".
        if current.exists and not os.access(self.path, os.W_OK):
            raise RbmemError(f"cannot write {self.path}: it is read-only")
        try:
            with suppress(OSError):
                remove_leftovers(self.path)
            write_atomic(self.path, changed.utf8, before_replace=check_unchanged)
            status = os.stat(self.path)
        except OSError as error:
            raise RbmemError(f"cannot write {os_cause(error)}") from None
        if status.st_size != len(changed.utf8):
            # Another program has rewritten it already. This stamp matches no file, which forces a reread.
            return changed.stamped("overtaken")
        written = Snapshot(changed.utf8, changed.utf8, changed.index, stamp_of(status))
        WriteLock.of(self.path).record_write(LastWrite(written.stamp, len(written.index.entries)))
        self._cached = (written, stamp_is_final(age_of(status)))
        return written


def _snapshot_of(reading: FileRead, last: Snapshot) -> Snapshot:
    if reading.data != last.data:
        return Snapshot.parse(reading.data, reading.stamp)
    return last if reading.stamp == last.stamp else last.stamped(reading.stamp)
