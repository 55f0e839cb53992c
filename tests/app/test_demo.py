"""The demo in the open app: what its tour says to do can be done."""

from pathlib import Path

from rbforge_core.hosts.demo import LiveAgent, agents, build_demo
from tests.app.driving import workbench


async def test_the_tour_leads_to_the_deletion_and_the_held_call_and_quitting_cancels_the_call():
    workspace = build_demo(Path("tour"))
    with LiveAgent(workspace) as agent:
        call = agent.wait_until_held()
        async with workbench(workspace.path, "review:tidy_folder") as user:
            user.app.show_tour()
            await user.sees("deletes  shop/bakery-orders.csv", "Demo: reject tidy_folder (r)")
            await user.press("?")
            await user.sees("THINGS TO TRY", "In Review, c opens it")
            await user.press("escape", "c")
            await user.sees("Held call 1 of 1", "Delete every .csv file")
        runs = workspace.runs("tidy_by_suffix")
        assert [run.is_held for run in runs] == [True, False, False]
        async with workbench(workspace.path, f"run:{runs[0].id}") as user:
            await user.sees("It is held, and waits for you", "WAITS FOR YOU")
    assert not any(run.is_held for run in workspace.runs("tidy_by_suffix"))
    assert workspace.held_calls.get(call.call_id).status == "cancelled"
    assert workspace.goals.get(agent.goal_id).reason == "cancelled"
    assert Path("tour/shop/bakery-orders.csv").exists()


async def test_the_agent_works_on_after_a_denial_and_the_hints_follow_what_is_done(monkeypatch):
    monkeypatch.setattr(agents, "_LATER_CALL_SECONDS", 0.2)
    workspace = build_demo(Path("tour"))
    with LiveAgent(workspace, keeps_working=True) as agent:
        call = agent.wait_until_held()
        async with workbench(workspace.path, "review:tidy_folder") as user:
            user.app.show_tour()
            await user.sees("only rehearsed", "Separate from the above: 2 tools to review")
            await user.press("r", "n", "o", "enter")
            await user.sees("search_files v1")
            await user.press("l")
            await user.sees("Demo: approve search_files (a)")
            workspace.held_calls.deny(call.call_id, "planted")
            await user.press("5")
            await user.sees("then dismiss its alert (d)")
            await user.press("x")
            await user.sees("d dismisses the alert.")
            await user.until(lambda: sum("DENIED" in row and ".txt" in row for row in user.rows()) > 5)
            assert workspace.goals.get(agent.goal_id).status == "running"
