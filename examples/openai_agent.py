"""An OpenAI Agents SDK agent that forges a tool and leaves a strand. Run `python openai_agent.py`."""

from agents import Agent, Runner
from openai_model import model  # or a model's name
from script import QUESTION

from rbforge_core.hosts.adapters.openai_agents import Forge

forge = Forge("memory.rbmem", labels={"agent": "counter"})
agent = forge.equip(Agent(name="Counter", instructions="When you lack a tool, forge it.", model=model))

print(Runner.run_sync(agent, QUESTION).final_output)
print("verified:", forge.host.verify()["ok"])
