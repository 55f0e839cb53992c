"""What each release stored still opens, whole."""

import json
from pathlib import Path

import pytest

from rbforge_core.guardrails import read_trace, replay
from rbforge_core.rbmem import RbmemStore
from rbforge_core.strand import verify
from rbforge_core.tools.form.draft import read_draft
from rbforge_core.workspace import Workspace
from rbforge_tui.settings import read_settings
from tests.formats.freeze import FROZEN, thaw
from tests.support import rbforge
from tests.tools.making import forged, states


@pytest.fixture(params=sorted(path.name for path in FROZEN.iterdir()), autouse=True)
def release(request, tmp_path, state_home):
    thaw(FROZEN / request.param, tmp_path, state_home)


def test_tools_keep_their_states_grants_and_history():
    workspace = Workspace()
    assert states() == {
        "group_totals": "queued",
        "log_patterns": "active",
        "measure": "active",
        "profile_csv": "active",
        "route_latency": "active",
        "search_logs": "active",
        "unwanted": "rejected",
        "withdrawn": "revoked",
    }
    assert [version.number for version in workspace.versions("measure")] == [1, 2, 3]
    assert workspace.run("measure", {"text": " ab "}).result == {"length": 2}
    assert workspace.run("search_logs", {"text": "timed out"}).result["found"] == 13
    assert "too broad" in workspace.run("unwanted", {"text": ""}).error
    assert workspace.past_run(workspace.runs("profile_csv")[0].id).result["columns"]
    assert [case.name for case in workspace.cases("log_patterns")] == ["numbers are masked"]
    assert rbforge("doctor").returncode == 0


def test_a_write_keeps_other_sections():
    forged("newcomer")
    assert "Keep this." in json.dumps(RbmemStore("memory.rbmem").context("notes.team"))
    assert len(states()) == 9


def test_goals_strands_and_traces_play():
    goals = Workspace().goals
    (goal,) = goals.recent()
    assert goals.interventions(goal.goal_id) == [(1, "retry"), (2, "step_blocked")]
    assert "route_latency" in rbforge("trace", "show", goal.goal_id).stdout
    (strand,) = Path(".probbit").rglob("*.strand")
    assert verify(strand, head=goal.head)["ok"]
    entries = [entry for _, entry in read_trace("loop.jsonl")]
    assert [step.differs for step in replay(entries)] == [False] * 3


def test_settings_and_drafts_are_read():
    assert read_settings().theme == "light"
    draft, lost = read_draft(Workspace().draft("measure"))
    assert (draft.value, lost) == ({"text": "half typed"}, "")
