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
from rbforge_core.strand.log.lines import Line
from rbforge_core.strand.log.replay import Cursor, Replayer, Step, UnknownLineError
from rbforge_core.strand.monitor.following import LineIndex

# The most lines replayed just to reach a stretch: a little over the usual gap between checkpoints.
REACH = 1200
_MOST_FRAMES = 600
_MOST_SNAPSHOTS = 2048
_MOST_GISTS = 20_000


class Mark(NamedTuple):
    """A point to go on from, with the habits that were active at its last event."""

    cursor: Cursor
    habits: tuple[str, ...]


class Frame(NamedTuple):
    """A replayed line: the state before it, its stance if it is an event, and the point after it."""

    before: Json
    stance: Json | None
    mark: Mark


class Gist(NamedTuple):
    """The traits' levels and the active habits. Few distinct ones occur, so each is stored once."""

    levels: tuple[str, ...]
    habits: tuple[str, ...]


class Playback:
    def __init__(self, index: LineIndex, replayer: Replayer) -> None:
        self.persona = replayer.engine.persona
        self.traits = [of.id for of in self.persona.variables if of.kind == "trait"]
        self.start = Mark(replayer.start, tuple(habit.id for habit in self.persona.habits if not habit.when))
        self.faults: dict[int, str] = {}
        self.changed = bytearray()
        self._index = index
        self._replayer = replayer
        self._frames: OrderedDict[int, Frame] = OrderedDict()
        self._snapshots = {0: self.start}
        self._stride = 32
        self._gist_numbers = array("I")
        self._gists: list[Gist | None] = [None]
        self._numbers_of: dict[Gist, int] = {}

    def gist(self, at: int) -> Gist | None:
        if (frame := self._frames.get(at)) and frame.stance:
            return Gist(self._levels(frame.mark.cursor.state), frame.mark.habits)
        return self._gists[self._gist_numbers[at]] if at < len(self._gist_numbers) else None

    def advance(self, at: int, mark: Mark, text: bytes) -> Frame:
        """Replay line `at`, which follows `mark`. DivergenceError says why it cannot be."""
        step = self._replayer.advance(mark.cursor, text)
        habits = tuple(step.stance["habits"]["active"]) if step.stance else mark.habits
        frame = Frame(mark.cursor.state, step.stance, Mark(step.cursor, habits))
        if step.stance:
            self._note(
                at, Gist(self._levels(step.state), habits), Gist(self._levels(frame.before), mark.habits)
            )
        if at % self._stride == 0:
            self._snapshot(at, frame.mark)
        return frame

    def frames(self, file: BinaryIO, start: int, stop: int) -> dict[int, Frame]:
        """The frames of the lines in a range, less those that no replay can reach yet."""
        found = {at: self._frames[at] for at in range(start, stop) if at in self._frames}
        missing = [at for at in range(start, stop) if at not in found]
        if missing:
            found.update(self._play(file, missing[0], missing[-1] + 1))
        return found

    def last_checkpoint(self, file: BinaryIO, since: int, before: int) -> tuple[int, Mark] | None:
        offsets = self._index.offsets
        for line, step in self._replayer.checkpoints(file, offsets[before], offsets[since]):
            return bisect_left(offsets, line.start), _mark_at_checkpoint(step)
        return None

    def _play(self, file: BinaryIO, start: int, stop: int) -> dict[int, Frame]:
        origin, mark = self._origin(file, start)
        played = {}
        previous: Line | None = None
        for at, line in self._index.lines(file, origin + 1 if mark else start - 1, stop):
            if mark:
                try:
                    frame = self.advance(at, mark, line.text)
                except UnknownLineError:
                    mark = None
                except DivergenceError as error:
                    self.faults[at], mark = str(error), None
                else:
                    mark = frame.mark
                    self._keep(at, frame)
                    played.update({at: frame} if at >= start else {})
            elif previous and line.text.startswith(CHECKPOINT_OPENING):
                step = self._replayer.resume(previous, line)
                mark = _mark_at_checkpoint(step) if step else None
            previous = line
        return played

    def _origin(self, file: BinaryIO, start: int) -> tuple[int, Mark | None]:
        # Snapshots thin out on a very long strand; the reach must still span the gap between two.
        floor = max(0, start - max(REACH, self._stride))
        for at in range(start - 1, floor - 1, -1):
            if mark := self._frames[at].mark if at in self._frames else self._snapshots.get(at):
                return self.last_checkpoint(file, at, start) or (at, mark)
        return self.last_checkpoint(file, floor, start) or (floor, None)

    def _keep(self, at: int, frame: Frame) -> None:
        self._frames[at] = frame
        self._frames.move_to_end(at)
        if len(self._frames) > _MOST_FRAMES:
            self._frames.popitem(last=False)

    def _snapshot(self, at: int, mark: Mark) -> None:
        self._snapshots[at] = mark
        if len(self._snapshots) > _MOST_SNAPSHOTS:
            self._stride *= 2
            self._snapshots = {
                line: kept for line, kept in self._snapshots.items() if line % self._stride == 0
            }

    def _note(self, at: int, gist: Gist, previous: Gist) -> None:
        if (short := len(self._index) - len(self.changed)) > 0:
            self.changed.extend(bytes(short))
            self._gist_numbers.extend(array("I", [0]) * short)
        if gist not in self._numbers_of and len(self._gists) <= _MOST_GISTS:
            self._numbers_of[gist] = len(self._gists)
            self._gists.append(gist)
        self._gist_numbers[at] = self._numbers_of.get(gist, 0)
        self.changed[at] = gist != previous

    def _levels(self, state: Json) -> tuple[str, ...]:
        return tuple(map(state["prev"].__getitem__, self.traits))


def _mark_at_checkpoint(step: Step) -> Mark:
    # Its stance matches the logged digest, but that says nothing of its shape.
    habits = step.entry.record["stance"].get("habits")
    active = habits.get("active") if isinstance(habits, dict) else None
    return Mark(step.cursor, tuple(map(str, active)) if isinstance(active, list) else ())
