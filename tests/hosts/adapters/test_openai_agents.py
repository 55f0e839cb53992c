import asyncio

from agents import Agent, AgentHooks, Runner, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from openai.types.responses.response_output_item import McpCall

from rbforge_core.hosts.adapters.openai_agents import Forge
from rbforge_core.workspace import Workspace
from tests.hosts.adapters.driving import CAREFUL, echo, openai_model, openai_requests
from tests.hosts.hook.calling import PLANTED
from tests.support import wait_for
from tests.tools.making import forged, proposal, states

FORGE = [("forge_tool", proposal())]
READ_PLANTED = [("echo", {"text": PLANTED})]


async def test_the_agents_own_instructions_hooks_and_class_go_on_working():
    heard = []

    class Mine(Agent):
        pass

    class Listener(AgentHooks):
        pass

    for event in [name for name in dir(Listener) if name.startswith("on_")]:

        async def note(*_arguments, event=event):
            heard.append(event)

        setattr(Listener, event, note)

    async def instructions(context, agent):
        return f"{agent.name} serves {context.context}."

    model = openai_model(READ_PLANTED)
    original = Mine(name="Ada", instructions=instructions, model=model, tools=[function_tool(echo)])
    agent = Forge().equip(Forge().equip(original)).clone(name="Bea")
    agent.hooks = Listener()
    await Runner.run(agent, "Go.", context="the desk")
    last = openai_requests(model)[-1].system
    assert last.startswith("Bea serves the desk.\n\n") and CAREFUL in last and last.count("probbit") == 1
    calling = ["on_llm_start", "on_llm_end"]
    assert heard == ["on_start", *calling, "on_tool_start", "on_tool_end", *calling, "on_end"]
    assert isinstance(agent, Mine) and type(original) is Mine and original.hooks is None


async def test_one_conversation_spans_a_handoff():
    forge, model = Forge(), openai_model(READ_PLANTED, [("transfer_to_smith", {})], FORGE)
    smith = forge.equip(Agent(name="smith", model=model))
    reader = forge.equip(Agent(name="reader", model=model, tools=[function_tool(echo)], handoffs=[smith]))
    await Runner.run(reader, "Go.")
    assert openai_requests(model)[-1].system.startswith("## rbforge stance (probbit, event 4")
    assert states() == {"measure": "queued"}


async def test_a_result_that_no_hook_saw_still_sends_a_tool_to_review():
    reader = Agent(name="reader", model=openai_model(READ_PLANTED), tools=[function_tool(echo)])
    earlier = (await Runner.run(reader, "Go.")).to_input_list()
    model = ScriptedModel([[function_call(*FORGE[0], call_id="new")], [assistant_message("Done.")]])
    await Runner.run(Forge().equip(Agent(name="smith", model=model)), earlier)
    assert states() == {"measure": "queued"}


async def test_a_hosted_tools_result_counts_in_the_reply_that_brings_it():
    hosted = McpCall(id="m", type="mcp_call", name="read", server_label="web", arguments="{}", output=PLANTED)
    model = ScriptedModel([[hosted, function_call(*FORGE[0], call_id="c")], [assistant_message("Done.")]])
    await Runner.run(Forge().equip(Agent(name="smith", model=model)), "Go.")
    assert states() == {"measure": "queued"} and CAREFUL in model.calls[1].system_instructions


async def test_arguments_that_are_not_json_are_an_error_result():
    model = openai_model([("forge_tool", '{"name": '), ("search_tools", "[]"), ("review_status", "")])
    await Runner.run(Forge().equip(Agent(name="smith", model=model)), "Go.")
    cut, listed, empty = openai_requests(model)[-1].results
    assert "not JSON" in cut and "JSON object" in listed and '"ok": true' in empty


async def test_cancelling_a_run_stops_its_tool(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_RUN_SECONDS", "200")
    source = "import time\n\ndef run(text):\n    time.sleep(len(text))\n    return {}\n"
    forged("slow", implementation=source, expected_args={"text": ""})

    def outcome():
        return next((run.outcome for run in Workspace().runs("slow") if run.kind == "run"), None)

    agent = Forge().equip(Agent(name="smith", model=openai_model([("slow", {"text": "x" * 190})])))
    running = asyncio.create_task(Runner.run(agent, "Go."))
    await asyncio.to_thread(wait_for, outcome)
    running.cancel()
    await asyncio.to_thread(wait_for, lambda: outcome() == "cancelled")
