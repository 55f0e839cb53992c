"""`rbforge eval debugger`."""

import json
import re
import subprocess
import sys

import pytest
import yaml
from click.testing import CliRunner

from RBForge import forge_tool
from rbforge_core.base.errors import InputError
from rbforge_core.debugger.evaluation.cases import DEFAULT_CASES, read_cases
from rbforge_core.workspace import Workspace
from rbforge_tui.cli.eval import command
from tests.agent.server import ModelServer, calls, done, error
from tests.support import ROOT, SAVED_FORMS, rbforge, saved_as, shared

CHAIN = """Traceback (most recent call last):
  File "café/cart.py", line 8, in total
KeyError: 'pear'

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "café/till.py", line 3, in pay
OSError: no total
"""
HIT = {"id": "hit", "log": CHAIN, "expected": {"exception": "KeyError", "suspect": "café/cart.py"}}
MISS = {"id": "miss", "family": "other", "log": CHAIN, "expected": {"exception": "OSError"}}


def written(tmp_path, *cases):
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    return "cases.json"


def run(*arguments):
    return CliRunner().invoke(command, ["debugger", *map(str, arguments)], catch_exceptions=False)


def figures(*arguments):
    return dict(line.split(": ", 1) for line in run(*arguments).stdout.splitlines()[1:])


def test_upstream_s_cases_print_the_six_lines_of_its_guide():
    guide = shared("sources/rbforge-howto.txt").read_text()
    six = re.search(r"debugger-use-rate: .*?reusable-debuggers-created: \d+\n", guide, re.DOTALL)[0]
    assert six.count("\n") == 6
    assert six in run("--cases", shared("data/rbmem/upstream/debugger_eval_cases.json")).stdout


def test_the_default_cases_need_no_memory_file_and_leave_the_unmeasured_out(tmp_path):
    ran = rbforge("eval", "debugger", "--format", "json")
    report = json.loads(ran.stdout)
    assert report["cases"] >= 40
    assert report["root_cause_hit_rate"] >= 0.95 > 0.5 > report["baseline_root_cause_hit_rate"] > 0
    assert report["debugger_use_rate"] is report["estimated_turns_saved"] is None
    assert report["sources"]["avg_turn_reduction"] == {"source": "not measured", "cases": 0}
    assert not list(tmp_path.iterdir())


def test_the_default_cases_are_those_of_the_programs_and_name_no_real_folder():
    programs = yaml.safe_load((ROOT / "scripts/debugger_programs.yaml").read_bytes())
    assert {case.id: (case.expected["exception"], case.expected["suspect"]) for case in read_cases()} == {
        f"{each['id']}/{run}": (each["exception"], each["fault"]) for each in programs for run in each["runs"]
    }
    assert not re.findall(r"[/\\](?:tmp|home|root|work|\.pyenv)[/\\]", DEFAULT_CASES.read_text())


def test_the_capture_script_runs_its_programs():
    script = ROOT / "scripts/capture_debugger_cases.py"
    subprocess.run([sys.executable, script, "--only", "exhausted-iterator", "new.json"], check=True)
    assert figures("--cases", "new.json")["root-cause-hit-rate"] == "100.0%"
    assert ".venv" not in read_cases("new.json")[0].log


def test_supplied_figures_are_told_from_measured_ones(tmp_path):
    supplied = {
        "baseline": {"turns": 8, "root_cause_hit": False},
        "debugger": {"turns": 6, "used": True, "reusable_debugger_created": True},
    }
    ran = run("--cases", written(tmp_path, HIT | supplied, MISS | supplied))
    assert ran.stdout.splitlines()[1:9] == [
        "cases: 2",
        "families: 2",
        "debugger-use-rate: 100.0%",
        "root-cause-hit-rate: 50.0%",
        "baseline-root-cause-hit-rate: 0.0%",
        "avg-turn-reduction: 25.0%",
        "estimated-turns-saved: 4",
        "reusable-debuggers-created: 2",
    ]
    assert "measured: root-cause-hit-rate, avg-debugger-signal-score; supplied by the case" in ran.stdout
    assert ran.stderr == "missed miss: exception should be OSError, not KeyError\n"


def test_with_nothing_supplied_the_baseline_is_run_and_the_rest_is_not_available(tmp_path):
    found = figures("--cases", written(tmp_path, MISS, MISS | {"id": "empty", "log": ""}))
    assert (found["root-cause-hit-rate"], found["baseline-root-cause-hit-rate"]) == ("0.0%", "50.0%")
    assert sum(value == "n/a" for value in found.values()) == 4


@pytest.mark.parametrize("form", SAVED_FORMS)
@pytest.mark.parametrize("kind", ["json", "yaml"])
def test_cases_read_the_same_however_they_were_saved(tmp_path, kind, form):
    data = {"cases": [HIT, MISS]}
    text = json.dumps(data, indent=1, ensure_ascii=False) if kind == "json" else yaml.dump(data)
    plain = read_cases(written(tmp_path, HIT, MISS))
    assert read_cases(saved_as(form, text, tmp_path / f"cases.{kind}")) == plain


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"log": None}, "case 'hit': log must be text, but is missing"),
        ({"log": ["a"]}, "case 'hit': log must be text"),
        ({"expected": {}}, "case 'hit': expected must give at least one"),
        ({"expected": {"exeption": "KeyError"}}, "case 'hit': expected.exeption is not a field"),
        ({"expected": {"file": 3}}, "case 'hit': expected.file must be text"),
        ({"baseline": {"turns": "7"}}, "case 'hit': baseline.turns must be a whole number"),
        ({"baseline": {"turns": -1}}, "case 'hit': baseline.turns must be a whole number"),
        ({"debugger": {"used": "yes"}}, "case 'hit': debugger.used must be true or false"),
        ({"files": {"../up.py": ""}}, "case 'hit': files has '../up.py'"),
        ({"files": {"a": "", "a/b.py": ""}}, "case 'hit': files has 'a' as both a file and a folder"),
        ({"id": None}, "case number 2: id must be"),
        ({"id": "miss"}, "case 'miss': id is that of an earlier case"),
    ],
)
def test_a_malformed_case_names_its_id_and_field(tmp_path, change, told):
    with pytest.raises(InputError, match=re.escape(told)):
        read_cases(written(tmp_path, MISS, HIT | change))


def test_other_spellings_of_the_same_values_are_taken(tmp_path):
    spelt = {"family": None, "baseline": {"turns": 8.0}, "expected": {"file": ".\\cafe\u0301\\cart.py"}}
    [case] = read_cases(written(tmp_path, HIT | spelt))
    assert case.supplied == {"baseline.turns": 8}
    assert not case.missed_by({"suspect_files": {"/srv/café/cart.py": 1}})
    assert case.missed_by({"suspect_files": {"/srv/minicafé/cart.py": 1}})


def test_bad_input_ends_in_a_message(tmp_path):
    ran = rbforge("eval", "debugger", "--cases", written(tmp_path))
    assert (ran.returncode, ran.stdout) == (2, "")
    assert "has no cases" in ran.stderr


def forge(name, body, argument="log", category="debugger"):
    schema = {"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]}
    source = f"def run({argument}):\n    return {body}\n"
    return forge_tool(
        name=name, description="Triage a log.", schema=schema, implementation=source, category=category
    )


def test_a_forged_tool_is_scored_and_its_failure_is_a_miss(tmp_path):
    forge("last_word", "{'top_exception': log.splitlines()[-1].split(':')[0]}")
    cases = written(tmp_path, HIT, MISS, MISS | {"id": "empty", "log": ""})
    report = json.loads(run("--cases", cases, "--tool", "last_word", "--format", "json").stdout)
    assert [result["root_cause_hit"] for result in report["results"]] == [False, True, False]
    assert "IndexError" in report["results"][2]["error"]
    assert (report["tool"], report["avg_debugger_signal_score"]) == ("last_word", None)


def test_a_tool_of_another_shape_or_in_review_is_refused():
    forge("wordy", "{}", "text")
    forge("queued", "{'a': 1}", category="shell")
    wordy, queued = (rbforge("eval", "debugger", "--tool", name) for name in ("wordy", "queued"))
    assert (wordy.returncode, queued.returncode) == (2, 1)
    assert "not a triage tool" in wordy.stderr
    assert "review" in queued.stderr.lower()


def test_a_model_s_figures_are_counted_from_its_traces(tmp_path, state_home):
    counter = {
        "name": "count_retries",
        "description": "Count how often each host was retried.",
        "category": "debugger",
        "schema": {"type": "object", "properties": {"log": {"type": "string"}}, "required": ["log"]},
        "implementation": "def run(log):\n    return {'retries': log.count('retry')}\n",
    }
    looks = [calls(("read_file", {"path": path})) for path in ("failure.log", "café/cart.py")]
    bare = [*looks, calls(("list_dir", {})), done("An OSError in till.py")]
    aided = [calls(("triage_traceback", {"log": CHAIN})), calls(("forge_tool", counter))]
    case = HIT | {"files": {"café/cart.py": "PRICES = {}"}, "debugger": {"used": False, "turns": 99}}
    with ModelServer([*bare, *aided, done("A KeyError in cart.py")]) as server:
        found = figures("--cases", written(tmp_path, case), "--model", "m", "--base-url", server.url)
    wanted = {
        "debugger-use-rate": "100.0%",
        "avg-turn-reduction": "25.0%",
        "estimated-turns-saved": "1",
        "reusable-debuggers-created": "1",
        "model-hit-rate-with-debuggers": "100.0%",
        "model-hit-rate-without-debuggers": "0.0%",
    }
    assert wanted.items() <= found.items()
    assert "supplied" not in found["measured"]
    without, aided = ({tool["function"]["name"] for tool in server.requests[n]["tools"]} for n in (0, 4))
    assert {"triage_traceback", "forge_tool"} <= aided - without
    assert "PRICES" in server.requests[2]["messages"][-1]["content"]
    assert list(state_home.rglob("*.sqlite")) == [Workspace().registry.ledger.path]


def test_a_server_that_fails_midway_gives_no_figures(tmp_path):
    with ModelServer([calls(("list_dir", {})), error(401, "the key has expired")]) as server:
        ran = rbforge(
            "eval", "debugger", "--cases", written(tmp_path, HIT), "--model", "m", "--base-url", server.url
        )
    assert (ran.returncode, ran.stdout) == (1, "")
    assert "the key has expired" in ran.stderr


def test_the_mock_is_not_passed_off_as_a_model():
    with pytest.raises(InputError, match="needs a server"):
        run("--model", "gpt-4o")
