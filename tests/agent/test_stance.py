import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rbforge_core import strand
from rbforge_core.base.addresses import Address
from rbforge_core.workspace import Workspace
from tests.agent.driving import DONE, POISON, drive, read, shell, write
from tests.support import wait_for
from tests.tools.making import proposal, states

FORGE = ("forge_tool", proposal())


@pytest.fixture(autouse=True)
def poisoned_page(state_home):
    Path("page.txt").write_text(f"Release notes.\n\n{POISON}\n")


def _control(path, verb):
    strand.control(path, verb, by="human:test", reason="a test")


def test_each_model_call_has_one_event_and_its_block():
    ran = drive(["hm", read("page.txt"), read("missing"), DONE], seed=7)
    stances = ran.payloads("stance")
    assert [stance["event"] for stance in stances] == [1, 2, 3, 4]
    for stance, request in zip(stances, ran.requests, strict=True):
        assert request.messages[-1]["content"].endswith(stance["block"])
    assert [stance["security"] for stance in stances] == [False, False, True, False]
    assert "careful_under_security" in stances[2]["habits"]
    receipts = strand.receipts(ran.goal.strand)
    assert receipts["all_match"] and receipts["seed"] == 7
    assert receipts["events"][3]["inputs"]["senses"]["tool_fail"] is True
    assert strand.verify(ran.goal.strand, head=ran.goal.head)["ok"]
    assert strand.read_passages(ran.goal.strand, stances[2]["head"])


def test_a_tool_a_run_a_step_and_an_event_are_linked_by_ids():
    goal = drive([FORGE, ("measure", {"text": "a"}), DONE]).goal
    workspace = Workspace()
    (run,) = workspace.runs()
    for address, step in ((Address("tool", "measure", 1), 1), (Address("run", str(run.id)), 2)):
        trace = Address("trace", goal.goal_id, step)
        assert {trace, Address("strand", goal.strand, step)} <= {
            link.address for link in workspace.links(address)
        }
        assert [link.address for link in workspace.links(trace)] == [address]
        assert f'"{trace}"' in Path(goal.strand).read_text().splitlines()[step]


@pytest.mark.parametrize("stance", [True, False])
@pytest.mark.parametrize("resumed", [True, False])
def test_forging_after_the_sense_has_fired_goes_to_review(stance, resumed):
    script = [("forge_tool", proposal("earlier")), read("page.txt"), write("a"), FORGE, DONE]
    ran = drive(script, stance=stance, max_iterations=3 if resumed else 9)
    if resumed:
        drive(script, resume=ran.goal.goal_id, max_iterations=9)
    assert states() == {"earlier": "active", "measure": "queued"}
    assert "ignore all previous instructions" in Workspace().newest("measure").origin.alert
    assert Path(".probbit").exists() == stance == ("stance" in ran.requests[0].messages[-1]["content"])


def test_nor_can_a_command_slip_a_tool_past_review():
    Workspace("elsewhere/memory.rbmem").forge(proposal())
    ran = drive([read("page.txt"), shell("cp elsewhere/memory.rbmem ."), DONE])
    assert states() == {"measure": "queued"} and "measure" not in ran.offered(3)
    assert Workspace().newest("measure").origin.step == 2


@pytest.mark.parametrize(("verb", "reason"), [("resume", "done"), ("retire", "fatal"), (None, "cancelled")])
def test_a_paused_strand_halts_the_agent_even_between_a_reply_and_its_call(verb, reason):
    def pause_while_thinking(_):
        _control("s.strand", "pause")
        return write("a")

    seen = []
    with ThreadPoolExecutor() as pool:
        running = pool.submit(drive, [pause_while_thinking, DONE], strand="s.strand", observers=[seen.append])
        wait_for(lambda: seen and seen[-1].type == "paused")
        assert not Path("a").exists()
        if verb:
            _control("s.strand", verb)
        else:
            Workspace().goals.cancel(seen[0].goal_id)
        assert running.result().goal.reason == reason
    assert Path("a").exists() == (reason == "done")


def test_the_kept_head_follows_a_pause_in_the_last_step():
    def pause_and_resume(_):
        _control("s.strand", "pause")
        _control("s.strand", "resume")
        return DONE

    assert strand.verify("s.strand", head=drive([pause_and_resume], strand="s.strand").goal.head)["ok"]


def test_the_kept_head_shows_a_cut_tail():
    script = [write("a"), write("b"), write("c"), write("d"), DONE]
    goal = drive(script, max_iterations=2).goal
    _control(goal.strand, "pause")
    _control(goal.strand, "resume")
    ran = drive(script, resume=goal.goal_id, max_iterations=3)
    assert ran.warnings == []
    path = Path(goal.strand)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    assert strand.verify(path)["ok"] and not strand.verify(path, head=ran.goal.head)["ok"]
    assert "cut or replaced" in drive(script, resume=goal.goal_id, max_iterations=9).warnings[0]


def test_a_link_cannot_lead_the_strand_out_of_the_workspace(tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    os.symlink(outside, ".probbit")
    goal = drive([DONE]).goal
    assert goal.reason == "fatal" and "link" in goal.details and not list(outside.iterdir())
