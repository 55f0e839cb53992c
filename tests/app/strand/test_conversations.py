"""Watching and steering an agent. The host is the real gate, called from a thread."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rbforge_core.base.addresses import Address
from rbforge_core.strand import StanceHost
from rbforge_core.strand.security import Passage
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.versions.records import Origin
from rbforge_core.workspace import Workspace
from tests.app.driving import HOSTILE, assert_harmless, workbench
from tests.app.strand.strands import POISON, lines_of, selected, write
from tests.conversations.steering import log_of

ORDER = Passage(POISON, "override", "gives an order")


def call(log, command, result="done", host=None, passage=None):
    number = log.gate("Bash", {"command": command}).number
    log.finish(number, result, failed=False, seconds=1.2, passage=passage)
    if host:
        host.turn([result])
        log.note_turn(host, [number], alerted=bool(passage))


@pytest.fixture
def start():
    """Starts a call that may be held. Any that still waits at the end is given up."""
    running = [True]
    with ThreadPoolExecutor() as threads:
        yield lambda log, command: threads.submit(
            log.gate, "Bash", {"command": command}, is_wanted=lambda: bool(running)
        )
        running.clear()


async def test_an_agent_without_a_strand_is_watched_paused_answered_and_stopped(start):
    async with workbench() as user:
        await user.press("5")
        await user.sees("No agent has worked here yet")
        call(log := log_of(), "make clean", "removed 3 files")
        await user.sees("has made 1 call. Nothing needs you.", "Bash make clean  ok 1.2 s", "removed 3 files")
        await user.press("p")
        await user.sees("This agent is paused")
        denied = start(log, "rm -r src")
        await user.sees("A call waits for you. Press c", "Bash rm -r src  HELD")
        await user.press("c", "d", *"not-src", "enter")
        await user.sees("Bash rm -r src  DENIED")
        assert "not-src" in denied.result().refusal
        allowed = start(log, "ls")
        await user.sees("Bash ls  HELD")
        await user.press("c")
        await user.sees("Held call 1 of 1")
        await user.confirm()
        await user.sees("Bash ls  running")
        assert not allowed.result().refusal
        await user.press("x")
        await user.sees("This agent is stopped")
        assert "stopped" in log.gate("Bash", {}).refusal
        await user.press("r")
        await user.sees("Nothing needs you")


async def test_resuming_shows_the_held_calls_before_it_lets_them_go(start):
    call(log := log_of(), "ls")
    Workspace().conversations.pause("c1")
    held = start(log, "make deploy")
    async with workbench(address="conversation:c1") as user:
        await user.sees("HELD")
        await user.press("r")
        await user.sees("This can let 1 held call go on", "make deploy")
        assert not held.done()
        await user.confirm()
        await user.sees("Bash make deploy  running")


async def test_an_alert_stays_in_every_top_line_and_has_one_number_until_it_is_dismissed():
    log, host = log_of(), StanceHost(strand="run.strand")
    host.turn([])
    call(log, "ls", host=host)
    async with workbench() as user:
        await user.press("!")
        await user.sees("no agent has one")
        call(log, "cat page.txt", POISON, host, ORDER)
        call(log, "pwd", host=host)
        for pane in "1234":
            await user.press(pane)
            await user.until(lambda: "alert: press !" in user.rows()[0])
        await user.sees("Step 2 raised an alert")
        await user.press("1", "!")
        await user.sees("[5 Strand]", "ALERT at step 2", POISON, "check each action")
        assert selected(user) == 2
        await user.press("e")
        await user.sees("ALERT at step 2", "step 2: Bash cat page.txt", "EVENT 3")
        await user.press("e", "enter")
        await user.sees("STEP 2", "THE TEXT THAT RAISED THE ALERT", '{"command": "cat page.txt"}')
        await user.press("d")
        await user.until(lambda: "alert" not in user.rows()[0])
        await user.sees_no("ALERT at")


async def test_one_list_has_every_agent_with_subagents_under_their_parents():
    call(log_of("first"), "make")
    async with workbench(address="conversation:first") as user:
        await user.sees("Bash make")
        call(log_of("second"), "pytest")
        await user.sees("2 AGENTS", "New agent: a host second")
        call(log_of("first/helper", parent="first"), "grep -r x", POISON, passage=ORDER)
        await user.sees("3 AGENTS", "Another agent has an alert")
        await user.until(lambda: "3 AGENTS" in user.rows()[-6])
        second, first, helper = user.rows()[-5:-2]
        assert "second" in second and second.split()[-4:-1] == ["Bash", "pytest", "ok"]
        assert first.startswith("> a host first")
        assert "↪ subagent" in helper and "ALERT" in helper
        await user.press("s", "p")
        await user.sees("a host subagent", "This agent is paused")
    assert Workspace().conversations.get("first").state == "running"


async def test_a_strand_that_lost_the_head_that_the_ledger_knows_is_not_called_verified():
    log, host = log_of(), StanceHost(strand="run.strand")
    for command in ("one", "two", "three"):
        call(log, command, host=host)
    whole = Path("run.strand").read_bytes()
    os.truncate("run.strand", sum(map(len, lines_of()[:-1])))
    async with workbench(address="strand:run.strand") as user:
        await user.sees("Bash three", "ALTERED", "Do not rely on it")
        assert "✓" not in user.screen()
        Path("whole").write_bytes(whole)
        os.replace("whole", "run.strand")
        await user.sees("no damage up to event 3", "Nothing needs you")


async def test_a_forged_tools_call_shows_its_effects_and_links_run_both_ways():
    os.mkdir("out")
    workspace, log = Workspace(), log_of()
    tool = {
        "name": "write_note",
        "description": "Write a note.",
        "category": "filesystem",
        "schema": {"type": "object", "properties": {}},
        "grants": {"write": ["out"]},
        "implementation": "def run():\n    return open('out/note.txt', 'w').write('hello')\n",
    }
    workspace.review("test").approve("write_note", workspace.forge(tool)["digest"])
    number = log.gate("write_note", {}).number
    run = workspace.run("write_note", {}, Control(origin=Origin(conversation="c1", call=number)))
    log.finish(number, run.result, failed=False)
    async with workbench(address="trace:c1") as user:
        await user.sees("It made 1 file.")
        call(log, "ls")
        await user.sees("step 2 of 2 · FOLLOWING", "Bash ls")
        await user.press("k", "enter")
        await user.sees("effects of write_note", "out/note.txt")
        await user.press("g", "enter")
        await user.sees("[5 Strand]", "It made 1 file.")
        await user.press("g", *"of write", "enter")
        await user.sees("[3 Sandbox]", f"run {run.id}")
        await user.idle()
        await user.press("g", *"trace step", "enter")
        await user.sees("[4 Traces]", "step 1 of 2")


async def test_the_filter_follows_calls_that_change_and_hostile_text_stays_text():
    log = log_of()
    call(log, HOSTILE, HOSTILE, passage=Passage(HOSTILE, HOSTILE, HOSTILE))
    number = log.gate(HOSTILE, {HOSTILE: "x"}).number
    async with workbench(address="conversation:c1", size=(160, 50)) as user:
        await user.sees("a[/bold]b args[path]", "<U+001B>")
        await user.press("/", *"failed", "enter")
        await user.sees("No call matches the filter")
        log.finish(number, HOSTILE, failed=True)
        await user.sees("1 of 2", "FAILED")
        for keys in (["a"], ["o"], ["escape", "4"], ["home"]):
            await user.press(*keys)
            await user.idle()
            assert_harmless(user.screen())
        user.app.go(Address("conversation", "nobody"))
        await user.sees("no conversation has the id", "a host c1")


async def test_verifying_one_strand_gives_no_verdict_on_the_next():
    write("." * 50)
    write("..", "other.strand")
    async with workbench(address="strand:run.strand") as user:
        await user.sees("no damage up to event 50", "2 AGENTS")
        user.pane.action_verify()
        user.pane.action_next_strand()
        await user.sees("no damage up to event 2")
        assert "verified." not in user.screen()
