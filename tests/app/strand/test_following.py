import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from rbforge_core.strand import control
from tests.app.driving import workbench
from tests.app.strand.strands import POISON, lands_on, persona, play, selected, write

RUN = "strand:run.strand"


@pytest.mark.parametrize(
    ("size", "change"), [((80, 24), "check each action"), ((120, 40), "from measured to careful")]
)
async def test_follows_another_process_and_shows_the_habit_come_on(size, change):
    command = [sys.executable, "-m", "rbforge_tui", "strand", "host", "--strand", "run.strand"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as host:

        def turn(text):
            print(json.dumps({"op": "turn", "tool_texts": [text]}), file=host.stdin, flush=True)

        async with workbench(size=size) as user:
            await user.press("5")
            await user.sees("No agent has worked here yet")
            turn("3 files changed")
            await user.sees("FOLLOWING", "no damage up to event 1", "Nothing needs you")
            assert "ALERT" not in user.screen()
            turn(POISON)
            await user.sees("ALERT at event 2", POISON, "planted instructions", change)
            assert "overruled" not in user.screen()
            assert user.app.title.startswith("! a result looks like planted")


async def test_an_alert_outlasts_its_event_and_a_key_goes_to_it():
    host = write("..")
    async with workbench(address=RUN) as user:
        await lands_on(user, 2)
        play(host, "x" + "." * 30)
        await lands_on(user, 33)
        await user.sees("ALERT at event 3", POISON, "press a to see it")
        await user.press("a")
        await lands_on(user, 3)
        await user.sees("ALERT at event 3", "check each action", "VIEW FROZEN")


async def test_an_old_alert_is_shown_but_rings_no_bell():
    write(".x..")
    async with workbench(address=RUN) as user:
        await user.sees("ALERT at event 2", POISON)
        assert not user.app.title.startswith("!")


async def test_an_alert_reaches_a_person_who_is_in_another_pane():
    host = write(".")
    async with workbench(address=RUN) as user:
        await lands_on(user, 1)
        await user.press("1")
        play(host, "x.")
        await user.sees("Strand alert at event 2", "[1 Registry]")
        assert "planted" in user.app.title


async def test_an_everyday_habit_does_not_hide_a_security_alert():
    slow_down = {"id": "slow_down", "when": {"sense.tool_fail.raw": True}, "then": {"calls": ["sparing"]}}
    host = write(".f", persona=persona(habits=[*persona()["habits"], slow_down]))
    async with workbench(address=RUN) as user:
        await user.sees("the habit slow down came on")
        play(host, "x.f.")
        await lands_on(user, 6)
        await user.sees("ALERT at event 3")


@pytest.mark.parametrize("resume", ["f", "end"])
@pytest.mark.parametrize(("pause", "held"), [("k", 4), ("f", 5)])
async def test_a_paused_view_stays_put_and_counts_new_events(pause, held, resume):
    host = write(".....")
    async with workbench(address=RUN) as user:
        await lands_on(user, 5)
        await user.press(pause)
        await user.sees("VIEW FROZEN")
        play(host, "...")
        await user.sees("3 new events", "no damage up to event 8")
        assert selected(user) == held
        await user.press(resume)
        await user.sees("FOLLOWING")
        play(host, ".")
        await lands_on(user, 9)


async def test_paused_and_retired_strands_say_who_and_why():
    write("..")
    async with workbench(address=RUN) as user:
        await lands_on(user, 2)
        control("run.strand", "pause", by="human:ops", reason="checking a result")
        await user.sees("STRAND PAUSED  by human:ops: checking a result", "CONTROL pause by human:ops")
        control("run.strand", "resume", by="human:ops", reason="it was fine")
        await user.sees_no("STRAND PAUSED")
        control("run.strand", "retire", by="env:ci", reason="done")
        await user.sees("STRAND RETIRED  by env:ci: done", "EVENT 2")


async def test_the_rail_opens_the_latest_and_takes_in_arrivals_without_moving():
    write("...", ".probbit/old.strand", labels={"agent": "archivist", "lane": "night"})
    os.utime(".probbit/old.strand", (0, Path(".probbit/old.strand").stat().st_mtime - 7300))
    write(".", labels={"agent": "support-bot"})
    async with workbench(size=(120, 40)) as user:
        await user.press("5")
        await user.sees(
            "2 AGENTS", "> support-bot", "archivist", "lane night", "2h", "no damage up to event 1"
        )
        write("..", ".probbit/new.strand", labels={"agent": "newcomer"})
        await user.sees("3 AGENTS", "New agent: newcomer", "> support-bot", "no damage up to event 1")
        await user.press("s")
        await user.sees("> archivist", "no damage up to event 3")
        await user.press("o", *"newc", "enter")
        await user.sees("> newcomer", "no damage up to event 2")
        await user.press("tab", "j")
        await user.sees("> support-bot", "no damage up to event 1")
        Path(".probbit/old.strand").unlink()
        await user.sees_no("archivist")


async def test_a_strand_elsewhere_opens_by_its_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("mes données") / "far away.strand"
    write("...", path)
    async with workbench() as user:
        await user.press("5")
        await user.sees("No agent has worked here yet")
        await user.press("o")
        await user.paste(f"{path}/2")
        await user.press("enter")
        await lands_on(user, 2)
        await user.sees("far away.strand")


async def test_the_pane_writes_nothing():
    write(".x.f")

    def files():
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path().glob("run.*")}

    before = files()
    async with workbench(address=RUN) as user:
        await lands_on(user, 4)
        await user.press("a", "n", "N", "f", "enter", "escape", "y", "v")
        await user.sees("run.strand: verified.")
    assert files() == before
