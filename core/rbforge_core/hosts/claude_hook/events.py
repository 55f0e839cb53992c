"""What Claude Code sends a hook, reduced to what a stance is taken from."""

import json
import os
from typing import Any, NamedTuple

from rbforge_core.base.errors import InputError
from rbforge_core.base.files import read_text
from rbforge_core.base.limits import Limit

# A batch does not mark its failed calls, so they are recognised by how their text starts.
_FAILURES = ("Exit code ", "<tool_use_error>", "Error: ", "Permission to use ", '{"ok": false')


class HookEvent(NamedTuple):
    name: str
    session: str
    project: str
    results: list[Any]
    failed: bool | None = None
    seconds: float | None = None
    calls: tuple[tuple[str, Any], ...] = ()
    """The name and arguments of each call that gave the results."""


def read_event() -> HookEvent | None:
    """The event on standard input, or None if it is not one that leads to a model call."""
    try:
        # Not `parse_json`: a result must not escape the sense by being deeply nested or holding NaN.
        sent = json.loads(read_text("-", Limit.ARGUMENTS, lenient=True))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"standard input is not JSON: {error}") from None
    if not isinstance(sent, dict):
        raise InputError("standard input must be a JSON object")
    project = os.environ.get("CLAUDE_PROJECT_DIR") or _text(sent, "cwd") or os.getcwd()
    event = HookEvent(_text(sent, "hook_event_name"), _text(sent, "session_id") or "session", project, [])
    event = event._replace(calls=_calls(sent))
    match event.name:
        case "UserPromptSubmit":
            return event
        case "PostToolUse":
            return event._replace(results=[sent.get("tool_response")], failed=False, seconds=_seconds(sent))
        case "PostToolUseFailure":
            return event._replace(results=[sent.get("error")], failed=True, seconds=_seconds(sent))
        case "PostToolBatch":
            return _with_batch(event, sent.get("tool_calls"))
    return None


def _with_batch(event: HookEvent, calls: object) -> HookEvent:
    if not isinstance(calls, list):
        raise InputError("PostToolBatch needs tool_calls, a list")
    results = [
        call.get("tool_response", call.get("error")) if isinstance(call, dict) else call for call in calls
    ]
    failed = any(isinstance(result, str) and result.startswith(_FAILURES) for result in results)
    return event._replace(results=results, failed=failed if results else None)


def _calls(sent: dict[str, Any]) -> tuple[tuple[str, Any], ...]:
    batch = sent.get("tool_calls")
    calls = [call for call in (batch if isinstance(batch, list) else [sent]) if isinstance(call, dict)]
    return tuple((str(call.get("tool_name")), call.get("tool_input")) for call in calls)


def _text(sent: dict[str, Any], key: str) -> str:
    value = sent.get(key)
    if not isinstance(value, str | None):
        raise InputError(f"{key} must be a string")
    return value or ""


def _seconds(sent: dict[str, Any]) -> float | None:
    duration = sent.get("duration_ms")
    return duration / 1000 if type(duration) is int else None
