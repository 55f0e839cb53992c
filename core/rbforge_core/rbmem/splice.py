"""Making a new snapshot from an old one and a few changed sections, without indexing the rest again."""

from bisect import bisect
from collections.abc import Mapping
from typing import NamedTuple

from rbforge_core.rbmem.errors import RbmemError
from rbforge_core.rbmem.index import IndexEntry, SectionIndex, first_section
from rbforge_core.rbmem.meta import touch
from rbforge_core.rbmem.snapshot import Snapshot


class EncodedSection(NamedTuple):
    """A section ready to go into a file."""

    entry: IndexEntry
    raw: bytes


class _SpliceStep(NamedTuple):
    position: int
    replaces: bool
    path: str
    written: EncodedSection | None


def newline_of(snapshot: Snapshot) -> bytes:
    """The file's line end, going by its first line."""
    return b"\r\n" if snapshot.utf8.endswith(b"\r", 0, max(0, snapshot.utf8.find(b"\n"))) else b"\n"


def splice(old: Snapshot, changes: Mapping[str, EncodedSection | None], now: str) -> Snapshot:
    """`old` with each path replaced, added, or for None removed. All other sections keep their bytes."""
    builder = _SnapshotBuilder(old, touch(old.preamble, now))
    for step in _steps(old, changes):
        builder.copy_until(step.position)
        if step.replaces:
            builder.replace(step.written)
        elif step.written:
            builder.insert(step.written)
    return builder.finish()


def _steps(old: Snapshot, changes: Mapping[str, EncodedSection | None]) -> list[_SpliceStep]:
    paths = [entry.path for entry in old.index.entries]
    in_order = paths == sorted(paths)
    steps = []
    for path, written in changes.items():
        if written is None:
            # Duplicates go too, or the next one would take its place.
            steps += [_SpliceStep(at, True, path, None) for at, other in enumerate(paths) if other == path]
        elif path in old:
            steps.append(_SpliceStep(old.positions[path], True, path, written))
        else:
            steps.append(_SpliceStep(bisect(paths, path) if in_order else len(paths), False, path, written))
    return sorted(steps, key=lambda step: step[:3])


class _SnapshotBuilder:
    def __init__(self, old: Snapshot, preamble: bytes) -> None:
        self._old = old.index
        self._bytes = memoryview(old.utf8)
        self._newline = newline_of(old)
        self._next = 0
        self._pieces: list[bytes | memoryview] = [preamble]
        self._size = len(preamble)
        self._entries: list[IndexEntry] = []
        self._starts: list[int] = []

    def copy_until(self, position: int) -> None:
        starts = self._old.starts
        shift = self._size - starts[self._next]
        self._entries += self._old.entries[self._next : position]
        self._starts += [start + shift for start in starts[self._next : position]]
        self._add(self._bytes[starts[self._next] : starts[position]])
        self._next = position

    def replace(self, written: EncodedSection | None) -> None:
        at, starts = self._next, self._old.starts
        self._next += 1
        if written:
            gap = bytes(self._bytes[starts[at] + self._old.entries[at].size : starts[at + 1]])
            self._add_section(written, gap if gap.startswith(self._newline) else self._newline + gap)

    def insert(self, written: EncodedSection) -> None:
        if self._size and self._pieces[-1][-1:] != b"\n":
            self._add(self._newline * 2)
        self._add_section(written, self._newline * 2)

    def finish(self) -> Snapshot:
        self.copy_until(len(self._old.entries))
        data, starts = b"".join(self._pieces), [*self._starts, self._size]
        first = first_section(data)
        # Letters in front of the first header, as in `text[SECTION:`, now belong to the preamble.
        if first != starts[0] and data[starts[0] : first].isalpha():
            return Snapshot.parse(data)
        if first != starts[0]:
            raise RbmemError(
                "this change would hide the file's human-style sections behind a '[SECTION:' marker; "
                "write all of its sections in one style first"
            )
        return Snapshot(data, data, SectionIndex(self._entries, starts))

    def _add_section(self, written: EncodedSection, gap: bytes) -> None:
        self._entries.append(written.entry)
        self._starts.append(self._size)
        self._add(written.raw)
        self._add(gap)

    def _add(self, piece: bytes | memoryview) -> None:
        if piece:
            self._pieces.append(piece)
            self._size += len(piece)
