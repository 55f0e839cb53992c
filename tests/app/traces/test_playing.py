import errno
import json
import os
from pathlib import Path

import pytest

from RBForge import forge_tool
from rbforge_core.base.addresses import Address
from rbforge_core.base.errors import InputError
from rbforge_core.guardrails import ToolCall
from rbforge_core.traces import Player, marks
from rbforge_screens.traces.timeline import timeline
from tests.app.driving import HOSTILE, workbench
from tests.tools.making import proposal
from tests.traces.recording import Loop, append, loop

RUN = "trace:run.jsonl"


async def test_the_empty_pane_says_how_to_get_a_trace_and_has_an_example():
    async with workbench() as user:
        await user.press("4")
        await user.sees("No traces yet", "rbforge agent GOAL", "e opens an example")
        await user.press("space", "n", "w", "t", "g", "c", "e")
        await user.sees("sample-trace.jsonl", "step 1 of 6", "RETRY")
    assert os.listdir() == []


async def test_each_step_shows_its_evidence_at_80x24():
    loop()
    async with workbench(address=RUN) as user:
        await user.sees("6 steps, 3 with a problem. Nothing needs you.", "[✗]✗ · ✗ · · │  · fine  ✗ problem")
        await user.sees("Let me think.", "No usable tool call", "retries 1 of 3 (+1)")
        await user.press("l")
        await user.sees("STEP 2", "TOO EARLY · needs search, lookup", "[ ] search  [ ] lookup  → answer")
        await user.press("j", "enter")
        await user.sees("STEP 3", "repaired:", "raw reply", "[x] search (new)", '{"query": "café"}')
        await user.press("n")
        await user.sees("STEP 4", "what the model was told", "no such tool")
        await user.press("n")
        await user.sees("No later step has an intervention.")
        await user.press("escape", "N", "N")
        await user.sees("step 1 of 6", "VERDICT")


async def test_play_pause_speed_and_seek():
    loop()
    async with workbench(address=RUN, size=(160, 50)) as user:
        await user.press("-", "-", "-", "space")
        await user.sees("PLAYING 0.25x", "space pause")
        await user.press("space")
        await user.sees("speed 0.25x")
        await user.press(*"+" * 7, "space")
        await user.sees("step 6 of 6 · speed 16x", "space replay")
        await user.press("home")
        await user.sees("step 1 of 6")
        await user.press("#", "x", "enter")
        await user.sees("Type a step's number")
        await user.press("backspace", "4", "enter")
        await user.sees("step 4 of 6")
        await user.press("end", "h")
        await user.sees("step 5 of 6")
        await user.pilot.click(user.pane.steps, offset=(9, 2))
        await user.sees("step 2 of 6")


async def test_the_filter_and_the_history_keep_their_place():
    loop()
    loop("sla", "other.jsonl")
    async with workbench(address=RUN) as user:
        await user.press("/")
        await user.type("intervention")
        await user.press("enter", "j", "j", "ctrl+p")
        await user.type("trace:other.jsonl/2")
        await user.press("enter")
        await user.sees("other.jsonl", "step 2 of 3", "3 steps")
        await user.press("[")
        await user.sees("/ intervention", "3 of 6", "step 4 of 6")
        await user.press("/", "x")
        await user.sees("No step matches the filter")
        await user.press("escape")
        await user.sees("6 steps", "step 4 of 6")


async def test_what_if_marks_the_first_difference():
    loop()
    async with workbench(address=RUN) as user:
        await user.press("w", "down", "down", "ctrl+u", *"maybe", "enter")
        await user.sees("rescue_enabled takes true or false", "was true")
        await user.press("ctrl+u", *"off", "enter")
        await user.sees("first differs at step 3", "→ RETRY", "FIRST DIFFERENCE", "hypothetical", "step 3 of")
        await user.press("end")
        await user.sees("the model would have answered otherwise")
        await user.press("d")
        await user.sees("step 3 of 6")
        await user.press("w", "ctrl+r", "down", "down", "down", "ctrl+u", "9", "enter")
        await user.sees("no verdict differs · max_retries=9")
        await user.press("W")
        await user.sees_no("WHAT IF")


async def test_a_growing_file_is_followed_through_damage_and_truncation():
    async with workbench(address=RUN) as user:
        await user.sees("Waiting for run.jsonl")
        writer = loop("ps")
        await user.sees("step 2 of 2 · FOLLOWING", "unfinished")
        await user.press("k")
        await user.sees("step 1 of 2")
        assert "FOLLOWING" not in user.screen()
        append(b'{"format": "rbforge-gu')
        writer.play("l")
        await user.sees("step 1 of 3", "BAD LINE", "1 torn or foreign line")
        await user.press("n", "enter")
        await user.sees("the start of the line", '{"format": "rbforge-gu')
        await user.press("f")
        await user.sees("step 3 of 3 · FOLLOWING")
        os.truncate("run.jsonl", 0)
        await user.sees("TRUNCATED", "No steps yet")
        loop("u")
        await user.sees("step 1 of 1", "TOOL ERROR")


async def test_a_long_trace_opens_at_its_address_and_pages():
    loop("s" * 1500 + "pla")
    async with workbench(address=f"{RUN}/1501") as user:
        await user.sees("step 1,501 of 1,503", "Let me think.")
        await user.press("pageup")
        await user.sees("step 1,495 of")
        await user.resize(160, 50)
        await user.sees("STEP 1,495", "1,480", "raw reply")


async def test_traces_are_listed_and_a_forge_trace_has_no_what_if():
    loop()
    forge_tool(**proposal(), trace_path="traces/forge.jsonl")
    os.utime("run.jsonl", (0, 0))
    async with workbench(size=(160, 50)) as user:
        await user.press("4")
        await user.sees("2 TRACES", "requested", "registered", "✓ done")
        await user.press("w")
        await user.sees("nothing to replay")
        await user.press("}")
        await user.sees("step 1 of 6")
        await user.press("o", *"forge", "enter")
        await user.sees("step 1 of 4")
        await user.press("o", *"another", "enter", *"run.jsonl/5", "enter")
        await user.sees("step 5 of 6")


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
async def test_hostile_text_stays_text(size):
    name = "[b]\x1b[8m.jsonl"
    writer = Loop(name)
    writer.reply(HOSTILE)
    writer.reply([ToolCall(HOSTILE, {HOSTILE: HOSTILE})])
    append(HOSTILE.encode() + b"\n", name)
    async with workbench(address=f"trace:{name}/1", size=size) as user:
        await user.sees("a[/bold]b args[path]", "<U+001B>")
        for keys in (["l"], ["l"], ["enter"], ["h"], ["o"], ["escape", "Y"]):
            await user.press(*keys)
            await user.sees("[b]<U+001B>[8m.jsonl")


async def test_a_step_is_copied_as_json():
    loop()
    async with workbench(address=RUN) as user:
        await user.press("j", "y")
        await user.sees("Copied step 2")
        assert json.loads(user.app.clipboard)["action"] == "step_blocked"


async def test_what_cannot_be_read_says_why():
    os.mkdir("run.jsonl")
    Path("data.jsonl").write_text('{"a": 1}\n')
    async with workbench(address=RUN) as user:
        await user.sees("Cannot read run.jsonl")
        await user.press("o", *"another", "enter", *"data.jsonl", "enter")
        await user.sees("BAD LINE", "not part of a trace")


async def test_a_trace_that_stops_being_readable_stays_up_and_recovers(monkeypatch):
    def fail(_player):
        raise OSError(errno.EIO, "Input/output error")

    loop()
    async with workbench(address=RUN) as user:
        await user.sees("step 1 of 6")
        with monkeypatch.context() as patch:
            patch.setattr(Player, "poll", fail)
            await user.sees("STALE", "step 1 of 6")
            await user.press("R", "y")
            await user.sees("Copied step 1")
        await user.press("j")
        await user.sees("step 2 of 6")
        await user.sees_no("STALE")
        assert not user.app.faults


def test_the_timeline_never_hides_an_alert_and_never_outgrows_its_width():
    marked = bytearray([marks.RETRY] * 100_000)
    marked[77_777] |= marks.ALERT
    for width in (5, 20, 80):
        assert timeline(bytes(marked), 77_777, width).plain.count("[!]") == 1
        for count in range(1, 90):
            drawn = timeline(bytes(count), count - 1, width).plain
            assert len(drawn) <= width and drawn.endswith("]│")


async def test_a_trace_that_cannot_be_opened_again_leaves_the_one_on_screen_in_place(monkeypatch):
    loop("s" * 60)
    loop("s" * 60, "other.jsonl")
    async with workbench(address=f"{RUN}/1") as user:
        await user.sees("step 1 of 60")
        user.app.go(Address("trace", "other.jsonl", 30))
        await user.sees("other.jsonl", "step 30 of 60")
        place = user.pane.steps.place

        def refuse(_target):
            raise InputError("it cannot be read now")

        monkeypatch.setattr(user.app.workspace.traces, "open", refuse)
        await user.press("[")
        await user.sees("it cannot be read now")
        await user.until(lambda: user.pane.up_to_date)
        assert user.pane.steps.place == place
