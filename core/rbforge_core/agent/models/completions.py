"""Reading what a chat-completions server sends. The SDK checks none of it."""

from collections.abc import Iterable
from typing import Any

from rbforge_core.agent.interfaces import Reply
from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError
from rbforge_core.guardrails import ToolCall

_CUT_OFF = ("length", "content_filter")
_SHOWN = 300


def read_completion(body: object) -> Reply:
    match body:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            calls = tuple(_call(call) for call in _calls(message))
            text = _text(message.get("content")) or _text(message.get("refusal"))
            return Reply(text, calls, choice.get("finish_reason") in _CUT_OFF, _usage(body))
    raise RBForgeError(f"the model server sent no reply: {error_text(body)}")


def join_chunks(chunks: Iterable[object]) -> Reply:
    """One reply from a stream. A stream that stops without a finish reason was cut off."""
    texts: dict[str, list[str]] = {"content": [], "refusal": []}
    calls = _CallFragments()
    usage: dict[str, int] = {}
    finish, answered = None, False
    for chunk in chunks:
        if not isinstance(chunk, dict) or chunk.get("error"):
            raise RBForgeError(f"the model server broke off its reply: {error_text(chunk)}")
        usage = _usage(chunk) or usage
        match chunk:
            case {"choices": [dict(choice), *_]}:
                answered, finish = True, choice.get("finish_reason") or finish
                delta = _object(choice.get("delta"))
                for key, parts in texts.items():
                    parts.append(_text(delta.get(key)))
                for fragment in _calls(delta):
                    calls.add(_object(fragment))
    if not answered:
        raise RBForgeError("the model server sent no reply: its stream held no choices")
    text = "".join(texts["content"]) or "".join(texts["refusal"])
    return Reply(text, calls.joined(), finish is None or finish in _CUT_OFF, usage)


def error_text(body: object) -> str:
    """The gist of a body that is not what was asked for."""
    match body:
        case {"error": {"message": str(text)}} | {"error": str(text)} | {"message": str(text)} | str(text):
            return " ".join(text[: _SHOWN * 10].split())[:_SHOWN] or "an empty body"
    return str(body)[:_SHOWN]


class _CallFragments:
    """Fragments of calls, joined by their index."""

    def __init__(self) -> None:
        self._calls: list[Json] = []
        self._at: dict[int, Json] = {}

    def add(self, fragment: Json) -> None:
        index = fragment["index"] if isinstance(fragment.get("index"), int) else 0
        function, call_id = _object(fragment.get("function")), fragment.get("id")
        call = self._at.get(index)
        # Some servers give every call the same index, or none; a new id and a name show a new call.
        if call is None or (function.get("name") and call_id and call["id"] not in (None, "", call_id)):
            call = self._at[index] = {"index": index, "id": None, "name": "", "arguments": []}
            self._calls.append(call)
        call["id"] = call["id"] or call_id
        if (name := _text(function.get("name"))) != call["name"]:
            call["name"] += name
        if function.get("arguments") is not None:
            call["arguments"].append(function["arguments"])

    def joined(self) -> tuple[ToolCall, ...]:
        ordered = sorted(self._calls, key=lambda call: call["index"])
        return tuple(
            ToolCall.native(call["name"], _joined(call["arguments"]), _text(call["id"]) or None)
            for call in ordered
        )


def _joined(parts: list[Any]) -> object:
    whole = [part for part in parts if not isinstance(part, str)]
    return whole[-1] if whole else "".join(parts)


def _calls(message: Json) -> list[Any]:
    calls, old_style = message.get("tool_calls"), message.get("function_call")
    if calls:
        return calls if isinstance(calls, list) else [calls]
    return [{"function": old_style}] if old_style else []


def _call(call: object) -> ToolCall:
    fields = _object(call)
    function, call_id = _object(fields.get("function")), fields.get("id")
    return ToolCall.native(_text(function.get("name")), function.get("arguments"), _text(call_id) or None)


def _text(content: object) -> str:
    if isinstance(content, list):
        parts = (_object(part) for part in content)
        return "".join(_text(part.get("text")) for part in parts if part.get("type") == "text")
    return content if isinstance(content, str) else ""


def _usage(body: object) -> dict[str, int]:
    usage = _object(_object(body).get("usage"))
    return {key: usage[key] for key in ("prompt_tokens", "completion_tokens") if type(usage.get(key)) is int}


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}
