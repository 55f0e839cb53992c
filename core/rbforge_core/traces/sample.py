"""A trace to look at before one has any: scripted replies, judged by the real guardrails."""

from pathlib import Path

from rbforge_core.base.state import state_folder
from rbforge_core.guardrails import Guardrails, ToolCall

_REPLIES: tuple[str | list[ToolCall], ...] = (
    "Let me think about which test it could be.",
    [ToolCall("answer", {"text": "It is probably test_login."})],
    "<tool_call>{'name': 'search', 'arguments': {'query': 'flaky test',}}</tool_call>",
    [ToolCall("browse", {"url": "ci/runs/88"})],
    [ToolCall("lookup", {"run": 88})],
    [ToolCall("answer", {"text": "test_checkout fails when two runs share a port."})],
)


def record_sample() -> Path:
    """Write it anew in the state folder."""
    path = state_folder() / "sample-trace.jsonl"
    path.unlink(missing_ok=True)
    guardrails = Guardrails(["search", "lookup", "answer"], "answer", ["search", "lookup"], trace=path)
    for reply in _REPLIES:
        if calls := guardrails.check(reply).tool_calls:
            guardrails.record(calls)
    return path
