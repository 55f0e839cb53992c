"""Moving through a trace: the selected step, the filter, playback and a what-if. It only reads."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any, Literal

from rbforge_core.base.clock import timestamp
from rbforge_core.traces import marks
from rbforge_core.traces.step_filter import StepFilter
from rbforge_core.traces.trace import Trace, TraceOverview
from rbforge_core.traces.what_if import WhatIf

PlayMode = Literal["paused", "playing", "following"]
SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)
"""In steps a second."""

# Enough to read a trace of the usual size in one go.
_SLICES_AT_ONCE = 12
_STILL_WRITTEN = timedelta(minutes=1)


class Player:
    """For one thread's use. A `place` counts among the rows that pass the filter.

    A move to a part that has not been read yet stays pending until `work` gets there or another move is made.
    """

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.speed: float = 1
        self.search: StepFilter | None = None
        self.what_if: WhatIf | None = None
        self.edition = 0
        """Rises whenever a row is added or changed."""
        self._row = 0
        self._pending_move: Callable[[], bool] | None = None
        self._notice = ""
        self._touched: int | None = None
        self._generation = trace.generation
        self._unread = True
        self._catch_up()
        self.mode: PlayMode = "following" if _is_live(trace.overview()) else "paused"

    @property
    def rows(self) -> Sequence[int]:
        return self.search.rows if self.search else range(len(self.trace))

    @property
    def place(self) -> int:
        last = max(0, len(self.rows) - 1)
        return last if self.mode == "following" else min(bisect_left(self.rows, self._row), last)

    @property
    def row(self) -> int | None:
        return self.rows[self.place] if self.rows else None

    @property
    def seeking(self) -> bool:
        return self._pending_move is not None

    def take_notice(self) -> str:
        """Why the last move went nowhere, once."""
        notice, self._notice = self._notice, ""
        return notice

    def take_touched(self) -> int | None:
        """The first row that has changed since this was last asked."""
        touched, self._touched = self._touched, None
        return touched

    def poll(self) -> bool:
        """Whether the trace has changed."""
        if not self.trace.poll():
            return False
        self._unread = True
        if self.trace.generation != self._generation:
            self._generation, self._row, self._pending_move = self.trace.generation, 0, None
            self.search = self.search and StepFilter(self.trace, self.search.text)
            self.what_if = self.what_if and WhatIf(self.trace, self.what_if.changes)
        self._catch_up()
        return True

    def work(self) -> bool:
        """Read, search and replay a slice. False if there was nothing to do."""
        busy = self._unread = self._unread and self.trace.work()
        if (touched := self.trace.take_touched()) is not None:
            self.edition += 1
            self._touched = touched if self._touched is None else min(touched, self._touched)
            if self.search:
                self.search.rewind(touched)
        busy |= bool(self.search and self.search.work())
        busy |= bool(self.what_if and self.what_if.work())
        if self._pending_move and self._pending_move():
            self._pending_move, busy = None, True
        return busy

    def select(self, row: int) -> None:
        self._row, self.mode, self._pending_move = row, "paused", None

    def go_to(self, place: int) -> None:
        self.select(self.rows[max(0, min(place, len(self.rows) - 1))] if self.rows else self._row)

    def move(self, by: int) -> None:
        if by < 0 or self.mode != "following":
            self.go_to(self.place + by)

    def follow(self) -> None:
        self.mode, self._pending_move = "following", None

    def pause(self) -> None:
        self.select(self._row if self.row is None else self.row)

    def play_or_pause(self) -> None:
        """From the last step, it plays from the first."""
        if self.mode == "playing" or (self.mode == "following" and not self.trace.overview().ended):
            self.pause()
        else:
            self.go_to(0 if self.place >= len(self.rows) - 1 else self.place)
            self.mode = "playing"

    def advance(self) -> None:
        """Play one step. At the end of what has been written so far, it follows."""
        if self.place < len(self.rows) - 1:
            self._row = self.rows[self.place + 1]
        searched = not self.search or self.search.finished
        if self.place >= len(self.rows) - 1 and self.trace.progress == 1 and searched:
            if self.trace.overview().ended:
                self.pause()
            else:
                self.follow()

    def change_speed(self, by: int) -> None:
        self.speed = SPEEDS[max(0, min(SPEEDS.index(self.speed) + by, len(SPEEDS) - 1))]

    def filter(self, text: str) -> None:
        if not (text := text.strip()):
            # The step that the filter led to stays selected.
            self._row, self.search = self._row if self.row is None else self.row, None
        elif not self.search or self.search.text != text:
            self.search = StepFilter(self.trace, text)
            self._catch_up(slices=2)

    def seek(self, number: int) -> None:
        """Go to the step with this number. A strand names a step before its reply has come, so that waits."""

        def arrived() -> bool:
            overview = self.trace.overview()
            if (row := self.trace.row_of(number)) is not None:
                self._row = row
            elif overview.state == "running" and number == len(self.trace) + 1:
                self._row = max(0, len(self.trace) - 1)
                return False
            elif self.trace.progress == 1 and len(self.trace):
                self._row = len(self.trace) - 1 if number else 0
                self._notice = f"There is no step {number:,} in this trace."
            else:
                return False
            return True

        self._move_when_read(arrived)
        if self.seeking and self.trace.progress == 1:
            self._notice = f"Step {number:,} has not been written yet. It is shown when it is."

    def next_intervention(self, way: Literal[1, -1]) -> None:
        """Among the rows that pass the filter."""
        trace, start = self.trace, self.row or 0
        # The search resumes here as more is read. It stops before the last row, which may gain an alert.
        looked = start + 1

        def arrived() -> bool:
            nonlocal looked
            whole = trace.progress == 1 and (not self.search or self.search.finished)
            known = len(trace) if whole else (self.search.reached if self.search else trace.marked) - 1
            if way < 0 and known < start:
                return False
            found = self._intervention(range(looked, known) if way > 0 else range(start - 1, -1, -1))
            looked = max(looked, known)
            if found is not None:
                self._row = found
            elif whole or way < 0:
                self._notice = f"No {'later' if way > 0 else 'earlier'} step has an intervention."
            return found is not None or whole or way < 0

        self._move_when_read(arrived)

    def recorded_settings(self) -> Mapping[str, Any]:
        """The guardrail settings of the selected step's conversation, else of the first."""
        rows = chain(() if self.row is None else [self.row], range(len(self.trace)))
        conversation = next((one for one in map(self.trace.conversation_of, rows) if one is not None), None)
        return {} if conversation is None else self.trace.settings(conversation)

    def suppose(self, changes: Mapping[str, Any]) -> None:
        """Replay under these settings; with none, stop."""
        if not self.what_if or self.what_if.changes != changes:
            self.what_if = WhatIf(self.trace, changes) if changes else None
            self._catch_up()

    def next_difference(self, *, from_start: bool = False) -> None:
        """Go to a conversation's first differing verdict: the next, else the first of all."""
        start = 0 if from_start or self.row is None else self.row + 1

        def arrived() -> bool:
            if not self.what_if:
                self._notice = "No what-if is on."
                return True
            firsts = self.what_if.firsts
            after = bisect_left(firsts, start)
            if after < len(firsts) or (firsts and self.what_if.finished):
                self._row = firsts[after % len(firsts)]
            return after < len(firsts) or self.what_if.finished

        self._move_when_read(arrived)

    def _intervention(self, span: range) -> int | None:
        rows, marked = self.rows, self.trace.marks
        for row in span:
            if (
                marks.INTERVENTIONS[marked[row]]
                and (at := bisect_left(rows, row)) < len(rows)
                and rows[at] == row
            ):
                return row
        return None

    def _move_when_read(self, move: Callable[[], bool]) -> None:
        self.pause()
        self._pending_move = None if move() else move

    def _catch_up(self, slices: int = _SLICES_AT_ONCE) -> None:
        for _ in range(slices):
            if not self.work():
                return


def _is_live(overview: TraceOverview) -> bool:
    if overview.source == "conversation":
        return True
    if overview.source == "goal":
        return overview.state in ("running", "waiting")
    fresh = overview.updated_at > timestamp(datetime.now(UTC) - _STILL_WRITTEN)
    return not overview.exists or (fresh and (overview.state == "unfinished" or not overview.steps))
