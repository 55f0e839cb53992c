"""Guardrails in a loop of your own, with a scripted model that gets most things wrong at first.

Run `python guardrails_loop.py [TRACE]`. With TRACE, it records a file that the Traces pane plays.
"""

import sys

from rbforge_core.guardrails import Guardrails, TextResponse, ToolCall

STOCK = {"bolt": 12, "washer": 340}
TOOLS = {
    "count": lambda part: STOCK[part],
    "order": lambda part, amount: f"ordered {amount} of {part}",
    "finish": lambda summary: summary,
}
SCHEMAS = {"order": {"type": "object", "properties": {"amount": {"type": "integer"}}}}
REPLIES = [
    TextResponse("We probably have enough bolts."),
    [ToolCall("finish", {"summary": "Nothing to do."})],
    [ToolCall.native("count", '{"part": "bo', id="call_1")],
    TextResponse("<think>Count them first.</think>\n[count(part='bolt')]"),
    TextResponse(
        "<function=order><parameter=part>bolt</parameter><parameter=amount>88</parameter></function>"
    ),
    [ToolCall("finish", {"summary": "100 bolts by Friday."})],
]


def main(trace: str | None) -> None:
    guardrails = Guardrails(
        list(TOOLS),
        terminal_tool="finish",
        required_steps=["count"],
        tool_prerequisites={"order": [{"tool": "count", "match_arg": "part"}]},
        schemas=SCHEMAS,
        trace=trace,
    )
    for reply in REPLIES:
        result = guardrails.check(reply)
        if result.action == "fatal":
            sys.exit(result.reason)
        if result.nudge:  # retry, tool_error or step_blocked: a real loop sends this to the model
            print(f"{result.action:13}{result.nudge.content}")
            continue
        for call in result.tool_calls:
            print(f"{result.action:13}{call.tool}({call.args}) -> {TOOLS[call.tool](**call.args)}")
        if guardrails.record(result.tool_calls):
            print("finished")
            return


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else None)
