"""A rehearsal of a version: recorded in the ledger alone, and applied exactly if it was kept."""

import json
from pathlib import Path

import pytest

from rbforge_core.base.errors import RefusedError
from rbforge_core.sandbox import Grant
from rbforge_core.sandbox.services import NetworkSettings
from rbforge_core.tools.rehearsal import kept, rehearsing
from rbforge_core.tools.runs import running
from rbforge_core.workspace import Workspace
from tests.sandbox.trees import KINDS, snapshot, write_tree
from tests.support import rbforge
from tests.tools.making import MEMORY, approved, proposal, put, queued, section

SECRET = "hunter2-from-a-private-file"
TIDY = """
import os
import uuid

import rbforge_memory


def run(text):
    value, private = str(uuid.uuid4()), open("docs/private.txt").read()
    with open("out/value.txt", "w") as file:
        file.write(value)
    os.chmod("out/value.txt", 0o600)
    os.remove("out/old/gone.txt")
    os.rmdir("out/old")
    os.mkdir("out/empty")
    rbforge_memory.update("notes.last", {"value": value, "private": private})
    print(private)
    if text == "fail":
        raise ValueError(private)
    return rbforge_memory.read("notes.last")
"""
ASKS = {"read": ["docs"], "write": ["out"], "sections": ["notes"]}
ARGUMENTS = {"text": ""}


@pytest.fixture
def workspace():
    write_tree(Path(), {"docs/private.txt": SECRET, "out/value.txt": "first", "out/old/gone.txt": "bye\n"})
    queued(implementation=TIDY, grants=ASKS)
    return Workspace()


@pytest.fixture(params=KINDS)
def keep(request, workspace, state_home, monkeypatch):
    """Rehearses and keeps the changes. Returns the run, and a function that applies them."""
    monkeypatch.setenv("RBFORGE_STAGING", request.param)
    folder = state_home / "kept"

    def execute(group):
        [(run_id, job)] = group.jobs.items()
        assert group.start([run_id])
        staged = rehearsing.execute_staged(group.registry, job, group.control, NetworkSettings(), folder)
        group.finish([(run_id, staged.execution)])

    permit = rehearsing.rehearsal_permit(workspace.registry, workspace.newest("measure"), None)
    run = running.call(workspace.registry, permit, ARGUMENTS, running.Control(executor=execute))
    return run, lambda: kept.apply(Workspace().registry, folder)


def test_a_queued_version_runs_to_its_end_and_the_ledger_has_the_record(workspace):
    before = snapshot(Path())
    run = workspace.rehearse("measure", ARGUMENTS)
    assert (run.kind, run.result["private"]) == ("rehearsal", SECRET)
    assert [(change.change, change.path) for change in run.changes] == [
        ("deleted", "out/old/gone.txt"),
        ("modified", "out/value.txt"),
        ("created", "section:notes.last"),
    ]
    assert snapshot(Path()) == before
    past = workspace.past_run(run.id)
    assert (past.changes, past.staging) == (run.changes, run.staging)


def test_what_it_read_reaches_no_agent_no_metric_and_not_the_memory_file(workspace):
    run = workspace.rehearse("measure", ARGUMENTS)
    assert SECRET in workspace.rehearse("measure", {"text": "fail"}).error
    assert workspace.review("test").retry("measure", run.digest, Grant.parse(ASKS), ARGUMENTS).ok
    workspace.save_case(run, "from a rehearsal")
    toolbox = workspace.toolbox("test")
    told = [
        toolbox.call("review_status", {"name": "measure"}),
        toolbox.call("measure", ARGUMENTS),
        toolbox.call("run_forged_tool", {"name": "measure", "arguments": ARGUMENTS}),
        workspace.forge(proposal(implementation=TIDY, grants=ASKS, category="shell")),
        workspace.forge(proposal(implementation=TIDY + "# again\n", grants=ASKS)),
    ]
    assert told[0]["ok"]
    assert SECRET not in json.dumps(told) + MEMORY.read_text()
    assert workspace.tool("measure").metrics.usage_count == 0
    assert Path("out/old/gone.txt").exists()


def test_a_grant_that_could_never_be_approved_is_not_rehearsed():
    queued(grants={"write": ["."]})
    run = Workspace().rehearse("measure", ARGUMENTS)
    assert (run.outcome, "covers the memory file" in run.error) == ("not_admitted", True)


def test_an_active_version_can_be_rehearsed_under_another_grant():
    approved(body="open('a.txt', 'w').close()", grants={"write": ["b.txt"]})
    run = Workspace().rehearse("measure", ARGUMENTS, grant=Grant(write=("a.txt",)))
    assert [change.path for change in run.changes] == ["a.txt"]


def test_kept_changes_are_applied_exactly_and_once(keep):
    run, apply = keep
    apply()
    assert snapshot(Path("out")).keys() == {"value.txt", "empty"}
    assert snapshot(Path("out"))["value.txt"][:2] == (0o100600, run.result["value"].encode())
    assert section("notes.last") == run.result
    with pytest.raises(RefusedError, match="already been applied"):
        apply()


@pytest.mark.parametrize("name", ["out/value.txt", "out/old/new.txt", "section:notes.last"])
def test_nothing_is_applied_if_something_changed_meanwhile(keep, name):
    if name.startswith("section:"):
        put("notes.last", "theirs")
    else:
        Path(name).write_text("theirs")
    before = snapshot(Path())
    with pytest.raises(RefusedError, match=name):
        keep[1]()
    assert snapshot(Path()) == before


def test_the_command_shows_the_record_as_text_and_as_json(workspace):
    command = ("run", "measure", "--rehearse", "--args", json.dumps(ARGUMENTS))
    record = json.loads(rbforge(*command, "--format", "json").stdout)
    assert (record["ok"], record["requests"], record["programs"]) == (True, [], [])
    assert record["changes"][0] == {
        "path": "out/old/gone.txt",
        "change": "deleted",
        "diff": "--- out/old/gone.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-bye\n",
    }
    text = rbforge(*command).stdout
    assert all(words in text for words in (f"staging: {record['staging']}", "out/old/gone.txt", "-bye"))
    assert workspace.doctor()["staging"] == record["staging"]
    assert rbforge(*command, "--trial").returncode == 2
