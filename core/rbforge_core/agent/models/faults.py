"""What a model server's error means. Servers agree on little but the status, so most go by their words."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from rbforge_core.agent.payloads import count_of, object_of
from rbforge_core.base.clipping import as_text
from rbforge_core.base.data import Json

_SHOWN = 300
_SEARCHED = 4000
#: The server is busy, or is still loading its model, and may be for a minute or two.
_BUSY = (429, 502, 503, 504, 529)
_BUSY_WAITS = (1.0, 2.0, 4.0, 8.0, 16.0, 30.0, 60.0)
_BRIEF_WAITS = (0.5, 1.0)
_LONGEST_WAIT = 120

_CONTEXT_FULL = re.compile(
    r"exceed_context_size_error|exceeds the available context|context size has been exceeded"  # llama.cpp
    r"|context_length_exceeded|maximum context length|exceeds the context window"  # OpenAI, vLLM, OpenRouter
    r"|longer than the maximum model length|context length is only"  # vLLM
    r"|(exceeds|longer than) the (model's )?context length"  # Ollama
    r"|prompt is too long|exceeds the maximum number of tokens"  # Anthropic, Gemini
    r"|maximum prompt length"  # xAI
    r"|reduce the length of the messages",  # Groq
    re.IGNORECASE,
)
_NO_TOOLS = re.compile(
    r"does not support tools"  # Ollama
    r"|requires --jinja"  # llama.cpp
    r"|requires --enable-auto-tool-choice"  # vLLM
    r"|no endpoints found that support tool use",  # OpenRouter
    re.IGNORECASE,
)
_UNPARSED_CALL = re.compile(
    r"error parsing tool call|XML syntax error|expected element type <"  # Ollama
    r"|failed to parse (input at pos|tool call)"  # llama.cpp
    r"|tool_use_failed|MALFORMED_FUNCTION_CALL",  # Groq, Gemini
    re.IGNORECASE,
)


@dataclass
class ServerFault(Exception):
    """A request that failed. `status` is the one in the body if that came with a 200, and 0 for no answer."""

    summary: str
    status: int = 0
    body: object = None
    retry_after: float | None = None

    @property
    def words(self) -> str:
        """The start of the body. OpenRouter quotes its provider's error deep inside."""
        return as_text(self.body)[:_SEARCHED]

    @property
    def is_unparsed_call(self) -> bool:
        return bool(_UNPARSED_CALL.search(self.words))

    @property
    def is_context_full(self) -> bool:
        # A limit on tokens a minute can be worded much the same.
        return self.status != 429 and bool(_CONTEXT_FULL.search(self.words))

    @property
    def refuses_tools(self) -> bool:
        return bool(_NO_TOOLS.search(self.words))

    def share_that_fits(self) -> float | None:
        """The context's size over the prompt's, if the server gave both."""
        error = error_of(self.body)
        limit, used = count_of(error.get("n_ctx")), count_of(error.get("n_prompt_tokens"))
        if not (limit and used):
            text = error_text(self.body)
            sizes = sorted({int(number) for number in re.findall(r"\b[1-9]\d{3,8}\b", text)})
            if len(sizes) < 2:
                return None
            named = re.search(r"maximum context length is (\d{1,9})", text)
            limit, used = int(named[1]) if named else sizes[-2], sizes[-1]
        return min(1, limit / used)

    def wait_before_retry(self, retries: int) -> float | None:
        """Seconds to wait, after that many retries. None if another try is of no use."""
        waits: tuple[float, ...] = ()
        if self.status in _BUSY and "insufficient_quota" not in self.words:
            waits = _BUSY_WAITS
        elif self.status in (0, 408, 409) or self.status >= 500:
            waits = _BRIEF_WAITS
        if retries >= len(waits) or (self.retry_after or 0) > _LONGEST_WAIT:
            return None
        return self.retry_after or waits[retries]


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait in seconds that a response's headers ask for."""
    for name, scale in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if (seconds := float(headers.get(name, "")) / scale) > 0:
                return seconds
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    return None


def error_of(body: object) -> Json:
    """The error in a body. Gemini sends it in a list, and older vLLM with nothing around it."""
    fields = object_of(body[0] if isinstance(body, list) and body else body)
    return object_of(fields.get("error")) or fields


def error_text(body: object) -> str:
    """The gist of a body that is not what was asked for."""
    match error_of(body) or body:
        case {"message": str(text)} | {"error": str(text)} | str(text):
            return " ".join(text[: _SHOWN * 10].split())[:_SHOWN] or "an empty body"
    return str(body)[:_SHOWN]
