from pathlib import Path

from rbforge_core.agent import Event
from rbforge_core.agent.ledger_store import LedgerStore
from rbforge_core.base.clock import timestamp
from rbforge_core.workspace import Workspace
from tests.agent import server
from tests.agent.driving import DONE
from tests.app.driving import workbench
from tests.support import wait_for
from tests.traces.recording import forging_goal, goal, live_goal

LOOK = ("list_dir", {"path": "."})


async def test_a_step_shows_its_reward_and_opens_in_the_sandbox_with_its_arguments():
    goal_id = forging_goal()
    async with workbench(address=f"trace:{goal_id}/2") as user:
        await user.sees(
            "Measure it", "It finished in 6 steps", "Step 4 raised an alert", "registered · measure"
        )
        assert "reward" not in user.screen()
        await user.press("enter")
        await user.sees("reward    ", "(+0.")
        assert "_bonus" not in user.screen()
        await user.press("escape")
        await user.press("k", "t")
        await user.sees("calls no forged tool")
        await user.press("j", "j", "t")
        await user.sees("[3 Sandbox]", '{"text":"from the goal"}')


async def test_links_lead_from_a_step_and_back_to_it():
    goal_id = forging_goal()
    async with workbench(address=f"trace:{goal_id}/3", size=(160, 50)) as user:
        for step, there, pane in ((3, "of measure", "[3 Sandbox]"), (5, "forged here", "[2 Review")):
            await user.press("#", str(step), "enter", "g")
            await user.type(there)
            await user.press("enter")
            await user.sees(pane)
            await user.idle()
            await user.press("4", "home", "[", "g")
            await user.sees("the trace step that")
            await user.type("the trace step")
            await user.press("enter")
            await user.sees("[4 Traces]", f"step {step} of 6")
        await user.sees("review    Version 1 waits")
        await user.press("g", *"event", "enter")
        await user.sees("[5 Strand]", "EVENT 5", "ALERT at step 4", "step 4: read_file page.md")
        await user.press("g")
        await user.sees("step 4 in Traces")
        await user.press("enter")
        await user.sees("step 4 of 6", "text that raised the alert")


async def test_a_goal_from_elsewhere_opens_by_itself_is_followed_and_can_be_cancelled():
    async with workbench() as user:
        await user.press("4")
        await user.sees("No traces yet")
        with live_goal() as (_, reply):
            await user.sees("a live goal", "RUNNING", "No steps yet", "c cancel")
            reply("Hm.")
            reply(LOOK)
            await user.sees("step 2 of 2 · FOLLOWING", "list_dir · ok")
            await user.press("r")
            await user.sees("it is running")
            await user.press("c", "enter")
            await user.sees("Press ctrl+y")
            await user.confirm()
            await user.sees("○ cancelled", "r resume")


async def test_a_new_goal_is_announced_and_does_not_take_the_view():
    goal_id = goal(["Hm.", DONE], "the first")
    async with workbench(address=f"trace:{goal_id}/2") as user:
        await user.sees("1 TRACE", "step 2 of 2")
        with live_goal("the second"):
            await user.sees("New trace: the second", "RUNNING the second", "the first", "step 2 of 2")


async def test_a_goal_names_its_worker_and_says_when_its_runner_has_gone():
    workspace = Workspace()
    goal_id = workspace.goals.create("a very long goal " * 9).goal_id
    async with workbench(address=f"trace:{goal_id}") as user:
        await user.sees("Waiting for a runner")
        start = Event(goal_id, 2, 0, timestamp(), "start", {"model": "m", "worker": "w7@build"})
        LedgerStore(workspace.registry.ledger).append(start)
        await user.sees("on w7@build", "unfinished", "Its runner stopped")


async def test_a_goal_is_started_with_the_offline_mock():
    async with workbench() as user:
        await user.press("4", "s", "enter")
        await user.sees("the offline mock", "Say what the agent is to do")
        await user.type("create a file hello.txt with content hi")
        await user.press("enter")
        await user.sees("✓ done", "write_file")
    assert Path("hello.txt").read_text().strip() == "hi"


async def test_a_refusing_server_ends_the_goal_and_it_resumes_and_quitting_cancels_it(monkeypatch):
    with server.ModelServer([server.error(401, "bad key"), server.calls(LOOK)]) as model:
        model.script.append(lambda _: model.closing.wait() and server.done())
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        async with workbench() as user:
            await user.press("4", "s", *"look")
            await user.sees("the server at 127.0.0.1")
            await user.press("enter")
            await user.sees("FATAL", "It ended before its first step", "bad key")
            await user.confirm("r")
            await user.sees("RUNNING", "step 1 of 1", "list_dir")
        assert wait_for(lambda: Workspace().goals.recent()[0].reason) == "cancelled"


async def test_a_goal_at_its_step_limit_resumes_with_more_steps():
    goals = Workspace().goals
    goal_id = goals.create("create a file hello.txt with content hi", {"max_iterations": 1}).goal_id
    goals.run(goal_id)
    async with workbench(address=f"trace:{goal_id}") as user:
        await user.sees("step limit", "r resume")
        await user.confirm("r")
        await user.sees("✓ done", "step 3 of 3")
        await user.press("home")
        await user.sees("resumed   after this step")


async def test_a_bad_model_address_leaves_no_goal(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "no address")
    async with workbench() as user:
        await user.press("4", "s", "x", "enter")
        await user.sees("the base URL must be like", "No traces yet")
    assert not Workspace().exists()
