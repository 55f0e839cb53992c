"""Verifying a strand in slices. The chain goes first, as it is far quicker; the replay follows it."""

import time
from typing import BinaryIO

from rbforge_core.strand.errors import DivergenceError
from rbforge_core.strand.log.header import Header, check_next_line
from rbforge_core.strand.monitor.following import LineIndex
from rbforge_core.strand.monitor.playback import Playback
from rbforge_core.strand.monitor.records import Fault

# The chain's share of the time that both checks take.
_CHAIN_SHARE = 0.1


class IncrementalVerifier:
    def __init__(self, index: LineIndex, header: Header, playback: Playback | None) -> None:
        self.broken: Fault | None = None
        self.unsupported = Fault(1, header.unsupported) if header.unsupported else None
        self.from_checkpoint = 0
        self._index = index
        self._header = header
        self._playback = playback
        self.position = header.position
        self._point = playback.start if playback else None
        # How many lines each check has passed.
        self._chained = self._replayed = 1
        self._chain_broke = False

    @property
    def replay_to(self) -> int:
        return self._point.cursor.position.events if self._point else 0

    @property
    def done(self) -> bool:
        return not self._chain_left() and self._replayed >= self._replay_end()

    @property
    def progress(self) -> float:
        if self.done:
            return 1
        share = _CHAIN_SHARE if self._playback else 1
        return (share * self._chained + (1 - share) * self._replayed) / len(self._index)

    def skip_to_last_checkpoint(self, file: BinaryIO) -> None:
        if self._playback and (found := self._playback.last_checkpoint(file, 0, len(self._index))):
            self._replayed, self._point = found[0] + 1, found[1]
            self.from_checkpoint = self.replay_to

    def work(self, file: BinaryIO, seconds: float) -> bool:
        """Returns whether it made progress, which it cannot if the file has changed since it was indexed."""
        deadline, before = time.perf_counter() + seconds, (self._chained, self._replayed, self.broken)
        if self._chain_left():
            self._check_chain(file, deadline)
        if not self._chain_left():
            self._replay(file, deadline)
        return before != (self._chained, self._replayed, self.broken)

    def _chain_left(self) -> bool:
        return not self._chain_broke and self._chained < len(self._index)

    def _replay_end(self) -> int:
        return min([self._chained, *(fault.line - 1 for fault in (self.broken, self.unsupported) if fault)])

    def _check_chain(self, file: BinaryIO, deadline: float) -> None:
        for at, line in self._index.lines(file, self._chained, len(self._index)):
            try:
                entry = check_next_line(self._header, self.position, line.text)
            except DivergenceError as error:
                self._chain_broke, self.broken = True, self.broken or Fault(at + 1, str(error))
                return
            self.position, self._chained = entry.position, at + 1
            if entry.unknown and not self.unsupported:
                self.unsupported = Fault(at + 1, entry.unknown)
            if time.perf_counter() > deadline:
                return

    def _replay(self, file: BinaryIO, deadline: float) -> None:
        if not self._playback or not self._point:
            return
        for at, line in self._index.lines(file, self._replayed, self._replay_end()):
            try:
                self._point = self._playback.advance(at, self._point, line.text).point
            except DivergenceError as error:
                self.broken = Fault(at + 1, str(error))
                return
            self._replayed = at + 1
            if time.perf_counter() > deadline:
                return
