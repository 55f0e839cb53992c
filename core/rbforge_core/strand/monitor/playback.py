"""Replaying any stretch of a strand on demand, in bounded memory.

A replay starts from the nearest of: a recent frame, a snapshot left by an earlier replay, or a checkpoint.
Of the rest of the strand it keeps five bytes a line, enough to draw rows and to find changes.
"""

from array import array
from bisect import bisect_left
from collections import OrderedDict
from typing import BinaryIO, NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.strand.errors import DivergenceError
from rbforge_core.strand.log.chain import CHECKPOINT_OPENING
from rbforge_core.strand.log.lines import RawLine
from rbforge_core.strand.log.replay import Cursor, ReplayedLine, Replayer, UnknownLineError
from rbforge_core.strand.monitor.following import LineIndex

# The most lines replayed just to reach a stretch: a little over the usual gap between checkpoints.
REACH = 1200
_MOST_FRAMES = 600
_MOST_SNAPSHOTS = 2048
_MOST_SUMMARIES = 20_000


class ResumePoint(NamedTuple):
    """A point to resume a replay from, with the habits that were active at its last event."""

    cursor: Cursor
    habits: tuple[str, ...]


class ReplayFrame(NamedTuple):
    """A replayed line: the state before it, its stance if it is an event, and the point after it."""

    before: Json
    stance: Json | None
    point: ResumePoint


class StanceSummary(NamedTuple):
    """The traits' levels and the active habits. Few distinct ones occur, so each is stored once."""

    levels: tuple[str, ...]
    habits: tuple[str, ...]


class Playback:
    def __init__(self, index: LineIndex, replayer: Replayer) -> None:
        self.persona = replayer.engine.persona
        self.traits = [of.id for of in self.persona.variables if of.kind == "trait"]
        always_active = tuple(habit.id for habit in self.persona.habits if not habit.when)
        self.start = ResumePoint(replayer.start, always_active)
        self.faults: dict[int, str] = {}
        self.changed = bytearray()
        self._index = index
        self._replayer = replayer
        self._frames: OrderedDict[int, ReplayFrame] = OrderedDict()
        self._snapshots = {0: self.start}
        self._stride = 32
        self._summary_numbers = array("I")
        self._summaries: list[StanceSummary | None] = [None]
        self._numbers_of: dict[StanceSummary, int] = {}

    def summary(self, at: int) -> StanceSummary | None:
        if (frame := self._frames.get(at)) and frame.stance:
            return self._summary_at(frame.point)
        return self._summaries[self._summary_numbers[at]] if at < len(self._summary_numbers) else None

    def advance(self, at: int, point: ResumePoint, text: bytes) -> ReplayFrame:
        """Replay line `at`, which follows `point`. DivergenceError says why it cannot be."""
        step = self._replayer.advance(point.cursor, text)
        habits = tuple(step.stance["habits"]["active"]) if step.stance else point.habits
        frame = ReplayFrame(point.cursor.state, step.stance, ResumePoint(step.cursor, habits))
        if step.stance:
            self._note(at, self._summary_at(frame.point), self._summary_at(point))
        if at % self._stride == 0:
            self._snapshot(at, frame.point)
        return frame

    def frames(self, file: BinaryIO, start: int, stop: int) -> dict[int, ReplayFrame]:
        """The frames of the lines in a range, less those that no replay can reach yet."""
        found = {at: self._frames[at] for at in range(start, stop) if at in self._frames}
        missing = [at for at in range(start, stop) if at not in found]
        if missing:
            found.update(self._play(file, missing[0], missing[-1] + 1))
        return found

    def last_checkpoint(self, file: BinaryIO, since: int, before: int) -> tuple[int, ResumePoint] | None:
        offsets = self._index.offsets
        if found := self._replayer.last_checkpoint(file, offsets[before], offsets[since]):
            line, step = found
            return bisect_left(offsets, line.start), _point_at_checkpoint(step)
        return None

    def _play(self, file: BinaryIO, start: int, stop: int) -> dict[int, ReplayFrame]:
        origin, point = self._origin(file, start)
        played = {}
        previous: RawLine | None = None
        for at, line in self._index.lines(file, origin + 1 if point else start - 1, stop):
            if point:
                try:
                    frame = self.advance(at, point, line.text)
                except UnknownLineError:
                    point = None
                except DivergenceError as error:
                    self.faults[at], point = str(error), None
                else:
                    point = frame.point
                    self._keep(at, frame)
                    if at >= start:
                        played[at] = frame
            elif previous and line.text.startswith(CHECKPOINT_OPENING):
                step = self._replayer.resume(previous, line)
                point = _point_at_checkpoint(step) if step else None
            previous = line
        return played

    def _origin(self, file: BinaryIO, start: int) -> tuple[int, ResumePoint | None]:
        # Snapshots thin out on a very long strand, so look back at least as far as the gap between two.
        floor = max(0, start - max(REACH, self._stride))
        for at in range(start - 1, floor - 1, -1):
            if point := self._frames[at].point if at in self._frames else self._snapshots.get(at):
                return self.last_checkpoint(file, at, start) or (at, point)
        return self.last_checkpoint(file, floor, start) or (floor, None)

    def _keep(self, at: int, frame: ReplayFrame) -> None:
        self._frames[at] = frame
        self._frames.move_to_end(at)
        if len(self._frames) > _MOST_FRAMES:
            self._frames.popitem(last=False)

    def _snapshot(self, at: int, point: ResumePoint) -> None:
        self._snapshots[at] = point
        if len(self._snapshots) > _MOST_SNAPSHOTS:
            self._stride *= 2
            self._snapshots = {
                line: kept for line, kept in self._snapshots.items() if line % self._stride == 0
            }

    def _note(self, at: int, summary: StanceSummary, previous: StanceSummary) -> None:
        if (short := len(self._index) - len(self.changed)) > 0:
            self.changed.extend(bytes(short))
            self._summary_numbers.extend(array("I", [0]) * short)
        if summary not in self._numbers_of and len(self._summaries) <= _MOST_SUMMARIES:
            self._numbers_of[summary] = len(self._summaries)
            self._summaries.append(summary)
        self._summary_numbers[at] = self._numbers_of.get(summary, 0)
        self.changed[at] = summary != previous

    def _summary_at(self, point: ResumePoint) -> StanceSummary:
        levels = point.cursor.state["prev"]
        return StanceSummary(tuple(map(levels.__getitem__, self.traits)), point.habits)


def _point_at_checkpoint(step: ReplayedLine) -> ResumePoint:
    # Its stance matches the logged digest, but that says nothing of its shape.
    habits = step.entry.record["stance"].get("habits")
    active = habits.get("active") if isinstance(habits, dict) else None
    return ResumePoint(step.cursor, tuple(map(str, active)) if isinstance(active, list) else ())
