"""The top line: the five panes, the queue's length, the memory file and the containment in force."""

from collections.abc import Callable

from textual import events
from textual.content import Content

from rbforge_tui.actions import PANES
from rbforge_widgets import tones
from rbforge_widgets.line_widget import LineWidget
from rbforge_widgets.tabs import tab_label
from rbforge_widgets.text import dotted, fit, safe, styled

_SHORTEST_NAME = 8


class TopLine(LineWidget):
    DEFAULT_CSS = "TopLine { height: 1; background: $panel; }"

    def __init__(self, file_name: str, show_pane: Callable[[str], object]) -> None:
        super().__init__()
        self.pane = PANES[0]
        self.queued = 0
        self.containment: tuple[bool, str] | None = None
        """Whether tools are contained, and how; None until it has been probed."""
        self._show_pane = show_pane
        self._file = safe(file_name)

    def on_click(self, event: events.Click) -> None:
        end = 0
        for pane, label in zip(PANES, self._labels(), strict=True):
            if event.x < (end := end + label.cell_length):
                self.app.call_later(self._show_pane, pane)
                return

    def draw(self, y: int, width: int) -> Content:
        panes = Content("").join(self._labels())
        room = width - panes.cell_length - 2
        long, short = self._containment()
        name_room = min(self._file.cell_length, room - short.cell_length - 1)
        cut = fit(self._file, name_room) + " " if name_room >= _SHORTEST_NAME else ""
        ends = (dotted(self._file, long), dotted(self._file, short), styled(cut, short))
        end = next((end for end in ends if end.cell_length <= room), short)
        return fit(panes, width - end.cell_length - 1) + end

    def _labels(self) -> list[Content]:
        count = {"review": f"({self.queued})" if self.queued else ""}
        return [
            tab_label(styled(f"{key} {pane.title()}", (count.get(pane, ""), tones.WARN)), pane == self.pane)
            for key, pane in enumerate(PANES, 1)
        ]

    def _containment(self) -> tuple[Content, Content]:
        if self.containment is None:
            return (safe("probing…", tones.QUIET),) * 2
        contained, summary = self.containment
        if not contained:
            return (safe("UNCONTAINED", tones.ALARM),) * 2
        return styled(("contained", tones.GOOD), (f": {summary}", tones.QUIET)), safe("contained", tones.GOOD)
