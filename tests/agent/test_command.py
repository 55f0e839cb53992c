"""`rbforge agent` as a real process."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from rbforge_core.strand import StanceHost
from rbforge_core.workspace import Workspace
from tests.agent.driving import shell, write
from tests.agent.server import ModelServer, calls, done
from tests.support import rbforge, wait_for
from tests.tools.making import proposal

SAMPLE = "create a file hello.txt with content hi"

WITHOUT_OPENAI = "import sys; sys.modules['openai'] = None; from rbforge_tui.__main__ import main; main()"


def without_extras(*args):
    return subprocess.run(
        [sys.executable, "-c", WITHOUT_OPENAI, "agent", *args], capture_output=True, text=True
    )


@contextmanager
def started(*args):
    command = [sys.executable, "-m", "rbforge_tui", "agent", *args]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_first_goal_works_offline_with_no_extras():
    ran = without_extras(SAMPLE)
    assert (ran.returncode, Path("hello.txt").read_text()) == (0, "hi")
    assert ran.stdout.startswith("done: ") and "offline mock" in ran.stderr and "list_dir" in ran.stderr
    (listed,) = json.loads(rbforge("agent", "--list", "--format", "json").stdout)
    assert (
        listed["goal_id"].endswith("-create-a-file-hello-txt-with-content-hi") and listed["reason"] == "done"
    )
    assert listed["goal_id"] in rbforge("agent", "--list").stdout
    assert rbforge("agent", "--resume", listed["goal_id"]).returncode == 0
    assert Workspace().goals.get(listed["goal_id"]).to_dict() == listed


def test_the_mock_fails_any_other_goal_and_says_how_to_set_a_model():
    Path("hello.txt").write_text("mine")
    ran = rbforge("agent", "--format", "json", "--", "say", "--list", "\x1b[31m")
    goal = json.loads(ran.stdout)
    assert (ran.returncode, goal["reason"], goal["goal"]) == (1, "fatal", "say --list \x1b[31m")
    assert "OPENAI_API_KEY" in goal["details"] and Path("hello.txt").read_text() == "mine"


def test_the_mock_overwrites_nothing_even_for_the_sample_goal():
    Path("hello.txt").write_text("hi there")
    ran = rbforge("agent", SAMPLE)
    assert ran.returncode == 1 and "already exists" in ran.stdout + ran.stderr
    assert Path("hello.txt").read_text() == "hi there"
    Path("hello.txt").write_text("hi")
    assert rbforge("agent", SAMPLE).returncode == 0


def test_verify_finds_a_cut_strand_by_the_head_in_the_ledger():
    Path("w").mkdir()
    goal = json.loads(rbforge("agent", SAMPLE, "--memory", "w/m.rbmem", "--format", "json").stdout)
    strand = Path(goal["strand"])
    lines = strand.read_bytes().splitlines(keepends=True)
    StanceHost(strand=strand).turn([])
    assert rbforge("strand", "verify", strand).returncode == 0
    strand.write_bytes(b"".join(lines[:-1]))
    ran = rbforge("strand", "verify", strand)
    assert ran.returncode == 1 and goal["head"] in json.loads(ran.stdout)["diverges"]
    assert rbforge("strand", "receipts", strand).returncode == 1


def test_a_missing_extra_is_one_line_and_leaves_no_goal():
    with ModelServer() as server:
        ran = without_extras("go", "--base-url", server.url)
    assert ran.returncode == 1 and "pip install" in ran.stderr and Workspace().goals.recent() == []


@pytest.mark.parametrize(
    ("args", "code"),
    [([], 2), (["go", "--list"], 2), (["go", "--max-iterations", "0"], 2), (["--resume", "nope"], 1)],
)
def test_bad_usage(args, code):
    ran = rbforge("agent", *args)
    assert ran.returncode == code and "Traceback" not in ran.stderr and not ran.stdout


def test_flags_beat_the_config_which_beats_the_defaults():
    Path("w/.rx").mkdir(parents=True)
    Path("w/.rx/config.toml").write_text(
        '[cli_defaults]\nmax_iterations = 1\ntool_verbose = true\ndebug_log = "logs/{goal_id}.jsonl"\n'
    )
    first = rbforge("agent", "--memory", "w/m.rbmem", "--format", "json", "--", *SAMPLE.split())
    goal = json.loads(first.stdout)
    assert (first.returncode, goal["reason"], goal["goal"]) == (1, "max_iterations", SAMPLE)
    assert '"bytes": 2' in first.stderr and Path("w/hello.txt").exists()
    flags = ["--max-iterations", "5", "--no-tool-verbose", "--no-stance"]
    second = rbforge("agent", "--memory", "w/m.rbmem", "--resume", goal["goal_id"], *flags)
    assert second.returncode == 0 and "entries" not in second.stderr
    rows = [json.loads(line) for line in Path(f"w/logs/{goal['goal_id']}.jsonl").read_text().splitlines()]
    assert [row["id"] for row in rows] == list(range(1, len(rows) + 1))
    assert [row["payload"]["reason"] for row in rows if row["type"] == "termination"] == [
        "max_iterations",
        "done",
    ]


def test_state_in_memory_leaves_no_goal():
    assert rbforge("agent", SAMPLE, "--state", "memory").returncode == 0
    assert Path("hello.txt").exists() and Workspace().goals.recent() == []


def test_a_goal_forges_runs_is_killed_twice_and_repeats_no_call():
    def hang(_):
        Path("asked").touch()
        server.closing.wait()
        return done()

    script = [
        calls(("forge_tool", proposal())),
        calls(("measure", {"text": "abc"}), write("log", "1", mode="append")),
        hang,
        calls(shell("printf 2 >> log; sleep 60"), write("log", "3", mode="append")),
        calls(("respond", {"message": "Nearly \x1b[2J there"})),
        done(),
    ]
    goals = Workspace().goals
    with ModelServer(script) as server:
        with started("measure it", "--base-url", server.url):
            wait_for(Path("asked").exists)
            (goal,) = goals.recent()
            again = ["--resume", goal.goal_id, "--base-url", server.url]
            assert goal.status == "running" and "already running" in rbforge("agent", *again).stderr
        assert goals.get(goal.goal_id).status == "unfinished"
        with started(*again):
            wait_for(lambda: Path("log").read_text() == "12")
        last = rbforge("agent", *again)
    assert (last.returncode, last.stdout) == (0, "Nearly <U+001B>[2J there\ndone: finished\n")
    assert Path("log").read_text() == "12" and len(Workspace().runs("measure")) == 1
    assert server.requests[3]["messages"][:-1] == server.requests[2]["messages"][:-1]
    unknown, unrun = (message["content"] for message in server.requests[4]["messages"][-3:-1])
    assert "interrupted, outcome unknown" in unknown and "did not run" in unrun
    assert goals.get(goal.goal_id).steps == 5


@pytest.mark.parametrize("how", ["ctrl-c", "another process"])
def test_a_goal_is_cancelled_in_the_middle_of_a_command(how):
    with (
        ModelServer([calls(shell("touch begun; sleep 600"))]) as server,
        started("go", "--base-url", server.url) as process,
    ):
        wait_for(Path("begun").exists)
        (goal,) = Workspace().goals.recent()
        if how == "ctrl-c":
            process.send_signal(signal.SIGINT)
        else:
            assert rbforge("agent", "--cancel", goal.goal_id).returncode == 0
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (1, "cancelled: stopped on request\n")
    assert f"--resume {goal.goal_id}" in err
