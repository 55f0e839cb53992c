"""Starting and stopping the server."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rbforge_core.agent import Powers, ScriptedModel
from rbforge_core.hosts.http import ServerOptions
from rbforge_core.hosts.http.server import _startup_warnings
from rbforge_core.workspace import Workspace
from tests.agent.server import ModelServer, calls
from tests.hosts.http.serving import TOKEN, Held, head, serving
from tests.support import rbforge, wait_for
from tests.tools.making import approved

WAITER = """import os, time
def run(text):
    while text == 'wait' and not os.path.exists('signs/go'):
        time.sleep(0.01)
    return {'text': text}
"""


def waiter():
    """A tool whose run lasts until the test makes a file."""
    Path("signs").mkdir()
    approved("waiter", implementation=WAITER, category="filesystem", grants={"read": ["signs"]})
    return "/tools/waiter/runs", {"arguments": {"text": "wait"}}


def outcomes():
    return [run.outcome for run in Workspace().runs("waiter") if run.kind == "run"]


def test_with_no_settings_it_makes_a_token_stays_on_loopback_and_uses_the_mock():
    with serving("--access-log", RBFORGE_TOKEN=" ") as server:
        token, address = server.output().splitlines()
        assert len(token.removeprefix("RBFORGE_TOKEN=")) >= 32
        assert address == f"listening on http://127.0.0.1:{server.port}"
        assert server.ask("GET", "/tools", 200) == server.ask("GET", "/goals", 200) == []
        server.ask("GET", "/tools", 401, headers={"Authorization": "Bearer"})
        goal_id = server.start("create a file hello.txt with content hi")
        assert server.events(goal_id)[-1]["payload"]["reason"] == "done"
        assert Path("hello.txt").read_text() == "hi"
        assert "offline mock" in server.messages() and "loopback" not in server.messages()
        assert '"POST /goals HTTP/1.1" 201' in server.messages()


def test_a_stop_ends_the_streams_and_leaves_the_goal_resumable():
    with ModelServer([calls(("list_dir", {})), held := Held()]) as model:
        with serving("--base-url", model.url, "--model", "chosen", "--allow-net") as server:
            assert TOKEN not in server.output() + server.messages()
            other = {"goal": "dear", "settings": {"model": "another"}}
            assert "--model" in server.ask("POST", "/goals", 403, other)["error"]
            goal_id, waiting = server.start(), Workspace().goals.create("not yet run").goal_id
            held.wait()
            with server.stream(goal_id) as frames, server.stream(waiting) as idle:
                server.process.send_signal(signal.SIGINT)
                _, start, *_, end = (frame for frame in frames if isinstance(frame, dict))
                assert list(idle)[-1] == "the server is stopping"
            assert server.process.wait(60) == 0
            assert f"rbforge agent --resume {goal_id}" in server.messages()
        assert (start["payload"]["model"], start["payload"]["powers"]["allow_net"]) == ("chosen", True)
        assert end["payload"]["reason"] == "cancelled"
    ending = ScriptedModel([("list_dir", {}), ("done", {"reason": "finished"})])
    assert Workspace().goals.run(goal_id, ending, resume=True).reason == "done"


def test_a_full_house_of_runs_holds_up_nothing_else_and_a_stop_lets_them_finish():
    path, body = waiter()
    flags = ("--max-runs", 1, "--max-goals", 0)
    with serving(*flags, RBFORGE_LIMIT_RUN_SECONDS="100") as server, ThreadPoolExecutor() as clients:
        running = clients.submit(server.ask, "POST", path, 200, body)
        wait_for(outcomes)
        with server.connect() as leaver:
            leaver.sendall(head("POST", path, Content_Length=2) + b"{}")
            assert len(server.ask("GET", "/tools", 200)) == 1
        assert "--max-goals 0" in server.ask("POST", "/goals", 403, {"goal": "any"})["error"]
        Path("signs/go").touch()
        assert running.result()["ok"] and server.ask("POST", path, 200, body)["ok"]
        assert outcomes() == ["ok"] * 2, "the call of a client that left while it waited was made"

        Path("signs/go").unlink()
        running = clients.submit(server.ask, "POST", path, 200, body)
        wait_for(lambda: len(outcomes()) == 3)
        with server.connect() as late, server.connect() as idle:
            late.sendall(head("POST", path, Content_Length=2) + b"{}")
            server.ask("GET", "/tools", 200)
            server.process.terminate()
            assert idle.recv(1) == b""
            Path("signs/go").touch()
            assert late.recv(12) == b"HTTP/1.1 503"
        assert running.result()["ok"] and server.process.wait(60) == 0


def test_a_second_ctrl_c_cancels_the_runs_and_records_that():
    path, body = waiter()
    with serving(RBFORGE_LIMIT_RUN_SECONDS="200") as server, ThreadPoolExecutor() as clients:
        with server.connect() as idle:
            clients.submit(server.client.post, path, json=body)
            wait_for(outcomes)
            server.process.send_signal(signal.SIGINT)
            assert idle.recv(1) == b""
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 0
    assert outcomes() == ["cancelled"]


def test_a_client_that_stalls_does_not_keep_the_server_from_stopping():
    with serving(RBFORGE_LIMIT_RUN_SECONDS="1") as server, server.connect() as stalled:
        stalled.sendall(head("POST", "/goals", Content_Length=99) + b"{")
        server.ask("GET", "/tools", 200)
        server.process.terminate()
        assert server.process.wait(60) == 0


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = rbforge("serve", "--port", port)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"port {port}: address already in use" in result.stderr


@pytest.mark.parametrize(
    ("flags", "environment", "cause"),
    [
        (["--host", "a..b"], {}, "neither an address"),
        (["--base-url", "localhost"], {}, "base URL"),
        ([], {"RBFORGE_TOKEN": "sésame"}, "printable ASCII"),
        ([], {"RBFORGE_LIMIT_DOCUMENT": "lots"}, "RBFORGE_LIMIT_DOCUMENT"),
    ],
)
def test_a_bad_setting_stops_it_at_the_start(flags, environment, cause):
    result = rbforge("serve", "--port", 0, *flags, env=os.environ | environment)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr and "Traceback" not in result.stderr


def test_a_missing_extra_gets_an_install_hint():
    program = "import sys; sys.modules['uvicorn'] = None; from rbforge_tui.__main__ import main; main()"
    result = subprocess.run([sys.executable, "-c", program, "serve"], capture_output=True, text=True)
    assert result.returncode == 1 and "pip install '.[http]'" in result.stderr


def test_more_exposure_gets_a_warning():
    """Asked directly, since no test may listen beyond loopback."""

    def cautions(host, token=TOKEN, **powers):
        options = ServerOptions(host, 0, token, 1, 1, 1, False, None, None, Powers(**powers))
        return " ".join(_startup_warnings(Workspace(), options, host, token))

    assert cautions("127.0.0.1", "short") == cautions("::1") == ""
    assert all("beyond loopback" in cautions(host) for host in ("0.0.0.0", "::", "192.0.2.1"))
    assert "under 16 characters" in cautions("0.0.0.0", "short")
    assert "uncontained" in cautions("127.0.0.1", uncontained=True)
