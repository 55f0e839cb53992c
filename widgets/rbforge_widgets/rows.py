"""A list of any length that asks only for the rows on screen, and whose selection follows ids."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Self, TypeVar

from textual import events
from textual.content import Content
from textual.geometry import Region
from textual.message import Message

from rbforge_widgets import tones
from rbforge_widgets.line_widget import ScrollingWidget
from rbforge_widgets.lines import Line, empty_message_row
from rbforge_widgets.text import Text, fit, safe, styled

T = TypeVar("T")

_GAP = Content("  ")
_ROWS_KEPT = 300


@dataclass(frozen=True)
class Column:
    title: str = ""
    width: int = 0
    """In cells; 0 shares what the others leave."""
    right: bool = False
    needs: int = 0
    """The column is left out of a list narrower than this."""


class ListPlace(NamedTuple):
    """The selected id and its row on screen."""

    key: Hashable
    row: int


class RowList(ScrollingWidget, Generic[T]):
    """`cells(item)` gives a cell for each column; `sign(item)` is one character beside the cursor.

    Textual's `DataTable` and `OptionList` build every row up front, which takes seconds for a long log.
    """

    @dataclass
    class Moved(Message):
        """The selection is now another item, or none."""

        rows: "RowList[Any]"
        by_user: bool

    def __init__(
        self,
        columns: Sequence[Column],
        cells: Callable[[T], Sequence[Text]],
        *,
        key: Callable[[T], Hashable] = lambda item: item,
        sign: Callable[[T], Text] | None = None,
    ) -> None:
        super().__init__()
        self.columns = columns
        self.items: Sequence[T] = ()
        self.index = 0
        self._cells, self._key, self._sign = cells, key, sign
        self._selected_key: Hashable = None
        self._empty: Sequence[Line] = ()
        self._top = 0
        self._row_cache: dict[tuple[int, int], Content] = {}

    @property
    def selected(self) -> T | None:
        return self.items[self.index] if self.index < len(self.items) else None

    @property
    def page(self) -> int:
        return max(1, self.size.height - self._header_rows)

    @property
    def place(self) -> ListPlace:
        return ListPlace(self._selected_key, self.index - self._top)

    def show(self, items: Sequence[T], *, empty: Sequence[Line] = ()) -> None:
        """Replace the items; any sequence will do, a `range` too. The selected one keeps its screen row."""
        place = self.place
        self.items, self._empty = items, empty
        self.restore(place)

    def restore(self, place: ListPlace) -> None:
        found = self._find(place.key)
        index = min(self.index, len(self.items) - 1) if found is None else found
        self._top = index - place.row
        self.select_index(index)

    def select(self, key: Hashable) -> bool:
        """Select the item with this id, if there is one."""
        if (found := self._find(key)) is not None:
            if not self._top <= found < self._top + self.page:
                self._top = found - self.page // 2
            self.select_index(found)
        return found is not None

    def select_index(self, index: int, *, by_user: bool = False) -> None:
        before, top = self.index, self._top
        self.index = max(0, min(index, len(self.items) - 1))
        self._keep_in_view()
        key = self._key(self.items[self.index]) if self.items else None
        if key != self._selected_key:
            self._selected_key = key
            self.post_message(self.Moved(self, by_user))
        if not by_user:
            self.refresh()
        elif top != self._top:
            super().refresh()
        else:
            rows = (self._header_rows + one - top for one in (before, self.index))
            super().refresh(*(Region(0, y, self.size.width, 1) for y in rows))

    def refresh(self, *regions: Region, **options: bool) -> Self:
        """Drop the cached rows. Cursor moves bypass this method, so that they can reuse them."""
        self._row_cache = {}
        return super().refresh(*regions, **options)

    def move(self, rows: int) -> None:
        if abs(rows) >= self.page - 1 > 1:
            self._top += rows
            self.refresh()
        self.select_index(self.index + rows, by_user=True)

    def action_first(self) -> None:
        self.select_index(0, by_user=True)

    def action_last(self) -> None:
        self.select_index(len(self.items) - 1, by_user=True)

    def on_resize(self) -> None:
        self._keep_in_view()
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and 0 <= (row := offset.y - self._header_rows) < len(self.items) - self._top:
            self.select_index(self._top + row, by_user=True)

    def draw(self, y: int, width: int) -> Content:
        if not self.items:
            return empty_message_row(self._empty, y, width)
        lead = 3 if self._sign else 2
        if (y := y - self._header_rows) < 0:
            titles = self._joined([column.title for column in self.columns], width - lead - 2)
            return titles.pad_left(lead).stylize(tones.QUIET)
        if (index := self._top + y) >= len(self.items):
            return Content("")
        row = self._row(index, width - lead - 2)
        if index == self.index:
            focused = self.in_focus or not self.can_focus
            row = (safe(">", tones.KEY if focused else "") + row[1:]).stylize(
                tones.CURSOR if focused else tones.RESTING
            )
        page = self.page
        return row + self.thumb(y, self._top, page, max(0, len(self.items) - self._top - page))

    def _row(self, index: int, width: int) -> Content:
        if (index, width) not in self._row_cache:
            if len(self._row_cache) > _ROWS_KEPT:
                self._row_cache = {}
            item = self.items[index]
            sign = fit(self._sign(item), 1) if self._sign else ""
            cells = self._joined(self._cells(item), width)
            self._row_cache[index, width] = styled(" ", sign, " ", cells, " ")
        return self._row_cache[index, width]

    @property
    def _header_rows(self) -> int:
        return int(any(column.title for column in self.columns))

    def _joined(self, cells: Sequence[Text], width: int) -> Content:
        whole = self.size.width
        shown = [pair for pair in zip(self.columns, cells, strict=True) if pair[0].needs <= whole]
        spare = width - sum(column.width + 2 for column, _ in shown) + 2
        share = max(4, spare // max(1, sum(not column.width for column, _ in shown)))
        return fit(_GAP.join(fit(cell, col.width or share, right=col.right) for col, cell in shown), width)

    def _keep_in_view(self) -> None:
        if self.size.height:
            self._top = max(self.index - self.page + 1, min(self._top, len(self.items) - self.page))
        self._top = max(0, min(self._top, self.index))

    def _find(self, key: Hashable) -> int | None:
        if key is None:
            return None
        if self.index < len(self.items) and self._key(self.items[self.index]) == key:
            return self.index
        return next((index for index, item in enumerate(self.items) if self._key(item) == key), None)
