"""The rail: a short list of the workspace's logs, under the rows of the open one."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rbforge_widgets import tones
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.text import Text, safe

T = TypeVar("T")

_SHORT_SCREEN = 30


@dataclass(frozen=True)
class RailFormat(Generic[T]):
    """How the rail shows one kind of log. Each row ends with the log's age."""

    noun: str
    key: Callable[[T], Hashable]
    columns: Callable[[Sequence[T]], Sequence[Column]]
    cells: Callable[[T], Sequence[Text]]
    age: Callable[[T], str]
    screen_rows_each: int
    """The rail may have one row for this many rows of the screen."""
    on_short_screen: bool
    """Whether a short screen still shows the rail when there are several logs."""
    listed_as: str = ""
    """What the rail's title calls a row, if not by `noun`."""
    parent: Callable[[T], Hashable] = lambda _log: None
    """The key of the log that this one is listed under."""


class Rail(RowList[T]):
    """Filled in the order of the first listing. After that, new logs join the top and nothing moves."""

    def __init__(self, format: RailFormat[T]) -> None:
        super().__init__([], self._row_cells, key=format.key)
        self.format = format
        self.listed = False
        self._found: Sequence[T] = ()
        self._open: T | None = None
        self._ages: list[str] = []
        self.display = False

    def set_found(self, logs: Sequence[T]) -> list[T]:
        """Take a listing, and return the logs that have appeared since an earlier one."""
        known = set(map(self.format.key, self.items if self.listed else logs))
        self._found = logs
        self._arrange(self.items if self.listed else ())
        self.listed = True
        return [log for log in logs if self.format.key(log) not in known]

    def set_open(self, log: T) -> None:
        """The open log is always listed, even if it is outside the workspace or has been deleted."""
        if log != self._open:
            self._open = log
            self._arrange(self.items)
        if self.place.key != self.format.key(log):
            self.select(self.format.key(log))

    def refresh_ages(self) -> None:
        near = self.items[max(0, self.index - self.page) : self.index + self.page]
        if (ages := list(map(self.format.age, near))) != self._ages:
            self._ages = ages
            self.refresh()

    def fit_height(self) -> None:
        count, rows = len(self.items), self.app.size.height
        self.styles.height = max(1, min(count, rows // self.format.screen_rows_each))
        self.display = count > 0 if rows >= _SHORT_SCREEN else count > 1 and self.format.on_short_screen

    def _arrange(self, order: Sequence[T]) -> None:
        logs = {self.format.key(log): log for log in self._found}
        if self._open is not None:
            logs[self.format.key(self._open)] = self._open
        kept = [logs.pop(key) for key in map(self.format.key, order) if key in logs]
        if (items := self._under_parents([*logs.values(), *kept])) != self.items:
            self.columns = [*self.format.columns(items), Column("", 4, right=True)]
            self.show(items)
            self.fit_height()

    def _under_parents(self, logs: Sequence[T]) -> list[T]:
        places = {self.format.key(log): place for place, log in enumerate(logs)}

        def position(log: T) -> tuple[int, bool]:
            parent = self.format.parent(log)
            return places.get(parent, places[self.format.key(log)]), parent in places

        return sorted(logs, key=position)

    def _row_cells(self, log: T) -> list[Text]:
        return [*self.format.cells(log), safe(self.format.age(log), tones.QUIET)]
