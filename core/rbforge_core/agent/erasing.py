"""Erasing the text of calls from a goal's events, which otherwise never change."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from rbforge_core.agent.events import Event
from rbforge_core.agent.payloads import ActionPayload, OutputPayload, VerdictPayload, object_of
from rbforge_core.base.data import Json
from rbforge_core.base.erased_text import ERASED, ErasedText
from rbforge_core.base.private_calls import rewrite_entry
from rbforge_core.ledger import Ledger
from rbforge_core.tools.offering.offers import FORGE, RUN

# What is left of a call's output: how it ended, and nothing that the tool said.
_OUTPUT_KEPT = ("ok", "name", "status", "outcome", "run_id", "version")


def erase_calls(
    ledger: Ledger, goal_id: str, chosen: Callable[[Event, str], bool], held: Iterable[Any]
) -> int:
    """Erase the calls for which `chosen(event, tool)` is true, and return how many events were changed.

    `held` is what the runs of those calls stored. Copies of it, and of the calls' own text, are erased from
    the goal's other events.
    """
    rows = ledger.goals.events(goal_id, 1, 2**62)
    events = [Event(**row._asdict() | {"payload": json.loads(row.payload)}) for row in rows]
    erased = ErasedText()
    erased.add(list(held))
    called: dict[str | None, str] = {}
    payloads = [_without_calls(event, chosen, called, erased) for event in events]
    changed = 0
    for event, payload in zip(events, payloads, strict=True):
        new = rewrite_entry(payload, erased.erase_from, lambda _tool, arguments: arguments)
        if event.type == "goal":
            new["goal"] = erased.erase_from(new["goal"])
        if new != event.payload:
            ledger.goals.replace_payload(goal_id, event.id, json.dumps(new, separators=(",", ":")))
            changed += 1
    if changed and (goal := ledger.goals.get(goal_id)):
        ledger.goals.set(goal_id, erased.erase_from({"goal": goal.goal, "details": goal.details}))
    return changed


def _without_calls(
    event: Event, chosen: Callable[[Event, str], bool], called: dict[str | None, str], erased: ErasedText
) -> Json:
    """`called` remembers the tool behind each call id, for the output that comes later."""
    found = []

    def erase_arguments(name: str, arguments: Any) -> Any:
        if not chosen(event, _tool_called(name, arguments)):
            return arguments
        found.append(name)
        key = {RUN.name: "arguments", FORGE.name: "expected_args"}.get(name)
        if key and isinstance(arguments, dict):
            erased.add(arguments.get(key))
            return arguments | {key: {}} if key in arguments else arguments
        erased.add(arguments)
        return {}

    payload = rewrite_entry(event.payload, lambda text: text, erase_arguments)
    match event.data:
        case ActionPayload(id=call_id, name=name, arguments=arguments):
            called[call_id] = _tool_called(str(name), arguments)
        case OutputPayload(tool_call_id=call_id, name=name, output=output):
            if chosen(event, called.get(call_id, name)):
                erased.add([output.get(key) for key in ("result", "stdout", "error")])
                payload["output"] = {key: output[key] for key in _OUTPUT_KEPT if key in output}
                payload["output"]["result"] = ERASED
                if alert := object_of(payload.get("alert")):
                    payload["alert"] = alert | {"text": ERASED}
        case VerdictPayload(reply_text=text, nudge=nudge) if found:
            # A call that was rescued from text is spelled out there, and a nudge may quote it.
            if text:
                payload["reply"] = {"text": ERASED}
            # The model's reasoning may restate the call in other words.
            payload.pop("reasoning", None)
            if nudge:
                payload["nudge"] = payload["nudge"] | {"content": ERASED}
    return payload


def _tool_called(name: str, arguments: Any) -> str:
    return str(object_of(arguments).get("name", name)) if name in (RUN.name, FORGE.name) else name
