"""Reading traces: goals in the ledger, debug logs, guardrail traces and forge traces. Nothing here runs."""

from rbforge_core.traces import marks
from rbforge_core.traces.library import Traces
from rbforge_core.traces.player import Player
from rbforge_core.traces.search import Search
from rbforge_core.traces.steps import Call, Step
from rbforge_core.traces.trace import Overview, Trace
from rbforge_core.traces.what_if import Otherwise, WhatIf

__all__ = ["Call", "Otherwise", "Overview", "Player", "Search", "Step", "Trace", "Traces", "WhatIf", "marks"]
