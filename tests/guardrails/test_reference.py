"""The reference conversations and replies, where they are at hand."""

import json

from rbforge_core.guardrails import Guardrails, TextResponse, ToolCall
from tests.support import shared


def rows(name):
    return [json.loads(line) for line in shared(f"data/guardrails/{name}").read_text("utf-8").splitlines()]


def written(calls):
    return json.dumps([{"tool": call.tool, "args": call.args} for call in calls or []])


def test_conversations():
    for row in rows("sequences.jsonl"):
        guardrails = Guardrails(**row["config"])
        for step in row["steps"]:
            reply = step["response"]
            result = guardrails.check(
                TextResponse(reply["text"]) if "text" in reply else [ToolCall(**c) for c in reply["calls"]]
            )
            nudge = result.nudge and {key: getattr(result.nudge, key) for key in ("kind", "role", "tier")}
            assert (result.action, nudge) == (step["action"], step.get("nudge")), row["id"]
            if "rescued" in step:
                assert written(result.tool_calls) == json.dumps(step["rescued"]), row["id"]
            if "record" in step:
                executed = [entry if isinstance(entry, str) else tuple(entry) for entry in step["record"]]
                assert guardrails.record(executed) is step["done"], row["id"]


def test_malformed_replies():
    for row in rows("malformed_calls.jsonl"):
        result = Guardrails(list(row["tools"]), "done", schemas=row["tools"]).check(TextResponse(row["text"]))
        assert written(result.tool_calls) == json.dumps(row["expect"]), row["id"]
