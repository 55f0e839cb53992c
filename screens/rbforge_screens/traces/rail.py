"""The rail: the workspace's goals and trace files, and how each stands."""

from collections.abc import Callable, Sequence

from textual.content import Content

from rbforge_core.base.clock import age
from rbforge_core.traces import TraceOverview
from rbforge_screens.traces import words
from rbforge_widgets import tones
from rbforge_widgets.line_widget import LineWidget
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.text import Text, counted, dotted, fit, rule, safe, styled

_SCREEN_ROWS_EACH = 7
_SHORT_SCREEN = 30
_COLUMNS = (Column(), Column("", 13), Column("", 11, right=True, needs=60), Column("", 4, right=True))


class Rail(RowList[TraceOverview]):
    """Newest first when it is first filled. After that, arrivals join the top and nothing is reordered."""

    def __init__(self) -> None:
        super().__init__(_COLUMNS, _columns_of, key=lambda trace: trace.target)
        self.listed = False
        self._found: dict[str, TraceOverview] = {}
        self._open: TraceOverview | None = None
        self._ages: list[str] = []
        self.display = False

    def found(self, traces: Sequence[TraceOverview]) -> list[TraceOverview]:
        """Take in a listing, and return the traces that are new to the rail."""
        known = {trace.target for trace in self.items}
        self._found = {trace.target: trace for trace in traces}
        self._arrange(self.items if self.listed else ())
        self.listed = True
        return [trace for trace in traces if trace.target not in known]

    def opened(self, overview: TraceOverview) -> None:
        """The open trace is always listed, wherever it lies and even when it has gone."""
        if overview != self._open:
            self._open = overview
            self._arrange(self.items)
        if not self.selected or self.selected.target != overview.target:
            self.select(overview.target)

    def fit_height(self) -> None:
        """On a short screen its title has to stand for it."""
        count, rows = len(self.items), self.app.size.height
        self.styles.height = max(1, min(count, rows // _SCREEN_ROWS_EACH))
        self.display = count > 0 and rows >= _SHORT_SCREEN

    def title(self, hint: Callable[[str, str], Content]) -> Content:
        others = (one for one in self.items if not self._open or one.target != self._open.target)
        running = None if self.display else next((one for one in others if one.state == "running"), None)
        count = (counted(len(self.items), "trace").upper(), f"{tones.QUIET} bold")
        keys = [hint("choose", "open"), *([hint("next_trace", "next")] if self.items[1:] else [])]
        last = (
            styled(words.state(running), " ", words.title(running))
            if running
            else hint("start", "start a goal")
        )
        return Content("  ").join([styled(count), *keys, last])

    def _arrange(self, order: Sequence[TraceOverview]) -> None:
        traces = self._found | ({self._open.target: self._open} if self._open else {})
        kept = [traces.pop(trace.target) for trace in order if trace.target in traces]
        items = [*traces.values(), *kept]
        ages = [age(trace.updated_at) for trace in items]
        if items != self.items or ages != self._ages:
            self._ages = ages
            self.show(items)
            self.fit_height()


class RailTitle(LineWidget):
    """A rule over the rail. Where the rail has no room, a plain row."""

    DEFAULT_CSS = "RailTitle { height: 1; } RailTitle.alone { background: $surface; }"

    def __init__(self) -> None:
        super().__init__()
        self._title = Content("")
        self.display = False

    def show(self, rail: Rail, hint: Callable[[str, str], Content]) -> None:
        self.display = bool(rail.items)
        self.set_class(not rail.display, "alone")
        if (title := rail.title(hint)) != self._title:
            self._title = title
            self.refresh()

    def draw(self, y: int, width: int) -> Content:
        return fit(self._title.pad_left(1), width) if self.has_class("alone") else rule(width, self._title)


def about(trace: TraceOverview) -> Content:
    """For a list that has one column to spare."""
    steps = None if trace.steps is None else counted(trace.steps, "step")
    worker = f"on {trace.worker}" if trace.worker else None
    written = f"{age(trace.updated_at)} ago" if trace.updated_at else None
    return dotted(words.state(trace) or trace.source, worker, steps, written)


def _columns_of(trace: TraceOverview) -> list[Text]:
    worker = (f"on {trace.worker}  ", tones.ACCENT) if trace.worker else ""
    steps = "" if trace.steps is None else counted(trace.steps, "step")
    return [
        styled(worker, words.title(trace)),
        words.state(trace) or safe(trace.source, tones.QUIET),
        safe(steps if len(steps) <= _COLUMNS[2].width else steps.split()[0], tones.QUIET),
        safe(age(trace.updated_at) if trace.updated_at else "-", tones.QUIET),
    ]
