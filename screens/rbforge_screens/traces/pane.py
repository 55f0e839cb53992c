"""The Traces pane."""

from rbforge_screens.common.pane import Pane
from rbforge_screens.traces.actions import TRACES


class TracesPane(Pane):
    ACTIONS = TRACES
