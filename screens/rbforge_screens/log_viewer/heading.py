"""The rows at the top of the viewer, which describe the log as a whole."""

from collections.abc import Callable, Sequence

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


class LogHeading(LineWidget):
    DEFAULT_CSS = "LogHeading { height: 0; }"

    def __init__(self) -> None:
        super().__init__()
        self._rows_for: Callable[[int], Sequence[Content]] = lambda _width: ()
        self._rows: Sequence[Content] = ()

    def show(self, rows_for: Callable[[int], Sequence[Content]]) -> None:
        """`rows_for(width)` lays the rows out, and is called again when the width changes."""
        self._rows_for = rows_for
        rows = rows_for(self.app.size.width - 2)
        if len(rows) != len(self._rows):
            self.styles.height = len(rows)
        elif all(map(Content.is_same, rows, self._rows)):
            return
        self._rows = rows
        self.refresh()

    def on_resize(self) -> None:
        self.show(self._rows_for)

    def draw(self, y: int, width: int) -> Content:
        return self._rows[y].pad_left(1) if y < len(self._rows) else Content("")


def file_change_notice(kind: str, when: str = "") -> Content:
    return styled((f" {kind.upper()} ", f"{NOTICE} reverse"), f" {when}{_FILE_CHANGES[kind]}")
