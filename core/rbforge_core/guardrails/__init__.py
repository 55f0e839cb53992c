"""A verdict on every model reply, for any agent loop. It runs no tool and calls no model."""

from rbforge_core.guardrails.errors import ErrorTracker
from rbforge_core.guardrails.facade import Guardrails
from rbforge_core.guardrails.replies import TextResponse, ToolCall
from rbforge_core.guardrails.respond import RESPOND_TOOL_NAME, ToolDef, ToolSpec, respond_spec, respond_tool
from rbforge_core.guardrails.steps import StepCheck, StepEnforcer
from rbforge_core.guardrails.trace import TRACE_FORMAT, read_trace
from rbforge_core.guardrails.validator import ResponseValidator, ValidationResult
from rbforge_core.guardrails.verdicts import Budget, CheckResult, Nudge, Verdict
from rbforge_core.guardrails.what_if import Replayed, replay

__all__ = [
    "RESPOND_TOOL_NAME",
    "TRACE_FORMAT",
    "Budget",
    "CheckResult",
    "ErrorTracker",
    "Guardrails",
    "Nudge",
    "Replayed",
    "ResponseValidator",
    "StepCheck",
    "StepEnforcer",
    "TextResponse",
    "ToolCall",
    "ToolDef",
    "ToolSpec",
    "ValidationResult",
    "Verdict",
    "read_trace",
    "replay",
    "respond_spec",
    "respond_tool",
]
