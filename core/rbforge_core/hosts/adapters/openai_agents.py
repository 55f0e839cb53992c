"""The forge, forged tools and the stance for the OpenAI Agents SDK."""

import asyncio
import copy
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar, Unpack

from agents import Agent, AgentHooks, FunctionTool, Handoff, ModelResponse, RunContextWrapper, Tool
from agents.tool import default_tool_error_function
from agents.tool_context import ToolContext
from agents.tool_guardrails import ToolGuardrailFunctionOutput, ToolInputGuardrail, ToolInputGuardrailData

from rbforge_core.base.data import parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath
from rbforge_core.conversations.recording import GateAnswer
from rbforge_core.hosts.adapters.conversation import AdapterConversation
from rbforge_core.hosts.adapters.settings import AdapterOptions, AdapterSettings
from rbforge_core.hosts.answer_text import answer_text
from rbforge_core.hosts.call_tracker import ReportedCall
from rbforge_core.strand.security.flatten import flatten
from rbforge_core.tools.offering.offers import Offer

_Agent = TypeVar("_Agent", bound=Agent[Any])
_Context = RunContextWrapper[Any]

# The SDK tells a hook of a failure only in the words that the model gets.
_FAILURES = (default_tool_error_function(RunContextWrapper(None), Exception())[:40], '{"ok": false')
# Tools that run at the provider reach no tool hook. Their results are these fields of a reply's items.
_HOSTED_FIELDS = {
    "mcp_call": ("output", "error"),
    "file_search_call": ("results",),
    "code_interpreter_call": ("outputs",),
}


class Forge:
    """One conversation. Give `conversation` an id to continue its strand in a later process."""

    def __init__(
        self,
        memory: StrPath | None = None,
        *,
        conversation: str | None = None,
        **options: Unpack[AdapterOptions],
    ) -> None:
        settings = AdapterSettings("openai-agents", "OpenAI Agents SDK", memory, options)
        self._forge_state = _ConversationState(AdapterConversation(settings, conversation))
        #: The conversation's `StanceHost`, for `strand`, `verify()` and `receipts()`.
        self.host = self._forge_state.conversation.host

    def equip(self, agent: _Agent) -> _Agent:
        """A copy of `agent` with the tools and the stance. Its instructions, tools and hooks work as before.

        A subclass, because the SDK refuses an agent whose `tools` change while two runs share it.
        """
        # Equipping an equipped agent moves it to this conversation.
        plain = vars(type(agent)).get("_plain", type(agent))
        equipped = copy.copy(agent)
        equipped.__class__ = type(
            plain.__name__, (_ForgeAgentMixin, plain), {"_forge_state": self._forge_state, "_plain": plain}
        )
        return equipped


@dataclass
class _ConversationState:
    """What the agents of one conversation, their hooks and their tools share."""

    conversation: AdapterConversation
    pending: list[ReportedCall] = field(default_factory=list)
    history: list[object] = field(default_factory=list)
    started: dict[str, float] = field(default_factory=dict)
    passed: dict[str, GateAnswer] = field(default_factory=dict)

    def gated(self, tool: Tool) -> Tool:
        """A copy whose last input guardrail is the gate. Only function tools have guardrails."""
        if not isinstance(tool, FunctionTool):
            return tool
        gated = copy.copy(tool)
        gated.tool_input_guardrails = [
            *(tool.tool_input_guardrails or ()),
            ToolInputGuardrail(self._gate, "rbforge"),
        ]
        return gated

    async def _gate(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        context = data.context
        name, arguments, key = context.tool_name, _arguments(context), context.tool_call_id
        answer = await self.conversation.agate(name, arguments, key)
        if not answer.refusal:
            self.passed[key] = answer
            return ToolGuardrailFunctionOutput.allow()
        await self.finish(ReportedCall(answer.refusal, True, None, name, arguments, key), answer)
        return ToolGuardrailFunctionOutput.reject_content(answer.refusal)

    async def finish(self, call: ReportedCall, answer: GateAnswer | None) -> None:
        self.pending.append(call)
        await asyncio.to_thread(self.conversation.finish, call, answer.number if answer else None)

    async def block(self) -> str:
        results, self.pending = self.pending, []
        return await asyncio.to_thread(self.conversation.block, results)

    async def tools(self, request: str, taken: set[str]) -> list[Tool]:
        offers = await asyncio.to_thread(self.conversation.offers, request, taken)
        # The SDK ends a run whose model calls an unlisted tool, and a model calls again what has worked.
        gone = self.conversation.called - taken - {offer.name for offer in offers}
        nothing = {"type": "object", "properties": {}}
        offers += [Offer(name, "No longer on offer; see review_status.", nothing) for name in sorted(gone)]
        return [self._tool(offer) for offer in offers]

    def _tool(self, offer: Offer) -> Tool:
        async def invoke(context: ToolContext[Any], text: str) -> str:
            try:
                arguments = parse_json(text.strip() or "{}", "the arguments")
            except InputError as error:
                return answer_text({"ok": False, "error": str(error)})[0]
            passed = self.passed.get(context.tool_call_id)
            return (await self.conversation.acall(offer.name, arguments, self.history, passed)).text

        # Strict mode would make every argument required and refuse an open object, such as a tool's schema.
        return FunctionTool(offer.name, offer.description, offer.schema, invoke, strict_json_schema=False)


class _ForgeAgentMixin(Agent[Any]):
    """Adds the stance and the tools to an agent's class. The runner asks for both before each model call."""

    _forge_state: _ConversationState

    async def get_system_prompt(self, run_context: _Context) -> str | None:
        own, block = await super().get_system_prompt(run_context), await self._forge_state.block()
        return f"{own}\n\n{block}" if own and block else block or own

    async def get_all_tools(self, run_context: _Context) -> list[Tool]:
        own = await super().get_all_tools(run_context)
        handoffs = {
            one.tool_name if isinstance(one, Handoff) else Handoff.default_tool_name(one)
            for one in self.handoffs
        }
        asked = [
            item.get("content") for item in _fields(run_context.turn_input) if item.get("role") == "user"
        ]
        taken = {tool.name for tool in (*own, *self.tools)} | handoffs
        ours = await self._forge_state.tools(flatten(asked[-1:]), taken)
        return [self._forge_state.gated(tool) for tool in own + ours]

    # A property, so that hooks which are set later cannot stop us from seeing tool results.
    @property
    def hooks(self) -> AgentHooks[Any]:
        return _ResultHooks(self._forge_state, vars(self).get("hooks"))

    @hooks.setter
    def hooks(self, hooks: AgentHooks[Any] | None) -> None:
        vars(self)["hooks"] = hooks.theirs if isinstance(hooks, _ResultHooks) else hooks


class _ResultHooks(AgentHooks[Any]):
    """Collects tool results, and passes every event on to the agent's own hooks."""

    def __init__(self, state: _ConversationState, theirs: AgentHooks[Any] | None) -> None:
        self._forge_state = state
        self.theirs = theirs or AgentHooks()

    async def on_tool_start(self, context: _Context, agent: Agent[Any], tool: Tool) -> None:
        await self.theirs.on_tool_start(context, agent, tool)
        self._forge_state.started[_call_id(context, tool)] = time.monotonic()

    async def on_tool_end(self, context: _Context, agent: Agent[Any], tool: Tool, result: object) -> None:
        state, key = self._forge_state, _call_id(context, tool)
        began = state.started.pop(key, None)
        failed = isinstance(result, str) and result.startswith(_FAILURES)
        seconds = began and time.monotonic() - began
        call = ReportedCall(result, failed, seconds, tool.name, _arguments(context), key)
        await state.finish(call, state.passed.pop(key, None))
        await self.theirs.on_tool_end(context, agent, tool, result)

    async def on_llm_start(
        self, context: _Context, agent: Agent[Any], system_prompt: str | None, input_items: list[Any]
    ) -> None:
        self._forge_state.history = _results_in(input_items)
        await self.theirs.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: _Context, agent: Agent[Any], response: ModelResponse) -> None:
        # The model has read these already, so they count for a forge in this very reply.
        hosted = _results_in(response.output)
        self._forge_state.history += hosted
        self._forge_state.pending += map(ReportedCall, hosted)
        await self.theirs.on_llm_end(context, agent, response)

    async def on_start(self, context: Any, agent: Agent[Any]) -> None:
        await self.theirs.on_start(context, agent)

    async def on_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        await self.theirs.on_end(context, agent, output)

    async def on_handoff(self, context: _Context, agent: Agent[Any], source: Agent[Any]) -> None:
        await self.theirs.on_handoff(context, agent, source)


def _call_id(context: _Context, tool: Tool) -> str:
    return context.tool_call_id if isinstance(context, ToolContext) else tool.name


def _arguments(context: _Context) -> object:
    text = context.tool_arguments if isinstance(context, ToolContext) else ""
    try:
        return parse_json(text.strip() or "{}", "the arguments")
    except InputError:
        return text


def _fields(items: Iterable[Any]) -> list[dict[str, Any]]:
    return [item if isinstance(item, dict) else dict(item) for item in items]


def _results_in(items: Iterable[Any]) -> list[object]:
    found: list[object] = []
    for item in _fields(items):
        kind = str(item.get("type"))
        keys = ("output",) if kind.endswith("_call_output") else _HOSTED_FIELDS.get(kind, ())
        found += [item[key] for key in keys if item.get(key)]
    return found
