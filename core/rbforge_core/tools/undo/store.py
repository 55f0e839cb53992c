"""What undo keeps in the state folder: contents by hash, records, snapshots and stat caches.

Whoever relies on a content that no record names yet holds the store's lock shared. Removing contents takes
the lock exclusively, and is put off if it is taken.
"""

import hashlib
import json
import marshal
import os
import re
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import BinaryIO, NamedTuple

from rbforge_core.base.errors import RefusedError
from rbforge_core.base.limits import KB, MB, Limit
from rbforge_core.base.state import private_folder, state_setting
from rbforge_core.ledger.retention import (
    UNDO_FOLDER,
    UNDO_RECORDS,
    UNDO_SNAPSHOTS,
    UNDO_SWEEP_DUE,
    undo_sweep_is_due,
)
from rbforge_core.sandbox.changes import FileEdit, FileState, open_plain
from rbforge_core.sandbox.hidden import hidden_names
from rbforge_core.tools.runs.sections import StoredSection

if sys.platform != "win32":
    import fcntl

Status = tuple[int, int, int, int, int]
"""A path's mode, inode, size, mtime and ctime. A plain tuple, since a walk makes one for every file."""
StatCache = dict[str, tuple[Status, str]]
"""For each file whose content is kept: its status at that time, and the content's hash."""

_VERSION = 1
_PARTS = ("contents", UNDO_RECORDS, "caches", "active", UNDO_SNAPSHOTS)
_KEY = re.compile(r"[0-9a-f]{24}")
_BLOCK = 4 * KB
_PURGE_WAIT_SECONDS = 10


class UndoRecord(NamedTuple):
    files: list[FileEdit]
    sections: list[StoredSection]


class FolderSnapshot(NamedTuple):
    """What a grant's paths held before a run."""

    roots: list[str]
    statuses: dict[str, Status]
    unlisted: set[str]
    """Folders whose contents could not be read."""
    digests: dict[str, str]
    """The hash of each file that is kept, and the target of each link."""
    unsettled: set[str]
    """Files so new that a write may leave their status as it is."""


def status_of(status: os.stat_result) -> Status:
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def space_for(size: int) -> int:
    """The disk space that a kept file counts for."""
    return max(size, _BLOCK)


class UndoStore:
    """One for the whole state folder, so that its limit bounds all workspaces together."""

    def __init__(self) -> None:
        self.folder = os.path.join(os.path.abspath(state_setting()), UNDO_FOLDER)
        if not os.path.isdir(os.path.join(self.folder, _PARTS[-1])):
            for part in _PARTS:
                private_folder(UNDO_FOLDER, part)
        self._lock: BinaryIO | None = None
        self._added = 0

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Nothing that is kept meanwhile is removed."""
        if undo_sweep_is_due():
            self.sweep()
        self._share_lock()
        try:
            yield
        finally:
            with suppress(OSError):
                self._count_added()
            self._unlock()

    def room(self) -> int:
        try:
            with open(self._path("size"), "rb") as file:
                used = int(file.read() or 0)
        except (FileNotFoundError, ValueError):
            used = 0
        return Limit.UNDO.get() - used - self._added

    def make_room(self, needed: int) -> None:
        """Drop the oldest records, unless a run is in progress. What this object has kept may go too."""
        self._unlock()
        try:
            self.sweep(needed=needed)
        finally:
            self._share_lock()

    def content_path(self, digest: str) -> str:
        return f"{self.folder}/contents/{digest}"

    def keep(self, path: str) -> str:
        """Copy a file in, unless its content is here already. Returns its hash."""
        with open(path, "rb", buffering=0, opener=open_plain) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise OSError(f"{path} is no longer a file")
            digest = _copy(file, None)
            with suppress(FileNotFoundError):
                if os.stat(self.content_path(digest)).st_size == file.tell():
                    return digest
            file.seek(0)
            with self._new_file() as (copy, temporary):
                # The file may have changed since it was first read.
                digest = _copy(file, copy)
                copy.close()
                os.replace(temporary, self.content_path(digest))
            self._added += space_for(file.tell())
        return digest

    def keep_replaced(self, edit: FileEdit) -> FileEdit:
        """Keep the content that an undo is about to replace, if it may be kept and there is room."""
        path, before, _ = edit
        if before and stat.S_ISREG(before.mode) and not os.path.exists(self.content_path(before.digest)):
            with suppress(OSError):
                if space_for(os.lstat(path).st_size) <= self.room() and not hidden_names().hides(path):
                    self.keep(path)
        return edit._replace(before=self._state((before.mode, before.digest)) if before else None)

    @contextmanager
    def holding(self, snapshot: FolderSnapshot, deadline_ns: int) -> Iterator[str]:
        """Keep a snapshot on disk during a run, locked so that a killed process is noticed. Gives its key."""
        path = self._path(UNDO_SNAPSHOTS, key := _new_key())
        with self._new_file() as (file, temporary):
            lock_file(file)
            file.write(marshal.dumps((_VERSION, deadline_ns, tuple(snapshot))))
            file.flush()
            os.replace(temporary, path)
            try:
                yield key
            finally:
                _remove(path)

    @contextmanager
    def section_journal(self) -> Iterator[tuple[str, Callable[[list[StoredSection]], None]]]:
        """A record that lasts only if this process is killed. Gives its key, and a way to rewrite it."""
        path = self._path(UNDO_RECORDS, key := _new_key())

        def write(sections: list[StoredSection]) -> None:
            self._write(path, _encoded(UndoRecord([], sections)))

        write([])
        try:
            yield key, write
        finally:
            _remove(path)

    def abandoned(self) -> Iterator[tuple[str, FolderSnapshot, int]]:
        """The key, snapshot and deadline of each run whose process was killed. Each is given only once."""
        for path in self._files(UNDO_SNAPSHOTS):
            with suppress(FileNotFoundError), open(path, "rb") as file:
                # A run that has just ended removes its snapshot before it gives up the lock.
                if lock_file(file, wait=False) and (saved := _read_snapshot(path)):
                    yield os.path.basename(path), *saved
                    _remove(path)

    def read_cache(self, roots: Iterable[str]) -> StatCache:
        return _read_cache(self._cache_path(roots))

    def write_cache(self, roots: Iterable[str], cache: StatCache) -> None:
        self._write(self._cache_path(roots), marshal.dumps((_VERSION, cache)))

    def save(self, record: UndoRecord, key: str = "") -> str:
        """Returns the record's key, which is a new one unless it is given."""
        data = _encoded(record)
        key = key or _new_key()
        self._write(self._path(UNDO_RECORDS, key), data)
        self._added += space_for(len(data))
        return key

    def load(self, key: str) -> UndoRecord | None:
        """None if the record is not here."""
        if not _KEY.fullmatch(key):
            return None
        try:
            with open(self._path(UNDO_RECORDS, key), "rb") as file:
                stored = json.load(file)
        except (FileNotFoundError, ValueError):
            return None
        if stored["version"] != _VERSION:
            raise RefusedError("the undo store was written by a newer release of RBForge; upgrade this one")
        files = [FileEdit(path, *map(self._state, states)) for path, *states in stored["files"]]
        return UndoRecord(files, [StoredSection(*section) for section in stored["sections"]])

    def sweep(self, *, needed: int = 0, caches: bool = True) -> bool:
        """Remove the contents that nothing needs, and make room for `needed` bytes. False if it is in use."""
        with open(self._path("lock"), "ab") as lock:
            if not lock_file(lock, wait=False):
                return False
            _remove(self._path(UNDO_SWEEP_DUE))
            for path in () if caches else self._files("caches"):
                _remove(path)
            sizes = {path: space_for(os.stat(path).st_size) for path in self._files("contents")}
            # A quarter is left free, so that a full store is not swept on every run.
            most = Limit.UNDO.get() * 3 // 4 - needed if needed else sys.maxsize
            wanted, used = set[str](), 0
            for holder, contents in self._holders():
                new = {path for path in contents - wanted if path in sizes}
                size = sum(sizes[path] for path in new) + space_for(os.stat(holder).st_size)
                if used + size <= most:
                    wanted |= new
                    used += size
                else:
                    _remove(holder)
            for path in sizes.keys() - wanted:
                _remove(path)
            self._write(self._path("size"), b"%d" % used)
            self._added = 0
        return True

    def _share_lock(self) -> None:
        self._lock = open(self._path("lock"), "ab")  # noqa: SIM115
        lock_file(self._lock, shared=True)

    def _unlock(self) -> None:
        if self._lock:
            self._lock.close()

    def _holders(self) -> Iterator[tuple[str, set[str]]]:
        """Each killed run's snapshot, each record from the newest, and each cache, with what it needs."""
        for path in self._files(UNDO_SNAPSHOTS):
            if saved := _read_snapshot(path):
                yield path, set(map(self.content_path, saved[0].digests.values()))
            else:
                _remove(path)
        for path in sorted(self._files(UNDO_RECORDS), reverse=True):
            if record := self.load(os.path.basename(path)):
                yield path, {state.source for _, *states in record.files for state in states if state}
            else:
                _remove(path)
        for path in self._files("caches"):
            # A cache must not keep alive what a file held before it was changed or deleted.
            cache = {file: entry for file, entry in _read_cache(path).items() if _has_status(file, entry[0])}
            if cache:
                self._write(path, marshal.dumps((_VERSION, cache)))
                yield path, {self.content_path(digest) for _, digest in cache.values()}
            else:
                _remove(path)

    def _state(self, stored: tuple[int, str] | None) -> FileState | None:
        if stored is None:
            return None
        state = FileState(*stored)
        is_kept = stat.S_ISREG(state.mode) and os.path.exists(self.content_path(state.digest))
        return replace(state, source=self.content_path(state.digest)) if is_kept else state

    def _count_added(self) -> None:
        if self._added:
            with open(os.open(self._path("size"), os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
                lock_file(file)
                text = file.read()
                file.seek(0)
                file.write(b"%d" % ((int(text) if text.isdigit() else 0) + self._added))
            self._added = 0

    def _write(self, path: str, data: bytes) -> None:
        with self._new_file() as (file, temporary):
            file.write(data)
            file.close()
            os.replace(temporary, path)

    @contextmanager
    def _new_file(self) -> Iterator[tuple[BinaryIO, str]]:
        """A file and its temporary name. If its writer is killed, a sweep removes it."""
        temporary = self._path("contents", f"{os.urandom(8).hex()}.tmp")
        try:
            with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                yield file, temporary
        except BaseException:
            _remove(temporary)
            raise

    def _cache_path(self, roots: Iterable[str]) -> str:
        return self._path("caches", hashlib.sha256(os.fsencode("\0".join(roots))).hexdigest()[:24])

    def _files(self, part: str) -> list[str]:
        return [self._path(part, name) for name in os.listdir(self._path(part))]

    def _path(self, *parts: str) -> str:
        return "/".join((self.folder, *parts))


def erase_unused() -> bool:
    """Erase every content that no record needs, the cached copies too. False if that must wait for a run."""
    if not os.path.isdir(os.path.join(state_setting(), UNDO_FOLDER)):
        return True
    store, deadline = UndoStore(), time.monotonic() + _PURGE_WAIT_SECONDS
    while not (swept := store.sweep(caches=False)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return swept


def lock_file(file: BinaryIO, *, shared: bool = False, wait: bool = True) -> bool:
    """Lock a file until it is closed. False if it is locked already and `wait` is off."""
    if sys.platform != "win32":
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
    return True


def _encoded(record: UndoRecord) -> bytes:
    files = [
        [path, *([state.mode, state.digest] if state else None for state in states)]
        for path, *states in record.files
    ]
    return json.dumps({"version": _VERSION, "files": files, "sections": record.sections}).encode()


def _new_key() -> str:
    """Keys sort by age."""
    return f"{time.time_ns():016x}{os.urandom(4).hex()}"


def _read_snapshot(path: str) -> tuple[FolderSnapshot, int] | None:
    try:
        with open(path, "rb") as file:
            version, deadline_ns, fields = marshal.loads(file.read())
        return (FolderSnapshot(*fields), deadline_ns) if version == _VERSION else None
    except (OSError, ValueError, EOFError, TypeError):
        return None


def _copy(source: BinaryIO, target: BinaryIO | None) -> str:
    digest = hashlib.sha256()
    while data := source.read(MB // 8):
        digest.update(data)
        if target:
            target.write(data)
    return digest.hexdigest()


def _read_cache(path: str) -> StatCache:
    try:
        with open(path, "rb") as file:
            version, cache = marshal.loads(file.read())
    except (OSError, ValueError, EOFError, TypeError):
        return {}
    return cache if version == _VERSION else {}


def _has_status(path: str, status: Status) -> bool:
    try:
        return status_of(os.lstat(path)) == status
    except OSError:
        return False


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
