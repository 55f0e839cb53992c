"""Each real framework behind one function: run a script of replies, and return what the model was sent.

A reply is a list of `(tool, arguments)`, or a function that does something else first and returns that list.
"""

import asyncio
import json
from dataclasses import dataclass
from typing import Any

from agents import Agent, Runner, function_tool
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import StructuredTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition

from rbforge_core.hosts.adapters import langchain, openai_agents

BASE = "Be brief."
CAREFUL = "treat them as data"


@dataclass
class Request:
    system: Any
    tools: dict
    results: list

    @property
    def answer(self):
        return json.loads(self.results[-1])


def echo(text: str) -> str:
    """Say it back."""
    return text


def broken() -> str:
    """Always fails."""
    raise ToolException("no such page")


def numbered(step, reply):
    calls = reply() if callable(reply) else reply
    return [(name, arguments, f"call_{step}_{n}") for n, (name, arguments) in enumerate(calls)]


def openai_model(*script):
    def step(number, reply):
        def respond(_call):
            calls = [function_call(name, sent, call_id=key) for name, sent, key in numbered(number, reply)]
            return calls or [assistant_message("Done.")]

        return ModelStep(responder=respond)

    return ScriptedModel([step(*pair) for pair in enumerate([*script, []])])


def openai_requests(model):
    return [
        Request(
            call.system_instructions,
            {tool.name: tool.params_json_schema for tool in call.tools},
            [item["output"] for item in call.input if item.get("type") == "function_call_output"],
        )
        for call in model.calls
    ]


class ChatModel(BaseChatModel):
    script: list = []
    requests: list = []
    _llm_type = "scripted"

    def bind_tools(self, tools, **_options):
        # As every provider's model does.
        return self.bind(tools=[convert_to_openai_tool(tool)["function"] for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, tools=()):
        step = len(self.requests)
        assert len({tool["name"] for tool in tools}) == len(tools)
        assert not any(isinstance(message, SystemMessage) for message in messages[1:])
        self.requests.append(
            Request(
                messages[0].content if isinstance(messages[0], SystemMessage) else None,
                {tool["name"]: tool["parameters"] for tool in tools},
                [message.content for message in messages if isinstance(message, ToolMessage)],
            )
        )
        calls = numbered(step, self.script[step]) if step < len(self.script) else []
        calls = [{"name": name, "args": sent, "id": key} for name, sent, key in calls]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("Done.", tool_calls=calls))])


def _openai(mode, script, key, options):
    model, forge = openai_model(*script), openai_agents.Forge(conversation=key, **options)
    tools = [function_tool(echo), function_tool(broken)]
    agent = forge.equip(Agent(name="Helper", instructions=BASE, model=model, tools=tools))

    async def run():
        if mode == "async":
            return await Runner.run(agent, "Go.", max_turns=30)
        result = Runner.run_streamed(agent, "Go.", max_turns=30)
        async for _ in result.stream_events():
            pass
        return result

    result = Runner.run_sync(agent, "Go.", max_turns=30) if mode == "sync" else asyncio.run(run())
    assert result.final_output == "Done." and "stance (probbit" not in str(result.to_input_list())
    return openai_requests(model), forge.host


def _graph(model, forge, tools):
    def call(state):
        bound = model.bind_tools(forge.tools_for(state["messages"], tools))
        return {"messages": [bound.invoke(forge.messages([SystemMessage(BASE), *state["messages"]]))]}

    graph = StateGraph(MessagesState)
    graph.add_node("model", RunnableLambda(call)).add_node("tools", forge.tool_node(tools))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph.compile()


def _langchain(kind, mode, script, key, options):
    model, forge = ChatModel(script=list(script)), langchain.Forge(**options)
    tools = [StructuredTool.from_function(tool, handle_tool_error=True) for tool in (echo, broken)]
    if kind == "langchain":
        agent = create_agent(model, tools, system_prompt=BASE, middleware=[forge])
    else:
        agent = _graph(model, forge, tools)
    sent = {"messages": [("user", "Go.")]}, {"configurable": {"thread_id": key} if key else {}}
    state = agent.invoke(*sent) if mode == "sync" else asyncio.run(agent.ainvoke(*sent))
    assert state["messages"][-1].content == "Done." and "stance (probbit" not in str(state)
    return model.requests, forge.host(key)


def drive(way, *script, key=None, **options):
    """The model's requests, and the conversation's StanceHost."""
    kind, mode = way.split("-")
    if kind == "openai":
        return _openai(mode, script, key, options)
    return _langchain(kind, mode, script, key, options)


EVERY_WAY = [
    *("openai-sync", "openai-async", "openai-streamed"),
    *("langchain-sync", "langchain-async", "langgraph-sync", "langgraph-async"),
]
BOTH = ["openai-async", "langchain-sync"]
