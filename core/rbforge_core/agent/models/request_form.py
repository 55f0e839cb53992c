"""The body of a request, in the form that one server takes. The form is learned from what it refuses."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from rbforge_core.agent.interfaces import Request
from rbforge_core.agent.models.completions import REASONING_FIELDS
from rbforge_core.agent.models.faults import ServerFault
from rbforge_core.agent.models.prompted_tools import STOP, with_tools_in_prompt
from rbforge_core.agent.settings import GoalSettings
from rbforge_core.base.clipping import as_text
from rbforge_core.base.data import Json
from rbforge_core.tools.offering.offers import Offer
from rbforge_core.tools.offering.portable import portable

_OPENAI_HOSTS = (".openai.com", ".openai.azure.com")
_ROLE_ORDER = re.compile(r"role 'user' after role 'tool'|roles must alternate")
_REASONING = re.compile(r"reasoning(_content|_details)?\b|extra_content|signature", re.IGNORECASE)
_BRIDGE = {"role": "assistant", "content": "I have read the results."}


class RequestForm:
    def __init__(self, base_url: str, settings: GoalSettings) -> None:
        self._settings = settings
        # OpenAI's reasoning models refuse max_tokens, and Ollama silently ignores max_completion_tokens.
        is_openai = (urlsplit(base_url).hostname or "").endswith(_OPENAI_HOSTS)
        usual = "max_completion_tokens" if is_openai else "max_tokens"
        self._limit_field = settings.max_tokens_field or usual
        self._needs_bridge = False
        #: Reasoning that the server would not take back, such as another model's before a resume.
        self._refused: set[str] = set()
        self._offers: Sequence[Offer] = ()
        self._functions: list[Json] = []

    def body(self, request: Request) -> Json:
        if request.tools != self._offers:
            self._offers = request.tools
            self._functions = [
                {"name": tool.name, "description": tool.description, "parameters": tool.schema}
                for tool in map(portable, request.tools)
            ]
        messages = list(map(self._without_refused, request.messages) if self._refused else request.messages)
        if request.tools_in_prompt:
            body: Json = {"messages": with_tools_in_prompt(messages, self._functions), "stop": [STOP]}
        else:
            if self._needs_bridge and [message["role"] for message in messages[-2:]] == ["tool", "user"]:
                messages.insert(-1, _BRIDGE)
            tools = [{"type": "function", "function": function} for function in self._functions]
            body = {"messages": messages, "tools": tools}
        if self._settings.max_tokens:
            body[self._limit_field] = self._settings.max_tokens
        return body | dict(self._settings.request_fields)

    def adapt(self, fault: ServerFault, body: Json) -> str:
        """Change the form if that can mend the fault, and say how. Empty if it cannot."""
        words = fault.words
        if "max_tokens" in body and "max_completion_tokens" in words and self._can_rename_limit():
            self._limit_field = "max_completion_tokens"
            return "the token limit now goes as max_completion_tokens"
        if _ROLE_ORDER.search(words) and not self._needs_bridge:
            self._needs_bridge = True
            return "an assistant turn now stands between the results and the stance"
        if fault.status in (400, 422) and _REASONING.search(words):
            sent = {as_text(found) for message in body["messages"] for found in _reasoning_in(message)}
            if sent:
                self._refused |= sent
                return "the reasoning of earlier steps is now left out"
        return ""

    def _can_rename_limit(self) -> bool:
        return self._limit_field == "max_tokens" and not self._settings.max_tokens_field

    def _without_refused(self, part: Json) -> Json:
        """`part` is a message, or one of its calls."""
        kept = {
            key: value
            for key, value in part.items()
            if key not in REASONING_FIELDS or as_text(value) not in self._refused
        }
        if "tool_calls" in part:
            kept["tool_calls"] = [self._without_refused(call) for call in part["tool_calls"]]
        return kept


def _reasoning_in(message: Json) -> list[object]:
    parts = [message, *message.get("tool_calls", ())]
    return [part[key] for part in parts for key in REASONING_FIELDS if key in part]
