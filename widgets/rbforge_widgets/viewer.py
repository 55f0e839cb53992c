"""A read-only view of lines that wraps only those on screen."""

from collections.abc import Sequence
from itertools import chain

from textual.cache import LRUCache
from textual.content import Content

from rbforge_widgets import tones
from rbforge_widgets.line_widget import ScrollingWidget
from rbforge_widgets.lines import Line, wrap
from rbforge_widgets.text import fit

TextPlace = tuple[int, int]
"""A line's index, and a row of that line as it is wrapped."""

_CONTEXT = 3


class TextView(ScrollingWidget):
    """It is not a `ScrollView`, which needs the total height and so would have every line wrapped."""

    def __init__(self, lines: Sequence[Line] = (), *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.lines = lines
        self.marked: int | None = None
        """The index of the line last jumped to."""
        self._top: TextPlace = (0, 0)
        self._wrapped: LRUCache[tuple[int, int], list[Content]] = LRUCache(512)
        self._page: list[TextPlace] = []
        self._page_for: object = None

    @property
    def place(self) -> TextPlace:
        return self._top

    @property
    def at_end(self) -> bool:
        """Whether the last row is on screen."""
        page = self._places()
        return not page or self._step(page[-1], 1) == page[-1]

    def show(self, lines: Sequence[Line], *, keep_place: bool = False) -> None:
        """Replace the lines. `keep_place` keeps the scroll position, for an update of the same text."""
        self.lines = lines
        self._wrapped.clear()
        self._page_for = None
        if not keep_place:
            self.marked = None
        self.restore(self._top if keep_place else (0, 0))

    def restore(self, place: TextPlace) -> None:
        self._top = place
        self.refresh()

    def move(self, rows: int) -> None:
        if page := self._places():
            self.restore(min(self._step(page[0], rows), self._last_top()))

    def action_first(self) -> None:
        self.restore((0, 0))

    def action_last(self) -> None:
        self.restore((len(self.lines), 0))

    def go_to(self, index: int) -> None:
        """Bring the line at `index` into view, and point at it."""
        self.marked = index
        in_view = (index, 0) in self._places()[:-_CONTEXT]
        self.restore(self._top if in_view else self._step((index, 0), -min(_CONTEXT, self.page // 3)))

    def go_to_number(self, number: int) -> None:
        """Go to the source line with this number, if it is shown."""
        found = next((index for index, line in enumerate(self.lines) if line.number == number), None)
        if found is not None:
            self.go_to(found)

    def next_mark(self, step: int = 1) -> bool:
        """Go to the next mark, or with -1 the one before. False if there is none."""
        count = len(self.lines)
        start = self.marked if self.marked is not None else -1 if step > 0 else count
        ahead = range(start + step, count if step > 0 else -1, step)
        order = chain(ahead, range(count)[::step])
        found = next((index for index in order if index < count and self.lines[index].mark), None)
        if found is not None:
            self.go_to(found)
        return found is not None

    def draw(self, y: int, width: int) -> Content:
        page = self._places()
        if y >= len(page):
            return Content("")
        index, row = page[y]
        text = fit(self._rows(index)[row], width - 2)
        pointed = index == self.marked and not row
        lead = Content.styled(">", tones.KEY) if pointed else Content(" ")
        after = 0 if self.at_end else len(self.lines) - page[-1][0]
        shown = lead + (text.stylize(tones.RESTING) if pointed else text)
        return shown + self.thumb(y, sum(page[0]), len(page), after)

    def _rows(self, index: int) -> list[Content]:
        key = (index, (self.size.width or self.app.size.width) - 2)
        if (rows := self._wrapped.get(key)) is None:
            rows = self._wrapped[key] = wrap(self.lines[index], key[1])
        return rows

    def _places(self) -> list[TextPlace]:
        """The place of each row on screen."""
        wanted = (self._top, self.size, len(self.lines))
        if self._page_for != wanted:
            self._page_for, self._page = wanted, []
            if self.lines:
                index, row = min(self._top, self._last_top())
                self._page = [(index, min(row, len(self._rows(index)) - 1))]
                while (
                    len(self._page) < self.page and (then := self._step(self._page[-1], 1)) > self._page[-1]
                ):
                    self._page.append(then)
        return self._page

    def _last_top(self) -> TextPlace:
        last = len(self.lines) - 1
        if self._top[0] + 3 * self.page < last:
            # Far from the end an estimate is enough, and the last page need not be wrapped.
            return (last - self.page, 0)
        return self._step((last, len(self._rows(last)) - 1), 1 - self.page)

    def _step(self, place: TextPlace, rows: int) -> TextPlace:
        index, row = place[0], place[1] + rows
        while row < 0 < index:
            index -= 1
            row += len(self._rows(index))
        while row >= len(self._rows(index)) and index < len(self.lines) - 1:
            row -= len(self._rows(index))
            index += 1
        return index, max(0, min(row, len(self._rows(index)) - 1))
