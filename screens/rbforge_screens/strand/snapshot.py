"""What the pane asks of a strand, and the snapshot that answers it. All text in these is untrusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rbforge_core.strand.monitor import Change, EventView, Overview, Row


@dataclass(frozen=True)
class StrandQuery:
    """The strand, selection and filter to show. With neither `row` nor `event`, it follows the newest."""

    path: Path
    row: int | None = None
    event: int | None = None
    filter: str = ""
    rereads: int = 0
    """Raise it to have the strand read and verified again from its start."""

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


@dataclass(frozen=True)
class StrandSnapshot:
    """`rows` are the indexes that pass the filter, and `place` is the selection's position in them."""

    query: StrandQuery
    overview: Overview
    rows: Sequence[int]
    place: int
    entries: Mapping[int, EventRow]
    view: EventView | None
    """The selected event, or for another kind of line the event before it."""
    alert: StrandAlert | None
    alerts_searched: bool
    """False while recent rows are still being searched, so `alert` may yet change."""
    file_change: FileChange | None
    halt: str
    """Who paused or retired the strand, and why."""
    searching: bool
    change_before: int | None
    change_after: int | None

    @property
    def selected(self) -> EventRow | None:
        return self.entries.get(self.rows[self.place]) if self.rows else None
