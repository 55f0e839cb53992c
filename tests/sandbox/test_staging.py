"""Both kinds of staging are held to the same tests: a true record, and nothing real."""

import os
import shutil
import socket
import sqlite3
import subprocess
import threading
from pathlib import Path

import pytest

from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.sandbox import Outcome, engine, execute, system
from rbforge_core.sandbox._inside.wire import PlatformFeatures
from rbforge_core.sandbox.staging.rehearsal import staged_run, staging_kind
from tests.sandbox.tools import job
from tests.sandbox.trees import KINDS, snapshot, write_tree
from tests.support import wait_for

OUT = {"write": "out"}


@pytest.fixture(params=KINDS)
def kind(request, monkeypatch):
    monkeypatch.setenv("RBFORGE_STAGING", request.param)
    return request.param


@pytest.fixture
def rehearse(workspace):
    """Rehearses a body, and checks that it left every real file as it was."""
    write_tree(
        workspace, {"out/a.txt": "one\ntwo\n", "out/sub/b.txt": "b\n", "in/c.txt": "c\n", "top.txt": "t\n"}
    )

    def call(body, grant=OUT, arguments=None, sandbox=engine.shared, **options):
        before = snapshot(workspace.parent, times=True)
        with staged_run(job(body, grant, workspace, arguments, **options), sandbox=sandbox) as run:
            assert snapshot(workspace.parent, times=True) == before
        return run.execution

    return call


def changed(execution, outcome=Outcome.OK):
    assert execution.outcome is outcome, f"{execution.error}\n{execution.stderr}"
    return {change.path: change.change for change in execution.changes}


def test_writes_are_recorded_with_their_diffs_and_deletions_first(kind, rehearse):
    ran = rehearse("""
        import os
        open('out/a.txt', 'w').write('one\\n2')
        open('out/new.txt', 'w').write(open('out/a.txt').read())
        os.remove('out/sub/b.txt')
        return sorted(os.listdir('out'))
    """)
    assert (ran.staging, ran.result, ran.caveats) == (kind, ["a.txt", "new.txt", "sub"], ())
    assert list(changed(ran).items()) == [
        ("out/sub/b.txt", "deleted"),
        ("out/a.txt", "modified"),
        ("out/new.txt", "created"),
    ]
    assert ran.changes[1].diff == (
        "--- out/a.txt\n+++ out/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n\\ No newline at end of file\n"
    )


def test_a_write_through_a_link_to_the_granted_folder_is_staged(kind, rehearse, workspace):
    (workspace / "relative").symlink_to("out")
    (workspace / "absolute").symlink_to(workspace / "out/sub")
    ran = rehearse("open('relative/a.txt', 'w').close(); open('absolute/b.txt', 'w').close()")
    assert changed(ran) == {"out/a.txt": "modified", "out/sub/b.txt": "modified"}


def test_a_folder_that_a_hidden_file_keeps_in_place_says_so(kind, rehearse, workspace):
    (workspace / "out/sub/.env").write_text("A=1")
    ran = rehearse("import os; os.rename('out/sub', 'out/moved')")
    assert "holds a hidden file, here .env" in ran.error


def test_a_file_rewritten_as_it_was_is_no_change_and_one_with_its_old_size_and_time_is(kind, rehearse):
    ran = rehearse("""
        import os
        open('out/a.txt', 'w').write('one\\ntwo\\n')
        old = os.stat('out/sub/b.txt')
        open('out/sub/b.txt', 'w').write('x\\n')
        os.utime('out/sub/b.txt', ns=(old.st_atime_ns, old.st_mtime_ns))
    """)
    assert changed(ran) == {"out/sub/b.txt": "modified"}


def test_a_folder_removed_and_made_again_loses_its_files(kind, rehearse):
    ran = rehearse("import os, shutil; shutil.rmtree('out/sub'); os.mkdir('out/sub')")
    assert changed(ran) == {"out/sub/b.txt": "deleted"}


def test_a_read_grant_on_the_workspace_walks_as_it_really_would(kind, rehearse):
    body = """
        import os
        open('out/a.txt', 'w').write('x')
        return sorted(os.path.join(folder, name) for folder, _, names in os.walk('.') for name in names)
    """
    ran = rehearse(body, {"read": ".", "write": "out"})
    assert ran.result == ["./in/c.txt", "./out/a.txt", "./out/sub/b.txt", "./top.txt"]
    assert changed(ran) == {"out/a.txt": "modified"}


@pytest.mark.parametrize(
    ("body", "key", "path"),
    [
        ("open('top.txt', 'w')", "write", "top.txt"),
        ("open('beside.txt', 'w')", "write", "beside.txt"),
        ("open('in/c.txt', 'a')", "write", "in/c.txt"),
        ("open('out/sub/b.txt').read()", "read", "out/sub/b.txt"),
        ("import os; os.chmod('top.txt', 0o600)", "write", "top.txt"),
    ],
)
def test_the_grant_is_as_narrow_as_in_a_real_run(kind, rehearse, workspace, body, key, path):
    ran = rehearse(body, {"read": "in", "write": ["out/a.txt", "new.txt"]})
    assert changed(ran, Outcome.BLOCKED) == {}
    assert ran.missing.items() == [(key, str(workspace / path))]


def test_single_files_and_paths_that_are_not_there_yet(kind, rehearse):
    body = """
        import os
        there = [os.path.exists(name) for name in ('report.json', 'unused.txt')]
        open('top.txt', 'a').write('more')
        open('report.json', 'w').write('{}')
        os.makedirs('deep/er/still', exist_ok=True)
        open('deep/er/still/x', 'w').close()
        return there
    """
    ran = rehearse(body, {"write": ["top.txt", "report.json", "unused.txt", "deep/er/"]})
    assert changed(ran) == {"top.txt": "modified", "report.json": "created", "deep/er/still/x": "created"}
    assert ran.result == [False, False]


def test_modes_and_times_that_the_host_sets_are_staged_by_any_route(kind, rehearse, workspace):
    (workspace / "out/link").symlink_to(workspace / "out/sub/b.txt")
    body = """
        import os
        os.chmod(path, 0o600)
        os.utime(path, (1, 1))
        os.chmod('out/link', 0o700)
        os.utime('out/sub/../link', (2, 2))
        return [os.stat(path).st_mtime, os.stat('out/sub/b.txt').st_mtime]
    """
    ran = rehearse(body, arguments={"path": str(workspace / "out/a.txt")})
    assert changed(ran) == {"out/a.txt": "modified", "out/sub/b.txt": "modified"}
    assert ran.result == [1, 2]
    assert ran.changes[0].diff.endswith("new mode 100600\n")


def test_absolute_paths_in_arguments_results_and_files_are_the_real_ones(kind, rehearse, workspace):
    body = """
        import os
        open(paths[0], 'w').write(os.path.abspath('out'))
        print(os.getcwd())
        return {os.path.realpath(paths[0]): open(paths[1]).read()}
    """
    paths = [str(workspace / "out/x"), str(workspace / "in/c.txt")]
    ran = rehearse(body, {"read": "in", "write": "out"}, {"paths": paths})
    assert (ran.result, ran.stdout) == ({paths[0]: "c\n"}, f"{workspace}\n")
    assert f"+{workspace}/out\n" in ran.changes[0].diff


def test_an_absolute_path_in_the_source_is_reported_and_never_real(kind, rehearse, workspace):
    ran = rehearse(f"import os; os.remove({str(workspace / 'out/a.txt')!r})")
    assert changed(ran, Outcome.OK if kind == "overlay" else Outcome.BLOCKED) == {"out/a.txt": "deleted"}
    assert not ran.missing
    assert ("the rehearsal's limit" in "".join(ran.caveats)) == (kind == "copy")


def test_a_grant_in_the_home_folder(kind, rehearse, workspace, monkeypatch):
    home = workspace.parent / "home"
    write_tree(home, {"notes/n.txt": "n", "docs/d.txt": "d"})
    monkeypatch.setenv("HOME", str(home))
    body = """
        from pathlib import Path
        (Path.home() / 'notes/n.txt').write_text((Path.home() / 'docs/d.txt').read_text())
    """
    ran = rehearse(body, {"read": "~/docs", "write": "~/notes"})
    assert changed(ran) == {str(home / "notes/n.txt"): "modified"}


def test_a_shell_and_its_children_are_staged_and_listed(kind, rehearse, workspace):
    body = "import subprocess; subprocess.run(['sh', '-c', line], check=True)"
    line = f"cat in/c.txt > '{workspace}/out/c.txt'; rm -r out/sub"
    ran = rehearse(body, {"read": "in", "write": "out", "exec": ["sh", "rm", "cat"]}, {"line": line})
    assert changed(ran) == {"out/c.txt": "created", "out/sub/b.txt": "deleted"}
    assert ran.programs == (("sh", "-c", line),)


def test_a_real_run_lists_each_start_of_a_program_once():
    body = """
        import subprocess
        subprocess.run(['true', 'a b'])
        subprocess.run(['/bin/true'], close_fds=False)
        subprocess.run(['true', 'a b'])
    """
    ran = execute(job(body, {"exec": "true"}))
    assert ran.programs == (("true", "a b"), ("/bin/true",), ("true", "a b"))


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_commit(kind, rehearse, workspace):
    subprocess.run(["git", "init", "-q", "-b", "main", workspace / "out"], check=True)
    body = """
        import subprocess
        for words in (['add', '.'], ['commit', '-qm', 'First']):
            subprocess.run(['git', '-C', 'out', *words], check=True)
    """
    assert changed(rehearse(body, OUT | {"exec": "git"}))["out/.git/refs/heads/main"] == "created"


def test_sqlite_in_wal_mode(kind, rehearse, workspace):
    database = sqlite3.connect(workspace / "out/app.db")
    database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1)")
    database.close()
    ran = rehearse("""
        import sqlite3
        database = sqlite3.connect('out/app.db')
        database.executescript('INSERT INTO t VALUES (2)')
        count = database.execute('SELECT count(*) FROM t').fetchone()[0]
        database.close()
        return count
    """)
    assert (changed(ran), ran.result, ran.changes[0].diff) == ({"out/app.db": "modified"}, 2, None)


def test_odd_names_links_and_a_tool_that_is_killed_half_way(kind, rehearse, workspace):
    (workspace / "out/away").symlink_to("../top.txt")
    (workspace / "out/folder").symlink_to("../in")
    os.mkfifo(workspace / "out/pipe")
    body = """
        import os
        open('out/a\\n+++ b\\x1b', 'w').close()
        open(b'out/\\xff', 'wb').write(b'\\xff')
        try:
            open('out/away', 'w')
        except PermissionError:
            os.remove('out/away')
        os.remove('out/folder')
        os.mkdir('out/folder')
        open('out/folder/c.txt', 'w').close()
        open('out/a.txt', 'w').close()
        os._exit(9)
    """
    ran = rehearse(body)
    assert changed(ran, Outcome.CRASHED) == {
        "out/a\n+++ b\x1b": "created",
        "out/\\xff": "created",
        "out/away": "deleted",
        "out/folder": "deleted",
        "out/folder/c.txt": "created",
        "out/a.txt": "modified",
    }
    assert not any("\n+++ b" in (change.diff or "") for change in ran.changes)


def test_a_grant_that_has_become_a_link_is_refused(kind, rehearse, workspace):
    writes = job("open('out/c.txt', 'w')", OUT, workspace)
    shutil.rmtree(workspace / "out")
    (workspace / "out").symlink_to("in")
    with staged_run(writes) as run:
        assert changed(run.execution, Outcome.REFUSED) == {}
    assert "has become a link" in run.execution.error


@pytest.mark.parametrize(
    "body",
    [
        "for n in range(30): open(f'out/{n}', 'w').write('x' * 99999)",
        "open('out/0', 'w').truncate(1 << 40)",
    ],
)
def test_a_tool_that_writes_too_much_is_stopped_and_cannot_be_applied(kind, workspace, monkeypatch, body):
    monkeypatch.setenv("RBFORGE_LIMIT_WRITE", "1MB")
    (workspace / "out").mkdir()
    with staged_run(job(body, OUT, workspace)) as run:
        assert changed(run.execution, Outcome.LIMIT)["out/0"] == "created"
    assert "RBFORGE_LIMIT_WRITE" in run.execution.error
    assert run.obstacles


def test_a_copy_past_its_limit_is_refused_and_large_read_paths_are_linked(rehearse, workspace, monkeypatch):
    monkeypatch.setenv("RBFORGE_STAGING", "copy")
    monkeypatch.setenv("RBFORGE_LIMIT_STAGING", "100KB")
    write_tree(workspace, {f"in/{number}": "" for number in range(30)})
    refused = rehearse("open('in/0', 'w')", {"write": "in"})
    assert (refused.outcome, "RBFORGE_LIMIT_STAGING" in refused.error) == (Outcome.REFUSED, True)
    linked = rehearse("return open('in/c.txt').read()", {"read": ".", "write": "out"})
    assert (linked.result, "as links" in linked.caveats[0]) == ("c\n", True)


def test_what_an_overlay_cannot_do_is_named_or_done_in_a_copy(rehearse, monkeypatch):
    if "overlay" not in KINDS:
        pytest.skip("needs user namespaces")
    renames = "import os, contextlib\nwith contextlib.suppress(OSError): os.rename('out/sub', 'out/moved')"
    picked = rehearse(renames)
    assert (picked.staging, changed(picked)) == (
        "copy",
        {"out/sub/b.txt": "deleted", "out/moved/b.txt": "created"},
    )
    monkeypatch.setenv("RBFORGE_STAGING", "overlay")
    assert "not the tool's fault" in rehearse(renames).caveats[0]
    moved = rehearse("import shutil; shutil.move('out/sub', 'out/moved')")
    assert (changed(moved), moved.caveats) == (changed(picked), ())


def test_a_file_is_renamed_from_one_granted_folder_into_another(kind, rehearse, workspace):
    write_tree(workspace.parent, {"beside/d.txt": "d"})
    body = "import os; os.rename('in/c.txt', 'out/c.txt'); os.rename('../beside/d.txt', 'out/d.txt')"
    ran = rehearse(body, {"write": ["in", "out", "../beside"]})
    assert list(changed(ran).values()) == ["deleted", "deleted", "created", "created"]


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("body", ["open('out/a.txt').read()", "open('out/new', 'w')"])
def test_what_another_owner_keeps_from_a_real_run_is_kept_from_a_rehearsal(kind, rehearse, workspace, body):
    (workspace / "out/a.txt").chmod(0o600)
    for name in ("out", "out/a.txt"):
        os.chown(workspace / name, 65534, 65534)
    assert execute(job(body, OUT, workspace)).outcome is Outcome.BLOCKED
    assert changed(rehearse(body), Outcome.BLOCKED) == {}


def test_a_hard_link_and_another_writer_are_noted(kind, workspace):
    write_tree(workspace, {"out/a": "a", "out/b": "b"})
    os.link(workspace / "out/a", workspace / "out/twin")
    body = (
        "open('out/a', 'w').write('1'); open('out/b', 'w').write('2'); import time; time.sleep(0.02); print()"
    )
    with staged_run(
        job(body, OUT, workspace), on_output=lambda _: (workspace / "out/b").write_text("x")
    ) as run:
        assert changed(run.execution) == {"out/a": "modified", "out/b": "modified"}
        assert sorted(caveat[:17] for caveat in run.execution.caveats) == [
            "out/a has hard li",
            "out/b was changed",
        ]


def test_no_connection_is_made(kind, rehearse):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        body = f"import socket; socket.create_connection(('127.0.0.1', {port})).sendall(b'x')"
        rehearse(body, {"hosts": f"127.0.0.1:{port}"})
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_cancelled_rehearsal_keeps_its_record_and_leaves_no_stage(kind, workspace, monkeypatch):
    folders, cancel = [], threading.Event()
    real_mkdir = os.mkdir
    monkeypatch.setattr(
        os, "mkdir", lambda path, *rest, **named: (folders.append(path), real_mkdir(path, *rest, **named))
    )
    body = "open('new.txt', 'w').close()\nprint()\nwhile True: pass"
    with staged_run(
        job(body, {"write": "new.txt"}, workspace), on_output=lambda _: cancel.set(), cancel=cancel
    ) as run:
        assert changed(run.execution, Outcome.CANCELLED) == {"new.txt": "created"}
    stages = [path for path in folders if Path(path).parent == Path(system.temp_folder())]
    assert stages
    wait_for(lambda: not any(map(os.path.exists, stages)))


def test_a_machine_that_cannot_contain_a_grant_never_uses_the_real_files(rehearse, sandboxes, monkeypatch):
    monkeypatch.setenv("RBFORGE_UNCONTAINED", "1")
    uncontained = engine.Sandbox(PlatformFeatures(kernel=False))
    for sandbox, outcome in ((sandboxes["no-landlock"], Outcome.BLOCKED), (uncontained, Outcome.REFUSED)):
        ran = rehearse("open('out/a.txt', 'w')", sandbox=sandbox, in_workspace=True)
        assert (ran.staging, ran.outcome) == ("none", outcome)
        assert "cannot contain a grant" in ran.caveats[0]
    uncontained.close()


def test_the_probe_picks_the_copy_without_namespaces(monkeypatch):
    def refuse(overlays):
        raise RefusedError("unshare: Operation not permitted")

    sandbox = engine.Sandbox()
    monkeypatch.setattr(sandbox, "mount_overlays", refuse)
    assert staging_kind(sandbox) == "copy"
    sandbox.close()


def test_a_wrong_setting_is_named(monkeypatch):
    monkeypatch.setenv("RBFORGE_STAGING", "real")
    with pytest.raises(InputError, match="RBFORGE_STAGING must be overlay or copy"):
        staging_kind()


@pytest.mark.parametrize("target", ["out/moved", "out/other/moved"])
def test_a_rename_that_a_hidden_file_blocks_is_not_blamed_on_the_staging(kind, rehearse, workspace, target):
    write_tree(workspace, {"out/sub/.env": "KEY=1", "out/other/c.txt": "c"})
    body = f"import os; os.rename('out/sub', {target!r})"
    ran, real = rehearse(body), execute(job(body, OUT, workspace))
    assert real.outcome is not Outcome.OK
    assert (ran.outcome, ran.caveats) == (real.outcome, ())
