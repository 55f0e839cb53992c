"""Any OpenAI-compatible server, through the `openai` SDK.

The SDK's own retries are off. They cannot be shown or cancelled, and miss an error that comes with a 200.
"""

import random
from collections.abc import Iterable, Iterator
from functools import partial
from threading import Event
from urllib.parse import urlsplit

import openai

from rbforge_core.agent.interfaces import ContextFullError, Reply, Request, ToolsIgnoredError
from rbforge_core.agent.models.completions import join_chunks, read_completion
from rbforge_core.agent.models.faults import ServerFault, error_text, retry_after
from rbforge_core.agent.models.prompt_size import PromptSizeCheck
from rbforge_core.agent.models.request_form import RequestForm
from rbforge_core.agent.payloads import object_of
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
_OLLAMA = "fp_ollama"
# The server's own words quote the call, which may hold a private value.
_UNPARSED = "The server could not parse your last tool call, so nothing ran. Check its syntax and escapes."


class ChatModel:
    def __init__(self, name: str, base_url: str, key: str, settings: GoalSettings) -> None:
        self.name = name
        self._settings = settings
        self._key = key
        self._connect = partial(openai.OpenAI, base_url=base_url, api_key=key or _NO_KEY, max_retries=0)
        self._client = self._connect()
        self._form = RequestForm(base_url, settings)
        self._size_check = PromptSizeCheck()
        # Without any password or query, since messages are stored.
        parts = urlsplit(base_url)
        self._server = f"the model server {parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def reply(self, request: Request) -> Reply:
        retries = 0
        while True:
            body = self._form.body(request)
            try:
                return self._checked_reply(body, self._complete(body, request.cancel))
            except ServerFault as fault:
                problem = self._without_key(f"{self._server} {fault.summary}")
                if fault.is_unparsed_call:
                    return Reply(fault=_UNPARSED)
                if fault.is_context_full:
                    raise ContextFullError(problem, fault.share_that_fits()) from None
                if fault.refuses_tools:
                    raise ToolsIgnoredError(problem) from None
                if change := self._form.adapt(fault, body):
                    request.notify(f"{change}, because {problem}")
                    continue
                if (wait := fault.wait_before_retry(retries)) is None:
                    raise RBForgeError(problem) from None
                # So that goals which were refused together do not all come back together.
                wait *= random.uniform(1, 1.1)
                retries += 1
                request.notify(f"waiting {wait:.1f} s before retry {retries}, because {problem}")
                if request.cancel.wait(wait):
                    raise RBForgeError("cancelled while waiting to retry") from None
            except RBForgeError as error:
                error.args = (self._without_key(str(error)),)
                raise

    def _checked_reply(self, body: Json, completion: object) -> Reply:
        reply = read_completion(completion)
        read = f"{self._server} read only {reply.usage.get('prompt_tokens', 0):,} tokens of the prompt"
        is_ollama = object_of(completion).get("system_fingerprint") == _OLLAMA
        if is_ollama and self._size_check.lacks_messages(body, reply):
            raise ContextFullError(f"{read}, and dropped the rest (OLLAMA_CONTEXT_LENGTH sets its limit)")
        # Ollama refuses tools that a model cannot take, so there a short prompt never means this.
        if not is_ollama and self._size_check.lacks_tools(body, reply):
            raise ToolsIgnoredError(f"{read}, so its chat template leaves the tools out")
        return reply

    def _complete(self, body: Json, cancel: Event) -> object:
        try:
            return call_cancellably(lambda: self._post(body, cancel), cancel)
        except openai.APIStatusError as error:
            status, found = error.status_code, error.body or ""
            hint = f" ({_HINTS[status]})" if status in _HINTS else ""
            summary = f"answered {status}: {error_text(found)}{hint}"
            raise ServerFault(summary, status, found, retry_after(error.response.headers)) from None
        except openai.APITimeoutError:
            raise ServerFault("did not answer in time") from None
        except openai.APIConnectionError as error:
            raise ServerFault(f"cannot be reached: {error.__cause__ or error}") from None
        except (ServerFault, RBForgeError):
            raise
        except Exception as error:
            # A stream that breaks raises whatever the SDK's HTTP library does.
            raise RBForgeError(
                f"{self._server} broke off its reply: {error or type(error).__name__}"
            ) from None
        finally:
            if cancel.is_set():
                # Closing the connection tells the server to stop generating.
                self._client.close()
                self._client = self._connect()

    def _post(self, body: Json, cancel: Event) -> object:
        completions = self._client.chat.completions
        # As `extra_body`, the history is not walked and copied by the SDK on every call.
        if not self._settings.stream:
            answer = completions.with_raw_response.create(model=self.name, messages=[], extra_body=body)
            return _whole(answer.content)
        with completions.with_streaming_response.create(
            model=self.name, messages=[], stream=True, stream_options={"include_usage": True}, extra_body=body
        ) as stream:
            if "text/event-stream" not in stream.headers.get("content-type", ""):
                return _whole(b"".join(_bounded(stream.iter_bytes(), 1, cancel)))
            return join_chunks(_chunks(_bounded(stream.iter_bytes(), _STREAM_OVERHEAD, cancel)))

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[the key]") if len(self._key) > 8 else text


def _whole(content: bytes) -> object:
    Limit.REPLY.check(len(content), _REPLY)
    return _parsed(content)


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
