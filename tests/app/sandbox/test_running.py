"""Running, and what can be done with a run."""

from pathlib import Path

import pytest

from rbforge_core.base.addresses import Address
from rbforge_core.workspace import Workspace
from tests.app.driving import HOSTILE, workbench
from tests.app.sandbox.support import editor, keys, obj, ran, sends
from tests.tools.making import NOTHING, READER, approved, forged, queued, run

WIDE = (120, 40)
MOODS = """\
import time

def run(text):
    if text == "raise":
        raise ValueError(text)
    if text == "set":
        return object()
    if text == "grow":
        return len(bytearray(2**33))
    if text == "wait":
        print("still here", flush=True)
        time.sleep(600)
    print(text)
    return {"length": len(text)}
"""


async def test_three_then_run_needs_no_other_key():
    forged(schema=NOTHING, implementation="def run():\n    return {'answer': 42}\n")
    async with workbench() as user:
        await user.press("3", "ctrl+r")
        await user.sees("It ran to its end.", "· ok", '"answer": 42')
        await user.press("right", "right")
        await user.sees("[Effects]", "grant    none", Workspace().containment().backend)
        await user.press("escape")
        await user.sees("Takes no arguments: ctrl+r runs it")


async def test_the_picker_filters_and_each_tool_keeps_its_draft():
    forged("first")
    forged("second", body="return {'upper': text.upper()}")
    async with workbench() as user:
        await user.press("3", "/", *"sec", "enter", "enter", *"two", "escape", "o")
        await user.press("escape", "home", "enter", *"one")
        await user.sees("first v1", '{"text":"one"}')
    async with workbench(address="sandbox:second") as user:
        await user.sees('{"text":"two"}')


async def test_a_tool_with_a_grant_is_not_run_on_arguments_that_nobody_has_seen():
    forged("plain")
    Path("notes").mkdir()
    approved("granted", grants={"read": ["notes"]}, expected_args={"text": "a"})
    async with workbench() as user:
        await user.press("3")
        await user.sees("granted")
        await user.press("home", "ctrl+r")
        await user.sees("look at the arguments first", "Grant: read")
        assert Workspace().runs() == []
        assert (await ran(user)).grant.read


async def test_each_ending_has_its_own_word(monkeypatch):
    forged(implementation=MOODS)
    async with workbench(address="sandbox:measure", size=WIDE) as user:
        await user.sees("sends")
        for text, word in (("set", "NOT JSON"), ("grow", "OUT OF MEMORY"), ("raise", "EXCEPTION")):
            await user.press("ctrl+u", *text)
            await ran(user)
            await user.sees(f"· {word}")
        await user.sees("s go to line 5")
        await user.press("escape", "s")
        await user.sees("[Source]", ">  5 │", "^ line 5: ValueError")
        monkeypatch.setenv("RBFORGE_LIMIT_RUN_SECONDS", "1")
        await user.press("escape", "enter", "ctrl+u", *"wait", "ctrl+r")
        await user.sees("· TIMEOUT")


async def test_output_streams_and_esc_cancels_from_inside_a_field(monkeypatch):
    forged(implementation=MOODS)
    monkeypatch.setenv("RBFORGE_LIMIT_RUN_SECONDS", "600")
    async with workbench(address="sandbox:measure", size=WIDE) as user:
        await user.sees("sends")
        await user.press(*"wait", "ctrl+r")
        await user.sees("RUNNING", "still here")
        await user.press("ctrl+r")
        await user.sees("a run is under way")
        await user.press("escape")
        await user.sees("CANCELLED", "LAST OUTPUT", "still here")
        await user.type("ed")
        assert sends(user) == '{"text": "waited"}'
    assert [run.outcome for run in Workspace().runs()] == ["cancelled"]


async def test_a_queued_version_is_a_trial_whose_refusal_leads_to_review():
    Path("notes.txt").write_text("private")
    queued("reader", implementation=READER, grants={"read": ["notes.txt"]})
    async with workbench(address="sandbox:reader@1") as user:
        await user.sees("queued, so a run is a trial with no grant")
        await user.type("notes.txt")
        trial = await ran(user)
        assert (trial.kind, trial.outcome, bool(trial.grant)) == ("trial", "blocked", False)
        await user.sees("BLOCKED", "refused  read", "a grant it in Review")
        await user.press("right", "right")
        await user.sees("[Effects]", "refused  read")
        await user.press("a")
        await user.until(
            lambda: user.app.switcher.front == "review" and user.pane.address == ("review", "reader", 1)
        )
        await user.press("[")
        await user.sees(f"trial {trial.id}")


async def test_a_past_run_opens_by_address_and_goes_back_into_the_form():
    forged(implementation=MOODS)
    past = run(text=HOSTILE)
    run(text="later")
    async with workbench(address=f"run:{past.id}") as user:
        await user.sees(f"run {past.id} of v1", f'"length": {len(HOSTILE)}')
        await user.press("right")
        await user.sees("STDOUT", "a[/bold]b", "<U+202E>")
        await user.press("tab", "up", "enter")
        await user.sees('sends {"text":"later"}')


@pytest.mark.parametrize("address", ["run:99", "run:x", "sandbox:absent", "sandbox:measure@9"])
async def test_an_address_that_leads_nowhere_says_so(address):
    forged()
    async with workbench(address=address) as user:
        await user.until(lambda: "no " in user.rows()[-2])
        await user.sees("measure", "which tool")


async def test_another_pane_can_hand_over_arguments():
    forged()
    async with workbench() as user:
        user.app.go(Address("sandbox", "measure"), {"text": "handed"})
        await user.sees('sends {"text":"handed"}')


async def test_the_same_arguments_are_compared_on_another_version():
    forged()
    forged(body="return {'length': len(text) + 1}")
    async with workbench(address="sandbox:measure") as user:
        await user.sees("measure v2")
        await user.type("abc")
        await ran(user)
        await user.press("=", "enter")
        await user.sees("They differ", '-   "length": 4', '+   "length": 3', "of v1")
        await user.press("v", "down", "enter")
        await user.sees("measure v1", "not active, so a run is a trial", '{"text":"abc"}')


async def test_a_saved_case_catches_an_edit_and_can_be_loaded_and_deleted(monkeypatch, tmp_path):
    forged()
    editor(monkeypatch, tmp_path, "len(text)", "len(text) + 1")
    async with workbench(address="sandbox:measure", size=WIDE) as user:
        await user.sees("sends")
        await user.type("abc")
        await ran(user)
        await keys(user, "ctrl+s 'three' enter")
        await user.sees("saved: three")
        await keys(user, "ctrl+u escape e")
        await user.sees("queued, so a run is a trial", "BROKEN three", "result.length: expected 3, got 4")
        await keys(user, "escape c enter")
        await user.sees('sends {"text":"abc"}')
        await user.confirm("c", "d")
        await user.sees("None yet")
    assert Workspace().cases("measure") == []


async def test_fuzzing_finds_the_smallest_failure_and_it_loads():
    source = "def run(n):\n    assert n < 10\n    return [n]\n"
    forged(
        schema=obj(["n"], n={"type": "integer", "minimum": 0}), implementation=source, expected_args={"n": 1}
    )
    async with workbench(address="sandbox:measure") as user:
        await user.sees("sends")
        await user.press("escape", "f")
        await user.sees("FAILS", '"n": 10')
        await user.press("enter")
        await user.sees('sends {"n":10}')


async def test_a_first_tool_is_written_from_the_template(monkeypatch, tmp_path):
    editor(monkeypatch, tmp_path, "my_tool", "top_words")
    async with workbench() as user:
        await user.press("3")
        await user.sees("No tools to test yet")
        await user.press("n")
        await user.sees("top_words v1", "sends")
        await keys(user, "enter 'a_b_a'")
        assert (await ran(user)).result == {"words": [["a", 2], ["b", 1]]}


async def test_changes_from_elsewhere_leave_the_typing_alone():
    forged()
    async with workbench(address="sandbox:measure", size=WIDE) as user:
        await user.sees("sends")
        await user.type("ab")
        wider = obj(["text"], pad={"type": "integer"}, text={"type": "string"})
        forged(schema=wider, implementation="def run(text, pad=0):\n    return [text]\n")
        run(text="theirs")
        await user.sees("measure v2", "pad", "theirs")
        await user.type("q")
        assert sends(user) == '{"text": "abq"}'
        Workspace().review("test").remove("measure")
        await user.sees("measure has been removed")
