"""Reading traces: goals in the ledger, debug logs, guardrail traces and forge traces. Nothing here runs."""

from rbforge_core.agent.traces import marks
from rbforge_core.agent.traces.library import Traces
from rbforge_core.agent.traces.player import Player
from rbforge_core.agent.traces.search import Search
from rbforge_core.agent.traces.steps import Call, Step
from rbforge_core.agent.traces.trace import Overview, Trace
from rbforge_core.agent.traces.what_if import Otherwise, WhatIf

__all__ = ["Call", "Otherwise", "Overview", "Player", "Search", "Step", "Trace", "Traces", "WhatIf", "marks"]
