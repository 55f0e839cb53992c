"""What a write grant's paths held before a run, and how they differ afterwards."""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

from rbforge_core.base.limits import KB, Limit
from rbforge_core.sandbox import Grant, hidden, system
from rbforge_core.sandbox._inside.exclusions import Exclusions
from rbforge_core.sandbox._inside.paths import beneath, first_missing, outermost
from rbforge_core.sandbox.changes import FileEdit, FileState, file_state, status_digest
from rbforge_core.tools.undo.store import FolderSnapshot, StatCache, Status, UndoStore, space_for, status_of

_MODE, _INODE, _SIZE, _MTIME, _CTIME = range(5)
# Every new entry counts as at least this many bytes written, which also limits the number of empty files.
_ENTRY_SIZE = KB


@dataclass
class Walk:
    statuses: dict[str, Status] = field(default_factory=dict)
    unlisted: set[str] = field(default_factory=set)
    """Folders whose contents could not be read."""


def walk(roots: Iterable[str], unlock: "FolderUnlocker | None" = None) -> Walk:
    """The status of everything at and below `roots`. It follows no link."""
    found, pending = Walk(), []
    statuses, most = found.statuses, Limit.GRANT_FILES.get()
    for root in roots:
        with suppress(OSError):
            if system.fast_realpath(parent := os.path.dirname(root)) == parent:
                statuses[root] = status_of(os.lstat(root))
                pending += [root] if stat.S_ISDIR(statuses[root][_MODE]) else []
    while pending:
        if len(statuses) > most:
            found.unlisted.update(pending)
            break
        folder = pending.pop()
        if unlock:
            unlock.open(folder, statuses[folder][_MODE])
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    try:
                        status = entry.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue
                    statuses[entry.path] = status_of(status)
                    if stat.S_ISDIR(status.st_mode):
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            found.unlisted.add(folder)
    return found


class FolderUnlocker(ExitStack):
    """Opens the folders that a tool closed to their owner, and closes them again at its end."""

    def __init__(self, leaving: Iterable[str] = ()) -> None:
        super().__init__()
        self._leaving = set(leaving)

    def open(self, folder: str, mode: int) -> None:
        needed = stat.S_IRUSR | stat.S_IXUSR
        if mode & needed != needed and folder not in self._leaving:
            with suppress(OSError):
                os.chmod(folder, stat.S_IMODE(mode) | needed)
                self.callback(os.chmod, folder, stat.S_IMODE(mode))


def take_snapshot(store: UndoStore, grant: Grant) -> tuple[FolderSnapshot, float]:
    """Also returns how many seconds its walk took. The store must be in use.

    A file that the store cannot take is known by its status alone.
    """
    named = [os.path.normpath(path) for path in grant.write]
    if not named:
        return FolderSnapshot([], {}, set(), {}, set()), 0
    roots, found = outermost(map(first_missing, named)), hidden.find(grant.read, named)
    started = time.time_ns()
    before = walk(roots)
    seconds = (time.time_ns() - started) / 1e9
    snapshot = FolderSnapshot(roots, before.statuses, before.unlisted, {}, set())
    _keep_contents(store, snapshot, Exclusions(found.hidden + found.read_only, named), started)
    return snapshot, seconds


def _keep_contents(store: UndoStore, snapshot: FolderSnapshot, excluded: Exclusions, started: int) -> None:
    """Fills in the snapshot's `digests` and `unsettled`."""
    statuses, digests = snapshot.statuses, snapshot.digests
    files = {path: status for path, status in statuses.items() if stat.S_ISREG(status[_MODE])}
    for path in statuses.keys() - files.keys():
        if stat.S_ISLNK(statuses[path][_MODE]):
            with suppress(OSError):
                digests[path] = os.readlink(path)
    files = _smallest(files, grant_share())

    def use_cache() -> tuple[StatCache, list[str]]:
        """The cache's entries that still hold, and the files that must be read."""
        cached = store.read_cache(snapshot.roots)
        valid = {path: entry for path, entry in cached.items() if files.get(path) == entry[0]}
        return valid, [path for path in files.keys() - valid.keys() if not excluded.covers(path)]

    cache, stale = use_cache()
    if (needed := sum(space_for(files[path][_SIZE]) for path in stale)) > store.room():
        store.make_room(needed)
        cache, stale = use_cache()
    digests.update((path, digest) for path, (_, digest) in cache.items())
    known = len(cache)
    for path in _smallest({path: files[path] for path in stale}, store.room()):
        with suppress(OSError):
            digests[path] = store.keep(path)
            if hidden.is_settled(files[path][_CTIME], started):
                cache[path] = (files[path], digests[path])
            else:
                snapshot.unsettled.add(path)
    if len(cache) > known:
        with suppress(OSError):
            store.write_cache(snapshot.roots, cache)


class SnapshotComparison:
    """How a snapshot's paths differ now."""

    def __init__(self, store: UndoStore, before: FolderSnapshot) -> None:
        self._store, self._before = store, before
        self.roots = before.roots
        #: Folders that could be listed before the run and not after it.
        self.unlisted: list[str] = []

    def bytes_written(self, now: Walk) -> int:
        """New files count whole, and others by how much they have grown."""
        before = self._before.statuses
        changed = [status for path, status in now.statuses.items() if before.get(path) != status]
        sizes = {status[_INODE]: status[_SIZE] for status in before.values()} if changed else {}
        return sum(
            max(status[_SIZE] - sizes[status[_INODE]], 0)
            if status[_INODE] in sizes
            else max(status[_SIZE], _ENTRY_SIZE)
            for status in changed
        )

    @contextmanager
    def afterwards(self) -> Iterator[Walk]:
        with FolderUnlocker(self._before.unlisted) as unlock:
            now = walk(self.roots, unlock)
            self.unlisted = sorted(now.unlisted - self._before.unlisted)
            yield now

    def edits(self, now: Walk) -> list[FileEdit]:
        """Each path that differs."""
        before, after = self._before.statuses, now.statuses
        paths = {path for path, status in after.items() if before.get(path) != status}
        paths |= (before.keys() - after.keys()) | self._before.unsettled
        if unknown := self._before.unlisted | now.unlisted:
            paths = {path for path in paths if not beneath(os.path.dirname(path), unknown)}
        edits = (FileEdit(path, self._state_before(path), _state_now(path, after)) for path in sorted(paths))
        return [edit for edit in edits if edit.before != edit.after]

    def edits_until(self, now: Walk, deadline_ns: int) -> list[FileEdit]:
        """Without the paths that were changed after a time."""
        later = {path for path, status in now.statuses.items() if status[_CTIME] > deadline_ns}
        return [edit for edit in self.edits(now) if edit.path not in later]

    def _state_before(self, path: str) -> FileState | None:
        if (status := self._before.statuses.get(path)) is None:
            return None
        mode, inode, size, _, changed = status
        if not stat.S_ISREG(mode):
            return FileState(mode, self._before.digests.get(path, ""))
        if digest := self._before.digests.get(path):
            return FileState(mode, digest, self._store.content_path(digest))
        return FileState(mode, status_digest(inode, size, changed))


def _state_now(path: str, statuses: dict[str, Status]) -> FileState | None:
    if path not in statuses:
        return None
    mode, inode, size, _, changed = statuses[path]
    if stat.S_ISDIR(mode):
        # The walk has the mode that the folder had before it was unlocked.
        return FileState(mode)
    try:
        return file_state(path)
    except OSError:
        return FileState(mode, status_digest(inode, size, changed))


def grant_share() -> int:
    """How much of the store one grant's files may take. The rest is for what runs change."""
    return Limit.UNDO.get() // 2


def is_too_large_to_keep(written: Iterable[str]) -> bool:
    """Whether some of these paths' files would be left out of a snapshot. It stops as soon as it knows."""
    room, pending = grant_share(), outermost(map(os.path.normpath, written))
    while pending and room >= 0:
        with suppress(OSError):
            status = os.lstat(path := pending.pop())
            if stat.S_ISDIR(status.st_mode):
                pending += [os.path.join(path, name) for name in os.listdir(path)]
            elif stat.S_ISREG(status.st_mode):
                room -= space_for(status.st_size)
    return room < 0


def _smallest(files: dict[str, Status], room: int) -> dict[str, Status]:
    """As many of the files as fit, so that one huge file does not cost the others their undo."""
    if sum(space_for(status[_SIZE]) for status in files.values()) <= room:
        return files
    chosen = {}
    for path, status in sorted(files.items(), key=lambda item: (item[1][_SIZE], item[0])):
        if (room := room - space_for(status[_SIZE])) < 0:
            break
        chosen[path] = status
    return chosen
