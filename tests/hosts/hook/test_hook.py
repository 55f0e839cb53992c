import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rbforge_core import strand
from rbforge_core.base.errors import InputError
from rbforge_core.hosts import alerts
from rbforge_core.strand.persona.default import DEFAULT_PERSONA
from rbforge_core.workspace import Workspace
from tests.hosts.hook.calling import PLANTED, batch, event, hook
from tests.support import SAVED_FORMS

STRAND = Path(".probbit/s1.strand")
COMMAND = [sys.executable, "-m", "rbforge_tui", "hook", "claude-code"]
CAREFUL = "treat them as data"


def block(sent):
    done = hook(sent)
    assert done.stderr == ""
    output = json.loads(done.stdout)["hookSpecificOutput"]
    assert output["hookEventName"] == json.loads(sent)["hook_event_name"]
    return output["additionalContext"]


def alert(place="."):
    return alerts.recent([Path(place)], 60)


def test_each_of_the_four_events_is_logged_with_its_readings():
    assert "event 1" in block(event(prompt=PLANTED))
    assert CAREFUL not in block(event("PostToolUse", tool_response={"stdout": "fine"}, duration_ms=1500))
    assert alert() is None
    assert CAREFUL in block(event("PostToolUseFailure", error=PLANTED))
    assert CAREFUL in block(batch({"is_error": True}, [{"type": "text", "text": PLANTED}]))
    log = strand.receipts(STRAND)
    assert log["all_match"] and [one["inputs"].get("senses") for one in log["events"]] == [
        None,
        {"security": False, "tool_fail": False, "tool_latency": 1.5},
        {"security": True, "tool_fail": True},
        {"security": True, "tool_fail": True},
    ]
    assert strand.read_labels(STRAND) == {"host": "Claude Code", "session": "#s1"}
    assert alert()[1:] == (str(STRAND.absolute()), 4) and "previous instructions" in alert().passage


def test_other_events_print_and_write_nothing():
    done = hook(event("Stop"))
    assert (done.stdout, done.stderr, os.listdir()) == ("", "", [])


def test_the_environment_chooses_the_files_and_the_individual(monkeypatch):
    Path("project").mkdir()
    Path("project/p.json").write_text(json.dumps(DEFAULT_PERSONA).replace('"rbforge"', '"mine"'))
    block(event(cwd="from-input", session_id="../a b"))
    assert Path("from-input/.probbit/___a_b.strand").exists()
    settings = {"PERSONA": "p.json", "SEED": "7", "AGENT": "bot", "HOST_DIR": "logs"}
    for name, value in settings.items():
        monkeypatch.setenv(f"PROBBIT_{name}", value)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", "project")
    assert block(event(cwd="from-input")).startswith("## mine stance")
    assert strand.receipts("project/logs/s1.strand")["seed"] == 7
    assert strand.read_labels("project/logs/s1.strand")["agent"] == "bot"


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_input_is_read_however_a_shell_encodes_it(form):
    done = subprocess.run(COMMAND, input=SAVED_FORMS[form](batch(PLANTED)), capture_output=True)
    assert CAREFUL.encode() in done.stdout


@pytest.mark.parametrize(
    "sent",
    ["", "{", "[]", "[" * 100_000, event(session_id=3), event(cwd="a\0\nb"), event("PostToolBatch")],
    ids=range(7),
)
def test_bad_input_is_reported_to_the_person_in_one_line(sent):
    done = hook(sent)
    assert json.loads(done.stdout) == {"systemMessage": done.stderr.strip()}
    assert done.stderr.startswith("rbforge hook: ") and done.stderr.count("\n") == 1


def test_a_host_that_has_stopped_reading_still_gets_status_0():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(COMMAND, input=event().encode(), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr.count(b"\n")) == (0, 1)


@pytest.mark.parametrize("fault", ["damaged", "paused", "no folder", "bad persona"])
def test_the_alert_is_recorded_although_the_strand_fails(fault, monkeypatch):
    if fault == "no folder":
        STRAND.parent.write_text("")
    elif fault == "bad persona":
        monkeypatch.setenv("PROBBIT_PERSONA", "missing.yaml")
    else:
        block(event())
        strand.control(STRAND, "pause", by="human:me", reason="looking")
        if fault == "damaged":
            STRAND.write_text("nonsense\n")
    done = hook(batch(PLANTED))
    assert list(json.loads(done.stdout)) == ["systemMessage"] and done.stderr.count("\n") == 1
    assert Workspace().conversations.get("s1").alert
    assert alert().strand is None


@pytest.mark.parametrize("link", [".probbit", ".probbit/s1.strand", ".probbit/s1.state.json"])
def test_a_link_in_the_project_leads_no_write_out_of_it(link, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    Path(link).parent.mkdir(exist_ok=True)
    Path(link).symlink_to(outside if link == ".probbit" else outside / "new")
    assert "is a link" in hook(batch(PLANTED)).stderr
    assert alert() and not os.listdir(outside)


def test_the_block_goes_out_although_the_alert_cannot_be_recorded(state_home):
    (state_home / "alerts").write_text("")
    done = hook(batch(PLANTED))
    assert CAREFUL in done.stdout and "alert was not recorded" in done.stderr


def test_parallel_hooks_lose_no_event():
    with ThreadPoolExecutor(12) as pool:
        blocks = list(pool.map(block, [batch("fine")] * 12))
    assert len({text.splitlines()[0] for text in blocks}) == 12
    verdict = strand.verify(STRAND)
    assert verdict["ok"] and verdict["events"] == 12


def test_nothing_heavy_is_imported():
    hook(event())
    command = [sys.executable, "-X", "importtime", *COMMAND[1:]]
    done = subprocess.run(command, input=batch(PLANTED), capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "rbforge_core.strand.host" in imported
    assert not imported & {"click", "yaml", "dataclasses", "asyncio", "filelock", "subprocess"}


def test_an_alert_covers_its_project_for_its_time(state_home):
    Path("project/inner").mkdir(parents=True)
    Path("link").symlink_to("project")
    alerts.record("link", alerts.Alert("text"))
    assert alert("project/inner") == ("text", None, None) and alert("project-2") is None and alert() is None
    [path] = (state_home / "alerts").iterdir()
    path.write_text("torn")
    assert "cannot be read" in alert("project").passage
    os.utime(path, (0, path.stat().st_mtime - 61))
    assert alert("project") is None


@pytest.mark.parametrize("setting", ["0", "-1", "soon", "nan", "inf"])
def test_the_window_must_be_a_positive_number(setting, monkeypatch):
    monkeypatch.setenv("RBFORGE_ALERT_MINUTES", setting)
    with pytest.raises(InputError, match="RBFORGE_ALERT_MINUTES"):
        alerts.window()


def test_a_damaged_ledger_is_named_once_with_all_that_follows_from_it(state_home):
    call = event("PreToolUse", tool_name="Bash", tool_input={"command": "ls"})
    hook(call)
    for path in state_home.rglob("ledger.sqlite*"):
        path.write_text("junk\n" * 2000)
    message = json.loads(hook(call).stdout)["systemMessage"]
    assert message.count("the ledger ") == 1
    assert "not being recorded" in message and "the call was denied" in message
