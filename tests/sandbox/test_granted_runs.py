import os
import subprocess
import sys
import venv

import pytest

from rbforge_core.base.errors import RefusedError
from rbforge_core.sandbox import Effect, Grant, Job, Outcome, execute
from tests.sandbox.tools import job, result, run


@pytest.fixture
def repository(workspace):
    (workspace / "a.py").write_text("one\ntwo\n")
    identity = ["-c", "user.name=T", "-c", "user.email=t@localhost"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"], ["gc", "-q"]):
        subprocess.run(["git", *identity, *words], cwd=workspace, check=True)
    return workspace


GIT_LOG = "import subprocess; return subprocess.check_output(['git', 'log', '--format=%s'], text=True)"


def test_git_log(repository, each_abi):
    if os.getuid() == 0:
        # Git distrusts a repository that belongs to someone else.
        os.chown(repository, 65534, 65534)
    ran = run(GIT_LOG, {"exec": "git", "read": "./"}, repository, sandbox=each_abi)
    assert (ran.result, ran.stderr, ran.missing) == ("First\n", "", Grant()), ran.error


@pytest.fixture
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home").resolve()
    monkeypatch.setenv("HOME", str(folder))
    (folder / "notes.txt").write_text("mine")
    (folder / ".gitconfig").write_text("[log]\n\tdecorate = full\n")
    return folder


@pytest.mark.parametrize(
    "path",
    [
        "pathlib.Path.home() / 'notes.txt'",
        "os.path.expanduser('~/notes.txt')",
        "os.environ['HOME'] + '/notes.txt'",
    ],
)
def test_home_is_the_same_place_in_a_tool_and_in_a_grant(home, workspace, path):
    body = f"import os, pathlib; return open({path}).read()"
    assert run(body, None, workspace).missing == Grant(read=(str(home / "notes.txt"),))
    assert result(body, {"read": "~/notes.txt"}, workspace) == "mine"


@pytest.mark.parametrize("environment", ["None", "dict(os.environ)"])
def test_git_does_not_look_in_the_users_home(repository, home, environment):
    body = "import os; " + GIT_LOG.replace("text=True", f"text=True, env={environment}")
    ran = run(body, {"exec": "git", "read": "./"}, repository)
    assert (ran.result, ran.stderr, ran.missing) == ("First\n", "", Grant()), ran.error


def test_a_missing_program_is_named(repository):
    ran = run(GIT_LOG, {"read": "./"}, repository)
    assert (ran.outcome, ran.missing) == (Outcome.BLOCKED, Grant(exec=("git",)))
    assert "needs grant: exec git" in ran.error


def test_a_repository_that_git_may_not_read_is_named(repository):
    ran = run(GIT_LOG, {"exec": "git", "read": "a.py"}, repository)
    assert (ran.outcome, ran.missing) == (Outcome.BLOCKED, Grant(read=(str(repository),)))


def test_a_refusal_in_returned_output_is_named():
    body = "import subprocess; return {'stderr': subprocess.getoutput('wc')}"
    ran = run(body, {"exec": "sh"})
    assert (ran.outcome, ran.missing) == (Outcome.BLOCKED, Grant(exec=("wc",)))


def test_walking_a_tree_and_writing_a_report(repository, each_abi):
    body = """
        import pathlib
        lines = {path.name: len(path.read_text().split()) for path in pathlib.Path().rglob("*.py")}
        pathlib.Path("reports").mkdir()
        pathlib.Path("reports/lines.txt").write_text(str(lines))
    """
    ran = run(body, {"read": ".", "write": "reports"}, repository, sandbox=each_abi, observe=True)
    assert (repository / "reports" / "lines.txt").read_text() == "{'a.py': 2}", ran.error
    assert Effect("write", f"{repository}/reports/lines.txt", True) in ran.effects


@pytest.mark.parametrize("name", ["count.json", "count", "new/deep/count.json"])
def test_a_granted_file_is_absent_until_it_is_written(name, workspace, each_abi):
    body = f"""
        import os
        count = int(open({name!r}).read()) if os.path.isfile({name!r}) else 0
        with open({name!r}, "w") as file:
            file.write(str(count + 1))
        return count
    """
    assert [result(body, {"write": name}, workspace, sandbox=each_abi) for _ in range(2)] == [0, 1]
    ran = run(f"open({name + '.other'!r}, 'w')", {"write": name}, workspace, sandbox=each_abi)
    assert ran.missing == Grant(write=(f"{workspace}/{name}.other",))


def test_an_unused_write_grant_leaves_nothing(workspace):
    grant = {"write": ["a/b/c.txt", "out", "d.txt", "e.d/", "used.txt"], "exec": "sh"}
    result("import os; os.system('echo hi > used.txt')", grant, workspace)
    assert os.listdir(workspace) == ["used.txt"]


def test_copying_keeps_modes_and_times_inside_a_write_grant(workspace, each_abi):
    (workspace / "script").write_text("x")
    (workspace / "script").chmod(0o4751)
    os.utime(workspace / "script", (5, 7))
    result(
        "import shutil; shutil.copy2('script', 'out')",
        {"read": ".", "write": "out/"},
        workspace,
        sandbox=each_abi,
    )
    copy = (workspace / "out" / "script").stat()
    assert (copy.st_mode & 0o7777, copy.st_mtime) == (0o751, 7)


def test_copying_into_scratch_under_a_read_grant(workspace, each_abi):
    (workspace / "file").write_text("x")
    body = "import shutil, tempfile; return open(shutil.copy2('file', tempfile.mkdtemp())).read()"
    assert result(body, {"read": "file"}, workspace, sandbox=each_abi) == "x"


def test_copying_with_no_grant_says_what_works():
    body = "import shutil; open('a', 'w').close(); return shutil.%s('a', 'b')"
    assert "shutil.copyfile" in run(body % "copy").error
    assert result(body % "copyfile") == "b"


@pytest.mark.parametrize("grant", [{"read": "data"}, {"write": "data/old.db"}, {"write": "data/new.db"}])
def test_a_database_that_cannot_be_changed_names_its_folder(grant, workspace):
    (workspace / "data").mkdir()
    (workspace / "data" / "old.db").touch()
    body = f"import sqlite3; sqlite3.connect({grant.get('write', 'data/old.db')!r}).execute(statement)"
    changes = {"statement": "create table t (x)"}
    ran = run(body, grant, workspace, changes)
    assert (ran.outcome, ran.missing) == (Outcome.BLOCKED, Grant(write=(f"{workspace}/data",)))
    ran = run(body, grant, workspace, {"statement": "select * from absent"})
    assert (ran.outcome, ran.missing) == (Outcome.EXCEPTION, Grant())
    result(body, {"write": "data"}, workspace, changes)


def test_exec_does_not_open_the_list_of_accounts():
    ran = run("import subprocess; subprocess.run(['cat', '/etc/group'], check=True)", {"exec": "cat"})
    assert (ran.outcome, ran.missing) == (Outcome.BLOCKED, Grant(read=(os.path.realpath("/etc/group"),)))


@pytest.mark.parametrize("key", ["read", "write"])
@pytest.mark.parametrize("granted", ["data", "data/inner", "data/absent/new.txt"])
def test_a_granted_path_that_became_a_link_is_refused(key, granted, workspace, tmp_path):
    (workspace / "data" / "inner").mkdir(parents=True)
    approved = job("return 1", {key: granted}, workspace)
    (workspace / "data").rename(tmp_path / "moved")
    (workspace / "data").symlink_to(tmp_path / "moved")
    ran = execute(approved)
    assert ran.outcome is Outcome.REFUSED
    assert "has become a link" in ran.error
    assert os.listdir(tmp_path / "moved") == ["inner"]


def test_a_grant_is_checked_again_at_each_run(state_home):
    for path, words in ((str(state_home), "state folder"), ("relative", "absolute")):
        ran = execute(Job("def run(): pass", "run", "{}", Grant(read=(path,))))
        assert ran.outcome is Outcome.REFUSED
        assert words in ran.error


def test_a_shell_with_pipes(each_abi):
    body = "import subprocess; return subprocess.check_output('echo a b | wc -w', shell=True, text=True)"
    assert result(body, {"exec": ["sh", "wc"]}, sandbox=each_abi).strip() == "2"


@pytest.mark.parametrize(
    ("command", "key", "target"),
    [("wc -l", "exec", "wc"), ("cat file", "read", "{}/file"), ("echo a > new", "write", "{}/new")],
)
@pytest.mark.parametrize("capture", [True, False])
def test_a_program_that_is_denied_blocks_the_run(command, key, target, capture, workspace):
    (workspace / "file").touch()
    body = f"import subprocess; subprocess.run({command!r}, shell=True, check=True, capture_output={capture})"
    ran = run(body, {"exec": ["sh", "cat"]}, workspace, in_workspace=True)
    assert (ran.outcome, ran.missing) == (Outcome.BLOCKED, Grant.of([(key, target.format(workspace))]))


def test_a_program_that_merely_fails_is_an_exception():
    ran = run("import subprocess; subprocess.run('exit 3', shell=True, check=True)", {"exec": "sh"})
    assert ran.outcome is Outcome.EXCEPTION


@pytest.mark.parametrize("line", ["#!/bin/sh", "#!/usr/bin/env sh"])
def test_a_script_with_a_shebang(line, workspace):
    (workspace / "greet").write_text(f"{line}\necho hello\n")
    (workspace / "greet").chmod(0o755)
    body = "import subprocess; return subprocess.check_output(['./greet'], text=True)"
    assert result(body, {"exec": "./greet"}, workspace, in_workspace=True) == "hello\n"


def test_editing_a_granted_script_does_not_make_other_files_readable(workspace, tmp_path):
    private = tmp_path / "private"
    private.write_text("private")
    (workspace / "greet").write_text(f"#!{private}\n")
    for file in (private, workspace / "greet"):
        file.chmod(0o755)
    assert run(f"open({str(private)!r})", {"exec": "./greet"}, workspace).outcome is Outcome.BLOCKED


def test_python_as_a_program_and_killing_ones_own_child(each_abi):
    body = """
        import subprocess, sys
        try:
            subprocess.run([sys.executable, "-c", "import time; time.sleep(600)"], timeout=0.05)
        except subprocess.TimeoutExpired:
            return subprocess.check_output([sys.executable, "-c", "import ssl; print(6 * 7)"], text=True)
    """
    assert result(body, {"exec": sys.executable}, sandbox=each_abi) == "42\n"


class Notes(dict):
    def read(self, path):
        return self.get(path)

    def update(self, path, value):
        if path.endswith("locked"):
            raise RefusedError("it is encrypted")
        self[path] = value


@pytest.mark.parametrize("features", ["full", "no-landlock"])
def test_granted_sections_can_be_read_and_updated(features, sandboxes):
    notes = Notes({"notes": {"big": "é" * 1_000_000}})
    body = """
        import rbforge_memory as memory
        memory.update("notes.size", [len(memory.read("notes")["big"])])
        if memory.read("notes.absent") is None:
            memory.update("notes.locked", 1)
    """
    ran = sandboxes[features].execute(job(body, {"sections": "notes"}), sections=notes)
    assert notes["notes.size"] == [1_000_000]
    assert (ran.outcome, ran.error) == (Outcome.EXCEPTION, "line 5: ValueError: it is encrypted")


@pytest.mark.parametrize(
    ("path", "missing"), [("notes2", ("notes2",)), ("other.notes", ("other.notes",)), ("tools.registry", ())]
)
def test_other_sections_are_refused(path, missing):
    notes = Notes()
    source = f"import rbforge_memory\ndef run(): rbforge_memory.update({path!r}, 1)"
    ran = execute(Job(source, "run", "{}", Grant(sections=("notes", "tools"))), sections=notes)
    assert (ran.outcome, ran.missing.sections, notes) == (Outcome.BLOCKED, missing, {})


@pytest.mark.parametrize("path", ["notes.a]\n[SECTION: tools.x", "notes..a", "notes. a", 3])
def test_a_malformed_section_path_never_reaches_the_store(path):
    notes = Notes()
    asks = job(f"import rbforge_memory; rbforge_memory.update({path!r}, 1)", {"sections": "notes"})
    assert (execute(asks, sections=notes).outcome, notes) == (Outcome.EXCEPTION, {})


def test_python_starts_in_the_workspaces_active_venv(workspace, monkeypatch):
    venv.create(workspace / ".venv", symlinks=True)
    monkeypatch.setenv("PATH", f"{workspace}/.venv/bin:{os.environ['PATH']}")
    body = "import subprocess as s; return s.check_output(['python', '-c', code], text=True).strip()"
    prefix = result(
        body, {"exec": "python", "read": "."}, workspace, {"code": "import sys; print(sys.prefix)"}
    )
    assert prefix == str(workspace / ".venv")


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("import subprocess; subprocess.run('true', start_new_session=True)", "leave out start_new_session"),
        ("import os; open('a', 'w').close(); os.truncate('a', 0)", "its truncate method"),
        ("import os; os.environ['TOKEN']", "any other value as an argument"),
    ],
)
def test_what_no_grant_gives_comes_with_advice(body, advice):
    assert advice in run(body, {"exec": "true"}).error
