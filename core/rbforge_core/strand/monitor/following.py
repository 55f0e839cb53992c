"""Following a path: where each whole line starts, and whether the file is still the one that was indexed."""

import os
import zlib
from array import array
from collections.abc import Iterator
from enum import StrEnum
from itertools import accumulate, islice
from pathlib import Path
from typing import BinaryIO

from rbforge_core.strand.errors import LogError
from rbforge_core.strand.log.lines import BLOCK, RawLine, lines_from, open_file

_SAMPLE = 4096


class Change(StrEnum):
    """What a poll found. After anything but NONE and GREW, every line is new."""

    NONE = ""
    GREW = "grew"
    APPEARED = "appeared"
    TRUNCATED = "truncated"
    REPLACED = "replaced"
    REMOVED = "removed"


class LineIndex:
    """Lines count from 0, the header. Only the offsets are kept."""

    offsets: "array[int]"
    # How many bytes have been read, their checksum, and the last of them.
    _scanned: int
    _checksum: int
    _ending: bytes

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem: str | None = None
        self.status: os.stat_result | None = None
        self._forget()

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def unfinished(self) -> bool:
        return self._scanned > self.offsets[-1]

    def lines(self, file: BinaryIO, start: int, stop: int) -> Iterator[tuple[int, RawLine]]:
        """The indexed lines in a range; fewer if the file has changed under the index."""
        if start < len(self):
            numbered = zip(
                range(start, min(stop, len(self))), lines_from(file, self.offsets[start]), strict=False
            )
            for at, line in numbered:
                if line.end != self.offsets[at + 1] or not line.finished:
                    return
                yield at, line

    def is_stale(self, file: BinaryIO) -> bool:
        """Whether `file` has been cut or replaced since the last poll."""
        file.seek(self._scanned - len(self._ending))
        # Each line holds the hash of the one before, so another strand cannot have the same bytes here.
        return file.read(len(self._ending)) != self._ending

    def poll(self) -> Change:
        try:
            if self.status and _stamp(os.stat(self.path)) == _stamp(self.status):
                return Change.NONE
            with open_file(self.path) as file:
                return self._update(file)
        except (OSError, LogError) as error:
            self.problem = str(error) if os.path.lexists(self.path) else None
            before, self.status = self.status, None
            self._forget()
            return Change.REMOVED if before else Change.NONE

    def _update(self, file: BinaryIO) -> Change:
        now = os.fstat(file.fileno())
        change = self._compare(file, now)
        if change not in (Change.NONE, Change.GREW):
            self._forget()
        self.status, self.problem = now, None
        for block in _blocks(file, self._scanned, now.st_size):
            lengths = [len(piece) + 1 for piece in block.split(b"\n")[:-1]]
            self.offsets.extend(islice(accumulate(lengths, initial=self._scanned), 1, None))
            self._scanned += len(block)
            self._checksum = zlib.crc32(block, self._checksum)
            self._ending = (self._ending + block)[-_SAMPLE:]
        return change

    def _compare(self, file: BinaryIO, now: os.stat_result) -> Change:
        if not self.status:
            return Change.APPEARED
        if not os.path.samestat(now, self.status):
            return Change.REPLACED
        if now.st_size < self._scanned:
            return Change.TRUNCATED
        if self.is_stale(file):
            return Change.REPLACED
        if now.st_size > self._scanned:
            return Change.GREW
        # Modified but the same size: either touched or edited in place.
        checksum = 0
        for block in _blocks(file, 0, self._scanned):
            checksum = zlib.crc32(block, checksum)
        return Change.NONE if checksum == self._checksum else Change.REPLACED

    def _forget(self) -> None:
        self.offsets = array("Q", [0])
        self._scanned = self._checksum = 0
        self._ending = b""


def _blocks(file: BinaryIO, start: int, stop: int) -> Iterator[bytes]:
    file.seek(start)
    while block := file.read(min(4 * BLOCK, stop - file.tell())):
        yield block


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
