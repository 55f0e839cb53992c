"""The list of a log's rows, of which only those near the selection have been read."""

from collections.abc import Callable, Mapping, Sequence
from typing import Generic, TypeVar

from rbforge_widgets import tones
from rbforge_widgets.lines import Line, labelled, line
from rbforge_widgets.rows import ListPlace, RowList
from rbforge_widgets.text import Text

R = TypeVar("R")


class LogList(RowList[int], Generic[R]):
    """Its items are numbers, and `loaded` holds the rows that have been read for them."""

    def __init__(self, cells: Callable[[int], Sequence[Text]], sign: Callable[[int], Text]) -> None:
        super().__init__([], cells, sign=sign)
        self.loaded: Mapping[int, R] = {}
        self._centred = False

    def lay_out(self) -> None:
        """Set `columns` for the current width."""
        raise NotImplementedError

    def show_rows(
        self, items: Sequence[int], loaded: Mapping[int, R], empty: Sequence[Line], *, new_layout: bool
    ) -> None:
        """Repaints only if something on screen has changed."""
        top = self.index - self.place.row
        same = all(self.loaded.get(item) == loaded.get(item) for item in self.items[top : top + self.page])
        self.loaded = loaded
        if new_layout or not same or not items or items != self.items:
            self.lay_out()
            self.show(items, empty=empty)

    def go_to(self, place: int) -> None:
        """Select the item at this position. After a long jump it is put in the middle of the screen."""
        if place != self.index:
            top = self.index - self.place.row
            self._centred = not top - 1 <= place <= top + self.page
            # `by_user` repaints only the two rows that change.
            super().select_index(place, by_user=not self._centred)
            self._centre()

    def scroll_selection_to(self, screen_row: int) -> None:
        self._centred = False
        self.restore(ListPlace(self.selected, screen_row))

    def on_resize(self) -> None:
        self.lay_out()
        self._centre()

    def _centre(self) -> None:
        if self._centred:
            self.restore(ListPlace(self.selected, self.page // 2))


def nearest_first(place: int, span: int, count: int) -> list[int]:
    """The positions within `span` of `place`, in the order to read them in case time runs out."""
    return sorted(range(max(0, place - span), min(count, place + span)), key=lambda at: abs(at - place))


def message(title: str, more: str, tone: str = tones.STRONG) -> list[Line]:
    """What a list without rows shows."""
    return [line((title, tone)), line((more, tones.QUIET))]


def no_logs(title: str, watched: str, about: str, writers: Mapping[str, str]) -> list[Line]:
    """Says where logs are looked for, what one is, and which commands write one."""
    width = max(map(len, writers)) + 5
    return [
        *message(title, f"Watching {watched}; a new one opens by itself."),
        Line(),
        line(about),
        line("To get one:"),
        *(labelled(line((f"  {how}", tones.ACCENT)).text, who, width=width) for how, who in writers.items()),
        Line(),
    ]
