"""The words in which the model is corrected."""

from collections.abc import Iterable

from rbforge_core.guardrails.replies import brief
from rbforge_core.guardrails.rescue import Ignored
from rbforge_core.guardrails.verdicts import Nudge

_HINTS: dict[str, str] = {
    Ignored.REASONING: "A call inside reasoning is not run.",
    Ignored.CUT_OFF: "A call was cut off before its end; send it whole, and shorter if you can.",
    Ignored.MALFORMED: "A call could not be parsed; check its quotes and brackets.",
    Ignored.QUOTED: "A quoted call is not run; send it alone, with no text around it.",
    Ignored.WITHHELD: "The words before a call declined it, asked permission or made it an example. "
    "If you do mean it to run, send it alone.",
    Ignored.DATA: 'A call written as JSON needs "name" and "arguments".',
    Ignored.ENCLOSED: "A call inside other markup, or inside another call, is not run. "
    'Write the call that you mean as {"name": ..., "arguments": {...}}, alone.',
    Ignored.UNKNOWN_TOOL: "A call named a tool that does not exist.",
}


def no_call(ignored: Iterable[str]) -> str:
    found = "No usable tool call was found in your reply, and prose alone will not do."
    return " ".join([found, *(_HINTS[why] for why in ignored), "Send a valid tool call."])


def too_long(refusal: Exception) -> str:
    return f"No usable tool call was found: {refusal}. Send a shorter tool call, without prose."


def unknown_tool(name: object, valid: Iterable[str]) -> Nudge:
    content = f"There is no tool named {brief(name)}, so nothing ran. Call one of these: {', '.join(valid)}."
    return Nudge("tool", content, "unknown_tool")


def bad_arguments(tool: str, received: object) -> Nudge:
    content = (
        f"Nothing ran: the arguments for {tool} were {brief(received)} (type {type(received).__name__}). "
        "They must be a valid JSON object; send the empty object {} if there are no arguments."
    )
    return Nudge("tool", content, "tool_arg_validation")


def premature(terminal: str, pending: Iterable[str], attempts: int) -> Nudge:
    steps = ", ".join(pending)
    tiers = (
        f"It is too early to call {terminal}. These required steps are still pending: {steps}.",
        f"Call one of these now: {steps}.",
        f"STOP. Calling {terminal} is FORBIDDEN for now. Your next reply MUST call one of: {steps}.",
    )
    tier = min(attempts, len(tiers))
    return Nudge("user", tiers[tier - 1], "step", tier)


def prerequisite(tool: str, missing: Iterable[str]) -> Nudge:
    return Nudge("user", f"{tool} cannot run yet. First call: {', '.join(missing)}.", "prerequisite")
