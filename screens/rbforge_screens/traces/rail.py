"""How the rail and the picker show a goal or a trace file."""

from textual.content import Content

from rbforge_core.base.clock import age
from rbforge_core.traces import TraceOverview
from rbforge_screens.log_viewer.rail import RailFormat
from rbforge_screens.traces import words
from rbforge_widgets import tones
from rbforge_widgets.rows import Column
from rbforge_widgets.text import Text, counted, dotted, safe, styled

_COLUMNS = (Column(), Column("", 13), Column("", 11, right=True, needs=60))


def about(trace: TraceOverview) -> Content:
    """All that the rail says about a trace, in one column."""
    steps = None if trace.steps is None else counted(trace.steps, "step")
    worker = f"on {trace.worker}" if trace.worker else None
    written = f"{age(trace.updated_at)} ago" if trace.updated_at else None
    return dotted(words.state(trace) or trace.source, worker, steps, written)


def _cells(trace: TraceOverview) -> list[Text]:
    worker = (f"on {trace.worker}  ", tones.ACCENT) if trace.worker else ""
    steps = "" if trace.steps is None else counted(trace.steps, "step")
    return [
        styled(worker, words.title(trace)),
        words.state(trace) or safe(trace.source, tones.QUIET),
        safe(steps if len(steps) <= _COLUMNS[2].width else steps.split()[0], tones.QUIET),
    ]


TRACE_RAIL = RailFormat[TraceOverview](
    noun="trace",
    key=lambda trace: trace.target,
    columns=lambda _traces: _COLUMNS,
    cells=_cells,
    age=lambda trace: age(trace.updated_at) if trace.updated_at else "-",
    screen_rows_each=7,
    on_short_screen=False,
)
