import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rbforge_core.agent import Event, GoalSettings, ScriptedModel
from rbforge_core.base.errors import InputError, NotFoundError, RefusedError
from rbforge_core.workspace import Workspace
from tests.agent.driving import DONE, Watched, drive, write
from tests.support import wait_for


@pytest.fixture(params=["ledger", "memory"])
def goals(request):
    return Workspace().goals if request.param == "ledger" else Workspace().goals_in_memory()


class Killed(BaseException):
    pass


def test_ids_are_slugs_and_never_collide(goals):
    texts = ["Café: déjà vu!", "日本語", *["x" * 200] * 4]
    ids = [goals.create(text, {"stance": False}).goal_id for text in texts]
    assert ids[0].endswith("-cafe-deja-vu") and ids[1].endswith("-goal")
    assert all(re.fullmatch(r"\d{8}-\d{6}-[a-z0-9-]{1,48}", goal_id) for goal_id in ids)
    assert [goal.goal_id for goal in goals.recent()] == ids[::-1] and len(set(ids)) == 6
    assert [goal.status for goal in goals.recent(1)] == ["unfinished"]


def test_events_are_read_by_range_and_by_step(goals):
    goal_id = goals.create("go", {"max_iterations": 200, "stance": False}).goal_id
    script = [("respond", {"message": str(n)}) if n % 40 else "hm" for n in range(1, 100)]
    goal = goals.run(goal_id, ScriptedModel([*script, DONE]))
    events = list(goals.events(goal_id))
    assert [event.id for event in events] == list(range(1, goal.events + 1))
    assert list(goals.events(goal_id, 190, 210)) == events[189:210]
    assert goals.steps(goal_id, 40, 41) == [event for event in events if event.iteration in (40, 41)]
    assert goals.interventions(goal_id) == [(40, "retry"), (80, "retry")]
    assert goals.interventions(goal_id, 40) == [(80, "retry")]
    assert [Event.from_dict(event.to_dict()) for event in events] == events


def test_a_running_goal_has_one_runner_and_can_be_followed_and_cancelled(goals):
    goal_id = goals.create("go").goal_id
    with ThreadPoolExecutor() as pool:
        followed = pool.submit(lambda: list(goals.follow(goal_id)))
        running = pool.submit(goals.run, goal_id, ScriptedModel([DONE], pause=60))
        wait_for(lambda: goals.get(goal_id).status == "running")
        with pytest.raises(RefusedError, match="already running"):
            goals.run(goal_id, ScriptedModel([DONE]))
        goals.cancel(goal_id)
        assert running.result().reason == "cancelled"
        assert followed.result() == list(goals.events(goal_id))


def test_a_goal_cancelled_while_queued_runs_only_if_resumed(goals):
    goal_id = goals.create("go").goal_id
    assert goals.cancel(goal_id).reason == "cancelled"
    assert goals.run(goal_id, ScriptedModel([DONE])).reason == "cancelled"
    ended = goals.run(goal_id, ScriptedModel([DONE]), resume=True)
    assert ended.reason == "done"
    assert goals.run(goal_id, ScriptedModel([]), resume=True) == goals.cancel(goal_id) == ended


def test_following_stops_when_asked(goals):
    stop = threading.Event()
    stop.set()
    assert [event.type for event in goals.follow(goals.create("go").goal_id, stop=stop)] == ["goal"]


def test_a_stop_after_any_event_resumes_without_repeating_a_call(goals):
    def script(name):
        add = [write(name, mark, mode="append") for mark in "abc"]
        return ["hm", add[:2], ("nope", {}), add[2], DONE]

    def stop_at(number):
        def observer(event):
            if event.id == number:
                raise Killed

        return observer

    total = goals.run(goals.create("go").goal_id, ScriptedModel(script("whole"))).events
    for number in range(1, total):
        name, goal_id = f"log{number}", goals.create("go").goal_id
        with pytest.raises(Killed):
            goals.run(goal_id, Watched(script(name)), observers=[stop_at(number)])
        stopped, model = goals.get(goal_id), Watched([*script(name), DONE])
        assert stopped.status == "unfinished"
        assert goals.run(goal_id, model).reason == "done"
        assert all(request.step > stopped.steps for request in model.requests)
        events = list(goals.events(goal_id))
        outputs = [event.payload for event in events if event.type == "tool_output"]
        written = [output for output in outputs if output["name"] == "write_file"]
        assert Path(name).read_text() == "".join(
            m for m, one in zip("abc", written, strict=True) if one["ok"]
        )
        assert len({output["tool_call_id"] for output in outputs}) == len(outputs)
        assert sum(event.type == "termination" for event in events) == 1


def test_a_resume_keeps_the_count_the_guardrails_and_the_history():
    script = [("list_dir", {}), "a", "b", "c", "d", DONE]
    first = drive(script, max_iterations=3, guardrails={"required_steps": ["list_dir"]})
    assert drive(script, resume=first.goal.goal_id).requests == []
    second = drive(script, resume=first.goal.goal_id, max_iterations=9)
    assert (second.goal.reason, second.goal.steps) == ("fatal", 5)
    assert second.requests[0].messages[:-3] == first.requests[-1].messages[:-1]
    assert drive(script, resume=first.goal.goal_id).goal.reason == "done"


def test_the_mock_does_not_finish_what_a_real_model_began():
    goal_id = drive(["hm"]).goal.goal_id
    with pytest.raises(RefusedError, match="begun with scripted"):
        Workspace().goals.run(goal_id, resume=True)
    assert not Path("hello.txt").exists()


@pytest.mark.parametrize(
    ("text", "settings", "words"),
    [
        (" ", {}, "needs some words"),
        ("go", {"max_iterations": True}, "max_iterations must be"),
        ("go", {"tools": "exec"}, "list of tool names"),
        ("go", {"allow_net": True}, "no setting 'allow_net'"),
        ("go", {"guardrails": {"trace": "x"}}, "guardrails must be"),
        ("go", {"guardrails": {"max_retries": -1}}, "max_retries"),
        ("go", {"persona": "missing.yaml"}, "missing.yaml"),
    ],
)
def test_bad_input_creates_nothing(text, settings, words):
    with pytest.raises(InputError, match=words):
        Workspace().goals.create(text, settings)
    assert Workspace().goals.recent() == []


def test_a_client_cannot_name_files():
    with pytest.raises(InputError, match="names a file"):
        GoalSettings.from_client({"strand": "x.strand"})


def test_an_unknown_goal(goals):
    for use in (goals.get, goals.run, goals.cancel, goals.events):
        with pytest.raises(NotFoundError, match="no goal"):
            use("../x")


def test_a_workspace_that_covers_the_state_folder_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("RBFORGE_HOME", str(tmp_path / "state"))
    with pytest.raises(RefusedError, match="state folder"):
        Workspace().goals.create("go")


def test_reading_goals_loads_nothing_that_runs_one():
    code = (
        "import sys, rbforge_core.agent; assert 'rbforge_core.agent.events' not in sys.modules\n"
        "from rbforge_core.workspace import Workspace; Workspace().goals.recent()\n"
        "print([m for m in ('openai', 'filelock', 'yaml', 'rbforge_core.agent.kernel') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
