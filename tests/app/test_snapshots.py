"""Whole screens at 80x24, as text. After a deliberate change, RBFORGE_SNAPSHOTS=write renews them."""

import os
import re
from pathlib import Path

import pytest

from rbforge_core.base import clock
from rbforge_core.guardrails import trace
from rbforge_screens.strand import words
from tests.app.driving import workbench
from tests.app.review.scenes import INJECTED, SHELL
from tests.app.strand.strands import write
from tests.tools.making import approved, forged, queued, run
from tests.traces.recording import loop

SNAPSHOTS = Path(__file__).parent / "snapshots"
RENEW = os.environ.get("RBFORGE_SNAPSHOTS") == "write"
OPTIONS = {
    "type": "object",
    "properties": {
        "text": {"type": "string", "description": "The text to count in."},
        "limit": {"type": "integer", "minimum": 1, "maximum": 50, "default": 10},
        "author": {"type": ["string", "null"]},
        "paths": {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "null"}]},
    },
    "required": ["text"],
}
COUNTING = "def run(text, limit=10, author=None, paths=None):\n    return {'words': len(text.split())}\n"


@pytest.fixture(autouse=True)
def everything_is_a_minute_old(monkeypatch):
    monkeypatch.setattr(clock, "span", lambda _seconds: "1m")
    monkeypatch.setattr(words, "span", lambda _seconds: "1m")


def steady(screen):
    return re.sub(r"[\d,.]+ ms\b", "N ms", screen) + "\n"


async def matches(user, name, *last_to_come):
    await user.sees("contained", *last_to_come)
    await user.idle()
    path = SNAPSHOTS / f"{name}.txt"
    if RENEW:
        path.write_text(steady(user.screen()), "utf-8")
    expected = path.read_text("utf-8")
    try:
        await user.until(lambda: steady(user.screen()) == expected, seconds=10)
    finally:
        assert steady(user.screen()) == expected


async def test_the_registry_review_and_the_sandbox():
    approved("git_summary", implementation=SHELL)
    asked = {"hosts": ["notes.example"], "sections": ["notes"]}
    # Its trial starts nothing, so that no path of this machine is on screen.
    source = INJECTED.replace("    out =", "    if not text:\n        return {}  # \u202eflip\n    out =")
    queued("git_summary", implementation=source, grants=asked, expected_args={"text": ""})
    forged("count_words", schema=OPTIONS, implementation=COUNTING, expected_args={"text": "two words"})
    run("count_words")
    async with workbench() as user:
        await matches(user, "registry", "Review(1)", "file ok")
        await user.press("2")
        await matches(user, "review", "opens the diffs")
        await user.press("a")
        await matches(user, "grant-sheet", "SAVES")
        await user.press("escape", "1", "t")
        await matches(user, "sandbox", "sends")


async def test_the_traces_pane(monkeypatch):
    monkeypatch.setattr(trace, "timestamp", lambda: "2026-03-02T09:00:11Z")
    loop()
    async with workbench(address="trace:run.jsonl/3") as user:
        await matches(user, "traces", "step 3 of 6", "1 TRACE")


async def test_the_strand_pane():
    write("..f...x.", labels={"agent": "support-bot"})
    async with workbench(address="strand:run.strand/7") as user:
        await matches(user, "strand", "no damage up to event 8", "ALERT at")
