import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rbforge_core.sandbox import Outcome, execute, warm
from rbforge_core.sandbox.engine import Sandbox
from tests.sandbox.tools import is_running, job, result, run
from tests.support import ROOT, wait_for

WHERE = "import os; return os.getpid(), os.getppid(), os.getcwd()"
WAITS = """
import os, subprocess, time
open("left", "w")
child = subprocess.Popen(["sleep", "600"]).pid if background else os.getpid()
print(f"{os.getpid()} {os.getppid()} {child} {os.getcwd()}\\n", end="")
time.sleep(600)
"""


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    """One with a server of its own, which the test may kill."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    made = Sandbox()
    yield made
    made.close()


def test_a_run_leaves_no_process_and_no_scratch():
    pid, _, scratch = result(WHERE)
    assert not os.path.exists(scratch)
    wait_for(lambda: not is_running(pid))


def test_a_scratch_folder_that_resists_is_removed():
    body = """
        import os
        top = os.getcwd()
        print(top)
        os.mkdir("closed", 0)
        for _ in range(30):
            os.mkdir("d" * 200)
            os.chdir("d" * 200)
    """
    scratch = run(body).stdout.strip()
    assert scratch
    assert not os.path.exists(scratch)


def test_a_background_child_ends_with_the_run():
    pid = result("import subprocess; return subprocess.Popen(['sleep', '600']).pid", {"exec": "sleep"})
    assert not is_running(pid)


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize("earlier_calls", [0, 3])
def test_nothing_outlives_a_killed_host(earlier_calls, background, tmp_path):
    (temp := tmp_path / "temp").mkdir()
    script = f"""
import sys
from rbforge_core.sandbox import execute
from tests.sandbox.tools import job
for _ in range({earlier_calls}):
    execute(job("pass"))
grant = {{"exec": "sleep"}} if {background} else None
execute(job({WAITS!r}, grant, arguments={{"background": {background}}}), on_output=sys.stdout.write)
"""
    environment = os.environ | {"TMPDIR": str(temp), "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-u", "-c", script]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, start_new_session=True) as host:
        *pids, scratch = host.stdout.readline().decode().split()
        assert os.listdir(scratch)
        os.killpg(host.pid, signal.SIGKILL)
    wait_for(lambda: not any(map(is_running, pids)) and not os.listdir(temp))


def test_a_command_ends_with_its_host_though_a_fork_of_the_host_lives_on(workspace, tmp_path):
    (temp := tmp_path / "temp").mkdir()
    script = """
import os, sys, threading
from pathlib import Path
from rbforge_core.sandbox import run_command
from tests.support import wait_for
words = ["sh", "-c", "setsid sh -c 'sleep 600 & echo $! > new; mv new pid'; sleep 600"]
threading.Thread(target=lambda: run_command(words, workspace=Path.cwd(), timeout=600)).start()
wait_for(Path("pid").exists)
if not os.fork():
    print(os.getpid(), flush=True)
sys.stdin.read()
os._exit(0)
"""
    environment, pipe = os.environ | {"TMPDIR": str(temp), "PYTHONPATH": str(ROOT)}, subprocess.PIPE
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, env=environment, cwd=workspace, stdin=pipe, stdout=pipe) as host:
        fork, daemon = int(host.stdout.readline()), int((workspace / "pid").read_text())
        assert is_running(daemon)
        host.kill()
        wait_for(lambda: not is_running(daemon) and not os.listdir(temp))
        assert is_running(fork)


@pytest.mark.parametrize("work", ["assert probe().contained", "warm(spare=False)", "warm()"])
def test_a_host_that_exits_leaves_nothing(work, tmp_path):
    script = f"from rbforge_core.sandbox import probe, warm; {work}"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)}, check=True)
    assert os.listdir(tmp_path) == []


def test_threads_that_come_and_go_run_tools_at_once():
    starter = threading.Thread(target=warm)
    starter.start()
    starter.join()
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda n: result("return n * 2", arguments={"n": n}), range(80))
    assert list(answers) == [n * 2 for n in range(80)]


def test_a_run_in_progress_neither_delays_another_nor_shows_it_its_scratch():
    cancel, heard = threading.Event(), []
    waits = job(WAITS, arguments={"background": False})
    with ThreadPoolExecutor() as pool:
        first = pool.submit(execute, waits, on_output=heard.append, cancel=cancel)
        scratch = wait_for(lambda: heard)[0].split()[-1]
        attempts = [f"open('{scratch}/left')", f"open('{scratch}/new', 'w')", "import os; os.listdir('..')"]
        outcomes = {run(attempt).outcome for attempt in attempts}
        cancel.set()
    assert (outcomes, first.result().outcome) == ({Outcome.BLOCKED}, Outcome.CANCELLED)


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_forked_host_has_its_own_server():
    warm()
    server = result(WHERE)[1]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert server not in {answer[1] for answer in pool.map(result, [WHERE] * 6)}
    assert result(WHERE)[1] == server


def test_a_killed_server_is_replaced(sandbox):
    sandbox.warm()
    server = result(WHERE, sandbox=sandbox)[1]
    os.kill(server, signal.SIGKILL)
    wait_for(lambda: not is_running(server))
    assert result(WHERE, sandbox=sandbox)[1] != server


def test_a_server_whose_folder_was_cleaned_away_is_replaced(sandbox):
    shutil.rmtree(Path(result(WHERE, sandbox=sandbox)[2]).parent)
    assert result("return 1", sandbox=sandbox) == 1


def test_a_server_killed_during_a_run_leaves_nothing(sandbox):
    heard = []

    def kill_server(text):
        heard.extend(text.split())
        os.kill(int(heard[1]), signal.SIGKILL)

    ran = sandbox.execute(
        job(WAITS, {"exec": "sleep"}, arguments={"background": True}), on_output=kill_server
    )
    assert ran.outcome is Outcome.CRASHED
    assert not os.path.exists(heard[3])
    wait_for(lambda: not is_running(heard[2]))


def test_a_new_server_removes_only_abandoned_scratch(sandbox, tmp_path):
    in_use = Path(result(WHERE, sandbox=sandbox)[2]).parent
    (abandoned := tmp_path / "rbforge-scratch-old" / "1").mkdir(parents=True)
    for folder in (in_use, abandoned.parent):
        os.utime(folder, (0, 0))
    other = Sandbox()
    other.warm()
    result("pass", sandbox=other)
    other.close()
    assert list(tmp_path.iterdir()) == [in_use]


def test_an_error_in_the_callback_still_ends_the_run():
    heard = []

    def fail(text):
        heard.extend(text.split())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        execute(job(WAITS, arguments={"background": False}), on_output=fail)
    assert not is_running(heard[0])


def test_runs_leak_no_descriptors(sandbox, workspace):
    def open_after_runs():
        for grant in (None, {"write": ["a", "b/c.txt"]}, {"exec": "sh"}):
            result("pass", grant, workspace, sandbox=sandbox)
        return len(os.listdir("/proc/self/fd"))

    first = open_after_runs()
    assert open_after_runs() <= first
