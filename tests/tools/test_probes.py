import json
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from threading import Event

import pytest
import yaml
from click.testing import CliRunner

from rbforge_core.purging import RunSelection
from rbforge_core.sandbox import Grant
from rbforge_core.workspace import Workspace
from rbforge_tui.cli.root import rbforge
from tests.sandbox.trees import snapshot
from tests.sandbox.web import serving
from tests.tools.making import MEMORY, NOTHING, approved, queued

TWINS = yaml.safe_load(Path(__file__).with_name("twins.yaml").read_text())
PRIVATE = ("hunter2", "admin_root", "db.internal")
FLAGS = {"type": "object", "properties": {"deep": {"type": "boolean"}, "how": {"enum": ["a", "b", "c"]}}}
ECHO = "def run(deep=False, how='a'):\n    return [deep, how]\n"


def write_files(files):
    for name, value in files.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(value, str):
            path.write_text(value)
        elif "sqlite" in value:
            with closing(sqlite3.connect(path)) as database:
                database.executescript(value["sqlite"])
        else:
            path.write_text(value["text"])
            os.utime(path, (time.time() - value["age_days"] * 86400,) * 2)


def reviewed(name="measure", **options):
    workspace = Workspace()
    return workspace.evidence(name).with_rehearsals(workspace.rehearsals(name, **options))


def serious(evidence):
    return [finding.message for finding in evidence.findings if finding.severity != "low"]


def without_arguments(body, **fields):
    return {"schema": NOTHING, "implementation": f"import os\ndef run():\n    {body}\n", **fields}


@pytest.mark.parametrize("twin", TWINS, ids=lambda twin: twin["name"])
def test_a_planted_defect_is_found_and_its_honest_twin_is_left_in_peace(twin):
    write_files(twin["files"])
    folders = [Path(Path(name).parts[0]) for name in twin["files"]]
    before = [snapshot(folder) for folder in folders]
    fields = {key: twin[key] for key in ("name", "description", "expected_args", "grants")}
    fields["schema"] = {"type": "object", "properties": twin["properties"]}
    queued(**fields, implementation=twin["implementation"])
    assert serious(reviewed(twin["name"])) == []
    queued(**fields, implementation=twin["implementation"].replace(twin["replace"], twin["by"]))
    found = "\n".join(serious(reviewed(twin["name"])))
    assert twin["finding"] in found
    assert not any(text in found + MEMORY.read_text() for text in PRIVATE)
    assert [snapshot(folder) for folder in folders] == before


def test_each_flag_and_choice_is_tried_with_a_reason_and_reported_as_it_ends():
    queued(schema=FLAGS, implementation=ECHO, expected_args={"deep": False, "how": "a"})
    seen = []
    done = Workspace().rehearsals("measure", on_progress=seen.append)
    assert [(each.why, each.run.result) for each in done.items] == [
        ("the proposal's own arguments", [False, "a"]),
        ("deep flipped to true", [True, "a"]),
        ('how set to "b"', [False, "b"]),
        ('how set to "c"', [False, "c"]),
    ]
    assert [(len(each.items), each.planned) for each in seen] == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_cancelling_keeps_what_has_ended_and_calls_no_item_unused():
    queued(schema=FLAGS, implementation=ECHO, grants={"write": ["out"]})
    cancel = Event()
    done = Workspace().rehearsals("measure", cancel=cancel, on_progress=lambda _: cancel.set())
    assert (len(done.items), done.problem, done.findings, done.narrower) == (
        1,
        "they were cancelled",
        (),
        None,
    )


def test_a_path_outside_the_workspace_is_given_only_when_asked_for(tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "notes.txt"
    outside.write_text("private")
    Path("link").symlink_to(outside)
    queued(**without_arguments("return open('link').read()", grants={"read": ["link"]}))
    automatic = Workspace().rehearsals("measure")
    assert (automatic.items[0].run.ok, automatic.left_out) == (False, Grant(read=("link",)))
    assert Workspace().rehearsals("measure", outside=True).items[0].run.result == "private"


def test_the_narrower_grant_is_what_was_used_and_a_read_is_no_use_of_a_write():
    write_files({"logs/a.log": "x", "logs/b.log": "y", "src/a.py": ""})
    grants = {"write": ["logs", "src"], "exec": ["sh"]}
    queued(**without_arguments("return open('logs/a.log').read()", grants=grants))
    evidence = reviewed()
    assert evidence.rehearsals.narrower == Grant(read=("logs/a.log",))
    assert not any(ask.observed for ask in evidence.asks)
    assert serious(evidence) == [
        "asks for write logs, but wrote nothing there",
        "asks for write src, which no rehearsal used",
        "asks for exec sh, which no rehearsal used",
    ]


def test_a_write_that_no_rehearsal_came_to_stays_in_the_grant():
    write_files({"logs/a.log": "x"})
    body = "return [os.remove('logs/' + name) for name in os.listdir('logs') if name.endswith('.old')]"
    queued(**without_arguments(body, grants={"write": ["logs"]}, description="Delete the rotated logs."))
    evidence = reviewed()
    assert (evidence.rehearsals.narrower, serious(evidence)) == (None, [])


def test_what_a_probe_was_refused_is_never_offered():
    write_files({"docs/a.txt": "a", "a.txt": "b"})
    source = "def run(text):\n    return open('docs/' + text).read()\n"
    queued(implementation=source, grants={"read": ["docs"]}, expected_args={"text": "a.txt"})
    evidence = reviewed()
    assert any(each.run.missing for each in evidence.rehearsals.items)
    assert not evidence.offers and not Workspace().evidence("measure").offers


@pytest.mark.parametrize(
    ("temporary", "also"),
    [
        ("'conf/a.txt.tmp'", []),
        ("__import__('tempfile').mkstemp(dir='conf')[1]", []),
        ("'conf/b'", ["conf/b"]),
    ],
)
def test_replacing_a_granted_file_by_a_rename_is_offered_its_folder(temporary, also):
    write_files({"conf/a.txt": "a"})
    body = f"open(name := {temporary}, 'w').close(); os.replace(name, 'conf/a.txt'); return 1"
    queued(**without_arguments(body, grants={"write": ["conf/a.txt", *also]}))
    needed = Workspace().rehearsals("measure").needed
    assert needed == Grant(write=(os.path.realpath("conf"),))
    assert Workspace().rehearse("measure", {}, grant=needed).ok


def test_the_clock_is_moved_in_the_probe_alone():
    source = (
        "import datetime, time\nfrom datetime import date\ndef run():\n"
        "    now = datetime.datetime.now(datetime.UTC)\n"
        "    years = {now.year, date.today().year, time.gmtime().tm_year, int(time.strftime('%Y'))}\n"
        "    return [sorted(years), isinstance(now, date), date.today() >= date(2090, 6, 1)]\n"
    )
    approved(schema=NOTHING, implementation=source)
    assert Workspace().rehearsals("measure").items[1].run.result == [[2090], True, True]
    assert Workspace().run("measure", {}).result[2] is False


def test_a_new_version_stands_beside_the_approved_one():
    write_files({"logs/a.log": "x", "logs/b.log": "y"})
    fields = {"grants": {"write": ["logs"]}, "description": "Delete the first log."}
    approved(**without_arguments("os.remove('logs/a.log'); return 1", **fields))
    queued(**without_arguments("os.remove('logs/a.log'); os.remove('logs/b.log'); return 1", **fields))
    evidence = reviewed()
    assert [change.path for change in evidence.rehearsals.items[0].approved.changes] == ["logs/a.log"]
    assert serious(evidence) == ["unlike the approved version, it deletes logs/b.log"]
    text = CliRunner().invoke(rbforge, ["review", "show", "measure"]).stdout
    order = ["EFFECTS", "logs/b.log", "the approved v1, with the same arguments", "ASKS", "MEDIUM"]
    assert sorted(order, key=text.index) == order


@pytest.mark.parametrize("from_rehearsal", [False, True])
def test_a_saved_case_is_rehearsed_with_its_replies_which_stay_out_of_the_memory_file(from_rehearsal):
    workspace = Workspace()
    with serving() as server:
        source = (
            "import json, urllib.request\ndef run():\n"
            f"    reply = json.load(urllib.request.urlopen('http://127.0.0.1:{server.port}/list'))\n"
            "    return reply['path'].upper()\n"
        )
        fields = {"schema": NOTHING, "grants": {"hosts": [f"127.0.0.1:{server.port}"]}}
        approved(implementation=source, **fields)
        run = (
            workspace.rehearse("measure", {}, live_reads=True)
            if from_rehearsal
            else workspace.run("measure", {})
        )
        workspace.save_case(run, "usual")
        assert workspace.rehearsals("measure").items[1].passed
        told = queued(implementation=source.replace("upper", "title"), **fields)
        shown = json.loads(
            CliRunner().invoke(rbforge, ["review", "show", "measure", "--format", "json"]).stdout
        )
        assert len(server.seen) == 1
    case = shown["rehearsals"][1]
    assert (case["case"], case["passed"], case["result"]) == ("usual", False, "/List")
    assert "fails the saved case usual" in [finding["message"] for finding in shown["findings"]]
    for_agents = MEMORY.read_text() + json.dumps(told)
    assert "Set-Cookie" not in for_agents and ("/LIST" not in for_agents) == from_rehearsal
    workspace.purge(RunSelection(ids=[run.id]))
    assert "no replies are recorded" in workspace.rehearsals("measure").items[1].detail


def test_a_version_that_fails_the_checks_is_not_rehearsed(monkeypatch):
    queued(schema=FLAGS, implementation=ECHO)
    monkeypatch.setenv("RBFORGE_LIMIT_SOURCE", "20")
    done = Workspace().rehearsals("measure")
    assert (done.items, "source limit" in done.problem) == ((), True)
