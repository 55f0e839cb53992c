"""Reading traces: goals in the ledger, debug logs, guardrail traces and forge traces. Nothing here runs."""

from rbforge_core.traces.library import Traces
from rbforge_core.traces.player import Player
from rbforge_core.traces.step_filter import StepFilter
from rbforge_core.traces.steps import TraceStep
from rbforge_core.traces.trace import Trace, TraceOverview
from rbforge_core.traces.what_if import WhatIf, WhatIfVerdict

__all__ = ["Player", "StepFilter", "Trace", "TraceOverview", "TraceStep", "Traces", "WhatIf", "WhatIfVerdict"]
