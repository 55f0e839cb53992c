"""Any OpenAI-compatible server, through the `openai` SDK. The SDK does the retrying, and nothing else may."""

from collections.abc import Iterable, Iterator
from functools import partial
from threading import Event
from urllib.parse import urlsplit

import openai

from rbforge_core.agent.interfaces import Reply, Request
from rbforge_core.agent.models.completions import error_text, join_chunks, read_completion
from rbforge_core.agent.settings import GoalSettings
from rbforge_core.agent.waiting import call_cancellably
from rbforge_core.base.data import Json, parse_json
from rbforge_core.base.errors import InputError, RBForgeError
from rbforge_core.base.limits import Limit

_NO_KEY = "no-key"
_REPLY = "the model's reply"
# Each token of a stream comes wrapped in a chunk of its own.
_STREAM_OVERHEAD = 8
_HINTS = {401: "check OPENAI_API_KEY", 404: "check the model's name, and that the base URL ends in /v1"}


class ChatModel:
    def __init__(self, name: str, base_url: str, key: str, settings: GoalSettings) -> None:
        self.name = name
        self._settings = settings
        self._key = key
        self._connect = partial(openai.OpenAI, base_url=base_url, api_key=key or _NO_KEY)
        self._client = self._connect()
        # Without any password or query, since messages are stored.
        parts = urlsplit(base_url)
        self._server = f"the model server {parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def reply(self, request: Request) -> Reply:
        try:
            return call_cancellably(lambda: self._ask(request), request.cancel)
        except openai.APIStatusError as error:
            hint = f" ({_HINTS[error.status_code]})" if error.status_code in _HINTS else ""
            problem = f"{self._server} answered {error.status_code}: {error_text(error.body or '')}{hint}"
        except openai.APITimeoutError:
            problem = f"{self._server} did not answer in time"
        except openai.APIConnectionError as error:
            problem = f"{self._server} cannot be reached: {error.__cause__ or error}"
        except RBForgeError as error:
            problem = str(error)
        except Exception as error:
            # A stream that breaks raises whatever the SDK's HTTP library does.
            problem = f"{self._server} broke off its reply: {error or type(error).__name__}"
        if request.cancel.is_set():
            # Close the client, or the SDK could keep retrying the cancelled request.
            self._client.close()
            self._client = self._connect()
        raise RBForgeError(problem.replace(self._key, "[the key]") if len(self._key) > 8 else problem)

    def _ask(self, request: Request) -> Reply:
        completions, body = self._client.chat.completions, self._body(request)
        # As `extra_body`, the history is not walked and copied by the SDK on every call.
        if not self._settings.stream:
            answer = completions.with_raw_response.create(model=self.name, messages=[], extra_body=body)
            return _whole(answer.content)
        with completions.with_streaming_response.create(
            model=self.name, messages=[], stream=True, stream_options={"include_usage": True}, extra_body=body
        ) as stream:
            if "text/event-stream" not in stream.headers.get("content-type", ""):
                return _whole(b"".join(_bounded(stream.iter_bytes(), 1, request.cancel)))
            return join_chunks(_chunks(_bounded(stream.iter_bytes(), _STREAM_OVERHEAD, request.cancel)))

    def _body(self, request: Request) -> Json:
        tools = [
            {
                "type": "function",
                "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema},
            }
            for tool in request.tools
        ]
        settings = self._settings
        most = {settings.max_tokens_field: settings.max_tokens} if settings.max_tokens else {}
        return {"messages": list(request.messages), "tools": tools, **most}


def _whole(content: bytes) -> Reply:
    Limit.REPLY.check(len(content), _REPLY)
    return read_completion(_parsed(content))


def _parsed(content: bytes) -> object:
    text = content.decode("utf-8-sig", "replace")
    try:
        return parse_json(text, _REPLY)
    except InputError:
        return text


def _bounded(blocks: Iterable[bytes], scale: int, cancel: Event) -> Iterator[bytes]:
    size = 0
    for block in blocks:
        size += len(block)
        Limit.REPLY.check(size // scale, _REPLY)
        if cancel.is_set():
            return
        yield block


def _chunks(blocks: Iterable[bytes]) -> Iterator[object]:
    """The data of a stream's events. Lines are split as bytes, since text may hold U+2028."""
    for line in b"".join(blocks).splitlines():
        field, _, data = line.partition(b":")
        if field == b"data" and data.strip() not in (b"", b"[DONE]"):
            yield _parsed(data)
