"""A real run records what it changed, and a person can take that back."""

import json
import os
import shutil
import stat
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import pytest

from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.base.state import state_folder
from rbforge_core.purging import RunSelection
from rbforge_core.rbmem import MemoryFile, RbmemStore
from rbforge_core.sandbox import Grant, Outcome
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.undo.store import erase_unused
from rbforge_core.workspace import Workspace
from tests.cli.test_tool_commands import cli, report
from tests.sandbox.trees import snapshot, write_tree
from tests.support import wait_for
from tests.tools.making import MEMORY, NOTHING, approved, put, section

OUT = Path("out")
SHUFFLE = """
os.remove("out/gone.txt")
shutil.rmtree("out/folder")
Path("out/edited.txt").write_text("one\\n2\\n")
os.chmod("out/script", 0o755)
os.makedirs("out/new/deep")
Path("out/new/deep/made.bin").write_bytes(b"\\0\\1")
"""


@pytest.fixture(autouse=True)
def files():
    names = {"gone.txt": "only copy\n", "edited.txt": "one\ntwo\n", "script": "", "folder/inner.txt": "in\n"}
    write_tree(OUT, names)
    (OUT / "folder/empty").mkdir(mode=0o750)
    (OUT / "folder/link").symlink_to("../script")


def tool(body, name="change", **grants):
    source = "import os, shutil, time\nfrom pathlib import Path\ndef run():\n" + textwrap.indent(body, "    ")
    fields = {"implementation": f"{source}\n    return {{}}\n", "schema": NOTHING}
    approved(name, grants=grants or {"write": ["out"]}, **fields)


def ran(body, outcome=Outcome.OK, control=Control(), **grants):  # noqa: B008
    tool(body, **grants)
    run = Workspace().run("change", {}, control)
    assert run.outcome is outcome, run.error
    return run


def changed(run):
    return [(change.change, change.path) for change in run.changes]


def state_holds(text):
    return any(text.encode() in path.read_bytes() for path in state_folder().rglob("*") if path.is_file())


def test_a_run_is_recorded_undone_and_redone():
    before = snapshot(OUT)
    run = ran(SHUFFLE)
    after = snapshot(OUT)
    assert changed(run) == [
        ("deleted", "out/folder/inner.txt"),
        ("deleted", "out/folder/link"),
        ("deleted", "out/gone.txt"),
        ("modified", "out/edited.txt"),
        ("created", "out/new/deep/made.bin"),
        ("modified", "out/script"),
    ]
    shown = report("runs", "show", run.id)
    assert ("-two\n+2\n" in shown["changes"][3]["diff"], shown["changes"][4]["diff"]) == (True, None)
    assert (shown["requests"], shown["programs"]) == ([], [])
    undo = report("runs", "undo", run.id)
    assert snapshot(OUT) == before
    assert f"run {undo['run_id']} has undone it" in cli("runs", "undo", run.id, code=1).stderr
    cli("runs", "undo", undo["run_id"])
    assert snapshot(OUT) == after
    cli("runs", "undo", run.id)
    assert snapshot(OUT) == before
    assert [each["kind"] for each in report("runs", "list")] == ["undo", "undo", "undo", "run"]
    assert Workspace().tool("change").metrics.usage_count == 1


def test_runs_are_found_by_the_file_that_they_touched():
    first = ran("os.remove('out/folder/inner.txt')")
    tool("Path('out/folder.txt').touch()", "other")
    second = Workspace().run("other", {})

    def found(*options):
        return [each["run_id"] for each in report("runs", "list", *options)]

    for path in ("out/folder/inner.txt", "./out/folder/", (OUT / "folder").absolute()):
        assert found("--path", path) == [first.id]
    assert found("--path", ".") == found("--path", "out") == [second.id, first.id]
    assert found("--tool", "other", "--path", "out") == [second.id]
    assert found("--path", "out/%") == []


def test_a_file_edited_since_stops_the_undo_and_others_can_be_picked():
    run = ran(SHUFFLE)
    (OUT / "edited.txt").write_text("my own work")
    (OUT / "new/mine").write_text("mine")
    now = snapshot(OUT)
    assert "out/edited.txt" in cli("runs", "undo", run.id, code=1).stderr
    assert Workspace().undo_preview(run.id).conflicts == ("out/edited.txt",)
    cli("runs", "undo", run.id, "--path", "out/gone.txt", "--dry-run")
    assert snapshot(OUT) == now
    cli("runs", "undo", run.id, "--path", "out/folder/inner.txt", "--path", "out/new")
    assert sorted(snapshot(OUT)) == ["edited.txt", "folder", "folder/inner.txt", "new", "new/mine", "script"]
    with pytest.raises(InputError, match="did not change"):
        Workspace().undo(run.id, ["elsewhere"])
    (OUT / "edited.txt").write_text("one\n2\n")
    cli("runs", "undo", run.id)
    assert (OUT / "gone.txt").read_text() == "only copy\n"


@pytest.mark.parametrize("replaced", ["out/folder", "out/folder/inner.txt"])
def test_undo_follows_no_new_link(replaced):
    run = ran("Path('out/folder/inner.txt').write_text('new')")
    write_tree(Path("elsewhere"), {"folder/inner.txt": "new"})
    os.rename(replaced, "moved")
    os.symlink(Path(replaced.replace("out", "elsewhere")).absolute(), replaced)
    with pytest.raises(RefusedError, match=r"inner\.txt"):
        Workspace().undo(run.id)
    assert Path("elsewhere/folder/inner.txt").read_text() == "new"


def test_an_edit_that_keeps_size_and_times_is_seen_on_every_run():
    body = """
status = os.stat("out/edited.txt")
Path("out/edited.txt").write_text(Path("out/edited.txt").read_text()[::-1])
os.utime("out/edited.txt", ns=(status.st_atime_ns, status.st_mtime_ns))
Path("out/gone.txt").write_text("only copy\\n")
"""
    tool(body)
    for _ in range(4):
        before = snapshot(OUT)
        run = Workspace().run("change", {})
        assert changed(run) == [("modified", "out/edited.txt")]
    Workspace().undo(run.id)
    assert snapshot(OUT) == before


def test_folders_made_for_a_grant_go_with_the_undo():
    run = ran("Path('a/b/c.txt').write_text('c')", write=["a/b/c.txt"])
    assert changed(run) == [("created", "a/b/c.txt")]
    Workspace().undo(run.id)
    assert not Path("a").exists()


def test_sections_are_undone_together_with_files():
    put("notes.count", 1)
    RbmemStore(MEMORY).update_section("notes.log", "list", "- first")
    body = """
import rbforge_memory
for path, value in [("notes.count", 2), ("notes.count", 3), ("notes.log", "- second"), ("notes.new", [1])]:
    rbforge_memory.update(path, value)
os.remove("out/gone.txt")
"""
    run = ran(body, write=["out"], sections=["notes"])
    assert [path for _, path in changed(run)][1:] == [f"section:notes.{n}" for n in ("count", "log", "new")]
    assert [each.id for each in Workspace().runs(path="section:notes.log")] == [run.id]
    put("notes.count", 4)
    assert "section:notes.count" in cli("runs", "undo", run.id, code=1).stderr
    assert not (OUT / "gone.txt").exists()
    put("notes.count", 3)
    undo = Workspace().undo(run.id)
    assert (section("notes.count"), section("notes.new")) == (1, None)
    assert MemoryFile(MEMORY).read().get("notes.log").content == "- first"
    assert (OUT / "gone.txt").exists()
    Workspace().undo(undo.id)
    assert (section("notes.count"), section("notes.new")) == (3, [1])


def test_odd_names_a_closed_folder_and_a_tool_that_is_killed():
    before = snapshot(OUT)
    body = """
Path("out/a\\x1b[2J\\nb").write_text("x")
open(b"out/folder/\\xff", "w").close()
os.chmod("out/folder", 0)
time.sleep(60)
"""
    run = ran(body, Outcome.TIMEOUT, Control(timeout=1))
    assert changed(run) == [("created", "out/a\x1b[2J\nb"), ("created", "out/folder/\\xff")]
    text = cli("runs", "show", run.id).stdout
    assert ("\x1b" in text, "out/a<U+001B>[2J<U+000A>b" in text) == (False, True)
    cli("runs", "undo", run.id)
    assert snapshot(OUT) == before


def test_an_interrupted_run_keeps_its_record():
    def interrupt(_):
        raise KeyboardInterrupt

    tool("os.remove('out/gone.txt')\nprint('done')\ntime.sleep(60)")
    with pytest.raises(KeyboardInterrupt):
        Workspace().run("change", {}, Control(on_output=interrupt))
    [run] = Workspace().runs()
    assert (run.outcome, changed(run)) == (Outcome.UNKNOWN, [("deleted", "out/gone.txt")])
    Workspace().undo(run.id)
    assert (OUT / "gone.txt").exists()


@pytest.mark.parametrize(
    "flood",
    [
        "for n in range(10**6):\n    Path(f'out/{n}').write_bytes(bytes(9999)); time.sleep(0.001)",
        "Path('out/edited.txt').write_bytes(bytes(200_000))",
    ],
)
def test_a_run_that_writes_too_much_is_stopped_and_undone(monkeypatch, flood):
    monkeypatch.setenv("RBFORGE_LIMIT_WRITE", "100KB")
    before = snapshot(OUT)
    body = f"import rbforge_memory\nrbforge_memory.update('notes', [1])\nos.remove('out/gone.txt')\n{flood}"
    run = ran(body, Outcome.LIMIT, write=["out"], sections=["notes"])
    assert "RBFORGE_LIMIT_WRITE" in run.error
    assert (snapshot(OUT), section("notes"), run.changes) == (before, None, ())


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [
        ("time.sleep(60)", Outcome.TIMEOUT),
        ("bytearray(2**31)", Outcome.MEMORY),
        ("while True:\n    print('x' * 10**5)", Outcome.LIMIT),
    ],
)
def test_no_limit_leaves_a_file_cut(ending, outcome):
    before = snapshot(OUT)
    body = f"os.remove('out/gone.txt')\nopen('out/edited.txt', 'w').write('half')\n{ending}"
    run = ran(body, outcome, Control(timeout=1 if outcome is Outcome.TIMEOUT else 30))
    assert (snapshot(OUT), run.changes, "were undone" in run.error) == (before, (), True)
    assert "was undone when it was stopped" in cli("runs", "undo", run.id, code=1).stderr
    # The edit may have been a person's, so it can still be had.
    cli("runs", "undo", run.id, "--path", "out/edited.txt")
    assert (OUT / "edited.txt").read_text() == "half"


def test_a_stopped_run_that_only_added_to_a_file_keeps_its_work():
    run = ran("open('out/edited.txt', 'a').write('three')\nbytearray(2**31)", Outcome.MEMORY)
    assert changed(run) == [("modified", "out/edited.txt")]


def killed_run():
    tool("open('out/edited.txt', 'w').close()\nos.remove('out/gone.txt')\ntime.sleep(60)")
    with subprocess.Popen([sys.executable, "-m", "rbforge_tui", "run", "change", "--timeout", "60"]) as host:
        wait_for(lambda: not (OUT / "gone.txt").exists())
        [run] = Workspace().runs()
        assert "still running" in Workspace().undo_preview(run.id).refusal
        host.kill()
    return run.id


def test_the_run_of_a_killed_process_is_recorded_and_can_be_undone():
    before = snapshot(OUT)
    run_id = killed_run()
    assert erase_unused()
    tool("Path('out/later').touch()", "other")
    Workspace().run("other", {})
    [run] = Workspace().runs(path="out/gone.txt")
    assert (run.id, run.outcome) == (run_id, Outcome.UNKNOWN)
    assert changed(run) == [("deleted", "out/gone.txt"), ("modified", "out/edited.txt")]
    cli("runs", "undo", run_id)
    (OUT / "later").unlink()
    assert snapshot(OUT) == before


def test_purging_a_killed_run_erases_its_snapshot():
    Workspace().purge(RunSelection(ids=[killed_run()]))
    assert not state_holds("only copy")


@pytest.mark.parametrize("old", [1, None])
@pytest.mark.parametrize("is_written", [False, True])
def test_a_kill_around_the_write_of_sections_leaves_all_or_nothing(old, is_written):
    if old:
        put("notes", old)
    body = "import rbforge_memory\nrbforge_memory.update('notes', 2)\nos.remove('out/gone.txt')"
    run = ran(body, write=["out"], sections=["notes"])
    dying = f"""
import os
from rbforge_core.tools.versions.registry import Registry
from rbforge_core.workspace import Workspace
edit = Registry.edit
Registry.edit = lambda *given: ({is_written} and edit(*given), os._exit(9))
Workspace().undo({run.id})
"""
    assert subprocess.run([sys.executable, "-c", dying], check=False).returncode == 9
    put("unrelated", 1)
    Workspace().undo_preview(run.id)
    assert (section("notes"), (OUT / "gone.txt").exists()) == ((old, True) if is_written else (2, False))


def test_a_line_added_to_a_large_file_counts_as_a_line(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_WRITE", "100KB")
    (OUT / "log").write_bytes(bytes(200_000))
    ran("open('out/log', 'a').write('line')\nos.rename('out/log', 'out/log.1')")


def test_past_the_store_limit_a_run_goes_ahead_and_is_marked(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_UNDO", "200KB")
    grant = Grant(write=("out",))
    assert Workspace().cautions(grant) == []
    (OUT / "large").write_bytes(bytes(150_000))
    assert "cannot be undone" in Workspace().cautions(grant)[0]
    run = ran("os.remove('out/large')\nos.remove('out/gone.txt')")
    assert changed(run) == [("deleted", "out/gone.txt"), ("deleted", "out/large")]
    assert "out/large" in report("runs", "show", run.id)["cannot_be_undone"]
    assert "cannot be undone" in cli("runs", "undo", run.id, code=1).stderr
    cli("runs", "undo", run.id, "--path", "out/gone.txt")
    assert (OUT / "gone.txt").exists()


def test_the_store_stays_within_its_limit_by_dropping_the_oldest(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_UNDO", "200KB")
    tool("Path('out/data').write_bytes(os.urandom(30_000))")
    runs = [Workspace().run("change", {}) for _ in range(12)]
    assert (
        sum(path.stat().st_size for path in (state_folder() / "undo").rglob("*") if path.is_file()) < 204_800
    )
    assert "newer runs" in Workspace().undo_preview(runs[1].id).refusal
    Workspace().undo(runs[-1].id)


def test_runs_that_overlap_are_both_marked():
    tool(
        "Path('out/started').touch()\nwhile not os.path.exists('out/folder/go'):\n    time.sleep(0.01)",
        "slow",
    )
    tool("Path('out/folder/go').touch()", write=["out/folder"])
    tool("Path('apart/a').touch()", "apart", write=["apart/"])
    slow = threading.Thread(target=Workspace().run, args=("slow", {}, Control(timeout=60)))
    slow.start()
    wait_for((OUT / "started").exists)
    for name in ("apart", "change"):
        Workspace().run(name, {})
    slow.join()
    assert {run.name: run.overlapped for run in Workspace().runs()} == {
        "slow": True,
        "change": True,
        "apart": False,
    }


def test_hidden_files_reach_neither_the_record_nor_the_store():
    (OUT / ".env").write_text("first-" + "secret")
    run = ran("Path('out/new.key').write_text('second-' + 'secret')")
    assert [(change.path, change.diff) for change in run.changes] == [("out/new.key", None)]
    Workspace().run("change", {})
    assert Workspace().undo(run.id).no_undo
    assert not (state_holds("first-secret") or state_holds("second-secret") or (OUT / "new.key").exists())


def test_purging_erases_diffs_and_kept_contents():
    run = ran("os.remove('out/gone.txt')")
    tool("os.remove('out/edited.txt')", "other")
    other = Workspace().run("other", {})
    assert state_holds("only copy")
    Workspace().purge(RunSelection(ids=[run.id]))
    assert not state_holds("only copy")
    Workspace().undo(other.id)


def test_the_ledger_limit_erases_kept_contents(monkeypatch):
    ran("Path('out/gone.txt').unlink(missing_ok=True)")
    monkeypatch.setenv("RBFORGE_LIMIT_LEDGER", "1KB")
    for _ in range(32):
        Workspace().run("change", {})
    assert not any(b"only copy" in path.read_bytes() for path in state_folder().glob("undo/contents/*"))


def test_a_batch_is_recorded_and_a_model_is_not_sent_the_diffs():
    tool("open('out/edited.txt', 'a').write('more')")
    Path("lines").write_text("{}\n{}\n")
    lines = cli("run", "change", "--batch", "lines", "--jobs", 1).stdout.splitlines()
    assert [json.loads(line)["changes"][0]["path"] for line in lines] == ["out/edited.txt"] * 2
    answer = Workspace().toolbox("test").call("change", {})
    assert ("changes" in answer, len(Workspace().past_run(answer["run_id"]).changes)) == (False, 1)


def test_every_deletion_is_printed_however_many_there_are():
    write_tree(OUT, {f"many/{number}": "" for number in range(30)})
    run = ran("os.rename('out/many', 'out/moved')")
    lines = cli("runs", "undo", run.id).stdout.splitlines()
    assert [line.split()[0] for line in lines[1:]] == ["deleted"] * 30 + ["created"] * 20 + ["and"]


def test_pruning_a_project_erases_what_was_kept_for_it(tmp_path, monkeypatch):
    write_tree(project := tmp_path / "project", {"out/a": "of a project that is gone"})
    monkeypatch.chdir(project)
    ran("os.remove('out/a')")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(project)
    assert Workspace.prune(now=True)
    assert not state_holds("of a project that is gone")


def test_a_command_that_is_terminated_records_its_run():
    tool("os.remove('out/gone.txt')\ntime.sleep(60)")
    with subprocess.Popen(
        [sys.executable, "-m", "rbforge_tui", "run", "change", "--timeout", "60"]
    ) as command:
        wait_for(lambda: not (OUT / "gone.txt").exists())
        command.terminate()
    [run] = Workspace().runs()
    assert (run.outcome, changed(run)) == (Outcome.CANCELLED, [("deleted", "out/gone.txt")])


@pytest.mark.parametrize("grants", [{}, {"write": ["out"]}])
@pytest.mark.parametrize("is_written", [False, True])
def test_a_killed_run_has_its_section_writes_recorded_and_undone(grants, is_written):
    put("notes.count", 1)
    updates = [("notes.new", 1), ("notes.count", 2), ("notes.count", 3)]
    body = f"import rbforge_memory\nfor one in {updates}:\n    rbforge_memory.update(*one)"
    tool(body, sections=["notes"], **grants)
    dying = f"""
import os
from rbforge_core.rbmem import Edit
from rbforge_core.tools.versions.registry import Registry
from rbforge_core.workspace import Workspace
edit = Registry.edit
def edit_or_die(registry, apply):
    now = registry.memory.read()
    if now.get("notes.count").content != "2":
        return edit(registry, apply)
    edit(registry, apply) if {is_written} else apply(Edit(now))
    os.kill(os.getpid(), 9)
Registry.edit = edit_or_die
Workspace().run("change", {{}})
"""
    assert subprocess.run([sys.executable, "-c", dying], check=False).returncode == -9
    assert section("notes.count") == (3 if is_written else 2)
    [run] = Workspace().runs(path="section:notes.count")
    assert run.outcome is Outcome.UNKNOWN
    assert changed(run) == [("modified", "section:notes.count"), ("created", "section:notes.new")]
    cli("runs", "undo", run.id)
    assert section("notes.count") == 1 and "notes.new" not in MemoryFile(Path(MEMORY)).read()


@pytest.mark.parametrize("kind", [stat.S_IFIFO, stat.S_IFSOCK])
@pytest.mark.parametrize(
    "then", ["", "Path('out/folder/special').write_text('x')", "shutil.rmtree('out/folder')"]
)
def test_a_deleted_pipe_or_socket_is_named_and_the_rest_is_restored(kind, then):
    before = snapshot(OUT)
    os.mknod(OUT / "folder/special", kind | 0o600)
    run = ran(f"os.remove('out/folder/special')\nos.remove('out/gone.txt')\n{then}")
    assert not run.no_undo
    assert report("runs", "undo", run.id, "--dry-run")["not_restored"] == ["out/folder/special"]
    assert "out/folder/special is not restored" in cli("runs", "undo", run.id).stderr
    assert snapshot(OUT) == before


def test_a_deleted_pipe_does_not_keep_a_stopped_run_from_being_undone():
    before = snapshot(OUT)
    os.mkfifo(OUT / "pipe")
    run = ran("os.remove('out/pipe')\nopen('out/edited.txt', 'w').close()\nbytearray(2**31)", Outcome.MEMORY)
    assert "out/pipe cannot be restored" in run.error and snapshot(OUT) == before
