import json
import os
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from rbforge_core.workspace import Workspace
from rbforge_tui.cli.root import rbforge as root
from tests.support import SAVED_FORMS, rbforge, saved_as
from tests.tools.making import MEMORY, READER, forged, proposal, queued


def cli(*args, code=0):
    result = CliRunner().invoke(root, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def report(*args, code=0):
    return json.loads(cli(*args, "--format", "json", code=code).stdout)


def test_forge_review_and_run_as_real_processes():
    Path("notes").mkdir()
    Path("notes/a.txt").write_text("hello")
    fields = proposal(implementation=READER, category="filesystem", grants={"read": ["."]})
    Path("tool.json").write_text(json.dumps(fields))
    assert rbforge("forge", "tool.json").stdout.startswith("review_queued")
    refused = rbforge("run", "measure", "--args", '{"text": "notes/a.txt"}')
    assert (refused.returncode, refused.stdout, "queued for review" in refused.stderr) == (1, "", True)
    digest = json.loads(rbforge("review", "show", "measure", "--format", "json").stdout)["digest"]
    assert rbforge("review", "approve", "measure", "--digest", digest, "--read", "notes").returncode == 0
    assert json.loads(rbforge("run", "measure", "--args", '{"text": "notes/a.txt"}').stdout) == {
        "content": "hello"
    }
    assert report("run", "measure", "--args", '{"text": "tool.json"}', code=1)["outcome"] == "blocked"


def test_approving_a_tool_that_asks_for_nothing_says_what_it_will_lack():
    digest = forged(implementation=READER, category="filesystem", status="review_queued")["digest"]
    assert "its trial was refused read" in cli("review", "approve", "measure", "--digest", digest[:12]).stderr


def test_history_diff_rollback_cases_and_removal():
    forged()
    forged(body="return 2")
    assert [version["version"] for version in report("tools", "history", "measure")] == [1, 2]
    assert "+|     return 2" in cli("tools", "diff", "measure", 1, 2).stdout
    cli("tools", "rollback", "measure")
    assert report("tools", "show", "measure")["version"] == 1
    run_id = report("run", "measure", "--args", '{"text": "ab"}')["run_id"]
    assert report("tools", "cases", "measure", "--save", run_id, "two")[0]["expected"] == {"length": 2}
    assert [tool["name"] for tool in report("tools", "list", "--search", "measure text")] == ["measure"]
    cli("tools", "remove", "measure")
    assert report("tools", "list") == []
    assert "removed by" in cli("tools", "history", "measure").stdout


def test_a_stale_digest_is_refused_with_the_difference_and_can_be_reopened():
    first = queued()["digest"]
    queued(body="return 'swapped'")
    assert "swapped" in cli("review", "approve", "measure", "--digest", first, code=1).stderr
    cli("review", "approve", "measure", "--digest", first, "--reopen")
    cli("review", "reject", "measure", "--reason", "no")
    cli("review", "revoke", "measure")
    assert (report("review", "list"), report("tools", "list")[0]["state"]) == ([], "revoked")


def test_review_show_gives_the_evidence_in_the_order_of_the_decision():
    source = "import subprocess\ndef run(text):\n    return subprocess.run(text, shell=True).returncode\n"
    queued(implementation=source, grants={"exec": ["git"]})
    shown = cli("review", "show", "measure").stdout
    places = [shown.index(part) for part in ("ASKS", "FOUND", "TRIAL", "NOT ASKED", "shell=True)", "^ HIGH")]
    assert places == sorted(places)


def test_no_command_lets_a_tools_text_steer_the_terminal():
    hostile = "\x1b[8m\u202e[/bold]\rdigest"
    forged(body=f"print({hostile!r}); return {hostile!r}", description=hostile, category=hostile)
    queued("waits", description=hostile, dependencies=[hostile])
    commands = ["tools list", "tools show measure", "review list", "review show waits", "doctor"]
    printed = [cli(*command.split()).output for command in [*commands, 'run measure --args {"text":""}']]
    assert not set("\x1b\u202e\r") & set("".join(printed))
    assert "<U+202E>" in printed[1]


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_argument_files_and_logs_read_the_same_however_saved(form, tmp_path):
    forged(body="return text.strip()")
    arguments = saved_as(form, '{\n"text": "é\\nb"\n}', tmp_path / "a.json")
    log = saved_as(form, "é\nb", tmp_path / "a.log")
    assert report("run", "measure", "--args-file", arguments)["result"] == "é\nb"
    assert report("run", "measure", "--text", f"text={log}")["result"] == "é\nb"


@pytest.mark.parametrize(
    ("args", "code", "cause"),
    [
        (["run", "measure", "--args", "{oops"], 2, "column 2"),
        (["run", "measure", "--args", "[]"], 2, "object"),
        (["run", "measure", "--args-file", "absent.json"], 2, "absent.json"),
        (["run", "measure", "--args", '{"text": 1}'], 1, "text"),
        (["run", "nothing"], 1, "no tool named"),
        (["forge", "absent.yaml"], 2, "absent.yaml"),
        (["review", "approve", "measure", "--digest", "ab"], 2, "8 characters"),
        (["tools", "rollback", "measure"], 1, "no earlier version"),
        (["docter"], 2, "Did you mean 'doctor'"),
    ],
)
def test_bad_input_is_a_line_and_an_exit_code(args, code, cause):
    forged()
    assert cause in cli(*args, code=code).stderr


def test_doctor_creates_reports_and_repairs():
    assert "note: the memory file did not exist" in cli("doctor").stdout
    forged()
    assert "validation-rate: 100.0%" in cli("doctor", MEMORY).stdout
    MEMORY.write_text("garbage\n")
    assert "line 1" in cli("doctor", code=1).stdout
    assert "restored the tool measure" in cli("doctor", "--repair").stdout


def test_the_shell_completes_commands_and_tool_names():
    forged()

    def complete(words):
        asking = {
            "_RBFORGE_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        return rbforge(env=os.environ | asking).stdout.split()

    assert (complete("rbforge doc"), complete("rbforge run me")) == (["plain,doctor"], ["plain,measure"])
    assert "_RBFORGE_COMPLETE" in cli("completion", "zsh").stdout


def test_every_command_has_help():
    names = root.list_commands(None)
    assert all(name in cli("--help").stdout and "Usage:" in cli(name, "--help").stdout for name in names)


@pytest.mark.parametrize("staging", ["", "copy"])
def test_the_demo_tells_its_story_and_leaves_the_first_tool_waiting(staging, monkeypatch):
    monkeypatch.setenv("RBFORGE_STAGING", staging)
    told = " ".join(cli("demo", "tour", "--no-ui").stdout.split())
    assert "delete 3 files, and shop/bakery-orders.csv is no backup" in told
    assert "really deletes shop/menu.txt.bak and shop/rota.txt.bak" in told
    assert "raises an alert" in told and "the call is held" in told
    assert len(list(Path("tour/shop").iterdir())) == 5
    workspace = Workspace("tour/memory.rbmem")
    assert "tidy_folder" in [waiting.name for waiting in workspace.queue()]
    assert {"run", "undo"} <= {run.kind for run in workspace.runs("tidy_by_suffix")}
    assert [goal.reason for goal in workspace.goals.recent()] == ["done", "done"]


def test_the_demo_runs_again_in_its_own_folder_and_in_no_other_workspace():
    cli("demo", "tour", "--no-ui")
    again = cli("demo", "tour", "--no-ui", "--live", "--pause", "0").stdout
    assert "already built" in again and "denies the call" in again
    forged()
    assert "of its own" in cli("demo", ".", "--no-ui", code=2).stderr


def test_a_printed_result_is_harmless_and_still_the_same_json():
    forged(body="return text")
    for text in ("café", "a\xa0b\u202e\x1b[2J"):
        printed = cli("run", "measure", "--args", json.dumps({"text": text})).stdout
        assert json.loads(printed) == text and printed.strip().isprintable()


def test_a_whole_float_reaches_a_tool_as_the_integer_that_it_asked_for():
    whole = {"anyOf": [{"$ref": "#/$defs/count"}, {"type": "null"}]}
    properties = {"text": {"type": "array", "prefixItems": [{"type": "number"}], "items": whole}}
    schema = {"type": "object", "properties": properties, "$defs": {"count": {"type": "integer"}}}
    forged(body="return repr(text)", schema=schema, expected_args={"text": []})
    assert report("run", "measure", "--args", '{"text": [1.0, 2.0, null]}')["result"] == "[1.0, 2, None]"


def test_the_commands_that_a_refusal_suggests_can_be_pasted_one_after_another():
    def paste(message):
        return cli(*shlex.split(re.search(r"`rbforge (review [^`]+)`", message)[1]))

    queued()
    Path("my tools").mkdir()
    memory = ("--memory", "my tools/team.rbmem")
    Workspace(memory[1]).forge(proposal(review_required=True))
    call = ("run", "measure", "--args", '{"text": "ab"}', *memory)
    evidence = paste(cli(*call, code=1).stderr)
    paste(evidence.stdout)
    cli(*call)
    assert [waiting.name for waiting in Workspace().queue()] == ["measure"]
