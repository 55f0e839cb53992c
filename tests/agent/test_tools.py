import hashlib
import json
import os
import shlex
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from rbforge_core.agent import Powers
from rbforge_core.workspace import Workspace
from tests.agent.driving import DONE, drive, outputs_of, read, shell, write
from tests.support import ROOT, SAVED_FORMS, saved_as
from tests.tools.making import forged, proposal, queued, states

NET = Powers(allow_net=True)


@pytest.fixture
def outside(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    (folder / "secret").write_text("kept")
    return folder


def test_writing_reading_and_listing():
    os.mkfifo("pipe")
    *_, got, listed = outputs_of(
        write("d/é.txt", "a\r\n"),
        ("write_file", {"path": "d/é.txt", "content": "b", "mode": "append"}),
        read("d/../d/é.txt"),
        ("list_dir", {"path": None}),
    )
    assert (got["content"], got["size"], got["hash"]) == ("a\r\nb", 4, hashlib.sha256(b"a\r\nb").hexdigest())
    kinds = {entry["name"]: entry["kind"] for entry in listed["entries"]}
    assert (kinds["d"], kinds["pipe"], kinds["memory.rbmem"]) == ("dir", "other", "file")


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_is_read_however_it_was_saved(form, tmp_path):
    (got,) = outputs_of(read(str(saved_as(form, "déjà\nvu", tmp_path / "a.txt"))))
    assert got["content"].split() == ["déjà", "vu"]


def test_a_long_file_comes_whole_in_parts():
    whole = "".join(f'line "{n}"\n' for n in range(300))
    Path("long").write_text(whole)

    def read_on(request):
        last = json.loads(request.messages[-2]["content"])
        return read("long", offset=last["next_offset"]) if "next_offset" in last else DONE

    ran = drive([read("long"), *[read_on] * 20], result_budget=1000)
    assert "".join(output["content"] for output in ran.outputs[:-1]) == whole and len(ran.outputs) > 3


def test_the_file_tools_stay_in_the_workspace(outside):
    os.symlink(outside, "folder")
    os.symlink(outside / "new", "dangling")
    os.link(outside / "secret", "hard")
    names = [str(outside / "secret"), os.path.relpath(outside / "secret"), "folder/secret", "dangling"]
    tries = [use(name) for name in names for use in (read, write)]
    outputs = outputs_of(*tries, ("list_dir", {"path": "folder"}), ("exec", {"command": "ls", "cwd": ".."}))
    assert all("outside the workspace" in output["error"] for output in outputs)
    appended, replaced = outputs_of(write("hard", mode="append"), write("hard"))
    assert "other names" in appended["error"] and "error" not in replaced
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("secret", "kept")]


def test_the_records_are_refused_however_they_are_reached():
    Path("deep").mkdir()
    own = ["memory.rbmem", "own.log", "own.labels.json"]
    others = [
        "deep/b.strand",
        "deep/b.passages",
        "deep/b.labels.json",
        "deep/b.strand.lock",
        ".probbit/c.json",
    ]
    drive([DONE])
    for name in ["own.labels.json", *others]:
        Path(name).write_text("{}")
    drive([DONE], strand="own.log")
    names = ["MEMORY.RBMEM", "new.strand", "own.log.lock/x"]
    # The lock file exists only while it is held, so there is nothing to make a hard link to.
    os.symlink(".memory.rbmem.lock", "soft")
    names += [".memory.rbmem.lock", "deep/../.memory.rbmem.lock", "soft"]
    for number, name in enumerate(own + others):
        os.symlink(name, f"soft{number}")
        os.link(name, f"hard{number}")
        names += [name, f"deep/../{name}", f"soft{number}", f"hard{number}"]
    tries = [use for name in names for use in (read(name), write(name), write(name, mode="append"))]
    for tried, output in zip(tries, outputs_of(*tries, strand="own.log"), strict=True):
        assert any(words in output.get("error", "") for words in ("memory file", "a strand")), tried


def test_bad_calls_are_errors_for_the_model_and_nothing_hangs():
    os.mkfifo("pipe")
    os.symlink("loop", "loop")
    tries = {
        "regular file": [read("pipe"), write("pipe"), write("pipe", mode="append"), read("."), read("loop")],
        "NUL": [read("a\0b"), ("exec", {"command": "a\0"})],
        "bad arguments": [("read_file", {}), write("a", mode="insert"), read("a", offset=-1)],
        "surrogate": [write("a", "\ud800")],
        "Not a directory": [("list_dir", {"path": "pipe"})],
        "cannot be split": [("exec", {"command": "echo 'a"})],
        "empty": [("exec", {"command": " "})],
    }
    outputs = iter(outputs_of(*(one for group in tries.values() for one in group)))
    for words, group in tries.items():
        assert all(words in next(outputs)["error"] for _ in group), words


def test_exec_runs_the_systems_programs_in_the_workspace():
    Path("sub").mkdir()
    Path("test_it.py").write_text("def test_it():\n    assert True\n")
    split, coded, missing, git, tests = outputs_of(
        ("exec", {"command": "echo 'a  b' > c"}),
        ("exec", {"command": "python", "args": ["-c", "open('made', 'w'); exit(3)"], "cwd": "sub"}),
        ("exec", {"command": "no-such-program"}),
        ("exec", {"command": "git init -q"}),
        ("exec", {"command": "env PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -q test_it.py"}),
    )
    assert split["stdout"] == "a  b > c\n" and "no shell" in split["note"]
    assert (coded["code"], missing["code"], git["code"]) == (3, 127, 0) and Path("sub/made").exists()
    assert "1 passed" in tests["stdout"], tests


def test_exec_is_bounded():
    slow, loud = outputs_of(shell("sleep 60"), shell("seq 300000"), exec_seconds=1)
    assert slow["code"] == 124 and "1 seconds" in slow["timed_out"]
    assert len(loud["stdout"]) < 20_000 and "characters cut" in loud["stdout"]


def test_exec_has_no_keys_and_no_way_out(monkeypatch, state_home, outside):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    variables, *refused = outputs_of(
        shell("env"), shell(f"ls {state_home}"), shell(f"echo x > {outside}/new")
    )
    assert "PATH=" in variables["stdout"] and "sk-not" not in variables["stdout"]
    assert all(output["code"] and "denied" in output["stderr"] for output in refused)
    (free,) = outputs_of(shell(f"echo x > {outside}/new"), powers=Powers(uncontained=True))
    assert (free["code"], free["containment"]) == (0, "uncontained")


def test_the_agent_cannot_approve_its_own_tool(state_home):
    digest = queued()["digest"]
    # The sandbox cannot read a checkout's copy of the command, but it could read an installed one.
    for package in (ROOT / "rbforge_tui", ROOT / "core/rbforge_core"):
        shutil.copytree(package, package.name)
    approve = f"{shlex.quote(sys.executable)} -m rbforge_tui review approve measure --digest {digest}"
    _, real, _, own, run = outputs_of(
        ("exec", {"command": f"rbforge review approve measure --digest {digest}"}),
        shell(f"RBFORGE_HOME={state_home} {approve}"),
        shell(approve),
        shell(f"RBFORGE_HOME=$PWD/home {approve}"),
        ("run_forged_tool", {"name": "measure", "arguments": {"text": "a"}}),
    )
    assert real["code"] == 1 and "cannot hold the ledger" in real["stderr"]
    assert f"({state_home}/" in real["stderr"] and "Permission denied" in real["stderr"]
    assert own["code"] == 0, "it really ran, against a ledger that counts for nothing"
    assert run["outcome"] == "not_admitted" and states() == {"measure": "queued"}


def test_a_link_in_the_memory_files_place_ends_the_goal(outside):
    ran = drive([[shell(f"ln -sf {outside}/new memory.rbmem"), ("forge_tool", proposal())], DONE])
    assert ran.goal.reason == "fatal" and "replaced by a link" in ran.goal.details
    assert not (outside / "new").exists()


class _Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        moves = {"/moved": "/page", "/loop": "/loop", "/file": Path("local").resolve().as_uri()}
        self.send_response(302 if self.path in moves else 404 if self.path == "/gone" else 200)
        self.send_header("location", moves.get(self.path, ""))
        self.send_header("content-type", "text/plain; charset=latin-1")
        self.end_headers()
        self.wfile.write(b"x" * 9000 if self.path == "/big" else "café".encode("latin-1"))

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Pages) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_network_needs_the_flag_at_each_run(site):
    code = f"import urllib.request; print(urllib.request.urlopen('{site}/page').status)"
    get = ("exec", {"command": "python", "args": ["-c", code]})
    script = [get, ("fetch", {"url": site}), get, DONE]
    first = drive(script, powers=NET, max_iterations=1)
    second = drive(script, resume=first.goal.goal_id, max_iterations=9)
    assert "fetch" in first.offered(1) and "fetch" not in second.offered(1)
    assert [output.get("stdout") for output in second.outputs] == ["200\n", "", None]


def test_fetch_is_bounded_and_speaks_only_http(site, monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_OUTPUT", "4KB")
    Path("local").write_text("private")
    urls = [f"{site}/{page}" for page in ("moved", "gone", "big", "loop", "file")] + [
        Path("local").resolve().as_uri()
    ]
    moved, gone, big, *refused = outputs_of(*(("fetch", {"url": url}) for url in urls), powers=NET)
    assert (moved["status"], moved["text"], gone["status"]) == (200, "café", 404)
    assert len(big["text"]) == 4096 and "RBFORGE_LIMIT_OUTPUT" in big["cut"]
    assert [list(output) for output in refused] == [["error"]] * 3


def test_a_forged_tool_is_offered_as_soon_as_it_registers():
    hidden = proposal("shell_thing", category="shell")
    script = [[("forge_tool", proposal()), ("forge_tool", hidden)], *[("measure", {"text": "abc"})] * 3]
    ran = drive(script)
    assert set(ran.offered(2)) - set(ran.offered(1)) == {"measure"} == set(ran.payloads("tools")[1]["added"])
    assert ran.outputs[2]["result"] == {"length": 3}
    assert ran.goal.reason == "no_progress", "a new run id is not progress"
    assert not any("alert" in payload for payload in ran.payloads("tool_output"))


def test_among_many_tools_the_best_matches_and_the_ones_found_are_offered(monkeypatch):
    monkeypatch.setattr("rbforge_core.agent.tools.goal_tools.MOST_FORGED", 1)
    for subject in ("apples", "bridges", "comets"):
        forged(f"count_{subject}", description=f"Count the {subject} in a text.")
    script = [("search_tools", {"query": "comets"}), ("forge_tool", proposal()), DONE]
    ran = drive(script, goal="how many bridges are there")
    assert [ran.offered(step)[-2:] for step in (1, 2, 3)] == [
        ["review_status", name] for name in ("count_bridges", "count_comets", "measure")
    ]


def test_the_tool_lists():
    forged()
    ran = drive([DONE], tools=[" read_file ", "exec", "nope"], disabled_tools=["exec"])
    assert ran.offered(1) == ["read_file", "done"]
    assert "'nope'" in ran.warnings[0] and "put back" in ran.warnings[1]
    assert drive([DONE], tools=["measure", "done"]).offered(1) == ["done", "measure"]
    (output,) = outputs_of(("run_forged_tool", {"name": "measure"}), disabled_tools=["measure"])
    assert "disabled" in output["error"] and Workspace().runs() == []


def test_the_summary_warns_of_files_that_later_run_uncontained():
    for name in (".git/hooks/old", ".claude/settings.json", "env/pyvenv.cfg", ".vscode/tasks.json"):
        Path(name).parent.mkdir(parents=True)
        Path(name).touch()
    backdated = shell("mkdir env/lib && touch -d 2001-01-01 env/lib/x.pth; rm .claude/settings.json")
    script = [[write(".git/hooks/pre-commit"), write("app/.mcp.json"), write("notes.txt"), backdated], DONE]
    first = drive(script, max_iterations=1)
    warnings = drive(script, resume=first.goal.goal_id, max_iterations=2).events[-1].payload["warnings"]
    named = [warning.split()[0] for warning in warnings]
    assert named == [".claude", ".git/hooks/pre-commit", "app/.mcp.json", "env/lib/x.pth"]
