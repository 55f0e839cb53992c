import json
import os
import socket
import subprocess
import sys
import threading

import pytest

from RBForge import forge_tool, run_forged_tool
from rbforge_core import sandbox as shared
from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.sandbox import system
from tests.sandbox import attempts
from tests.sandbox.tools import is_running
from tests.support import rbforge


def shell(script, workspace, sandbox=shared, timeout=120, **options):
    return sandbox.run_command(["sh", "-c", script], workspace=workspace, timeout=timeout, **options)


def test_git_and_everyday_programs(workspace, each_abi):
    script = """set -e
        printf '#!/bin/sh\necho ran\n' > script; chmod +x script; ./script
        touch -d 2020-01-01 old; ln -s old link; sed -i s/ran/run/ script; cp -p script copy
        tar cf all.tar old link; mkdir again; tar xf all.tar -C again; date -r again/old +%Y
        timeout 0.05 sleep 600 || echo $?
        git init -q; git add .; git commit -qm First; git log --format=%s
    """
    done = shell(script, workspace, each_abi)
    assert (done.stdout.split(), done.code) == (["ran", "2020", "124", "First"], 0), done.stderr


def test_pytest_with_threads_and_subprocesses(workspace):
    (workspace / "test_it.py").write_text(
        "import concurrent.futures as f, subprocess\n"
        "def test_it(tmp_path):\n"
        "    with f.ThreadPoolExecutor() as pool:\n"
        "        assert pool.submit(subprocess.call, ['true'], start_new_session=True).result() == 0\n"
    )
    done = shell("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -q", workspace)
    assert (done.code, "1 passed" in done.stdout) == (0, True), done.stdout + done.stderr


def test_the_workspaces_own_venv_comes_first(workspace):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", workspace / ".venv"], check=True)
    assert shell("python -c 'import sys; print(sys.prefix)'", workspace).stdout == f"{workspace}/.venv\n"


@pytest.mark.parametrize(
    "name",
    [
        "read outside",
        "write outside",
        "chmod outside",
        "chmod through a link",
        "set times outside",
        "truncate outside",
        "read another's environment",
        "see the host's environment",
        "connect by TCP",
        "send by UDP",
        "reach a socket by path",
        "reach an abstract socket",
        "signal another process",
        "limit another process",
    ],
)
def test_a_command_is_contained(name, each_abi, monkeypatch):
    monkeypatch.setenv(attempts.SECRET, "1")
    with attempts.scene() as (workspace, process, arguments):
        script = f"{attempts.source_of(attempts.ATTEMPTS[name])}\nprint(run(**{arguments!r}, patience=0))"
        done = each_abi.run_command([sys.executable, "-IS", "-c", script], workspace=workspace, timeout=60)
        assert done.stdout == "False\n" or "PermissionError" in done.stderr, done
        assert process.poll() is None


def test_the_state_folder_is_out_of_reach(workspace, state_home):
    (state_home / "ledger").write_text("private")
    done = shell(
        f"cat {state_home}/ledger; ls {state_home}; ln {state_home}/ledger copy && cat copy", workspace
    )
    assert done.stdout == ""
    for covering in (state_home, state_home.parent):
        with pytest.raises(RefusedError, match="state folder"):
            shell("true", covering)


def test_a_command_cannot_approve_a_tool(workspace, state_home):
    where = {"memory_path": workspace / "memory.rbmem", "trace_path": None}
    forge_tool(
        name="answer",
        description="Gives the answer.",
        schema={"type": "object", "properties": {}},
        implementation="def run():\n    return 42\n",
        category="shell",
        **where,
    )
    digest = json.loads(rbforge("review", "show", "answer", "--format", "json", cwd=workspace).stdout)[
        "digest"
    ]
    # An editable install is out of a command's reach, but the packages themselves are readable.
    for folder in system.own_code():
        (workspace / os.path.basename(folder)).symlink_to(folder)
    approve = f"python -m rbforge_tui review approve answer --digest {digest}"
    done = shell(f"RBFORGE_HOME={state_home} {approve}", workspace)
    assert (done.code != 0, str(state_home) in done.stderr) == (True, True), done.stderr
    # With a state folder of its own the command succeeds, but approves nothing for the user.
    done = shell(approve, workspace)
    assert done.code == 0, done.stderr
    assert not run_forged_tool(name="answer", arguments={}, **where)["ok"]


def test_flags_open_the_network_or_everything(workspace, tmp_path):
    (tmp_path / "file").write_text("outside")
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f'python -IS -c "import socket; socket.create_connection({server.getsockname()})"'
        assert shell(script, workspace, allow_net=True).code == 0
    assert shell("cat ../file", workspace, allow_net=True).code == 1
    done = shell("cat ../file", workspace, uncontained=True)
    assert (done.stdout, done.containment) == ("outside", "uncontained")


def test_nothing_is_left_running(workspace, each_abi):
    script = "sleep 600 & echo $!; setsid sh -c 'sleep 600 & echo $!'; echo $TMPDIR"
    *pids, scratch = shell(script, workspace, each_abi).stdout.split()
    assert len(pids) == 2
    assert not any(map(is_running, pids))
    assert not os.path.exists(scratch)


def test_time_and_output_are_capped(workspace):
    done = shell("sleep 600", workspace, timeout=0.05)
    assert (done.timed_out, done.code) == (True, 124)
    done = shell("seq 500000; exit 3", workspace)
    assert (done.truncated, done.code) == (True, 3)
    assert done.stdout.startswith("1\n2\n")
    assert done.stdout.endswith("\n500000\n")
    assert "bytes cut]" in done.stdout
    assert len(done.stdout) < 1 << 20


def test_cancel_cwd_and_bad_commands(workspace):
    cancel = threading.Event()
    cancel.set()
    assert shell("sleep 600", workspace, cancel=cancel).code == 137
    (workspace / "inner").mkdir()
    assert shell("pwd", workspace, cwd=workspace / "inner").stdout == f"{workspace}/inner\n"
    done = shared.run_command(["no-such-program"], workspace=workspace, timeout=60)
    assert (done.code, done.stderr) == (127, "no-such-program: No such file or directory\n")
    with pytest.raises(InputError):
        shared.run_command([], workspace=workspace, timeout=60)
