"""The filter, run over a strand a slice at a time."""

from array import array
from collections.abc import Sequence

from rbforge_core.strand.monitor import Overview, StrandReader

_SLICE = 100


class StrandSearch:
    """Levels and habits match only once replayed, so rows ahead of the replay are searched again."""

    def __init__(self, reader: StrandReader, text: str) -> None:
        self.text = text
        self._reader = reader
        self._found = self._shown = array("Q")
        self._reached = 0
        self._ahead_from: int | None = None

    @property
    def rows(self) -> Sequence[int]:
        return self._shown[:]

    def finished(self, overview: Overview) -> bool:
        return self._reached >= overview.lines and self._ahead_from is None

    def work(self, overview: Overview) -> bool:
        """Search a slice. False if there is nothing to do for now."""
        if overview.done and self._ahead_from is not None:
            self._found = array("Q", (row for row in self._found if row < self._ahead_from))
            self._reached, self._ahead_from = self._ahead_from, None
        if self._reached >= overview.lines:
            return False
        stop = min(self._reached + _SLICE, overview.lines)
        if not overview.done and stop > overview.replay_to and self._ahead_from is None:
            self._ahead_from = self._reached
        self._found.extend(self._reader.matching(self.text, self._reached, stop))
        self._reached = stop
        if stop == overview.lines:
            self._shown = self._found
        return True
