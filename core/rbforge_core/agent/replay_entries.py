"""A goal's events as the entries of a guardrail trace, so that one player and one what-if serve both."""

from collections.abc import Iterable, Iterator

from rbforge_core.agent.events import Event
from rbforge_core.agent.interfaces import DONE
from rbforge_core.agent.payloads import GoalPayload, OutputPayload, ToolsPayload, VerdictPayload
from rbforge_core.base.data import Json
from rbforge_core.guardrails import ToolCall


def trace_entries(events: Iterable[Event]) -> Iterator[Json]:
    """Entries for `guardrails.replay`, each with its `step`. `events` are one goal's, from its first."""
    schemas: Json = {}
    unanswered: dict[str, ToolCall] = {}
    succeeded: list[ToolCall] = []
    for event in events:
        place = {"conversation": event.goal_id, "step": event.iteration, "at": event.timestamp}
        match event.data:
            case GoalPayload(guardrails=settings):
                event.require("guardrails")
                yield {"type": "settings", "settings": settings} | place
            case ToolsPayload(added, removed):
                event.require("added", "removed")
                schemas = {name: schema for name, schema in schemas.items() if name not in removed}
                schemas |= {name: tool.schema for name, tool in added.items()}
                yield {"type": "tools", "tool_names": list(schemas), "schemas": schemas} | place
            case VerdictPayload(call_ids=ids, calls=calls):
                event.require("call_ids", "calls")
                unanswered, succeeded = dict(zip(ids, calls, strict=False)), []
                yield event.payload | {"type": "check"} | place
            case OutputPayload(tool_call_id=call_id, ok=ok):
                event.require("tool_call_id", "ok")
                if (call := unanswered.pop(call_id, None)) and ok:
                    succeeded.append(call)
                # The kernel reports a batch to the guardrails only when its last call has an output.
                if not unanswered:
                    done = any(call.tool == DONE for call in succeeded)
                    yield {
                        "type": "record",
                        "calls": [call.to_dict() for call in succeeded],
                        "done": done,
                    } | place
