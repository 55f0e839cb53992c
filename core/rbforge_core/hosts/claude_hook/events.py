"""What Claude Code sends a hook."""

import json
import os
from typing import Any, NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError, error_text
from rbforge_core.base.files import read_text
from rbforge_core.base.limits import Limit

BEFORE_CALL = "PreToolUse"
PROMPT = "UserPromptSubmit"
BATCH = "PostToolBatch"
_AFTER_CALL = {"PostToolUse": False, "PostToolUseFailure": True}


class UnreadableCallError(InputError):
    """A call that cannot be read must not get past the gate for that."""


class HookCall(NamedTuple):
    tool: str
    arguments: Any
    key: str | None
    result: Any = None
    failed: bool | None = None
    """None if the event does not say."""
    seconds: float | None = None


class HookEvent(NamedTuple):
    name: str
    session: str
    project: str
    agent_id: str
    """Set inside a subagent."""
    agent_type: str
    transcript: str
    calls: list[HookCall]


def read_event() -> HookEvent | None:
    """The event on standard input, or None if it is not one that the hook answers."""
    text = read_text("-", Limit.ARGUMENTS, lenient=True)
    try:
        # Not `parse_json`: a result must not escape the sense by being deeply nested or holding NaN.
        sent = json.loads(text)
    except (ValueError, RecursionError) as error:
        kind = UnreadableCallError if f'"{BEFORE_CALL}"' in text else InputError
        raise kind(f"standard input is not JSON: {error}") from None
    if not isinstance(sent, dict):
        raise InputError("standard input must be a JSON object")
    name = _text(sent, "hook_event_name")
    if name not in (BEFORE_CALL, PROMPT, BATCH, *_AFTER_CALL):
        return None
    try:
        return _event(name, sent)
    except (InputError, OSError) as error:
        if name == BEFORE_CALL:
            raise UnreadableCallError(error_text(error)) from None
        raise


def _event(name: str, sent: Json) -> HookEvent:
    return HookEvent(
        name=name,
        session=_text(sent, "session_id") or "session",
        project=os.environ.get("CLAUDE_PROJECT_DIR") or _text(sent, "cwd") or os.getcwd(),
        agent_id=_text(sent, "agent_id"),
        agent_type=_text(sent, "agent_type"),
        transcript=_text(sent, "transcript_path"),
        calls=_calls(name, sent),
    )


def _calls(name: str, sent: Json) -> list[HookCall]:
    if name == PROMPT:
        return []
    if name != BATCH:
        call = _call(sent)
        return [call._replace(failed=call.failed or _AFTER_CALL.get(name))]
    if not isinstance(batch := sent.get("tool_calls"), list):
        raise InputError("PostToolBatch needs tool_calls, a list")
    return [_call(one if isinstance(one, dict) else {"tool_response": one}) for one in batch]


def _call(sent: Json) -> HookCall:
    key, duration, response = sent.get("tool_use_id"), sent.get("duration_ms"), sent.get("tool_response")
    return HookCall(
        tool=str(sent.get("tool_name") or "tool"),
        arguments=sent.get("tool_input"),
        key=key if isinstance(key, str) else None,
        result=sent.get("error") if response is None else response,
        failed=_failed(sent, response),
        seconds=duration / 1000 if type(duration) is int and 0 <= duration < 2**53 else None,
    )


def _failed(sent: Json, response: object) -> bool | None:
    """By the event's fields and the result's, never by the result's text. None if no field says."""
    blocks = response if isinstance(response, list) else [response]
    holders = [one for one in (sent, *blocks) if isinstance(one, dict)]
    if sent.get("error") or any(one.get("interrupted") is True for one in holders):
        return True
    flags = [one.get(flag) for one in holders for flag in ("is_error", "isError")]
    return max((flag for flag in flags if isinstance(flag, bool)), default=None)


def _text(sent: Json, key: str) -> str:
    value = sent.get(key)
    if not isinstance(value, str | None):
        raise InputError(f"{key} must be a string")
    return value or ""
