"""Noticing from `usage.prompt_tokens` that a server has silently left out part of a request."""

import re
from collections.abc import Sequence

from rbforge_core.agent.interfaces import Reply
from rbforge_core.base.clipping import as_text
from rbforge_core.base.data import Json

# Characters to a token. Prose has about 4 and seldom over 5, and a template may write tools compactly.
_IN_PROSE, _IN_TOOLS = 5, 8
# A count that is too small even for the messages is no count of this prompt.
_IMPLAUSIBLE = 7
_WORD = re.compile(r"[A-Za-z]+|\d+")
_SLACK_TOKENS = 50


class PromptSizeCheck:
    def __init__(self) -> None:
        self._takes_tools = False
        #: The words and the tokens of the last prompt that was read whole.
        self._words = self._tokens = 0

    def lacks_tools(self, body: Json, reply: Reply) -> bool:
        """Whether the prompt was large enough for the messages, but not for the tools as well."""
        self._takes_tools = self._takes_tools or bool(reply.calls)
        if self._takes_tools or "tools" not in body:
            return False
        messages = sum(len(message["content"] or "") for message in body["messages"])
        least = messages / _IN_PROSE + len(as_text(body["tools"])) / _IN_TOOLS
        return messages / _IMPLAUSIBLE < reply.usage.get("prompt_tokens", 0) < least

    def lacks_messages(self, body: Json, reply: Reply) -> bool:
        """Whether the prompt grew by fewer tokens than words, which only a cut explains."""
        tokens, words = reply.usage.get("prompt_tokens"), _count_words(body["messages"])
        if not tokens:
            return False
        least = self._tokens + words - self._words if words >= self._words else words
        if tokens < least - _SLACK_TOKENS:
            return True
        self._words, self._tokens = words, tokens
        return False


def _count_words(messages: Sequence[Json]) -> int:
    return sum(len(_WORD.findall(message["content"] or "")) for message in messages)
