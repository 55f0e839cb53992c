"""The top line: the five panes, the queue, any alert, the memory file and the containment in force."""

from collections.abc import Callable, Sequence

from textual import events
from textual.content import Content

from rbforge_tui.actions import PANES
from rbforge_widgets import tones
from rbforge_widgets.line_widget import LineWidget
from rbforge_widgets.tabs import tab_label
from rbforge_widgets.text import counted, dotted, fit, safe, styled

_SHORTEST_NAME = 8


class TopLine(LineWidget):
    DEFAULT_CSS = "TopLine { height: 1; background: $panel; }"

    def __init__(self, file_name: str, show_pane: Callable[[str], object]) -> None:
        super().__init__()
        self.pane = PANES[0]
        self.queued = 0
        self.containment: tuple[bool, str] | None = None
        """Whether tools are contained, and how; None until it has been probed."""
        self.alerted: Sequence[str] = ()
        """The names of the agents that have an alert."""
        self.alert_key = ""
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
        choices = self._alert_ends(short) if self.alerted else [*ends, short]
        end = next((end for end in choices if end.cell_length <= room), choices[-1])
        return fit(panes, width - end.cell_length - 1) + end

    def _alert_ends(self, containment: Content) -> list[Content]:
        """The longest first. Where both do not fit, `contained` gives way, but its opposite never does."""
        count, key = len(self.alerted), self.alert_key
        alerts = "alert" if count == 1 else counted(count, "alert")
        named, plain, short = (
            safe(f" {text} ", f"{tones.ALARM} reverse")
            for text in (
                f"alert from {self.alerted[0]}: press {key}",
                f"{alerts}: press {key}",
                f"{key} {alerts}",
            )
        )
        ends = [styled(alert, " ", containment) for alert in [named] * (count == 1) + [plain]]
        if self.containment and not self.containment[0]:
            return [*ends, styled(short, " ", containment)]
        return [*ends, plain, short]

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
