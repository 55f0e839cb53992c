"""What each release stored still opens, whole."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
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
from tests.tools.making import MEMORY, delete, forged, states


@pytest.fixture(params=sorted(path.name for path in FROZEN.iterdir()), autouse=True)
def release(request, tmp_path, state_home):
    thaw(FROZEN / request.param, tmp_path, state_home)


def only(name):
    return pytest.mark.parametrize("release", [name], indirect=True)


@only("0.2.0")
def test_tools_cases_and_secrets_are_kept():
    workspace = Workspace()
    assert states() == {
        "measure": "active",
        "search_files": "active",
        "tidy_by_suffix": "active",
        "tidy_folder": "queued",
        "unwanted": "rejected",
        "withdrawn": "revoked",
    }
    assert workspace.run("search_files", {"text": "rye"}).ok
    assert [case.name for case in workspace.cases("measure")] == ["spaces do not count"]
    assert [secret.name for secret in workspace.secrets()] == ["API_TOKEN"]
    assert rbforge("doctor").returncode == 0


@only("0.2.0")
def test_a_run_from_then_can_be_undone():
    workspace = Workspace()
    assert not list(Path("shop").glob("*.bak"))
    workspace.undo(workspace.runs("tidy_by_suffix")[0].id)
    assert sorted(path.name for path in Path("shop").glob("*.bak")) == ["menu.txt.bak", "rota.txt.bak"]


@only("0.2.0")
def test_conversations_keep_their_calls_and_strands():
    conversations = Workspace().conversations
    (conversation,) = conversations.recent()
    calls = conversations.calls(conversation.conversation_id, 1, 100)
    assert "forge_tool" in [call.tool for call in calls]
    (strand,) = Path(".probbit").rglob("*.strand")
    assert verify(strand, head=conversation.head)["ok"]


@only("0.1.0")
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
    before = len(states())
    forged("newcomer")
    assert "Keep this." in json.dumps(RbmemStore("memory.rbmem").context("notes.team"))
    assert len(states()) == before + 1


@only("0.1.0")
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


def test_a_revocation_from_then_holds_when_the_file_is_deleted():
    fields = Workspace().version("withdrawn").proposal.fields()
    MEMORY.unlink()
    assert "no longer needed" in forged(status="revoked", **fields)["error"]


@only("0.1.0")
def test_a_retired_ledger_keeps_its_revocations_and_can_be_adopted_whole(state_home):
    before, fields = states(), Workspace().version("withdrawn").proposal.fields()
    results = [run.result for run in Workspace().runs()]
    retired = retire_as_0_1_0_did(state_home)
    assert "no longer needed" in forged(status="revoked", **fields)["error"]
    assert Workspace().repair().tools == ()
    assert f"--adopt {retired}" in Workspace().doctor()["notes"][0]
    assert rbforge("doctor", "--adopt", retired).returncode == 0
    assert (states(), Workspace().doctor()["notes"]) == (before, [])
    assert [run.result for run in Workspace().runs()] == results
    assert "approved" in [decision.kind for decision in Workspace().decisions("withdrawn")]
    assert Workspace().run("search_logs", {"text": "timed out"}).result["found"] == 13
    assert "Keep this." in MEMORY.read_text()


def retire_as_0_1_0_did(state_home):
    """What that release left when it found the memory file gone: a copy of each, and an emptied ledger."""
    for folder in ("ledgers", "revocations"):
        shutil.rmtree(state_home / folder)
    thaw(FROZEN / "0.1.0", Path.cwd(), state_home)
    (ledger,) = state_home.glob("ledgers/*/ledger.sqlite")
    retired = shutil.copy(ledger, ledger.with_name("retired-1798190712776108809.sqlite"))
    shutil.move(MEMORY, retired.with_suffix(".rbmem"))
    with closing(sqlite3.connect(ledger)) as connection, connection:
        for table in ("meta", "tools", "versions", "bodies", "decisions", "runs", "drafts"):
            connection.execute(f"DELETE FROM {table}")
    return retired


@only("0.1.0")
@pytest.mark.parametrize("adopted", [False, True])
def test_the_ledgers_limit_bounds_only_what_is_stored_after_the_upgrade(adopted, monkeypatch, state_home):
    (path,) = state_home.glob("ledgers/*/ledger.sqlite")
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE runs SET result = json_quote(hex(zeroblob(50000)))")
        (before,) = db.execute("SELECT count(*) FROM runs").fetchone()
    monkeypatch.setenv("RBFORGE_LIMIT_LEDGER", "500KB")
    workspace = Workspace()
    if adopted:
        Path("moved").mkdir()
        workspace = Workspace(shutil.copy(MEMORY, "moved"))
        workspace.adopt(MEMORY)
        # A ledger that is added to this one, as when a retired one is adopted, stays whole too.
        retired = shutil.copy(path, workspace.registry.ledger.path.with_name("retired-1.sqlite"))
        with closing(sqlite3.connect(retired)) as db, db:
            db.execute("UPDATE runs SET started_at = replace(started_at, 'Z', '1Z')")
        workspace.adopt(retired)
        before *= 2
    (goal,) = workspace.goals.recent()
    workspace.goals.create("A later goal.")
    new = [workspace.run("measure", {"text": "a" * 20_000}).id for _ in range(40)]
    kept = [run_id for (run_id,) in workspace.registry.ledger.db.rows("SELECT id FROM runs")]
    assert len(set(kept) - set(new)) == before
    assert 15 < len(set(kept) & set(new)) < 30
    assert goal.goal_id in [one.goal_id for one in workspace.goals.recent()]


@only("0.1.0")
def test_a_revocation_holds_though_the_tool_was_then_removed(state_home):
    (path,) = state_home.glob("ledgers/*/ledger.sqlite")
    with closing(sqlite3.connect(path)) as db, db:
        # What `tools remove` did in 0.1.0.
        db.execute("UPDATE versions SET status = 'undecided', decision_id = NULL WHERE name = 'withdrawn'")
        db.execute("UPDATE tools SET stored_id = NULL, reviewed = 0 WHERE name = 'withdrawn'")
    delete("tools.custom.withdrawn")
    fields = Workspace().versions("withdrawn")[0].proposal.fields()
    assert "no longer needed" in forged(status="revoked", **fields)["error"]


@only("0.1.0")
def test_a_project_that_moved_before_the_upgrade_is_told_how_to_follow(tmp_path_factory, state_home):
    (path,) = state_home.glob("ledgers/*/ledger.sqlite")
    old = tmp_path_factory.mktemp("parent") / "gone" / "memory.rbmem"
    home = path.parent.rename(path.parent.with_name(hashlib.sha256(bytes(old)).hexdigest()[:24]))
    (home / "memory-path").write_bytes(bytes(old))
    (home / "copies").mkdir()
    shutil.copy(MEMORY, home / "copies/1.rbmem")
    assert f"--adopt {old}" in Workspace().run("search_logs", {"text": ""}).error
    Workspace().adopt(old)
    assert states()["search_logs"] == "active" and not home.exists()
