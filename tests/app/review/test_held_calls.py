"""Allowing and denying held calls in Review."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rbforge_core.conversations.held import CallToHold, hold
from rbforge_core.conversations.records import HoldCause
from rbforge_core.workspace import Workspace
from tests.app.driving import HOSTILE, workbench
from tests.tools.making import queued, run

RANDOM = "import uuid; open('out/value.txt', 'w').write(uuid.uuid4().hex); return {}"


@pytest.fixture
def threads(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_ASK_SECONDS", "40")
    with ThreadPoolExecutor() as threads:
        yield threads


def paused_call(threads, command):
    call = CallToHold("Bash", {"command": command}, HoldCause.PAUSED)
    return threads.submit(hold, Workspace().registry.ledger, call)


async def test_a_tool_approved_to_ask_leaves_the_value_that_its_diff_showed(threads):
    Path("out").mkdir()
    queued(body=RANDOM, grants={"write": ["out"]})
    async with workbench(address="review:measure") as user:
        await user.confirm("a", then="c")
        await user.sees("each call waits until you allow it")
        await user.press("ctrl+y")
        await user.sees("Approved")
        call = threads.submit(run)
        await user.sees("Review(1)", "1 call waiting for you", "make 1 file", "out/value.txt")
        shown = re.search(r"\b[0-9a-f]{32}\b", user.screen())[0]
        assert not Path("out/value.txt").exists()
        await user.confirm("c")
        await user.sees("Allowed the call of measure", "Nothing waiting")
        await user.until(call.done)
    assert call.result().ok
    assert Path("out/value.txt").read_text() == shown


async def test_keys_typed_before_a_call_was_painted_never_allow_it(threads):
    queued()
    async with workbench(address="review:measure") as user:
        first = paused_call(threads, "make clean")
        await user.sees("make clean", "measure v1")
        second = paused_call(threads, HOSTILE)
        await user.sees("2 calls waiting")
        await user.press("c", "ctrl+y")
        await user.sees("typed before", "Held call 1 of 2")
        await user.press("n", "ctrl+y")
        await user.sees("typed before", "Held call 2 of 2")
        assert len(Workspace().held_calls.ids()) == 2
        await user.press("r")
        await user.type("not that")
        await user.press("enter")
        await user.sees("Denied the call of Bash", "1 call waiting")
        await user.confirm("c")
        await user.until(first.done)
    assert (first.result(), second.result()) == ("", "a person denied this call: not that")


async def test_a_call_that_was_decided_elsewhere_does_not_give_way_to_the_next(threads):
    queued()
    async with workbench(address="review:measure") as user:
        paused_call(threads, "first")
        await user.sees("1 call waiting")
        paused_call(threads, "second")
        await user.sees("2 calls waiting")
        await user.press("c")
        held = Workspace().held_calls
        first, second = held.ids()
        held.deny(first)
        await user.sees("no longer waits")
        await user.press("ctrl+y")
        await user.sees("Cannot allow")
        assert held.ids() == [second]
        held.deny(second)
