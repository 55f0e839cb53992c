"""The log viewer's layout: a heading, then the rows and the rail beside the selected row's detail."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from textual.content import Content
from textual.widget import Widget

from rbforge_screens.log_viewer.panel import TextPanel
from rbforge_screens.log_viewer.rail import Rail, RailFormat
from rbforge_screens.log_viewer.rows import LogList, message
from rbforge_widgets import tones
from rbforge_widgets.split import Side, Split
from rbforge_widgets.text import counted, fit, rule, safe

T = TypeVar("T")


class LogViewer(Widget, Generic[T]):
    """`rows` and `summary` are in `listing`. The summary replaces the detail when only one side fits."""

    DEFAULT_CSS = "LogViewer { width: 1fr; height: 1fr; } LogViewer FilterField { background: $surface; }"

    def __init__(
        self,
        rail_format: RailFormat[T],
        *,
        banners: Sequence[Widget] = (),
        listing: Sequence[Widget],
        rows: LogList[Any],
        summary: Widget,
        detail: Sequence[Widget],
        share: float,
        most: int,
    ) -> None:
        self.heading, self.rail, self.rail_title = TextPanel(), Rail(rail_format), TextPanel()
        self.split = Split(Side(*listing, self.rail_title, self.rail), Side(*detail), share=share, most=most)
        super().__init__(self.heading, *banners, self.split)
        self.has_detail = self._has_log = False
        self._rows, self._summary = rows, summary
        self._has_summary = summary.display = False

    def on_mount(self) -> None:
        self.split.set_alone(True)

    def show_sides(self, *, has_rows: bool, has_detail: bool, has_summary: bool) -> None:
        # Showing the list moves the focus, which a hidden pane must not do.
        if not has_detail and self.split.in_detail and self.parent and self.parent.display:
            self.split.show_list()
        self.split.set_alone(not has_rows)
        self._has_log, self.has_detail, self._has_summary = True, has_detail, has_summary
        self.on_split_arranged()

    def show_failure(self, title: str, cause: str) -> None:
        """A log that is already on screen stays there."""
        if not self._has_log:
            self._rows.show((), empty=message(title, cause, tones.ALARM))

    def on_split_arranged(self) -> None:
        self._summary.display = self._has_summary and not self.split.second.display

    def show_rail_title(self, hints: Sequence[Content]) -> None:
        """A rule above the rail. If the rail never fits a short screen, a plain row stands for it there."""
        rail = self.rail
        count = safe(
            counted(len(rail.items), rail.format.listed_as or rail.format.noun).upper(), f"{tones.QUIET} bold"
        )
        title = Content("  ").join([count, *hints])
        self.rail_title.set_class(not rail.display, "shaded")
        self.rail_title.show(
            lambda width: [rule(width, title) if rail.display else fit(title.pad_left(1), width)],
            height=int(rail.display or (bool(rail.items) and not rail.format.on_short_screen)),
        )
