import shutil

import pytest

from rbforge_core.workspace import Workspace
from tests.app.driving import workbench
from tests.app.review.scenes import INJECTED, decisions, three, use_editor, waiting
from tests.support import shared
from tests.tools.making import approved, edit_record, queued, record, run, states


@pytest.mark.parametrize("size", [(80, 24), (120, 40)])
async def test_keys_typed_before_the_sheet_was_painted_never_approve(size):
    tools = three()
    async with workbench(size=size) as user:
        await user.press("2", "a", "ctrl+y", "ctrl+y", "escape", "s", "a", "ctrl+y")
        await user.sees("typed before", "SAVES", tools["alpha"]["digest"][:12])
        await user.idle()
        assert not Workspace().recent_decisions()
        await user.confirm()
        await user.sees("Approved alpha v1", tools["bravo"]["digest"][:8])
        await user.press("ctrl+y")
        await user.idle()
    (decision,) = Workspace().recent_decisions()
    assert (decision.digest, decision.route) == (tools["alpha"]["digest"], "workbench")
    assert waiting() == [("bravo", 1), ("charlie", 1)]
    assert Workspace().runs("alpha") == []


async def test_a_retry_typed_ahead_does_not_run_the_tool_under_a_grant_that_nobody_saw():
    queued()
    async with workbench() as user:
        await user.press("2", "a", "t")
        await user.sees("typed before")
        await user.idle()
        assert Workspace().runs("measure") == []


async def test_a_confirmation_typed_ahead_confirms_nothing():
    approved()
    async with workbench() as user:
        await user.sees("measure")
        await user.idle()
        await user.press("D", "ctrl+y")
        await user.sees("Remove measure?", "typed before this was on screen")
    assert states() == {"measure": "active"}


async def test_keys_typed_ahead_reach_the_tools_that_they_were_meant_for():
    three()
    async with workbench() as user:
        await user.confirm("2", "s", "a")
        await user.confirm("r", "n", "o", "enter", "a")
        await user.sees("Nothing waiting", "LAST DECISIONS", "charlie v1", ": no", "filesystem")
    assert states() == {"alpha": "active", "bravo": "active", "charlie": "rejected"}


async def test_moves_typed_ahead_wait_for_the_list():
    three()
    queued("delta")
    async with workbench(size=(120, 40)) as user:
        await user.confirm("2", "j", "r", "n", "o", "enter", "j", "a")
        await user.confirm("k", "a")
        await user.sees("Approved alpha")
    assert states() == {"alpha": "active", "bravo": "rejected", "charlie": "queued", "delta": "active"}


async def test_enter_a_held_key_and_a_paste_approve_nothing():
    digest = queued()["digest"]
    async with workbench(address="review:measure") as user:
        await user.press(*"aaaa", "enter", "enter", "y", "space")
        await user.paste("\x19y\r")
        await user.sees(f"Approve {digest[:12]} measure v1")
        await user.confirm("x")
        await user.sees("finish or drop")
        await user.press("escape", "escape", "ctrl+y")
        await user.sees("opens the grant sheet")
        await user.idle()
    assert decisions("measure") == []


async def test_a_version_that_is_replaced_stays_on_screen_and_cannot_be_approved():
    first = queued(body="return {'old': text}")
    async with workbench(address="review:measure") as user:
        await user.sees("'old'")
        second = queued(body="return {'new': text}")
        await user.sees("STALE", second["digest"][:8], first["digest"][:8], "'old'")
        await user.press("a", "ctrl+y")
        await user.sees("Refused: the decision is stale", "-     return {'old'", "+     return {'new'")
        assert decisions("measure") == []
        await user.confirm("escape", "a")
        await user.sees("Approved measure v2")


async def test_a_version_replaced_while_another_pane_was_in_front_is_not_approved_unread():
    queued(body="return {'old': text}")
    async with workbench(address="review:measure") as user:
        await user.sees("'old'")
        await user.press("1")
        queued(body="return {'new': text}")
        await user.press("2", "a", "ctrl+y")
        await user.sees("Refused: the decision is stale")
    assert decisions("measure") == []


@pytest.mark.parametrize(("opens", "commits"), [("a", ["ctrl+y"]), ("r", ["x", "enter"])])
async def test_a_decision_is_refused_if_the_version_changes_under_its_dialog(opens, commits):
    first = queued(body="return {'old': text}")
    async with workbench(address="review:measure") as user:
        await user.press(opens)
        # An approval counts only once the first rehearsal is on screen.
        await user.sees(first["digest"][:12], "opens the diffs")
        await user.idle()
        queued(body="return {'new': text}")
        await user.sees("STALE")
        await user.press(*commits)
        await user.sees("Refused: the decision is stale", "+     return {'new'")
    assert decisions("measure") == []


async def test_a_tool_that_someone_else_decides_does_not_hand_the_keys_to_the_next():
    three()
    async with workbench(address="review:alpha") as user:
        await user.sees("'alpha'")
        Workspace().review("command").reject("alpha", "too broad")
        await user.sees("STALE", "too broad", "'alpha'")
        await user.press("a", "ctrl+y")
        await user.sees("Refused: the decision is stale", "too broad")
        await user.press("escape")
        await user.sees("'bravo'")
    assert waiting() == [("bravo", 1), ("charlie", 1)]


async def test_a_rejection_starts_from_the_findings_and_reaches_the_agent():
    queued(implementation=INJECTED)
    async with workbench(address="review:measure") as user:
        await user.press("r", "ctrl+u", "enter")
        await user.sees("Give a reason")
        await user.press("escape", "r", "enter")
        await user.sees("Rejected measure v1")
    assert "line 5: argument text reaches a shell" in run().error


async def test_bulk_reject_spares_a_tool_that_changed_after_the_question():
    three()
    queued("other")
    async with workbench(size=(120, 40)) as user:
        await user.press("2", "*", "end", "space", "r")
        await user.sees("Reject 3 marked tools", "alpha v1, bravo v1, charlie v1")
        queued("bravo", "return {'second': text}")
        await user.press("n", "o", "enter")
        await user.sees("Rejected 2 tools", "meanwhile: bravo")
    assert sorted(waiting()) == [("bravo", 2), ("other", 1)]


async def test_one_key_takes_an_approval_back_and_reopening_restores_it():
    queued()
    async with workbench() as user:
        await user.confirm("2", "a")
        await user.press("u", "u")
        await user.until(lambda: states() == {"measure": "revoked"})
        await user.press("o")
        await user.sees("Reopen")
        await user.press("enter")
        await user.sees("REVOKED", "bring back")
        await user.confirm("a")
        await user.sees("Approved measure v1", "Nothing waiting")
    assert run().ok
    assert [kind for kind, _ in decisions("measure")] == ["approved", "revoked", "approved"]


async def test_revoking_a_version_that_is_not_on_screen_asks_first():
    approved()
    queued(body="return {'second': text}")
    async with workbench(address="review:measure") as user:
        await user.press("u")
        await user.sees("v1 is the active version")
        assert run().ok
        await user.press("enter")
        await user.sees("Revoked measure v1", "measure v2")
    assert not run().ok


async def test_rejecting_a_changed_record_puts_it_back():
    approved()
    before = record()["implementation"]
    edit_record(implementation="def run(text):\n    return {'tampered': text}\n")
    async with workbench() as user:
        await user.press("2")
        await user.sees("CHANGED", "edited from outside", "'tampered'")
        await user.press("r")
        await user.sees("puts the record of v1 back")
        await user.press("enter")
        await user.sees("The record of v1 is back")
    assert record()["implementation"] == before
    assert run().ok


@pytest.mark.parametrize("name", ["measure", "renamed"])
async def test_an_edit_waits_even_with_its_category_lowered(monkeypatch, name):
    queued(body="return {'old': text}")
    edits = ("'old'", "'new'"), ("category: shell", "category: analysis"), ("name: measure", f"name: {name}")
    use_editor(monkeypatch, *edits)
    async with workbench(address="review:measure") as user:
        await user.press("e")
        await user.sees("'new'", "analysis", f"{name} v")
        await user.sees_no("STALE")
    assert states()[name] == "queued"
    assert decisions(name) == []


async def test_a_damaged_memory_file_refuses_the_approval_and_keeps_the_sheet():
    queued()
    async with workbench(address="review:measure") as user:
        await user.press("a")
        await user.sees("SAVES")
        with open("memory.rbmem", "a") as file:
            file.write("\n[SECTION: torn]\ntype: text\n")
        await user.confirm()
        await user.sees("REFUSED", "damaged", "SAVES")
    assert decisions("measure") == []


async def test_a_tool_queued_by_another_program_is_tried_and_can_be_approved():
    shutil.copyfile(shared("data/rbmem/howto_store.rbmem"), "memory.rbmem")
    async with workbench() as user:
        await user.confirm("2", "a")
        await user.sees("Approved shell_echo_probe")
    assert states()["shell_echo_probe"] == "active"
