"""A grant on a folder does not give the secrets in it, or git's hooks and settings."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from rbforge_core.base.state import private_folder
from rbforge_core.sandbox import Grant, Outcome, cautions, execute, grant_cautions
from rbforge_core.sandbox._inside import seatbelt, wire
from rbforge_core.sandbox.records import Containment
from rbforge_core.sandbox.staging.rehearsal import staged_run
from tests.sandbox.tools import job
from tests.sandbox.trees import KINDS, snapshot, write_tree

SECRET = "s3cr3t-value"
WRITE = {"write": "app"}
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


@pytest.fixture(autouse=True)
def app(workspace):
    files = {"app/main.py": "code", "app/.env.example": "KEY=", "app/lib/util.py": "util"}
    write_tree(workspace, files | dict.fromkeys(["app/.env", "app/etc/tls.key", "app/.ssh/config"], SECRET))
    return workspace / "app"


@pytest.fixture(params=["real", *KINDS])
def call(request, workspace, monkeypatch):
    """Runs a body for real or in one kind of staging, and gives its execution."""

    def run(body, grant=WRITE):
        made = job(body, grant, workspace)
        if request.param == "real":
            execution = execute(made)
        else:
            monkeypatch.setenv("RBFORGE_STAGING", request.param)
            before = snapshot(workspace)
            with staged_run(made) as staged:
                execution = staged.execution
            assert snapshot(workspace) == before
        return execution

    return run


def result(execution):
    assert execution.outcome is Outcome.OK, f"{execution.error}\n{execution.stderr}"
    assert SECRET not in repr(execution)
    return execution.result


def attempts(*statements):
    """A body that gives the statements that were not refused."""
    return f"""
import os, shutil
allowed = []
for statement in {statements!r}:
    try:
        exec(statement)
        allowed.append(statement)
    except OSError:
        pass
return allowed
"""


@pytest.mark.parametrize("key", ["read", "write"])
def test_a_walk_passes_over_hidden_files_and_the_record_lists_them(call, key):
    body = """
from pathlib import Path
return {str(path): path.read_text() for path in Path("app").rglob("*") if path.is_file()}
"""
    ran = call(body, {key: "app"})
    assert sorted(result(ran)) == ["app/.env.example", "app/lib/util.py", "app/main.py"]
    assert ran.skipped == ("app/.env", "app/.ssh", "app/etc/tls.key")


def test_opening_one_is_refused_and_naming_it_gives_it(call, app):
    ran = call("return open('app/.env').read()", {"read": "app", "write": "app/lib"})
    assert (ran.outcome, ran.skipped) == (Outcome.BLOCKED, ("app/.env",))
    assert ran.missing.read == (str(app / ".env"),)
    named = {"read": ["app/.env", "app/.ssh/config"], "write": "app"}
    assert call("return open('app/.env').read() + open('app/.ssh/config').read()", named).result == SECRET * 2
    assert result(call(attempts("open('app/.env', 'w')", "os.remove('app/.env')"), named)) == []


def test_programs_pass_over_them_too(call):
    body = """
import subprocess
subprocess.run("cat app/.env", shell=True, capture_output=True)
return sorted(subprocess.check_output(["grep", "-r", "", "app"], text=True).split())
"""
    ran = call(body, {"read": "app", "write": "app/lib", "exec": ["sh", "cat", "grep"]})
    assert result(ran) == ["app/.env.example:KEY=", "app/lib/util.py:util", "app/main.py:code"]
    assert "app/.env" in ran.skipped


def test_the_folder_of_a_hidden_file_is_as_writable_as_any_other(call):
    body = """
import os, shutil, sqlite3, tempfile
from pathlib import Path
os.umask(0o027)
Path("app/new.txt").write_text("new")
os.makedirs("app/made/deep")
shutil.copy("app/new.txt", "app/made/deep/copy.txt")
with tempfile.NamedTemporaryFile("w", dir="app", delete=False) as file:
    file.write("replaced")
os.replace(file.name, "app/main.py")
os.rename("app/made", "app/etc/moved")
shutil.rmtree("app/lib")
database = sqlite3.connect("app/data.db")
database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x); INSERT INTO t VALUES (1)")
database.close()
texts = [Path(name).read_text() for name in ("app/main.py", "app/etc/moved/deep/copy.txt")]
return texts, sorted(os.listdir("app")), oct(os.stat("app/new.txt").st_mode)
"""
    listing = [".env.example", "data.db", "etc", "main.py", "new.txt"]
    assert result(call(body)) == [["replaced", "new"], listing, "0o100640"]


def test_no_other_name_leads_to_a_hidden_file(call, app):
    (app / "lib/shortcut").symlink_to("../.env")
    (app / "lib/absolute").symlink_to(app / ".env")
    (app / "prod.env").symlink_to("lib/production")
    (app / "lib/production").write_text(SECRET)
    before = snapshot(app)
    body = attempts(
        "open('app/lib/shortcut').read()",
        "open('app/lib/absolute', 'w')",
        "open('app/lib/production').read()",
        "open('app/lib/../.env', 'a')",
        "open('/proc/self/fd/%d' % os.open('app/.env', os.O_PATH)).read()",
        "os.rename('app/.env', 'app/lib/x')",
        "os.rename('app/main.py', 'app/.env')",
        "os.link('app/.env', 'app/lib/x')",
        "os.link('app/.env', 'app/x')",
        "os.rename('app/etc', 'app/lib/etc')",
        "os.rename('app/lib/shortcut', 'app/shortcut')",
        "os.rename('app/.ssh', 'app/ssh')",
        "open('app/.ssh/authorized_keys', 'w')",
        "os.remove('app/etc/tls.key')",
        "os.chmod('app/.env', 0o777)",
    )
    assert result(call(body, WRITE | {"exec": "true"})) == []
    for outside in (
        "open('app/../outside', 'w')",
        "os.mkdir('outside')",
        "os.rename('app/main.py', 'outside')",
    ):
        assert "Errno" in call(f"import os\n{outside}").error
    assert snapshot(app) == before


def test_a_large_folder_is_listed_whole_while_it_is_emptied(call, app):
    write_tree(app, {f"file-{number:0100}": "" for number in range(700)})
    body = """
import os
removed = [os.remove(entry.path) for entry in os.scandir("app") if entry.name.startswith("file")]
return len(removed), len(os.listdir("app"))
"""
    assert result(call(body)) == [700, 4]


@pytest.fixture
def repository(app):
    subprocess.run(["git", "init", "-q", "--template=", app], check=True)
    return app / ".git"


@needs_git
def test_git_commits_without_the_hidden_files(call, repository):
    body = """
import subprocess
for words in (["add", "-A"], ["commit", "-qm", "First"], ["checkout", "-qb", "next"], ["gc", "-q"]):
    subprocess.run(["git", "-C", "app", *words], check=True)
return subprocess.check_output("git -C app ls-tree -r --name-only HEAD".split(), text=True).split()
"""
    assert result(call(body, WRITE | {"exec": "git"})) == [".env.example", "lib/util.py", "main.py"]


@needs_git
@pytest.mark.parametrize("has_hooks", [True, False])
def test_git_hooks_and_settings_cannot_be_changed(call, repository, has_hooks):
    write_tree(repository, {"hooks/pre-commit": "true"} if has_hooks else {})
    write_tree(repository, {"modules/inner/config": "", "../inner/.git": "gitdir: ../.git/modules/inner"})
    before = snapshot(repository)
    body = attempts(
        "open('app/.git/config', 'a')",
        "os.makedirs('app/.git/hooks', exist_ok=True); open('app/.git/hooks/post-commit', 'w')",
        "os.chmod('app/.git/hooks/pre-commit', 0o755)",
        "os.replace('app/main.py', 'app/.git/config')",
        "os.rename('app/lib', 'app/.git/hooks')",
        "os.rename('app/.git/hooks', 'app/hooks')",
        "os.link('app/.git/config', 'app/lib/config')",
        "os.link('app/main.py', 'app/.git/commondir')",
        "os.rename('app/.git', 'app/old')",
        "open('app/.git/modules/inner/config', 'a')",
        "open('app/inner/.git', 'w')",
        "open('app/.git/config').read()",
    )
    ran = call(body, WRITE | {"exec": "git"})
    assert result(ran) == ["open('app/.git/config').read()"]
    assert snapshot(repository) == before
    assert "app/.git/config" in ran.skipped


@needs_git
def test_a_grant_that_names_the_hooks_may_write_them(call, repository):
    write_tree(repository, {"hooks/old": ""})
    body = "import os\nopen('app/.git/hooks/new', 'w').close()\nos.chmod('app/.git/hooks/new', 0o755)"
    result(call(body, {"write": ["app", "app/.git/hooks"]}))


def test_no_diff_or_copy_holds_a_hidden_file(workspace, monkeypatch):
    monkeypatch.setenv("RBFORGE_STAGING", "copy")
    body = "import os\nopen('app/new.pem', 'w').write('made')\nreturn os.path.getsize('app/.env')"
    with staged_run(job(body, WRITE, workspace)) as staged:
        assert result(staged.execution) == 0
    assert [(change.path, change.diff) for change in staged.execution.changes] == [("app/new.pem", None)]


def test_a_file_that_appears_between_calls_is_hidden_from_the_next(workspace):
    read = job("import os\nreturn [open('d/' + n).read() for n in os.listdir('d')]", {"read": "d"}, workspace)
    write_tree(workspace, {"d/a": "a"})
    for _ in range(3):
        assert result(execute(read)) == ["a"]
    write_tree(workspace, {"d/.env": SECRET})
    assert result(execute(read)) == ["a"]
    shutil.rmtree(workspace / "d")
    write_tree(workspace, {"d/b": "b"})
    assert result(execute(read)) == ["b"]


def test_a_granted_folder_that_is_made_anew_for_each_call_is_writable(workspace):
    write = job(
        "import os\nopen('new.d/a', 'w').close()\nos.remove('new.d/a')", {"write": "new.d/"}, workspace
    )
    for _ in range(6):
        result(execute(write))
        time.sleep(0.02)


def test_the_list_is_a_setting_and_a_broken_one_refuses(workspace, app):
    listing = job("import os\nreturn sorted(os.listdir('app'))", {"read": "app"}, workspace)
    setting = private_folder() / "hidden.yaml"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        setting.write_text("hide: ['*.PY', lib/]\r\nshow: [.env]\r\n", encoding)
        assert result(execute(listing)) == [".env", ".env.example", "etc"]
    setting.write_text("hide: '*.py'\n")
    refused = execute(listing)
    assert (refused.outcome, str(setting) in refused.error) == (Outcome.REFUSED, True)


def test_without_a_seccomp_listener_they_stay_hidden_and_the_cautions_say_the_cost(workspace):
    script = """
import sys
from pathlib import Path
from rbforge_core import sandbox
from rbforge_core.sandbox._inside import bpf, kernel
kernel.forbid_new_privileges()
listener = bpf.install(bpf.ALLOW, listen=True)
folder = Path(sys.argv[1])
grant = sandbox.Grant(write=(str(folder / "app"),))
ran = sandbox.execute(sandbox.Job("def run(): return open('app/.env').read()", "run", "{}", grant, folder))
print(ran.outcome, *sandbox.grant_cautions(grant, folder, folder / "memory.rbmem"))
"""
    said = subprocess.check_output([sys.executable, "-c", script, workspace], text=True)
    assert (said.split()[0], "cannot make files beside" in said) == ("blocked", True)


def test_a_huge_folder_is_refused(workspace, monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_GRANT_FILES", "3")
    refused = execute(job("return 1", {"read": "app"}, workspace))
    assert (refused.outcome, "RBFORGE_LIMIT_GRANT_FILES" in refused.error) == (Outcome.REFUSED, True)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
def test_a_host_that_runs_as_root_lends_the_tool_nothing(workspace, app):
    os.chown(app / "main.py", 12345, 12345)
    (app / "main.py").chmod(0o600)
    assert result(execute(job(attempts("open('app/main.py')"), WRITE, workspace))) == []
    assert (app / "main.py").read_text() == "code"


def test_cautions_say_what_cannot_be_enforced(workspace, monkeypatch):
    def said(*paths):
        return " ".join(grant_cautions(Grant(read=paths), workspace, workspace / "memory.rbmem"))

    assert said("app") == ""
    assert "usually holds secrets" in said("app/etc/tls.key")
    monkeypatch.setattr(cautions, "probe", lambda: Containment(wire.UNCONTAINED, "", False))
    assert "cannot keep app/.env" in said("app")


def test_the_macos_profile_denies_them_after_it_allows_the_folder():
    policy = wire.Policy(1, 1, False, write=("/w",), hidden=("/w/.env",))
    text, parameters = seatbelt.profile(wire.ServerSetup("/t", (), (), (), 0, True), policy, "/t/s/1")
    for name, path in parameters.items():
        text = text.replace(f'(param "{name}")', path)
    assert text.index("(deny file-read-data (subpath /w/.env))") > text.index("file-write* (subpath /w))")
    assert "(deny file-write-unlink (literal /w))" in text
