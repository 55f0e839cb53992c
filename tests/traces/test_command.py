import json
from pathlib import Path

import pytest

from rbforge_core.base.visible import count_hidden
from tests.agent.driving import DONE
from tests.app.driving import HOSTILE
from tests.conversations.steering import log_of
from tests.support import rbforge, saved_as
from tests.traces.recording import Loop, append, forging_goal, goal, loop


def shown(*args):
    done = rbforge("trace", *args)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_list_names_goals_and_files():
    assert shown("list", "--format", "json").strip() == "[]"
    goal_id = goal([DONE], "Tidy up")
    loop("ps")
    listed = json.loads(shown("list", "--format", "json"))
    assert {(one["address"], one["state"], one["steps"]) for one in listed} == {
        ("trace:run.jsonl", "unfinished", 2),
        (f"trace:{goal_id}", "done", 1),
    }
    assert "Tidy up" in shown("list")


def test_show_gives_what_the_pane_gives():
    loop()
    text = shown("show")
    for part in ("RETRY", "needs search, lookup", "repaired:", "[x] search (new)", "retries 1 of 3 (+1)"):
        assert part in text
    assert text.endswith("6 steps | done\n")


def test_one_step_has_its_links_points_and_source():
    goal_id = forging_goal()
    text = shown("show", f"trace:{goal_id}/2")
    for part in ("tool:measure@1", ".strand/2", "reward", "| def run(text):"):
        assert part in text
    (step,) = json.loads(shown("show", goal_id, "--step", 3, "--format", "json"))
    assert f"run:{step['calls'][0]['run_id']}" in [link["address"] for link in step["links"]]
    assert "reuse_bonus" in [point["signal"] for point in step["points"]]


def test_filter_and_what_if_in_a_file_from_powershell(tmp_path):
    loop()
    path = saved_as("powershell", Path("run.jsonl").read_text(), tmp_path / "run.jsonl")
    lines = shown(
        "show", path, "--brief", "--filter", "execute", "--what-if", "rescue_enabled=no"
    ).splitlines()
    assert [line.split()[0] for line in lines[2:5]] == ["3", "5", "6"]
    assert "→ RETRY" in lines[2] and "hypothetical" in lines[3]
    assert lines[-1] == "what if rescue_enabled=false: first differs at step 3"


def test_hostile_text_and_torn_lines_are_shown_harmlessly():
    Loop().reply(HOSTILE)
    append(b'{"torn\x1b[8m')
    done = rbforge("trace", "show", "run.jsonl", "--full")
    assert (done.returncode, count_hidden(done.stdout)) == (0, 0)
    assert "<U+202E>" in done.stdout and "BAD LINE" in done.stdout
    assert "1 torn or foreign line" in done.stderr


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["gone.jsonl"], "neither a goal, a conversation nor a file"),
        (["data.csv"], "is not a trace"),
        (["run.jsonl", "--step", "7"], "the last is 6"),
        (["run.jsonl", "--what-if", "max_retries"], "SETTING=VALUE"),
    ],
)
def test_bad_input_is_named(args, cause):
    loop()
    Path("data.csv").write_text("a,b\n1,2\n")
    done = rbforge("trace", "show", *args)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr and "Traceback" not in done.stderr


def test_a_conversation_is_listed_and_shown_with_a_step_for_each_call():
    log = log_of("session-1")
    log.finish(
        log.gate("Bash", {"command": "make clean"}).number, "removed 3 files", failed=False, seconds=1.2
    )
    log.refuse("Bash", {"command": "rm -r src"}, None, "not that one")
    [listed] = json.loads(shown("list", "--format", "json"))
    assert (listed["address"], listed["source"], listed["steps"]) == ("trace:session-1", "conversation", 2)
    text = shown("show", "session-1")
    for part in ("Bash make clean", "ok 1.2 s", "removed 3 files", "DENIED", "not that one"):
        assert part in text
    (step,) = json.loads(shown("show", "trace:session-1/2", "--format", "json"))
    assert (step["outcome"], step["calls"][0]["arguments"]) == ("denied", {"command": "rm -r src"})
    assert "conversation:session-1/2" in [link["address"] for link in step["links"]]
