"""Programs that a tool starts work as they do outside, or the run says truly why not."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from rbforge_core.sandbox import Grant, Outcome, program_refusals
from rbforge_core.sandbox.grant import find_program
from tests.sandbox.tools import result, run

CAPTURES = """
    import subprocess
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True)
    return [done.returncode, done.stdout]
"""


def start(argv, grant, workspace, cwd=None):
    return run(CAPTURES, grant, workspace, {"argv": argv, "cwd": cwd})


def git(folder, *words):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
    return subprocess.check_output(
        ["git", *identity, *words], cwd=folder, text=True, stderr=subprocess.STDOUT
    )


@pytest.fixture
def repo(workspace):
    (workspace / "repo" / "src").mkdir(parents=True)
    git(workspace / "repo", "init", "-q")
    git(workspace / "repo", "commit", "-q", "--allow-empty", "-m", "first")
    return workspace / "repo"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def own_venv(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


def test_git_follows_the_settings_that_are_granted(workspace, repo, home):
    (home / ".gitconfig").write_text("[user]\nname = Pat\n[core]\nexcludesFile = ~/.ignored\n")
    (home / ".ignored").write_text("*.log\n")
    (repo / "a.log").touch()
    name, status = ["git", "config", "user.name"], ["git", "status", "--porcelain"]
    assert start(name, {"exec": "git", "read": "repo"}, workspace, "repo").result == [0, "RBForge\n"]
    grant = {"exec": "git", "read": ["repo", "~/.gitconfig"]}
    assert start(name, grant, workspace, "repo").result == [0, "Pat\n"]
    assert start(status, grant, workspace, "repo").missing.read == (str(home / ".ignored"),)
    grant["read"].append("~/.ignored")
    assert start(status, grant, workspace, "repo").result == [0, ""]


def test_a_repository_that_git_cannot_read_is_named(workspace, repo):
    git(repo, "worktree", "add", "-q", "../side")
    log = ["git", "log", "--format=%s"]
    for folder, needed in [("side", repo / ".git"), ("repo/src", repo)]:
        ran = start(log, {"exec": "git", "read": folder}, workspace, folder)
        assert (ran.outcome, ran.missing.read) == (Outcome.BLOCKED, (str(needed),))
        granted = start(log, {"exec": "git", "read": [folder, str(needed)]}, workspace, folder)
        assert granted.result == [0, "first\n"]


def test_what_a_failed_program_printed_is_in_the_runs_stderr(workspace, repo):
    body = "import subprocess; subprocess.run(['git', 'log', 'gone'], cwd='repo', stderr=-1, check=True)"
    assert "unknown revision" in run(body, {"exec": "git", "read": "repo"}, workspace).stderr


@pytest.mark.skipif(not (shutil.which("cc") and shutil.which("make")), reason="needs cc and make")
def test_a_compiler_brings_its_own_stages_and_make_names_what_it_could_not_start(workspace):
    (workspace / "out").mkdir()
    (workspace / "out/a.c").write_text("int main(void) { return 0; }\n")
    assert start(["make", "a"], {"exec": "make", "write": "out"}, workspace, "out").missing.exec == ("cc",)
    assert start(["make", "a"], {"exec": ["make", "cc"], "write": "out"}, workspace, "out").result[0] == 0
    assert subprocess.call([workspace / "out/a"]) == 0


def test_a_link_is_refused_in_words_and_no_grant_is_asked_for(workspace):
    grant = {"exec": "ln", "write": "out/"}
    by_program = start(["ln", "-s", "a", "out/b"], grant, workspace)
    by_tool = run("import os; os.symlink('a', 'out/b')", grant, workspace)
    for ran in (by_program, by_tool):
        assert ran.outcome is Outcome.BLOCKED
        assert "cannot make symbolic links" in ran.error
        assert not ran.missing


def test_pytest_runs_on_a_folder_that_it_may_only_read(workspace, own_venv):
    (workspace / "repo").mkdir()
    (workspace / "repo/calc.py").write_text("ONE = 1\n")
    (workspace / "repo/test_calc.py").write_text("import calc\ndef test_one(): assert calc.ONE\n")
    body = """
        import subprocess, sys
        argv = [sys.executable, "-m", "pytest", "-q", "repo"]
        return subprocess.run(argv, capture_output=True, text=True).stdout
    """
    said = result(body, {"exec": "python", "read": "repo"}, workspace)
    assert "1 passed" in said
    assert "warning" not in said


def test_a_script_reads_its_own_environment_and_no_link_leads_out_of_it(workspace, tmp_path):
    home = tmp_path / "installed"
    venv.create(home, symlinks=True)
    (tmp_path / "private").mkdir()
    (tmp_path / "private/file").write_text("private")
    (home / "lib/python2").mkdir()
    (home / "lib/python2/site-packages").symlink_to(tmp_path / "private")
    (next(home.glob("lib/python3*/site-packages")) / "greeting.py").write_text("print('hello')\n")
    script = home / "bin/greet"
    script.write_text(f"#!{home}/bin/python\nimport greeting, sys\n[open(name) for name in sys.argv[1:]]\n")
    script.chmod(0o755)
    grant = {"exec": str(script)}
    assert start([str(script)], grant, workspace).result == [0, "hello\n"]
    ran = start([str(script), str(tmp_path / "private/file")], grant, workspace)
    assert (ran.outcome, ran.missing.read) == (Outcome.BLOCKED, (str(tmp_path / "private/file"),))


@pytest.mark.parametrize(
    ("code", "key", "name"),
    [
        ("open('../notes.txt')", "read", "notes.txt"),
        ("open('new.txt', 'w')", "write", "src/new.txt"),
        ("import subprocess; subprocess.run(['ls'])", "exec", None),
    ],
)
def test_what_a_python_program_is_refused_is_named(workspace, own_venv, code, key, name):
    (workspace / "src").mkdir()
    (workspace / "notes.txt").touch()
    ran = start(["python", "-c", code], {"exec": "python", "read": "src"}, workspace, "src")
    assert ran.outcome is Outcome.BLOCKED
    assert ran.missing.items() == [(key, str(workspace / name) if name else "ls")]


def test_a_refusal_that_a_program_only_quotes_is_data(workspace):
    line = "PermissionError: [Errno 13] Permission denied: '/etc/shadow'\n"
    (workspace / "log").write_text(line)
    assert start(["cat", "log"], {"exec": "cat", "read": "log"}, workspace).result == [0, line]


def test_a_pyenv_shim_stands_for_the_program_behind_it(tmp_path, monkeypatch):
    for path in ("shims/lint", "versions/3.12.0/bin/lint"):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).touch(0o755)
    (tmp_path / "version").write_text("3.11.0\n3.12.0\n")
    monkeypatch.setenv("PATH", str(tmp_path / "shims"))
    monkeypatch.delenv("PYENV_VERSION", raising=False)
    assert find_program("lint", tmp_path) == str(tmp_path / "versions/3.12.0/bin/lint")


@pytest.mark.parametrize(
    "said",
    [
        "ruff failed\n  Cause: Failed to read notes.txt\n  Cause: Permission denied (os error 13)",
        "open notes.txt: permission denied",
        "Error: EACCES: permission denied, open 'notes.txt'",
    ],
)
def test_the_refusals_of_rust_go_and_node_programs_are_read(workspace, said):
    (workspace / "notes.txt").touch()
    (effect,) = program_refusals.inferred(said, Grant(), workspace)
    assert (effect.key, effect.target) == ("read", str(workspace / "notes.txt"))
