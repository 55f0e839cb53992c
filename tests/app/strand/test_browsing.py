import json

import pytest

from rbforge_core.base.addresses import Address
from rbforge_core.strand import StanceHost
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.versions.records import Origin
from rbforge_core.workspace import Workspace
from tests.app.driving import workbench
from tests.app.strand.strands import HABIT, POISON, lands_on, persona, play, selected, write
from tests.app.tools import fields
from tests.support import shared

RUN = "strand:run.strand"


async def test_the_detail_shows_the_odds_that_the_host_drew():
    stance = write("..f").last
    async with workbench(address=RUN, size=(180, 60)) as user:
        await lands_on(user, 3)
        assert not any(word in user.screen() for word in ("valence", "keyed", "1.0.0", "z +", "%"))
        await user.press("i")
        for chosen in (*stance["stance"].values(), *stance["mood"].values()):
            await user.sees(f"[{chosen['level']} {chosen['p']:.0%}]")
        z = stance["senses"]["tool_fail"]["z"]
        await user.sees(
            f"YES · {z:.1f} deviations above normal · the cause", "over 2 readings", "not read", "was proceed"
        )
        await user.sees(
            stance["line"].removeprefix("Stance: "),
            stance["why"].partition(" (z")[0],
            stance["state_digest"][7:30],
            "chained and replayed",
        )


async def test_a_narrow_screen_goes_between_summary_and_detail_and_keeps_its_place():
    write("." * 20 + "x..")
    async with workbench(address=f"{RUN}/21") as user:
        await user.sees("treat them", "planted instructions in tool results")
        await user.press("i", "end")
        await user.sees("RECORD", "0 violations")
        await user.press("home", "h")
        await user.sees("EVENT 20 ", "nothing unusual was sensed")
        await user.press("escape")
        await user.resize(140, 40)
        await lands_on(user, 20)
        await user.sees("MOODS")


async def test_inputs_history_learning_and_agenda_are_shown():
    document = persona(
        inputs=[{"id": "praise", "kind": "flag"}, {"id": "stakes", "kind": "number", "max": 4}],
        history=[{"id": "praised", "of": "praise", "kind": "streak", "cap": 3}],
        learning={"from": ["praise"], "traits": ["caution"], "rate": 1, "step_cap": 1, "total_cap": 2},
        agenda={"steps": ["read", "write"]},
    )
    host = StanceHost(document, strand="run.strand")
    host.event({"praise": True})
    host.event({"praise": True, "stakes": 1.5})
    async with workbench(address=RUN, size=(160, 60)) as user:
        await lands_on(user, 2)
        await user.press("i")
        await user.sees("●praise", "1.5 of 4", "2 of 3", "read → write", "LEARNED")
        assert any("│▇" in row and "measured" in row for row in user.rows())


async def test_next_change_can_be_typed_ahead():
    write("...f....x....")
    async with workbench(address=f"{RUN}/1") as user:
        await user.press("n", "n", "n")
        await lands_on(user, 9)
        await user.press("n", "n")
        await user.sees("The stance changes at no later event.")
        await user.press("N")
        await lands_on(user, 9)


async def test_the_filter_keeps_up_and_gives_way_to_a_jump():
    host = write(".x..f.x..")
    async with workbench(address=RUN) as user:
        await lands_on(user, 9)
        await user.press("/", *"alert", "enter")
        await user.sees("2 of 9")
        await lands_on(user, 7)
        play(host, "x.")
        await user.sees("3 of 11")
        await lands_on(user, 10)
        await user.press("home", "n")
        await lands_on(user, 3)
        await user.sees("11 events")
        await user.press("/", *"nothing like it")
        await user.sees("No line matches the filter")
        await user.press("escape")
        await lands_on(user, 3)


async def test_a_long_strand_is_browsed_from_end_to_end():
    write("." * 130 + "f" + "." * 169, checkpoint_every=100)
    async with workbench(address=RUN) as user:
        await user.sees("no damage up to event 300", "checkpoint after event 300", "EVENT 300 ")
        await user.press("/", *"approach=diagnose", "enter")
        await user.sees("1 of 303")
        await lands_on(user, 131)
        await user.press("escape", "home")
        await lands_on(user, 1)
        await user.press("end", "k", "k")
        await lands_on(user, 299)


async def test_an_address_with_no_such_event_says_so():
    write("...")
    async with workbench(address=f"{RUN}/40") as user:
        await user.sees("run.strand has no event 40.", "FOLLOWING")
        user.app.go(Address("strand", "a\0b"))
        await user.sees("cannot be a file's name")


async def test_go_to_reaches_the_step_and_its_tool_and_comes_back(tmp_path):
    host = write(".")
    host.turn([POISON], link=Address("trace", "goal-1", 2))
    play(host, "." * 20)
    origin = Origin("goal-1", 2, str(tmp_path / "run.strand"), 2)
    assert Workspace().forge(fields("measure"), Control(origin=origin))["ok"]
    async with workbench(address=RUN) as user:
        await lands_on(user, 22)
        await user.press("g")
        await user.sees("the trace step of this turn", "not recorded")
        await user.press("escape", "home", "j", "g")
        await user.sees("Go from strand:run.strand/2", "trace:goal-1/2", "measure v1, forged here")
        await user.press("down", "enter")
        await user.sees("[1 Registry]", "measure")
        await user.press("[")
        await lands_on(user, 2)
        await user.press("end", "]", "g")
        await user.sees("the strand event of that turn")
        await user.press(*"strand event", "enter")
        await lands_on(user, 2)


async def test_going_back_restores_the_strand_filter_and_row():
    write(".x.x.x.")
    write("..", "other.strand")
    async with workbench(address=f"{RUN}/4") as user:
        await lands_on(user, 4)
        await user.press("/", *"alert", "enter")
        await user.sees("3 of 7")
        user.app.go(Address("strand", "other.strand"))
        await user.sees("no damage up to event 2")
        await user.press("[")
        await user.sees("3 of 7", "VIEW FROZEN")
        assert selected(user) == 4


async def test_copy_takes_the_event_that_was_moved_to():
    write(".x" + "." * 80)
    async with workbench(address=RUN) as user:
        await lands_on(user, 82)
        await user.press("home", "j", "y")
        await user.sees("Copied event 2.")
        event = json.loads(user.app.clipboard)
        assert event["address"] == "strand:run.strand/2"
        assert event["habits"] == {"active": [HABIT], "bound": []}
        assert POISON in event["passages"][0]["text"]


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("agentdojo-0.11.0", ["no damage up to event 1", "[measured 59%]", "say it plainly."]),
        (
            "tutor-week-first14",
            ["no damage up to event 14", "the habit no jokes on loss came on", "[none 100%]"],
        ),
        ("sensed-credit-0.9.0-dev", ["✓ chain ok", "not replayed", "line 1 uses learning.credit"]),
        ("next-line", ["✓ chain ok", "not replayed", "UNKNOWN"]),
    ],
)
async def test_strands_that_probbit_wrote(name, texts):
    address = Address("strand", str(shared(f"data/strands/{name}.strand")))
    async with workbench(address=address, size=(180, 60)) as user:
        await user.press("i")
        await user.sees(*texts)
        assert "BROKEN" not in user.screen()


async def test_the_alert_can_be_asked_for_before_it_has_been_found():
    write("." * 120 + "x" + "." * 80)
    async with workbench() as user:
        await user.press("5", "a")
        await lands_on(user, 121)
