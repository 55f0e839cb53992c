"""The viewer's fixed parts: its heading, banner, summary and the rail's title."""

from collections.abc import Callable, Iterable, Sequence

from textual.content import Content

from rbforge_widgets import tones
from rbforge_widgets.line_widget import LineWidget
from rbforge_widgets.text import styled

NOTICE = f"{tones.WARN} bold"
_FILE_CHANGES = {
    "truncated": "the file was cut short",
    "replaced": "the file's content changed",
    "removed": "the file has gone",
    "recreated": "the file is back",
}


class TextPanel(LineWidget):
    """A few rows that are laid out for its width, and repainted only when they change."""

    DEFAULT_CSS = "TextPanel { height: 0; } TextPanel.shaded { background: $surface; }"

    def __init__(self, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._rows_for: Callable[[int], Sequence[Content]] = lambda _width: ()
        self._rows: Sequence[Content] = ()
        self._width = 0

    def show(self, rows_for: Callable[[int], Sequence[Content]], height: int | None = None) -> None:
        """`rows_for(width)` gives the rows. Without `height`, the panel is as high as they are."""
        self._rows_for, before = rows_for, self._rows
        if self.display or height is None:
            self._lay_out(self.size.width or self.app.size.width)
        else:
            self._width = 0
            self.refresh()
        self.styles.height = len(self._rows) if height is None else height
        if len(before) != len(self._rows) or not all(map(Content.is_same, before, self._rows)):
            self.refresh()

    def draw(self, y: int, width: int) -> Content:
        if width != self._width:
            self._lay_out(width)
        return self._rows[y] if y < len(self._rows) else Content("")

    def _lay_out(self, width: int) -> None:
        self._rows, self._width = self._rows_for(width), width


def indented(rows: Iterable[Content]) -> list[Content]:
    return [row.pad_left(1) for row in rows]


def file_change_notice(kind: str, when: str = "") -> Content:
    return styled((f" {kind.upper()} ", f"{NOTICE} reverse"), f" {when}{_FILE_CHANGES[kind]}")
