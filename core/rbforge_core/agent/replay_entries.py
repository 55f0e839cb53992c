"""A goal's events as the entries of a guardrail trace, so that one player and one what-if serve both."""

from collections.abc import Iterable, Iterator

from rbforge_core.agent.events import Event
from rbforge_core.agent.interfaces import DONE
from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError


def trace_entries(events: Iterable[Event]) -> Iterator[Json]:
    """Entries for `guardrails.replay`, each with its `step`. `events` are one goal's, from its first."""
    reader = _EntryBuilder()
    for event in events:
        try:
            entry = reader.read(event.type, event.payload)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise InputError(f"event {event.id} is not a sound {event.type} event") from None
        if entry:
            yield entry | {"conversation": event.goal_id, "step": event.iteration, "at": event.timestamp}


class _EntryBuilder:
    def __init__(self) -> None:
        self._schemas: Json = {}
        self._open: dict[str, Json] = {}
        self._succeeded: list[Json] = []

    def read(self, kind: str, payload: Json) -> Json | None:
        match kind:
            case "goal":
                return {"type": "settings", "settings": payload["guardrails"]}
            case "tools":
                kept = {
                    name: schema for name, schema in self._schemas.items() if name not in payload["removed"]
                }
                self._schemas = kept | {name: tool["schema"] for name, tool in payload["added"].items()}
                return {"type": "tools", "tool_names": list(self._schemas), "schemas": self._schemas}
            case "guardrail":
                self._open = dict(zip(payload["call_ids"], payload["calls"], strict=False))
                self._succeeded = []
                return payload | {"type": "check"}
            case "tool_output":
                return self._record(payload)
        return None

    def _record(self, payload: Json) -> Json | None:
        """The kernel tells the guardrails of a batch once its last call has an output."""
        call = self._open.pop(payload["tool_call_id"], None)
        if call and payload["ok"]:
            self._succeeded.append(call)
        if self._open:
            return None
        done = any(call["tool"] == DONE for call in self._succeeded)
        return {"type": "record", "calls": self._succeeded, "done": done}
