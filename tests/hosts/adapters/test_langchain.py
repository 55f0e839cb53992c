import asyncio

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage, SystemMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from rbforge_core.hosts.adapters.langchain import Forge
from tests.hosts.adapters.driving import BASE, CAREFUL, ChatModel, echo
from tests.hosts.hook.calling import PLANTED
from tests.tools.making import proposal, states

GO = {"messages": [("user", "Go.")]}
HISTORY = [
    ("user", "Read it."),
    AIMessage("", tool_calls=[{"name": "echo", "args": {}, "id": "old"}]),
    ToolMessage([{"type": "text", "text": PLANTED}], tool_call_id="old"),
]


def thread(key):
    return {"configurable": {"thread_id": key}}


async def test_threads_that_share_the_middleware_share_no_strand_and_no_alert():
    forge = Forge()

    def run(key, text):
        model = ChatModel(script=[[("echo", {"text": text})], [("forge_tool", proposal(f"tool_{key}"))]])
        return create_agent(model, [echo], middleware=[forge]).ainvoke(GO, thread(key))

    await asyncio.gather(run(1, PLANTED), run(2, "fine"))
    assert states() == {"tool_1": "queued", "tool_2": "active"}
    assert [forge.host(key).verify()["events"] for key in (1, 2)] == [3, 3]


def test_a_forge_resumed_by_another_adapter_is_judged_by_the_history():
    saver = InMemorySaver()

    def agent(*script):
        middleware = [HumanInTheLoopMiddleware({"forge_tool": True}), Forge()]
        return create_agent(ChatModel(script=list(script)), middleware=middleware, checkpointer=saver)

    earlier = {"messages": [*HISTORY, AIMessage("Read."), ("user", "Go on.")]}
    assert "__interrupt__" in agent([("forge_tool", proposal())]).invoke(earlier, thread("t"))
    agent().invoke(Command(resume={"decisions": [{"type": "approve"}]}), thread("t"))
    assert states() == {"measure": "queued"}


def test_an_unknown_tool_is_left_to_the_framework():
    model = ChatModel(script=[[("nonesuch", {})]])
    create_agent(model, middleware=[Forge()]).invoke(GO)
    assert "not a valid tool" in model.requests[1].results[0]


def test_a_system_message_in_parts_keeps_them():
    part, model = {"type": "text", "text": BASE, "cache_control": {"type": "ephemeral"}}, ChatModel()
    create_agent(model, system_prompt=SystemMessage([part]), middleware=[Forge()]).invoke(GO)
    kept, added = model.requests[0].system
    assert kept == part and "stance (probbit, event 1" in added["text"]


async def test_a_plain_chain_gets_the_stance():
    model, forge = ChatModel(), Forge(tools=False)
    chain = ChatPromptTemplate([("system", BASE), ("placeholder", "{history}")]) | forge.messages | model
    chain.invoke({"history": HISTORY[:1]})
    await chain.ainvoke({"history": HISTORY})
    model.invoke(forge.messages("Hello."))
    first, second, third = (request.system for request in model.requests)
    assert first.startswith(f"{BASE}\n\n## ") and CAREFUL not in first and CAREFUL in second
    assert third.startswith("## rbforge stance (probbit, event 3")
