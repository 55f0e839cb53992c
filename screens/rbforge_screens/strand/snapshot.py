"""What the pane asks of a strand, and the snapshot that answers it. All text in these is untrusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rbforge_core.conversations.records import CallDetail, CallSummary, Conversation
from rbforge_core.strand.monitor import Change, EventView, Overview, Row
from rbforge_core.tools.runs.records import Run


@dataclass(frozen=True)
class StrandQuery:
    """The rows, selection and filter to show. With neither `row` nor `event`, it follows the newest."""

    path: Path = Path()
    """The strand whose lines are the rows, unless `conversation` is set."""
    conversation: str = ""
    """The id of the conversation whose calls are the rows. `row` is then a call's number."""
    row: int | None = None
    event: int | None = None
    filter: str = ""
    rereads: int = 0
    """Raise it to have the strand read and verified again from its start."""

    @property
    def by_call(self) -> bool:
        return bool(self.conversation)

    @property
    def source(self) -> str | Path:
        return self.conversation or self.path

    @property
    def following(self) -> bool:
        return self.row is None and self.event is None


@dataclass(frozen=True)
class EventRow:
    """A row, and how it differs from the event before it."""

    row: Row
    moved: tuple[str, ...] = ()
    """The traits whose levels are new."""
    came_on: tuple[str, ...] = ()
    went_off: tuple[str, ...] = ()

    @property
    def alerts(self) -> bool:
        # An active habit is enough, because a habit is often not yet bound when it first fires.
        return self.row.alert or bool(self.came_on)


@dataclass(frozen=True)
class StrandAlert:
    entry: EventRow
    view: EventView
    live: bool = False
    """Whether it was written while the strand was being watched."""

    @property
    def habits(self) -> tuple[str, ...]:
        return self.entry.came_on or self.entry.row.habits


@dataclass(frozen=True)
class FileChange:
    """The file was truncated, replaced, removed or created again while it was open."""

    change: Change
    at: float
    events_before: int


class CallPage(NamedTuple):
    """A call in full, with its run if it called a forged tool."""

    detail: CallDetail
    run: Run | None


@dataclass(frozen=True)
class StrandSnapshot:
    """`rows` are those that pass the filter, and `place` is the selection's position in them."""

    query: StrandQuery
    overview: Overview
    rows: Sequence[int] = ()
    place: int = 0
    entries: Mapping[int, EventRow] = field(default_factory=dict)
    """For the rows near the selection: a strand's line, or the event that was taken from a call's result."""
    view: EventView | None = None
    """The selected event, or for another kind of line the event before it."""
    alert: StrandAlert | None = None
    alerts_searched: bool = True
    """False while recent rows are still being searched, so `alert` may yet change."""
    file_change: FileChange | None = None
    halt: str = ""
    """Who paused or retired the strand, and why."""
    searching: bool = False
    change_before: int | None = None
    change_after: int | None = None
    conversation: Conversation | None = None
    calls: Mapping[int, Sequence[CallSummary]] = field(default_factory=dict)
    """The calls behind the rows near the selection."""
    pages: Sequence[CallPage] = ()
    """The calls behind the selected row."""
    alerted_call: CallSummary | None = None
    """The call that raised the conversation's alert."""
    lacks_head: bool = False
    """Whether the strand has lost the last line that the ledger saw written."""
    ledger_problem: str = ""

    @property
    def selected(self) -> EventRow | None:
        return self.entries.get(self.rows[self.place]) if self.rows else None

    @property
    def has_strand(self) -> bool:
        return not self.query.by_call or bool(self.conversation and self.conversation.strand)

    @property
    def row_count(self) -> int:
        """Before the filter."""
        return (
            len(self.conversation.numbers)
            if self.conversation and self.query.by_call
            else self.overview.lines
        )

    @property
    def newest(self) -> int:
        """The number of the last call or event."""
        return self.conversation.calls if self.conversation and self.query.by_call else self.overview.events
