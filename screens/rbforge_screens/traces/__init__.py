"""The Traces pane: why did the guardrail do that?"""

from rbforge_screens.traces.pane import TracesPane

__all__ = ["TracesPane"]
