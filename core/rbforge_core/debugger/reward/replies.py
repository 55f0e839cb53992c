"""The signals for the form of a model's replies."""

from collections.abc import Iterator

from rbforge_core.agent.payloads import (
    VerdictPayload,
)
from rbforge_core.debugger.reward.debugging import Earned

# The chat protocol sends every call's arguments as a JSON string.
_ORDINARY = "decoded_arguments"


def judge_reply(step: int, verdict: VerdictPayload) -> Iterator[Earned]:
    text = verdict.reply_text + verdict.content
    if "</think>" in text and "<think>" not in text:
        # Some chat templates open the tag for the model.
        text = f"<think>{text}"
    unpaired = [tag for tag in ("think", "tool_call") if text.count(f"<{tag}>") != text.count(f"</{tag}>")]
    if unpaired:
        yield "malformed_xml_penalty", step, f"a <{unpaired[0]}> tag has no partner"
    elif any(repair != _ORDINARY for repair in verdict.repairs):
        yield "malformed_xml_penalty", step, "a call had to be repaired"
    elif "<tool_call>" in text and not verdict.calls:
        yield "malformed_xml_penalty", step, "a call could not be read"
    elif step == 1 and verdict.action == "execute":
        # Only at the first step: otherwise saying a call again, properly, would add to the score.
        yield "valid_hermes_tool_call_json", step, "the first reply was a well-formed call"
    thought, closed, _ = text.partition("<think>")[2].partition("</think>")
    if closed and thought.strip() and "think" not in unpaired:
        yield "valid_think_tags", step, "reasoned inside <think> tags"
    if "<tool_response>" in text:
        yield "hidden_tool_output_penalty", step, "the model wrote a tool's response itself"
