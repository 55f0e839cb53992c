"""The rows near the selection, read in blocks. A block is read again once it has been replayed."""

import time
from collections.abc import Iterable, Iterator

from rbforge_core.strand.monitor import Overview, Row, StrandReader
from rbforge_screens.strand.snapshot import EventRow

_BLOCK = 16
# Enough to reach past a checkpoint and a few control lines to the event before.
_LOOK_BACK = 6


def read_rows(reader: StrandReader, start: int, stop: int) -> Iterator[EventRow]:
    before: Row | None = None
    for row in reader.rows(max(0, start - _LOOK_BACK), stop):
        if row.index >= start:
            yield _compared(row, before)
        if row.kind == "event":
            before = row


class RowCache:
    def __init__(self, reader: StrandReader) -> None:
        self.complete = True
        self._reader = reader
        self._blocks: dict[int, tuple[object, list[EventRow]]] = {}

    def near(self, rows: Iterable[int], overview: Overview, seconds: float) -> dict[int, EventRow]:
        """As many of `rows` as there is time for, since scattered ones may each need a replay."""
        deadline = time.monotonic() + seconds
        known, self._blocks, self.complete = self._blocks, {}, True
        for block in dict.fromkeys(row // _BLOCK for row in rows):
            start, stop = block * _BLOCK, min((block + 1) * _BLOCK, overview.lines)
            stamp = (stop, overview.broken, overview.done or overview.replay_to >= stop)
            if block not in known or known[block][0] != stamp:
                if not self._blocks or time.monotonic() < deadline:
                    known[block] = (stamp, list(read_rows(self._reader, start, stop)))
                else:
                    self.complete = False
            if block in known:
                self._blocks[block] = known[block]
        return {entry.row.index: entry for _, entries in self._blocks.values() for entry in entries}


def _compared(row: Row, before: Row | None) -> EventRow:
    if row.levels is None or before is None or before.levels is None:
        return EventRow(row)
    return EventRow(
        row,
        moved=tuple(trait for trait, level in row.levels.items() if level != before.levels[trait]),
        came_on=tuple(habit for habit in row.habits if habit not in before.habits),
        went_off=tuple(habit for habit in before.habits if habit not in row.habits),
    )
