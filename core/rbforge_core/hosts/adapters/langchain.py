"""The forge, forged tools and the stance for LangChain agents, LangGraph graphs and plain chains."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile
from threading import Lock
from typing import Any, Unpack

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolCall, ToolMessage
from langchain_core.messages.utils import MessageLikeRepresentation, convert_to_messages
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, ToolException
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command
from pydantic import PrivateAttr

from rbforge_core.base.errors import error_text
from rbforge_core.base.files import StrPath
from rbforge_core.conversations.recording import GateAnswer
from rbforge_core.hosts.adapters.conversation import AdapterConversation, ToolReply
from rbforge_core.hosts.adapters.settings import AdapterOptions, AdapterSettings
from rbforge_core.hosts.call_tracker import ReportedCall
from rbforge_core.strand import StanceHost
from rbforge_core.tools.offering.offers import Offer

_ToolOutput = ToolMessage | Command[Any]
_Prompt = str | PromptValue | Iterable[MessageLikeRepresentation]
# A conversation that is dropped is restored from its strand and its recorded alert.
_THREADS_KEPT = 256
_TIMINGS_KEPT = 4096
# The call that the middleware has let through the gate, for our tool that it leads to.
_PASSED: ContextVar[tuple[str, GateAnswer | None]] = ContextVar("passed", default=("", None))


class Forge(AgentMiddleware[Any, Any]):
    """Middleware for `create_agent`; `messages`, `tools_for` and `tool_node` do its work in any graph.

    Each `thread_id` is a conversation. Calls without one are all the same conversation.
    """

    def __init__(self, memory: StrPath | None = None, **options: Unpack[AdapterOptions]) -> None:
        self._settings = AdapterSettings("langchain", "LangChain", memory, options)
        self._unnamed = AdapterConversation(self._settings)
        self._threads: OrderedDict[str, AdapterConversation] = OrderedDict()
        self._seconds: OrderedDict[str | None, float] = OrderedDict()
        self._lock = Lock()

    def host(self, thread_id: object = None) -> StanceHost:
        """A conversation's `StanceHost`, for `strand`, `verify()` and `receipts()`."""
        return self._conversation(thread_id).host

    def messages(self, prompt: _Prompt) -> list[BaseMessage]:
        """The messages for one model call, with the stance block. Send them; keep them out of the state."""
        if isinstance(prompt, PromptValue):
            prompt = prompt.to_messages()
        messages = convert_to_messages([prompt] if isinstance(prompt, str) else prompt)
        system = messages[0] if messages and isinstance(messages[0], SystemMessage) else None
        rest = messages[1:] if system else messages
        system = self._system_message(system, rest)
        return [system, *rest] if system else rest

    def tools_for(self, messages: Sequence[BaseMessage] = (), own: Sequence[Any] = ()) -> list[Any]:
        """What to bind for one model call: `own`, the forge's tools, and the active tools that suit it."""
        conversation = self._conversation()
        request = next((one.text for one in reversed(messages) if isinstance(one, HumanMessage)), "")
        offers = conversation.offers(str(request), set(map(_name, own)))
        return [*own, *(_LangChainTool.of(offer, conversation, messages) for offer in offers)]

    def tool_node(self, own: Sequence[Any] = (), **options: Any) -> ToolNode:
        """A `ToolNode` for `own` that also runs ours, even those forged after the graph was compiled."""
        return ToolNode(
            own, wrap_tool_call=self.wrap_tool_call, awrap_tool_call=self.awrap_tool_call, **options
        )

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._with_stance_and_tools(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await handler(await asyncio.to_thread(self._with_stance_and_tools, request))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolOutput]
    ) -> _ToolOutput:
        call = request.tool_call
        answer = self._conversation().gate(call["name"], call["args"], call["id"])
        with self._recorded(request, answer) as outputs:
            outputs.append(_refused(request, answer) or handler(self._with_forged_tool(request)))
        return outputs[0]

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolOutput]]
    ) -> _ToolOutput:
        call = request.tool_call
        answer = await self._conversation().agate(call["name"], call["args"], call["id"])
        with self._recorded(request, answer) as outputs:
            refused = _refused(request, answer)
            outputs.append(refused or await handler(await asyncio.to_thread(self._with_forged_tool, request)))
        return outputs[0]

    def _conversation(self, thread_id: object = None) -> AdapterConversation:
        if thread_id is None:
            thread_id = ensure_config().get("configurable", {}).get("thread_id")
        if thread_id is None or self._settings.chosen_strand:
            return self._unnamed
        key = str(thread_id)
        with self._lock:
            conversation = self._threads.pop(key, None) or AdapterConversation(self._settings, key)
            _keep(self._threads, key, conversation, _THREADS_KEPT)
        return conversation

    def _with_stance_and_tools(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        return request.override(
            system_message=self._system_message(request.system_message, request.messages),
            tools=self.tools_for(request.messages, request.tools),
        )

    def _system_message(
        self, own: SystemMessage | None, messages: Sequence[BaseMessage]
    ) -> SystemMessage | None:
        # Read from the request and not from callbacks, so that no result is missed, whatever produced it.
        unanswered = takewhile(lambda one: not isinstance(one, AIMessage), reversed(messages))
        asking = next((one for one in reversed(messages) if isinstance(one, AIMessage)), None)
        calls = {call["id"]: call for call in asking.tool_calls} if asking else {}
        results = [
            _reported(one, calls.get(one.tool_call_id), self._seconds.get(one.tool_call_id))
            for one in unanswered
            if isinstance(one, ToolMessage)
        ]
        block = self._conversation().block(results[::-1])
        if not block:
            return own
        if own is None or not own.content:
            return SystemMessage(block)
        if isinstance(own.content, str):
            return own.model_copy(update={"content": f"{own.content}\n\n{block}"})
        # A part of its own, so that a cache mark on an earlier part still holds.
        return own.model_copy(update={"content": [*own.content, {"type": "text", "text": f"\n\n{block}"}]})

    def _with_forged_tool(self, request: ToolCallRequest) -> ToolCallRequest:
        conversation, name = self._conversation(), request.tool_call["name"]
        if request.tool is not None or not conversation.knows(name):
            return request
        offer = Offer(name, "", {"type": "object", "properties": {}})
        return request.override(tool=_LangChainTool.of(offer, conversation, _messages_in(request.state)))

    @contextmanager
    def _recorded(self, request: ToolCallRequest, answer: GateAnswer) -> Iterator[list[_ToolOutput]]:
        """Time and record a call. The block puts its output in the list."""
        call, began = request.tool_call, time.monotonic()
        outputs: list[_ToolOutput] = []
        token = _PASSED.set((call["name"], answer))
        try:
            yield outputs
        except BaseException as error:
            text = error_text(error) if isinstance(error, Exception) else "cancelled"
            outputs.append(ToolMessage(text, tool_call_id=call["id"] or "", status="error"))
            raise
        finally:
            _PASSED.reset(token)
            seconds = time.monotonic() - began
            with self._lock:
                _keep(self._seconds, call["id"], seconds, _TIMINGS_KEPT)
            self._conversation().finish(_reported(outputs[0], call, seconds), answer.number)


class _LangChainTool(BaseTool):
    """Not a `StructuredTool`, which keeps arguments named `config` or `callbacks` for itself."""

    _conversation: AdapterConversation = PrivateAttr()
    _history: list[object] = PrivateAttr()

    @classmethod
    def of(
        cls, offer: Offer, conversation: AdapterConversation, messages: Iterable[object]
    ) -> "_LangChainTool":
        tool = cls(
            name=offer.name, description=offer.description, args_schema=offer.schema, handle_tool_error=True
        )
        tool._conversation = conversation
        tool._history = [one.content for one in messages if isinstance(one, ToolMessage)]
        return tool

    def _run(self, /, **arguments: Any) -> str:
        return _text(self._conversation.call(self.name, arguments, self._history, self._passed()))

    async def _arun(self, /, **arguments: Any) -> str:
        return _text(await self._conversation.acall(self.name, arguments, self._history, self._passed()))

    def _passed(self) -> GateAnswer | None:
        name, answer = _PASSED.get()
        return answer if name == self.name else None


def _refused(request: ToolCallRequest, answer: GateAnswer) -> ToolMessage | None:
    call = request.tool_call
    if not answer.refusal:
        return None
    return ToolMessage(answer.refusal, tool_call_id=call["id"] or "", name=call["name"], status="error")


def _reported(output: _ToolOutput, call: ToolCall | None, seconds: float | None) -> ReportedCall:
    if isinstance(output, ToolMessage):
        reported = ReportedCall(output.content, output.status == "error", seconds)
    else:
        reported = ReportedCall(getattr(output, "update", output), False, seconds)
    return reported._replace(tool=call["name"], arguments=call["args"], key=call["id"]) if call else reported


def _text(answer: ToolReply) -> str:
    if not answer.ok:
        raise ToolException(answer.text)
    return answer.text


def _name(tool: object) -> str:
    """Of anything that `bind_tools` takes."""
    if isinstance(tool, dict):
        return str(tool.get("function", tool).get("name") or tool.get("title"))
    return str(getattr(tool, "name", None) or getattr(tool, "__name__", None))


def _messages_in(state: object) -> list[object]:
    if isinstance(state, list):
        return state
    fields = state if isinstance(state, dict) else getattr(state, "__dict__", {})
    return [item for value in fields.values() if isinstance(value, list) for item in value]


def _keep(recent: OrderedDict[Any, Any], key: object, value: object, most: int) -> None:
    recent[key] = value
    if len(recent) > most:
        recent.popitem(last=False)
