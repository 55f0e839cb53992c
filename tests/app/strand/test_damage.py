import json
import os
from pathlib import Path

import pytest

from rbforge_core.base.addresses import Address
from rbforge_core.strand import StanceHost, control
from rbforge_core.strand.canonical import sha256
from rbforge_core.strand.log.passages import keep_passages
from rbforge_core.strand.security import Passage
from tests.app.driving import HOSTILE, assert_harmless, workbench
from tests.app.strand.strands import append, append_record, lands_on, lines_of, persona, write
from tests.support import SAVED_FORMS

RUN = "strand:run.strand"
PATH = Path("run.strand")


async def test_a_strand_is_awaited_and_half_written_lines_wait_for_their_end():
    write("..", "elsewhere.log")
    header, first, second = lines_of("elsewhere.log")
    async with workbench(address=RUN) as user:
        await user.sees("Waiting for run.strand", "no such file")
        append(header[:50])
        await user.sees("Its header has not been written in full")
        append(header[50:])
        await user.sees("Header read, no events yet")
        append(first + second[:40])
        await user.sees("the last line is unfinished", "no damage up to event 1")
        assert "BROKEN" not in user.screen()
        append(second[40:])
        await lands_on(user, 2)
        await user.sees_no("unfinished")


async def test_truncation_replacement_and_removal_are_announced_and_survived():
    write("....x...")
    write("ff", "other.log", seed=7)
    async with workbench(address=f"{RUN}/7") as user:
        await user.sees("ALERT at event 5")
        await user.press("enter")
        os.truncate(PATH, sum(map(len, lines_of()[:4])))
        await user.sees("TRUNCATED", "it had 8 events", "EVENT 3 ", "FOLLOWING")
        assert "ALERT" not in user.screen()
        os.replace("other.log", PATH)
        await user.sees("REPLACED", "it had 3 events", "EVENT 2 ", "tool failures")
        PATH.unlink()
        await user.sees("REMOVED", "Waiting for run.strand")
        write(".")
        await user.sees("RECREATED", "no damage up to event 1")
        await lands_on(user, 1)


async def test_an_edited_line_is_broken_where_it_was_edited():
    write("..x...")
    async with workbench(address=RUN, size=(120, 40)) as user:
        await user.sees("no damage up to event 6")
        PATH.write_bytes(PATH.read_bytes().replace(b'"security":true', b'"security":false'))
        await user.sees("✗ BROKEN at line 4 · chain ok to 3 · replay ok to 2", "the stance differs")
        await user.sees("not verified: the strand breaks at line 4", "BROKEN at line 5: prev is not")
        assert "✓" not in user.screen()


async def test_a_bad_line_becomes_a_marked_row():
    write("..")
    append(b"\xff\x1b[2J not json " + b"x" * 2_000_000 + b"\n")
    async with workbench(address=RUN) as user:
        await user.sees("✗ BROKEN at line 4", ">✗", "EVENT 2 ")
        await user.press("enter")
        await user.sees("LINE 4", "<U+001B>[2J not json")


async def test_not_replayed_is_not_broken():
    write(".")
    append_record({"nap": 1})
    append_record({"n": 2, "inputs": {"mood": "odd"}, "stance": "sha256:feed", "state": "sha256:face"})
    async with workbench(address=RUN) as user:
        await user.sees("✓ chain ok to 2", "replay ok to 1, the rest not replayed", "line 3 uses nap")
        await user.sees("mood=odd")
        assert "BROKEN" not in user.screen()
        await user.press("i")
        await user.sees("chained, not replayed", "INPUTS", "mood odd", "feed", "face")


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: PATH.write_text("a shopping list\n"), "run.strand is not a strand"),
        (PATH.mkdir, "Cannot read run.strand"),
        (lambda: os.mkfifo(PATH), "Cannot read run.strand"),
    ],
)
async def test_what_is_no_strand_says_so(make, text):
    make()
    async with workbench(address=RUN) as user:
        await user.sees(text)
        await user.press("n", "a", "f", "y", "enter", "end", "v", "g")
        await user.sees(text)


@pytest.mark.parametrize("form", SAVED_FORMS)
async def test_a_strand_that_was_saved_again_is_read_or_said_to_be_broken(form):
    write("..")
    PATH.write_bytes(SAVED_FORMS[form](PATH.read_text()))
    async with workbench(address=RUN) as user:
        await user.sees("no damage up to event 2" if form in ("plain", "bom", "crlf") else "BROKEN at line 1")


@pytest.mark.parametrize("size", [(80, 24), (160, 70)])
async def test_hostile_text_stays_text(size):
    name = "[/b] \x1b[8m\u202e.strand"
    document = persona()
    document["habits"][0]["say"] = document["senses"][0]["say"] = HOSTILE
    document["traits"][0]["say"][2] = document["senses"][2]["unit"] = HOSTILE
    host = StanceHost(document, strand=name, labels={"agent": "[/bold]\u202e", "host": "args[path]\u200b"})
    host.event({HOSTILE: HOSTILE}, senses={"security": True, "tool_latency": 1}, src="env", link=HOSTILE)
    keep_passages(name, host.head, [Passage(HOSTILE, HOSTILE, HOSTILE)])
    control(name, "pause", by="human:x", reason=HOSTILE)
    write(".", "plain.strand")
    async with workbench(address=Address("strand", name), size=size) as user:
        await user.sees("[/bold]<U+202E>", "a[/bold]b args[path] [/ <U+001B>[8mhid", "STRAND PAUSED")
        for keys in (["k"], ["i"], ["pagedown"], ["end"], ["escape", "g"], ["escape", "o"]):
            await user.press(*keys)
            await user.idle()
            assert_harmless(user.screen())
        await user.press("escape", "y")
        await user.sees("Copied")
        assert_harmless(user.app.clipboard)


@pytest.mark.parametrize("size", [(30, 8), (80, 24), (120, 40)])
async def test_absurd_values_are_drawn(size):
    write(".")
    inputs = {"elapsed_hours": -1e308, "senses": {"security": True, "": {"v": [None]}}, " ": "\ud800" * 9000}
    for record in (
        {"n": 10**200, "inputs": {"elapsed_hours": 10**300}, "stance": None, "state": [1]},
        {"n": -5, "inputs": inputs | {f"k{at}": at for at in range(300)}, "stance": "", "state": ""},
    ):
        append(json.dumps(record | {"prev": sha256(b"")}, sort_keys=True).encode() + b"\n")
    append_record(
        {
            "n": 10**15,
            "inputs": {"elapsed_hours": 1e308, "senses": {"security": True}},
            "stance": 1,
            "state": 2,
        }
    )
    async with workbench(address=RUN, size=size) as user:
        await user.sees("BROKEN at line 3")
        for key in ("i", "end", "h", "h", "h", "l", "y", "a", "escape", "n"):
            await user.press(key)
            await user.until(lambda: user.pane.selection.current)
            assert_harmless(user.screen())
