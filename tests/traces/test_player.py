import os
from pathlib import Path

import pytest

from rbforge_core.agent import ScriptedModel
from rbforge_core.base.errors import InputError
from rbforge_core.traces import Player
from rbforge_core.traces.what_if import parse_setting
from rbforge_core.workspace import Workspace
from tests.agent.driving import DONE
from tests.support import wait_for
from tests.traces.recording import Loop, append, forging_goal, goal, live_goal, loop


def playing(target="run.jsonl"):
    return Player(Workspace().traces.open(target))


def number(player):
    while player.work():
        pass
    return None if player.row is None else player.trace.step(player.row).number


def outcomes(player):
    number(player)
    found = map(player.what_if.at, range(len(player.trace)))
    return [
        one and ("hypothetical" if one.hypothetical else one.action if one.differs else "same")
        for one in found
    ]


def test_playback_runs_to_the_end_and_then_starts_again():
    loop()
    player, seen = playing(), []
    assert (player.mode, number(player)) == ("paused", 1)
    player.play_or_pause()
    while player.mode == "playing":
        player.advance()
        seen.append(number(player))
    assert (seen, player.mode) == ([2, 3, 4, 5, 6], "paused")
    player.play_or_pause()
    assert (player.mode, number(player)) == ("playing", 1)


def test_a_trace_that_is_being_written_is_followed_until_one_moves():
    writer = loop("ps")
    player = playing()
    writer.play("s")
    player.poll()
    assert (player.mode, number(player)) == ("following", 3)
    player.move(-1)
    writer.play("s")
    player.poll()
    assert (player.mode, number(player)) == ("paused", 2)
    player.play_or_pause()
    player.advance()
    player.advance()
    assert (player.mode, number(player)) == ("following", 4)


def test_an_old_unfinished_trace_opens_at_its_start():
    loop("ps")
    os.utime("run.jsonl", (0, 0))
    assert number(playing()) == 1


def test_interventions_are_walked_both_ways_with_alerts_among_them():
    player = playing(forging_goal())
    player.next_intervention(1)
    assert (number(player), player.take_notice()) == (4, "")
    player.next_intervention(1)
    assert (number(player), player.take_notice()) == (4, "No later step has an intervention.")
    player.next_intervention(-1)
    assert number(player) == 1


def test_a_move_into_the_unread_part_waits_and_a_later_move_drops_it():
    loop("s" * 1500 + "p" + "la")
    for errand in (lambda one: one.seek(1501), lambda one: one.next_intervention(1)):
        player = playing()
        errand(player)
        assert player.seeking
        assert (number(player), player.seeking) == (1501, False)
    player = playing()
    player.seek(1501)
    player.move(1)
    assert number(player) == 2
    player.seek(9999)
    assert (number(player), player.take_notice()) == (1503, "There is no step 9,999 in this trace.")


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("intervention", [0, 1, 3]),
        ("rescued", [2]),
        ("-execute -retry", [1, 3]),
        ("tool:ans", [1, 5]),
        ("tool:answer execute", [5]),
        ("CAFÉ", [2]),
        ("nothing-like-it", []),
    ],
)
def test_filters(text, rows):
    loop()
    player = playing()
    player.filter(text)
    number(player)
    assert list(player.rows) == rows


def test_a_filter_keeps_up_with_a_step_that_changes_and_leaves_its_step_selected():
    writer = Loop().play("sl")
    calls = writer.guardrails.check('{"name": "answer", "arguments": {}}').tool_calls
    player = playing()
    player.go_to(0)
    player.filter("done")
    assert number(player) is None
    writer.guardrails.record(calls)
    player.poll()
    assert number(player) == 3
    player.filter("")
    assert (number(player), len(player.rows)) == (3, 3)


def test_a_what_if_marks_the_first_difference_and_alters_nothing():
    loop()
    before, player = Path("run.jsonl").read_bytes(), playing()
    player.suppose({"rescue_enabled": False})
    player.next_difference(from_start=True)
    assert outcomes(player) == ["same", "same", "retry", *["hypothetical"] * 3]
    assert number(player) == 3
    player.suppose({"max_retries": 9})
    assert outcomes(player) == ["same"] * 6
    assert Path("run.jsonl").read_bytes() == before


def test_a_what_if_replays_each_conversation_apart_and_passes_over_bad_lines():
    one, other = loop("p"), loop("s")
    append(b"torn\n")
    one.play("p")
    other.play("pp")
    player = playing()
    player.suppose({"max_retries": 1})
    assert outcomes(player) == ["same", "same", None, "fatal", "same", "fatal"]
    player.go_to(3)
    for expected in (5, 3):
        player.next_difference()
        assert number(player) == expected


def test_a_what_if_says_when_the_settings_were_lost():
    loop()
    Path("run.jsonl").write_text("".join(Path("run.jsonl").read_text().splitlines(True)[1:]))
    player = playing()
    player.suppose({"max_retries": 0})
    assert outcomes(player) == [None] * 6
    assert "settings" in player.what_if.problem


def test_a_what_if_keeps_up_with_a_live_goal():
    with live_goal() as (goal_id, reply):
        player = playing(goal_id)
        player.suppose({"required_steps": ["read_file"]})
        for count, line in enumerate([("list_dir", {"path": "."}), "Hm.", DONE], 1):
            reply(line)
            wait_for(lambda count=count: player.poll() and len(player.rows) == count)
        assert outcomes(player) == ["same", "same", "step_blocked"]


def test_the_step_that_a_running_goal_is_on_is_waited_for():
    with live_goal() as (goal_id, reply):
        reply("Hm.")
        wait_for(lambda: Workspace().goals.get(goal_id).steps)
        player = playing(goal_id)
        player.seek(2)
        assert (number(player), player.seeking) == (1, True)
        assert "not been written yet" in player.take_notice()
        reply("Hm.")
        reply("Hm.")
        wait_for(lambda: player.poll() and len(player.rows) == 3)
        assert number(player) == 2


def test_a_resumed_goal_replays_without_a_false_difference():
    goal_id = goal([("list_dir", {"path": "."}), "Hm."])
    Workspace().goals.run(goal_id, ScriptedModel([None, None, "Hm.", DONE]), resume=True)
    player = playing(goal_id)
    player.suppose({"max_tool_errors": 7})
    assert outcomes(player) == ["same"] * 4


@pytest.mark.parametrize(
    ("name", "text"),
    [("max_retries", "-1"), ("rescue_enabled", "perhaps"), ("tool_prerequisites", "{"), ("colour", "red")],
)
def test_a_bad_setting_is_named(name, text):
    with pytest.raises(InputError, match=name):
        parse_setting(name, text)
