"""StrandReader: one strand, followed, verified in the background, and shown from any event."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from rbforge_core.base.data import Json
from rbforge_core.base.files import StrPath
from rbforge_core.strand.canonical import sha256
from rbforge_core.strand.errors import DivergenceError, LogError
from rbforge_core.strand.log.chain import CONTROLS
from rbforge_core.strand.log.header import Header, read_header
from rbforge_core.strand.log.labels import read_labels
from rbforge_core.strand.log.lines import line_at, open_file
from rbforge_core.strand.log.passages import read_passages
from rbforge_core.strand.log.replay import Replayer
from rbforge_core.strand.monitor.checking import IncrementalVerifier
from rbforge_core.strand.monitor.detail import HISTORY, detail_of
from rbforge_core.strand.monitor.following import Change, LineIndex
from rbforge_core.strand.monitor.playback import Playback
from rbforge_core.strand.monitor.records import Detail, EventView, Fault, Overview, Row
from rbforge_core.strand.monitor.rows import read_row

# How many other lines may lie between an event and a row before the search for that event gives up.
_MOST_BETWEEN = 1000
_SEARCHED_AT_ONCE = 16


class StrandReader:
    """Safe to share between threads, and raises nothing for what the file holds.

    Rows are the lines after the header, counted from 0. With `from_checkpoint`, `work` checks the whole
    chain but replays only what follows the last checkpoint.
    """

    def __init__(self, path: StrPath, *, from_checkpoint: bool = False) -> None:
        self.path = Path(path)
        self._from_checkpoint = from_checkpoint
        self._mutex = threading.RLock()
        self._index = LineIndex(self.path)
        self._forget()

    def poll(self) -> Change:
        """Take in what has happened to the file. If nothing has, this costs one `stat`."""
        with self._mutex:
            change = self._index.poll()
            if change not in (Change.NONE, Change.GREW):
                self._forget()
            if change and len(self._index):
                with self._opened() as file:
                    if not self._header and not self._bad_header:
                        self._begin(file)
                    self._read_tail(file)
            return change

    def work(self, seconds: float = 0.02) -> bool:
        """Verify for about `seconds`. True while calling it again, without a poll, would verify more."""
        with self._mutex:
            if not self._checker or self._checker.done:
                return False
            with self._opened() as file:
                return self._checker.work(file, seconds) and not self._checker.done

    def overview(self) -> Overview:
        with self._mutex:
            index, header, checker = self._index, self._header, self._checker
            overview = Overview(
                path=self.path,
                exists=index.status is not None,
                problem=index.problem,
                labels=read_labels(self.path),
                modified=index.status.st_mtime if index.status else None,
                lines=max(0, len(index) - 1),
                events=self._events,
                status=self._status,
                unfinished=index.unfinished,
                broken=self._bad_header,
            )
            if not header or not checker:
                return overview
            return replace(
                overview,
                persona=header.name,
                version=header.version,
                seed=header.seed,
                engine=header.engine,
                origin=header.state["digest"].removeprefix("sha256:")[:8],
                chain_to=checker.position.events,
                replay_to=checker.replay_to,
                from_checkpoint=checker.from_checkpoint,
                progress=checker.progress,
                done=checker.done,
                broken=checker.broken,
                unsupported=checker.unsupported,
            )

    def rows(self, start: int, stop: int) -> list[Row]:
        """A screenful of rows, replayed now if they have not been and a replay can reach them."""
        with self._opened() as file:
            rows = [row for row, _ in self._read(file, start, stop)]
            if playback := self._playback:
                unplayed = [
                    row.index + 1
                    for row in rows
                    if row.kind == "event" and not playback.summary(row.index + 1)
                ]
                if unplayed:
                    playback.frames(file, unplayed[0], unplayed[-1] + 1)
            return list(map(self._with_replay, rows))

    def newest(self) -> int | None:
        """The row of the last event."""
        return self._newest

    def row_of(self, number: int) -> int | None:
        """The row of an event, by a search that relies on events being in order."""
        with self._opened() as file:
            low, high = 0, len(self._index) - 2
            while low <= high:
                middle = (low + high) // 2
                row = self._event_at(file, middle)[0]
                if row and row.n == number:
                    return row.index
                low, high = (low, row.index - 1) if row and (row.n or 0) > number else (middle + 1, high)
            return None

    def view(self, index: int) -> EventView | None:
        """The event in a row, else the nearest one before it."""
        with self._opened() as file:
            row, record = self._event_at(file, min(index, len(self._index) - 2))
            if not row:
                return None
            detail = self._detail(file, row.index + 1)
            row = self._with_replay(row)
            text = line_at(file, self._index.offsets[row.index + 1]).text
            return EventView(
                row=row,
                inputs=record["inputs"],
                state=str(record.get("state", ""))[:80],
                stance=str(record.get("stance", ""))[:80],
                passages=read_passages(self.path, sha256(text)),
                detail=detail,
                note="" if detail else self._why_not_replayed(row),
            )

    def has_line(self, digest: str) -> bool:
        """Whether a line has this hash. The search starts at the end, where a head usually is."""
        with self._opened() as file:
            for stop in range(len(self._index), 0, -_SEARCHED_AT_ONCE):
                lines = self._index.lines(file, max(0, stop - _SEARCHED_AT_ONCE), stop)
                if any(sha256(line.text) == digest for _, line in lines):
                    return True
            return False

    def next_change(self, index: int, backwards: bool = False) -> int | None:
        """The nearest row past `index` where the stance changed, among those replayed so far."""
        with self._mutex:
            changed = self._playback.changed if self._playback else bytearray()
            at = changed.rfind(1, 0, max(0, index + 1)) if backwards else changed.find(1, max(0, index + 2))
            return at - 1 if at > 0 else None

    def matching(self, text: str, start: int, stop: int) -> list[int]:
        """The rows in a range that hold every word of `text`. Levels and habits count once replayed."""
        words = text.casefold().split()
        with self._opened() as file:
            rows = (self._with_replay(row) for row, _ in self._read(file, start, stop))
            return [row.index for row in rows if all(map(_searched(row).__contains__, words))]

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        """A file that has gone or been replaced reads as empty, not as broken, until a poll notices."""
        with self._mutex:
            try:
                file = open_file(self.path)
            except LogError:
                file = io.BytesIO()
            with file:
                yield io.BytesIO() if self._index.is_stale(file) else file

    def _forget(self) -> None:
        self._header: Header | None = None
        self._bad_header: Fault | None = None
        self._playback: Playback | None = None
        self._checker: IncrementalVerifier | None = None
        self._newest: int | None = None
        self._events = 0
        self._status = "active"

    def _begin(self, file: BinaryIO) -> None:
        try:
            self._header = read_header(line_at(file, 0).text)
        except DivergenceError as error:
            self._bad_header = Fault(1, str(error))
            return
        replayer = Replayer.of(self._header)
        self._playback = Playback(self._index, replayer) if replayer else None
        self._checker = IncrementalVerifier(self._index, self._header, self._playback)
        if self._from_checkpoint:
            self._checker.skip_to_last_checkpoint(file)

    def _read_tail(self, file: BinaryIO) -> None:
        count = len(self._index) - 1
        if newest := self._event_at(file, count - 1)[0]:
            self._newest, self._events, self._status = newest.index, newest.n or 0, "active"
        for row, record in self._read(file, newest.index + 1 if newest else count - _MOST_BETWEEN, count):
            if row.kind == "control" and str(record["control"]) in CONTROLS:
                self._status = CONTROLS[record["control"]][1] or self._status

    def _read(self, file: BinaryIO, start: int, stop: int) -> Iterator[tuple[Row, Json]]:
        for (_, previous), (at, line) in pairwise(self._index.lines(file, max(0, start), stop + 1)):
            yield read_row(at - 1, line.text, previous.text)

    def _event_at(self, file: BinaryIO, index: int) -> tuple[Row | None, Json]:
        for at in range(index, max(-1, index - _MOST_BETWEEN), -1):
            for row, record in self._read(file, at, at + 1):
                if row.kind == "event":
                    return row, record
        return None, {}

    def _with_replay(self, row: Row) -> Row:
        playback, at = self._playback, row.index + 1
        broken = self._checker.broken if self._checker else None
        if broken and broken.line == row.line:
            row = replace(row, fault=broken.message)
        if not playback:
            return row
        if not (summary := playback.summary(at)):
            return replace(row, fault=row.fault or playback.faults.get(at))
        levels = dict(zip(playback.traits, summary.levels, strict=True))
        return replace(row, levels=levels, habits=summary.habits, changed=bool(playback.changed[at]))

    def _detail(self, file: BinaryIO, at: int) -> Detail | None:
        if not self._playback:
            return None
        # Twice the history, to leave room for the lines that are not events.
        frames = self._playback.frames(file, max(1, at - 2 * HISTORY), at + 1)
        events = [frames[line] for line in sorted(frames) if frames[line].stance]
        if at not in frames or not frames[at].stance:
            return None
        return detail_of(self._playback.persona, events[-HISTORY:])

    def _why_not_replayed(self, row: Row) -> str:
        checker = self._checker
        broken = self._bad_header or (checker.broken if checker else None)
        if row.fault:
            return f"not replayed: {row.fault}"
        if checker and checker.unsupported and checker.unsupported.line <= row.line:
            return f"not replayed: line {checker.unsupported.line} uses {checker.unsupported.message}"
        if broken and broken.line <= row.line:
            return f"not replayed: the strand is broken at line {broken.line}"
        return "not replayed yet: no checkpoint is near, so the replay is working up to this event"


def _searched(row: Row) -> str:
    levels = [f"{trait}={level}" for trait, level in (row.levels or {}).items()]
    flags = [word for word, is_set in (("changed", row.changed), ("alert", row.alert)) if is_set]
    number = "" if row.n is None else f"#{row.n}"
    parts = (number, row.kind, row.summary, row.link or "", row.fault or "", *levels, *row.habits, *flags)
    return " ".join(parts).casefold()
