"""A LangChain agent that forges a tool and leaves a strand. Run `python langchain_agent.py`."""

from langchain.agents import create_agent
from langchain_model import model  # or your provider's chat model
from script import QUESTION

from rbforge_core.hosts.adapters.langchain import Forge

forge = Forge("memory.rbmem", labels={"agent": "counter"})
agent = create_agent(model, system_prompt="When you lack a tool, forge it.", middleware=[forge])

state = agent.invoke({"messages": [("user", QUESTION)]}, {"configurable": {"thread_id": "words"}})
print(state["messages"][-1].content)
print("verified:", forge.host("words").verify()["ok"])
