"""What the feed hands the pane to draw: plain values, which no thread changes afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textual.content import Content

from rbforge_core.conversations.records import Conversation
from rbforge_core.traces import TraceOverview, TraceStep, WhatIfVerdict
from rbforge_core.traces.player import PlayMode
from rbforge_core.traces.trace import FileChangeKind
from rbforge_core.traces.wording import StepContext, StepFact
from rbforge_widgets.lines import Line


class StepRow(NamedTuple):
    """A row of the list."""

    number: int | None
    mark: int
    subject: Content
    verdict: Content
    note: Content
    replayed: WhatIfVerdict | None = None


@dataclass(frozen=True, eq=False)
class StepDetail:
    """The selected step. The same object is reused until the step changes."""

    row: int
    step: TraceStep
    context: StepContext
    title: Content
    facts: Sequence[StepFact]
    lines: Sequence[Line]


@dataclass(frozen=True)
class TraceSnapshot:
    """`count` rows pass the filter, and `entries` has those near `place`, keyed by their position in them."""

    overview: TraceOverview
    marks: bytes
    count: int
    place: int
    entries: Mapping[int, StepRow]
    detail: StepDetail | None
    mode: PlayMode
    speed: float
    progress: float
    filtered: bool
    searching: bool
    seeking: bool
    conversation: Conversation | None
    """Set for a trace that can be steered in the Strand pane."""
    alert_step: int | None
    """The last step that raised an alert."""
    what_if: Content | None
    """The what-if's result so far, if one is on."""
    file_change: FileChangeKind
    notice: str
