"""A trace in a file. One pass finds where each step lies; only those places and the marks stay in memory."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from rbforge_core.agent import payloads
from rbforge_core.agent.events import Event
from rbforge_core.agent.payloads import read_as
from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import InputError
from rbforge_core.debugger import Point, Scorer
from rbforge_core.strand.monitor.following import Change
from rbforge_core.traces import marks
from rbforge_core.traces.lines import LineSpan, TraceLines
from rbforge_core.traces.records import RecordedCalls, TraceKind, TraceRecord, read_record
from rbforge_core.traces.steps import TraceStep, bad_step, step_of
from rbforge_core.traces.trace import FileChangeKind, Trace, TraceOverview, TraceSource

SOURCES: dict[TraceKind, TraceSource] = {
    "goal": "debug log",
    "guardrails": "guardrail trace",
    "forge": "forge trace",
}

_NONE = -1
_SHOWN_OF_BAD_LINE = 2000
_LONGEST_DETAILS = 2000
_LAST_TURN = 10**9
_UNFINISHED = "the last line is unfinished"
_BARE_CR = "the lines end in CR alone; save the file with LF or CRLF"
_FILE_CHANGES: dict[Change, FileChangeKind] = {
    Change.TRUNCATED: "truncated",
    Change.REPLACED: "replaced",
    Change.REMOVED: "removed",
    Change.APPEARED: "recreated",
}


@dataclass(slots=True)
class _ConversationIndex:
    """One conversation's lines, as a linked list from `first` to `last`, since conversations interleave."""

    name: str
    first: int
    last: int
    row: int = _NONE
    turn: int | None = None
    stance: int = _NONE
    last_event: int = 0
    reward: Scorer | list[Point] | None = None


class FileTrace(Trace):
    """Steps are numbered through the whole file, so that an address names one whatever its conversation."""

    def __init__(self, path: Path, target: str) -> None:
        super().__init__()
        self.path, self._target = path, target
        self._lines = TraceLines(path)
        self._begin()
        self._lines.poll()

    def _begin(self) -> None:
        self.marks = bytearray()
        # For each line that is not blank: its bytes, and the next line of its conversation.
        self._starts, self._ends, self._next = array("Q"), array("Q"), array("i")
        # For each row: its first and last line, where it is in the file, its number and the row before.
        self._first, self._last, self._line_numbers = array("i"), array("i"), array("Q")
        self._numbers, self._before = array("Q"), array("i")
        self._owners: list[_ConversationIndex | None] = []
        self._conversations: dict[str, _ConversationIndex] = {}
        self._rest: LineSpan | None = None
        self._rest_fault = ""
        self._bad = 0
        self._source: TraceSource = "file"
        self._state = self._details = self._goal = ""
        self._runner: tuple[str | None, str | None] = (None, None)

    @property
    def progress(self) -> float:
        return self._lines.progress

    @property
    def marked(self) -> int:
        return len(self)

    def poll(self) -> bool:
        problem = self._lines.index.problem
        change = self._lines.poll()
        if change in _FILE_CHANGES:
            if change != Change.APPEARED or self.file_change:
                self.file_change = _FILE_CHANGES[change]
            self.generation += 1
            self._begin()
            self._touch(0)
        return bool(change) or problem != self._lines.index.problem

    def work(self) -> bool:
        lines, rest = self._lines.take(), self._lines.rest
        if lines is None and rest == self._rest:
            return False
        if self._rest:
            self._rest = None
            self.marks.pop()
        self._touch(len(self))
        for span, text in lines or ():
            self._take(span, _parsed(text))
        if rest and (text := self._lines.text(rest.start, rest.end)):
            if isinstance(record := _parsed(text), TraceRecord):
                self._lines.take_rest()
                self._take(rest, record)
            else:
                # A writer may be in mid-line, so this row lasts only until the file grows.
                self._rest = rest
                self._rest_fault = _BARE_CR if isinstance(text, str) and "}\r{" in text else _UNFINISHED
                self.marks.append(marks.BAD_LINE)
        return lines is not None or self._rest is not None or self._lines.rest is None

    def overview(self) -> TraceOverview:
        status = self._lines.index.status
        one_goal = self._goal if len(self._conversations) == 1 else ""
        return TraceOverview(
            target=self._target,
            source=self._source,
            title=f"{self.path.name}: {one_goal}" if one_goal else self.path.name,
            state=self._state if self.progress == 1 else "",
            details=self._details if self.progress == 1 else "",
            steps=self._numbers[-1] if self._numbers else 0,
            updated_at=timestamp(datetime.fromtimestamp(status.st_mtime, UTC)) if status else "",
            model=self._runner[0],
            worker=self._runner[1],
            conversations=len(self._conversations),
            bad_lines=self._bad + bool(self._rest),
            problem=self._lines.index.problem or "",
            exists=status is not None or bool(self._lines.index.problem),
        )

    def step(self, row: int) -> TraceStep:
        if self._rest and row == len(self._first):
            number, start, end = self._rest
            return bad_step(number, self._rest_fault, self._lines.beginning(start, end, _SHOWN_OF_BAD_LINE))
        records, line = [], self._first[row]
        while line != _NONE and line <= self._last[row]:
            if isinstance(record := self._record(line), InputError):
                text = self._lines.beginning(self._starts[line], self._ends[line], _SHOWN_OF_BAD_LINE)
                return bad_step(self._line_numbers[row], str(record), text)
            records.append(record)
            line = self._next[line]
        # A run that stopped before its next reply has left that step's stance among these.
        own = [record for record in records if record.turn == records[-1].turn]
        return step_of(own, self._numbers[row], self._line_numbers[row])

    def row_of(self, number: int) -> int | None:
        row = bisect_left(self._numbers, number)
        return row if number > 0 and row < len(self._numbers) and self._numbers[row] == number else None

    def row_before(self, row: int) -> int | None:
        return self._before[row] if row < len(self._before) and self._before[row] != _NONE else None

    def conversation_of(self, row: int) -> str | None:
        owner = self._owners[row] if row < len(self._owners) else None
        return owner.name if owner else None

    def records(self, conversation: str) -> Iterator[TraceRecord]:
        known, chain = self._conversations.get(conversation), self._next
        line = known.first if known else _NONE
        while line != _NONE and chain is self._next and isinstance(record := self._record(line), TraceRecord):
            yield record
            line = chain[line]

    def points(self, conversation: str) -> list[Point]:
        reward = known.reward if (known := self._conversations.get(conversation)) else None
        return reward.points() if isinstance(reward, Scorer) else reward or []

    def _record(self, line: int) -> TraceRecord | InputError:
        return _parsed(self._lines.text(self._starts[line], self._ends[line]))

    def _take(self, span: LineSpan, record: TraceRecord | InputError) -> None:
        line = len(self._starts)
        self._starts.append(span.start)
        self._ends.append(span.end)
        self._next.append(_NONE)
        number = self._numbers[-1] if self._numbers else 0
        if isinstance(record, InputError):
            self._bad += 1
            self._add_row(span, line, number, marks.BAD_LINE)
            return
        if self._source == "file":
            self._source = SOURCES[record.kind]
        if record.kind == "forge":
            self._add_row(span, line, number + 1, marks.mark_of(record))
            return
        owner = self._chain(record.conversation, line)
        self._place(record, owner, span, number)
        self._note(record)
        if record.event:
            _score(owner, record.event)

    def _chain(self, name: str, line: int) -> _ConversationIndex:
        if owner := self._conversations.get(name):
            self._next[owner.last], owner.last = line, line
        else:
            owner = self._conversations[name] = _ConversationIndex(name, line, line)
        return owner

    def _place(self, record: TraceRecord, owner: _ConversationIndex, span: LineSpan, number: int) -> None:
        """Give the line to a new step, to its conversation's latest, or to none."""
        line, turn = owner.last, record.turn
        same_turn = turn == owner.turn if record.event else record.type == "record"
        lost_verdict = record.event and not same_turn and record.type in ("action", "tool_output")
        is_verdict = isinstance(record.data, payloads.VerdictPayload)
        if is_verdict or lost_verdict:
            # A log of one goal keeps that goal's numbers, even if it began at a resume or has lost a line.
            own = turn if turn and turn < _LAST_TURN and len(self._conversations) == 1 else 0
            self._add_row(span, line, max(number + 1, own), marks.mark_of(record))
            self._owners[-1] = owner if is_verdict else None
            self._before[-1] = owner.row
            if owner.stance != _NONE:
                self._first[-1] = owner.stance
            owner.row, owner.turn, owner.stance = len(self) - 1, turn, _NONE
        elif same_turn and owner.row != _NONE:
            self._last[owner.row] = line
            self.marks[owner.row] |= marks.mark_of(record)
            self._touch(owner.row)
        elif record.type == "stance" or (record.type == "notice" and owner.stance == _NONE):
            owner.stance = line

    def _add_row(self, span: LineSpan, line: int, number: int, mark: int) -> None:
        self._first.append(line)
        self._last.append(line)
        self._line_numbers.append(span.number)
        self._numbers.append(number)
        self._before.append(_NONE)
        self._owners.append(None)
        self.marks.append(mark)

    def _note(self, record: TraceRecord) -> None:
        """The file's state is that of the conversation that wrote last."""
        state, details = "unfinished", ""
        match data := record.data:
            case payloads.GoalPayload():
                self._goal = data.goal[:_LONGEST_DETAILS]
            case payloads.StartPayload():
                self._runner = (data.model or None, data.worker or None)
            case payloads.EndPayload():
                state, details = data.reason[:40], data.details
            case RecordedCalls(done=True):
                state = "done"
            case payloads.VerdictPayload(action="fatal") if record.kind == "guardrails":
                state, details = "fatal", data.reason
        self._state, self._details = state, details[:_LONGEST_DETAILS]


def _parsed(text: str | InputError) -> TraceRecord | InputError:
    try:
        return read_record(text) if isinstance(text, str) else text
    except InputError as error:
        return error


def _score(owner: _ConversationIndex, event: Event) -> None:
    owner.reward = Scorer() if owner.reward is None else owner.reward
    if isinstance(scorer := owner.reward, Scorer) and event.id > owner.last_event:
        owner.last_event = event.id
        scorer.add(event)
        if event.type == "termination" and read_as(payloads.EndPayload, event.payload).reason == "done":
            # Such a goal cannot be resumed, and a log may hold thousands.
            owner.reward = scorer.points()
