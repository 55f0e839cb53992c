"""Reading what a chat-completions server sends. The SDK checks none of it."""

import re
from collections.abc import Iterable
from typing import Any

from rbforge_core.agent.interfaces import Reply
from rbforge_core.agent.models.faults import ServerFault, error_of, error_text
from rbforge_core.agent.payloads import list_of, object_of
from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError
from rbforge_core.guardrails import ToolCall

_REASONING_TEXTS = ("reasoning_content", "reasoning")
#: What a server needs back with the assistant's turn. Gemini's thought signature is in `extra_content`.
REASONING_FIELDS = (*_REASONING_TEXTS, "reasoning_details", "extra_content")
_CUT_OFF = ("length", "content_filter", "model_length", "abort", "insufficient_system_resource")
_PROVIDER_FAILED = 502


def read_completion(body: object) -> Reply:
    _raise_error_in(body)
    match body:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            calls = [object_of(call) for call in _calls(message)]
            return Reply(
                text=_text(message.get("content")) or _text(message.get("refusal")),
                calls=tuple(map(_call, calls)),
                cut_off=choice.get("finish_reason") in _CUT_OFF,
                usage=_usage(body),
                reasoning=_reasoning(message),
                call_reasoning=tuple(map(_reasoning, calls)),
            )
    raise RBForgeError(f"the model server sent no reply: {error_text(body)}")


def join_chunks(chunks: Iterable[object]) -> Json:
    """A stream as the completion that it stands for. One that stops without a finish reason was cut off."""
    deltas: list[Json] = []
    completion: Json = {}
    finish = None
    for chunk in chunks:
        _raise_error_in(chunk)
        if not isinstance(chunk, dict):
            raise RBForgeError(f"the model server broke off its reply: {error_text(chunk)}")
        completion |= {key: value for key, value in chunk.items() if value}
        match chunk:
            case {"choices": [dict(choice), *_]}:
                finish = choice.get("finish_reason") or finish
                deltas.append(object_of(choice.get("delta")))
    if not deltas:
        raise RBForgeError("the model server sent no reply: its stream held no choices")
    return completion | {
        "choices": [{"message": _joined_message(deltas), "finish_reason": finish or "length"}]
    }


def _raise_error_in(body: object) -> None:
    """OpenRouter has sent its 200 before a provider fails, so the error is in the body or a choice."""
    match body:
        case {"choices": [dict(choice), *_]} if choice.get("error") or choice.get("finish_reason") == "error":
            cause = choice.get("native_finish_reason") or "no cause was given"
            error = choice.get("error") or object_of(body).get("error") or f"the reply failed: {cause}"
            usual_status = _PROVIDER_FAILED
        case {"error": error} if error:
            usual_status = 200
        case _:
            return
    found = {"error": error}
    # Some gateways send the status as text.
    code = str(error_of(found).get("code"))
    status = int(code) if re.fullmatch(r"[1-5]\d\d", code) else usual_status
    raise ServerFault(f"sent an error in place of a reply: {error_text(found)}", status, found)


def _joined_message(deltas: list[Json]) -> Json:
    message: Json = {}
    for key in ("content", "refusal", *_REASONING_TEXTS):
        if parts := [_text(delta[key]) for delta in deltas if delta.get(key) is not None]:
            message[key] = "".join(parts)
    calls = _CallFragments()
    details: list[Json] = []
    for delta in deltas:
        for fragment in _calls(delta):
            calls.add(object_of(fragment))
        for fragment in list_of(delta.get("reasoning_details")):
            _add_detail(details, object_of(fragment))
        if delta.get("extra_content"):
            message["extra_content"] = delta["extra_content"]
    return message | {"tool_calls": calls.joined(), "reasoning_details": details or None}


def _add_detail(details: list[Json], fragment: Json) -> None:
    """A signature covers a block's whole text, so the fragments of a block must go back as one."""
    last = details[-1] if details else {}
    key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(_text(fragment.get("type")))
    if key and all(last.get(name) == fragment.get(name) for name in ("type", "index")):
        text = _text(last.get(key)) + _text(fragment.get(key))
        last |= {name: value for name, value in fragment.items() if value} | {key: text}
    else:
        details.append(dict(fragment))


class _CallFragments:
    """Fragments of calls, joined by their index."""

    def __init__(self) -> None:
        self._calls: list[Json] = []
        self._at: dict[int, Json] = {}

    def add(self, fragment: Json) -> None:
        index = fragment["index"] if isinstance(fragment.get("index"), int) else 0
        function, call_id = object_of(fragment.get("function")), fragment.get("id")
        call = self._at.get(index)
        # Some servers give every call the same index, or none; a new id and a name show a new call.
        if call is None or (function.get("name") and call_id and call["id"] not in (None, "", call_id)):
            call = self._at[index] = {"index": index, "id": None, "name": "", "arguments": []}
            self._calls.append(call)
        call["id"] = call["id"] or call_id
        if (name := _text(function.get("name"))) != call["name"]:
            call["name"] += name
        call |= _reasoning(fragment)
        if function.get("arguments") is not None:
            call["arguments"].append(function["arguments"])

    def joined(self) -> list[Json]:
        return [
            call | {"function": {"name": call["name"], "arguments": _joined(call["arguments"])}}
            for call in sorted(self._calls, key=lambda call: call["index"])
        ]


def _joined(parts: list[Any]) -> object:
    whole = [part for part in parts if not isinstance(part, str)]
    return whole[-1] if whole else "".join(parts)


def _calls(message: Json) -> list[Any]:
    calls, old_style = message.get("tool_calls"), message.get("function_call")
    if calls:
        return calls if isinstance(calls, list) else [calls]
    return [{"function": old_style}] if old_style else []


def _call(call: Json) -> ToolCall:
    function, call_id = object_of(call.get("function")), call.get("id")
    return ToolCall.native(_text(function.get("name")), function.get("arguments"), _text(call_id) or None)


def _reasoning(fields: Json) -> Json:
    return {key: fields[key] for key in REASONING_FIELDS if fields.get(key) is not None}


def _text(content: object) -> str:
    if isinstance(content, list):
        parts = (object_of(part) for part in content)
        return "".join(_text(part.get("text")) for part in parts if part.get("type") == "text")
    return content if isinstance(content, str) else ""


def _usage(body: object) -> dict[str, int]:
    usage = object_of(object_of(body).get("usage"))
    counts = {key: usage.get(key) for key in ("prompt_tokens", "completion_tokens")}
    # llama.cpp has long reported its cache under `timings`.
    counts["cached_tokens"] = object_of(usage.get("prompt_tokens_details")).get(
        "cached_tokens", object_of(object_of(body).get("timings")).get("cache_n")
    )
    return {key: count for key, count in counts.items() if type(count) is int}
