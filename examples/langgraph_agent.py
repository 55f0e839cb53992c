"""A hand-built LangGraph graph that forges a tool and leaves a strand. Run `python langgraph_agent.py`."""

from langchain_model import model  # or your provider's chat model
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from script import QUESTION

from rbforge_core.hosts.adapters.langchain import Forge

forge = Forge("memory.rbmem", labels={"agent": "counter"})


def call_model(state: MessagesState) -> MessagesState:
    # Bound for each call, since the last one may have forged a tool.
    bound = model.bind_tools(forge.tools_for(state["messages"]))
    prompt = forge.messages([("system", "When you lack a tool, forge it."), *state["messages"]])
    return {"messages": [bound.invoke(prompt)]}


graph = StateGraph(MessagesState)
graph.add_node("model", call_model).add_node("tools", forge.tool_node())
graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")

state = graph.compile().invoke({"messages": [("user", QUESTION)]})
print(state["messages"][-1].content)
print("verified:", forge.host().verify()["ok"])
