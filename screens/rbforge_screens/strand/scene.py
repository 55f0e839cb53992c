"""What the pane asks of a strand, and what it is given to draw. All text in these is untrusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rbforge_core.strand.monitor import Change, EventView, Overview, Row


@dataclass(frozen=True)
class Wanted:
    """With neither `row` nor `event`, the newest row is wanted, whichever that comes to be."""

    path: Path
    row: int | None = None
    event: int | None = None
    filter: str = ""
    reading: int = 0
    """Counts up to have the strand read and verified anew."""

    @property
    def following(self) -> bool:
        return self.row is None and self.event is None


@dataclass(frozen=True)
class Entry:
    """A row, and how it differs from the event before it."""

    row: Row
    moved: tuple[str, ...] = ()
    """The traits whose levels are new."""
    came_on: tuple[str, ...] = ()
    went_off: tuple[str, ...] = ()

    @property
    def alerts(self) -> bool:
        # A habit counts once it is active. At a first firing it is often not bound.
        return self.row.alert or bool(self.came_on)


@dataclass(frozen=True)
class Alert:
    entry: Entry
    view: EventView
    live: bool = False
    """Whether it was written while the strand was being watched."""

    @property
    def habits(self) -> tuple[str, ...]:
        return self.entry.came_on or self.entry.row.habits


@dataclass(frozen=True)
class Upset:
    """The file stopped being the one that had been read."""

    change: Change
    at: float
    events_before: int


@dataclass(frozen=True)
class Scene:
    """`rows` are the indexes that pass the filter, and `place` is the selected one's place among them."""

    wanted: Wanted
    overview: Overview
    rows: Sequence[int]
    place: int
    entries: Mapping[int, Entry]
    view: EventView | None
    """The selected event, or for another kind of line the event before it."""
    alert: Alert | None
    alerts_sought: bool
    """False while recent rows are still being looked through, when a better `alert` may turn up."""
    upset: Upset | None
    halt: str
    """Who paused or retired the strand, and why."""
    searching: bool
    change_before: int | None
    change_after: int | None

    @property
    def selected(self) -> Entry | None:
        return self.entries.get(self.rows[self.place]) if self.rows else None
