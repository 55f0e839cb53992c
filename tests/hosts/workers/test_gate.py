"""Every route for a call passes the same gate. It lives here because two of the routes need a worker."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from rbforge_core.debugger.evaluation.triage import shipped_triage
from rbforge_core.debugger.proposals import TRIAGE, kit_proposal
from rbforge_core.hosts.batch.batch import Batch
from rbforge_core.hosts.batch.cores import LocalExecutor
from rbforge_core.hosts.workers.submitting.goals import goal_runner
from rbforge_core.hosts.workers.submitting.runs import WorkerExecutor
from rbforge_core.sandbox import Grant
from rbforge_core.tools.runs.running import Control, RunGroup, execute_here
from rbforge_core.workspace import Workspace
from tests.agent.server import ModelServer, calls, done
from tests.hosts.batch.batches import MARKING, marking_tool, marks, permit_check
from tests.support import wait_for
from tests.tools.making import approved, forged, queued

ARGUMENTS = {"log": "KeyError: 'a'"}


def direct(_request):
    Workspace().run(TRIAGE, ARGUMENTS)


def batch(request):
    path, executor = request.getfixturevalue("tmp_path") / "in.jsonl", LocalExecutor(1)
    request.addfinalizer(executor.close)
    path.write_text(json.dumps(ARGUMENTS))
    Batch(permit_check(TRIAGE), path, executor).run(print)


def run_on_a_worker(request):
    Workspace().run(TRIAGE, ARGUMENTS, Control(executor=WorkerExecutor(request.getfixturevalue("pool"))))


def goal_on_a_worker(request):
    goals, pool = Workspace().goals, request.getfixturevalue("pool")
    with ModelServer([calls((TRIAGE, ARGUMENTS)), done()]) as model:
        goals.run(goals.create("a goal").goal_id, runner=goal_runner(pool, model.url))


def debugger_eval(_request):
    shipped_triage(Workspace().registry).run(ARGUMENTS["log"])


def after_begin(monkeypatch, act):
    """Gives the ids of the runs that begin from now on."""
    begin, ids = RunGroup.begin, []

    def begin_then_act(group, arguments):
        run = begin(group, arguments)
        assert run.outcome == "unfinished"
        ids.append(run.id)
        act()
        return run

    monkeypatch.setattr(RunGroup, "begin", begin_then_act)
    return ids


@pytest.mark.parametrize("route", [direct, batch, run_on_a_worker, goal_on_a_worker, debugger_eval])
def test_a_version_revoked_between_begin_and_start_is_refused(route, request, monkeypatch):
    workspace, revoking = Workspace(), iter([False, True])
    assert workspace.forge(kit_proposal(TRIAGE))["status"] == "registered"
    ids = after_begin(monkeypatch, lambda: next(revoking) and workspace.review("test").revoke(TRIAGE))
    route(request)
    route(request)
    allowed, refused = map(workspace.past_run, ids)
    assert allowed.ok
    assert (refused.outcome, refused.containment, refused.result) == ("not_admitted", "not started", None)
    assert "revoked" in refused.error


def test_a_revocation_withdraws_the_grant_of_a_retry_that_has_not_started(monkeypatch):
    digest, review = marking_tool()["digest"], Workspace().review("test")
    after_begin(monkeypatch, lambda: review.revoke("mark"))
    run = review.retry("mark", digest, Grant.parse({"write": ["out"]}), {"text": "a"})
    assert (run.outcome, marks()) == ("not_admitted", [])


def test_a_rejection_withdraws_the_grant_of_a_retry_that_has_not_started(monkeypatch):
    marking_tool()
    digest = queued("mark", MARKING, description="Another version.", grants={"write": ["out"]})["digest"]
    review = Workspace().review("test")
    after_begin(monkeypatch, lambda: review.reject("mark", "not this one"))
    run = review.retry("mark", digest, Grant.parse({"write": ["out"]}), {"text": "a"})
    assert (run.outcome, run.error, marks()) == ("not_admitted", "mark has been rejected", [])


def test_a_call_that_a_new_version_overtakes_runs_the_new_version():
    forged()

    def forge_first(group):
        forged(body="return {'version': 2}")
        execute_here(group)

    assert Workspace().run("measure", {"text": ""}, Control(executor=forge_first)).result == {"version": 2}
    assert [(run.number, run.outcome) for run in Workspace().runs()] == [(2, "ok"), (1, "not_admitted")]


def test_the_shipped_triage_is_recorded_without_a_memory_file():
    workspace = Workspace()
    run = workspace.past_run(shipped_triage(workspace.registry).run(ARGUMENTS["log"]).id)
    assert (run.kind, run.outcome, json.loads(run.arguments)) == ("eval", "ok", ARGUMENTS)
    assert not workspace.exists()


@pytest.mark.parametrize("route", [run_on_a_worker, goal_on_a_worker])
def test_revoking_stops_a_call_that_runs_on_a_worker(route, request, tmp_path):
    (tmp_path / "out").mkdir()
    started, workspace = tmp_path / "out" / "started", Workspace()
    source = f"import time\n\ndef run(log):\n    open({str(started)!r}, 'w').close()\n    time.sleep(60)\n"
    schema = {"type": "object", "properties": {"log": {"type": "string"}}}
    approved(TRIAGE, implementation=source, schema=schema, grants={"write": ["out"]})
    with ThreadPoolExecutor() as threads:
        threads.submit(lambda: wait_for(started.exists) and workspace.review("test").revoke(TRIAGE))
        route(request)
    assert workspace.runs()[0].outcome == "revoked"
    assert all(goal.reason == "done" for goal in workspace.goals.recent())


@pytest.mark.parametrize("route", [direct, batch, run_on_a_worker, goal_on_a_worker])
def test_every_route_records_what_a_run_changed(route, request, tmp_path):
    (tmp_path / "out").mkdir()
    (kept := tmp_path / "out" / "kept").write_text("before\n")
    source = (
        "import os, rbforge_memory\n\n"
        "def run(log):\n    os.remove('out/kept')\n    rbforge_memory.update('notes', log)\n    return {}\n"
    )
    schema = {"type": "object", "properties": {"log": {"type": "string"}}}
    approved(TRIAGE, implementation=source, schema=schema, grants={"write": ["out"], "sections": ["notes"]})
    route(request)
    [run] = Workspace().runs()
    assert [change.path for change in run.changes] == ["out/kept", "section:notes"]
    assert "-before" in run.changes[0].diff
    if run.origin.worker:
        # This worker has a state folder of its own.
        assert "worker steady" in Workspace().undo_preview(run.id).refusal
    else:
        Workspace().undo(run.id)
        assert kept.read_text() == "before\n"


@pytest.mark.parametrize("route", [run_on_a_worker, goal_on_a_worker])
def test_a_call_that_must_wait_for_a_person_is_refused_on_a_worker(route, request):
    workspace = Workspace()
    digest = workspace.forge(kit_proposal(TRIAGE))["digest"]
    workspace.review("test").approve(TRIAGE, digest, ask=True)
    route(request)
    run = workspace.past_run(workspace.runs(TRIAGE)[0].id)
    assert run.outcome == "refused" and "without a broker" in run.error
