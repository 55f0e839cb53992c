"""How each call of a batch ended. The event does not say, but Claude Code's transcript does."""

import json
import os
import time
from contextlib import suppress
from typing import NamedTuple

from rbforge_core.base.limits import MB
from rbforge_core.hosts.claude_hook.events import HookEvent

# Claude Code writes the transcript about ten times a second, so it can lag behind the event.
_WAIT_SECONDS = 0.4
_POLL_SECONDS = 0.005
_TAIL_SIZES = (MB // 4, 16 * MB)


class CallEnding(NamedTuple):
    failed: bool
    at: str | None


def endings(event: HookEvent) -> dict[str, CallEnding]:
    """By call id, for the calls that the event leaves open. Those that cannot be found are left out."""
    wanted = {call.key for call in event.calls if call.key and call.failed is None}
    found: dict[str, CallEnding] = {}
    path = event.transcript
    if not (wanted and os.path.isdir(os.path.dirname(path))):
        return found
    if event.agent_id:
        path = os.path.join(path.removesuffix(".jsonl"), "subagents", f"agent-{event.agent_id}.jsonl")
    give_up_at, size_read = time.monotonic() + _WAIT_SECONDS, 0
    while True:
        with suppress(OSError, ValueError):
            if os.path.isfile(path) and (size := os.path.getsize(path)) != size_read:
                size_read = size
                for tail in _TAIL_SIZES:
                    found |= _search(path, max(0, size - tail), wanted - found.keys())
        if wanted <= found.keys() or time.monotonic() > give_up_at:
            return found
        time.sleep(_POLL_SECONDS)


def _search(path: str, start: int, keys: set[str]) -> dict[str, CallEnding]:
    found: dict[str, CallEnding] = {}
    if not keys:
        return found
    marks = [json.dumps(key).encode() for key in keys]
    with open(path, "rb") as file:
        file.seek(start)
        for line in file:
            if not any(mark in line for mark in marks):
                continue
            # The first line and the last may be cut, and other kinds of line name the call too.
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                entry = json.loads(line)
                for block in entry["message"]["content"]:
                    if block["type"] == "tool_result" and block["tool_use_id"] in keys:
                        ending = CallEnding(block.get("is_error") is True, entry.get("timestamp"))
                        found[block["tool_use_id"]] = ending
    return found
