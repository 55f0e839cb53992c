import json
import signal
from pathlib import Path

import pytest

from rbforge_core.agent import Powers
from rbforge_core.agent.stores import BusyError
from rbforge_core.base.errors import RBForgeError, RefusedError
from rbforge_core.hosts.workers.broker import Broker
from rbforge_core.hosts.workers.permissions import WorkerPermissions
from rbforge_core.hosts.workers.submitting.goals import goal_runner
from rbforge_core.hosts.workers.submitting.pool import WorkerPool
from rbforge_core.sandbox import Grant
from rbforge_core.strand import verify
from rbforge_core.workspace import Workspace
from tests.agent.driving import POISON, read, shell, write
from tests.agent.server import ModelServer, calls, done
from tests.conversations import steering
from tests.hosts.batch.batches import start
from tests.support import rbforge, wait_for
from tests.tools.making import approved, proposal, states

HOLD = "echo held >> calls; while [ ! -e go ]; do sleep 0.05; done; echo freed >> calls"


def payloads(kind):
    goals = Workspace().goals
    return [event.payload for event in goals.events(goals.recent(1)[0].goal_id) if event.type == kind]


def run_script(pool, *script, **options):
    goals = Workspace().goals
    with ModelServer(script) as model:
        return goals.run(goals.create("a goal").goal_id, runner=goal_runner(pool, model.url), **options)


def test_a_goal_runs_on_a_worker_and_is_recorded_here(server, standing):
    ended = rbforge(
        "agent", "create a file hello.txt with content hi", "--broker", server.url, "--debug-log", "log.jsonl"
    )
    assert ended.returncode == 0, ended.stderr
    assert "with mock on worker steady" in ended.stderr
    assert "offline mock" in ended.stderr
    assert Path("hello.txt").read_text() == "hi"
    goal = Workspace().goals.recent(1)[0]
    assert len(Path("log.jsonl").read_text().splitlines()) == goal.events
    assert verify(goal.strand, head=goal.head)["ok"]


def test_its_tools_are_forged_into_this_ledger_and_run_within_the_workers_flags(pool):
    approved("reader", grants={"read": ["/usr/share"]})
    Path("page").write_text(POISON)
    goal = run_script(
        pool,
        calls(("forge_tool", proposal())),
        calls(("measure", {"text": "four"}), ("reader", {"text": ""}), read("page"), read("/etc/passwd")),
        calls(("forge_tool", proposal("later", "return {'upper': text.upper()}"))),
        done(),
    )
    assert goal.reason == "done", goal.details
    _, measured, refused, _, outside, *_ = (payload["output"] for payload in payloads("tool_output"))
    assert (measured["result"], measured["worker"]) == ({"length": 4}, "steady")
    assert "--read /usr/share" in refused["error"]
    assert "outside the workspace" in outside["error"]
    assert states() == {"measure": "active", "reader": "active", "later": "queued"}
    origin = Workspace().past_run(measured["run_id"]).origin
    assert (origin.goal_id, origin.step, origin.worker) == (goal.goal_id, 2, "steady")


def test_a_goal_gets_no_power_that_its_worker_lacks(pool):
    with pytest.raises(RefusedError, match="not started with --allow-net"):
        run_script(pool, done(), powers=Powers(allow_net=True))
    assert Workspace().goals.recent(1)[0].status == "unfinished"


def test_a_worker_that_takes_no_goals_is_never_handed_one(url, hire, hasty, monkeypatch):
    worker = hire(["tools-only"], "--no-goals")["tools-only"]
    monkeypatch.setenv("RBFORGE_WORKER_WAIT_SECONDS", "0.1")
    with pytest.raises(RBForgeError, match=r"started with --no-goals\nto carry on: rbforge agent --resume"):
        run_script(WorkerPool(Broker.connect(url, pytest.fail)), done())
    assert "the goal" not in worker.log


def test_which_folders_a_worker_takes_goals_in(tmp_path):
    for name in ("own", "own/inner", "other"):
        Workspace(tmp_path / name / "memory.rbmem").registry.ensure()
    Path("own/link").symlink_to(tmp_path / "other")

    def taken(memory, *workspaces):
        permissions, names = WorkerPermissions.of({}, memory, workspaces, Powers()), []
        for name in ("own", "own/inner", "own/link", "own/unshared", "other"):
            try:
                permissions.check_goal(tmp_path / name / "memory.rbmem", Powers())
                names.append(name)
            except RefusedError:
                pass
        return names

    assert taken(Path("own/memory.rbmem")) == ["own"]
    assert taken(Path("other/memory.rbmem"), Path("own")) == ["own", "own/inner"]
    assert taken(None) == []


def test_a_workers_flags_are_not_widened_by_links_or_by_names(tmp_path):
    permissions = WorkerPermissions.of({"read": ["data"], "write": ["out"]}, None, (), Powers())
    permissions.check_grant(
        Grant(read=(f"{tmp_path}/data/a", f"{tmp_path}/out"), write=(f"{tmp_path}/out/b/",))
    )
    Path("out").symlink_to(tmp_path / "elsewhere")
    for key, path in [("write", "data"), ("read", "data2"), ("read", "data/../x"), ("write", "elsewhere")]:
        with pytest.raises(RefusedError, match=f"--{key} "):
            permissions.check_grant(Grant.of([(key, f"{tmp_path}/{path}")]))


def test_a_goal_has_one_runner_and_can_be_cancelled_from_elsewhere(server, standing):
    with (
        ModelServer([calls(shell(HOLD))]) as model,
        start("agent", "wait", "--broker", server.url, "--base-url", model.url) as agent,
    ):
        wait_for(Path("calls").exists)
        goals = Workspace().goals
        goal = goals.recent(1)[0]
        assert goal.status == "running"
        with pytest.raises(BusyError):
            goals.run(goal.goal_id, resume=True)
        goals.cancel(goal.goal_id)
        assert agent.communicate(timeout=60)[0].startswith("cancelled")


def test_a_goal_moves_on_when_its_worker_is_killed_frozen_or_asked_to_stop(url, hire, quick, tmp_path):
    workers = hire(["a", "b", "c"], "--workspace", tmp_path, OPENAI_API_KEY="the workers' own")

    def current():
        return workers[payloads("start")[-1]["worker"]]

    def freeze(_request):
        frozen.append(current())
        frozen[0].signal(signal.SIGSTOP)
        return calls(write("zombie"))

    def stop(_request):
        frozen[0].signal(signal.SIGCONT)
        wait_for(lambda: "gave up a job" in frozen[0].log)
        current().process.terminate()
        wait_for(lambda: "shutdown" in current().log)
        return calls(shell("sleep 0.2; echo last >> calls"))

    frozen, script = [], [calls(shell("echo first >> calls")), calls(shell(HOLD)), freeze, stop, done()]
    with (
        ModelServer(script) as model,
        start("agent", "persist", "--broker", url, "--base-url", model.url, "--format", "json") as agent,
    ):
        wait_for(lambda: Path("calls").exists() and "held" in Path("calls").read_text())
        current().signal(signal.SIGKILL)
        out, err = agent.communicate(timeout=120)
    assert json.loads(out)["reason"] == "done", err
    assert Path("calls").read_text().split() == ["first", "held", "last"]
    assert not Path("zombie").exists()
    assert "outcome unknown" in payloads("tool_output")[1]["output"]["error"]
    assert [payload["resumed"] for payload in payloads("start")] == [False, True, True, True]
    assert len(payloads("termination")) == 1
    assert workers[payloads("start")[2]["worker"]].process.wait(30) == 0
    assert "own" not in str([headers["authorization"] for headers in model.headers])


def test_a_goal_whose_submitter_is_killed_stops_and_is_resumed(server, standing, quick):
    with ModelServer([calls(shell(HOLD)), done()]) as model:
        where = ["--broker", server.url, "--base-url", model.url]
        with start("agent", "wait", *where) as agent:
            wait_for(Path("calls").exists)
            seen = len(standing.log)
            agent.kill()
        wait_for(lambda: "the submitter was silent" in standing.log[seen:])
        Path("go").touch()
        goal = Workspace().goals.recent(1)[0]
        assert goal.status == "unfinished"
        assert rbforge("agent", "--resume", goal.goal_id, *where).returncode == 0
    assert Path("calls").read_text().split() == ["held"]


def test_a_goal_on_a_worker_is_steered_from_here(pool):
    goals = Workspace().goals
    goal_id = goals.create("a goal").goal_id

    def pause_at_start(event):
        if event.type == "start":
            steering.steer("pause")

    script = [*(calls(write(name)) for name in "abc"), *[done()] * 5]
    with ModelServer(script) as model, steering.meanwhile(steering.deny_allow_and_stop):
        goals.run(goal_id, runner=goal_runner(pool, model.url), observers=[pause_at_start])
    assert [Path(name).exists() for name in "abc"] == [False, True, False]
    assert steering.outcomes()[:3] == ["denied", "ok", "denied"]
