"""`rbforge serve`: a run, a listing and a stream over HTTP, and many clients at once."""

import http.client
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from benchmarks.measure import Figure, ratio
from benchmarks.stores import filled, proposal
from rbforge_core.agent import ScriptedModel
from rbforge_core.workspace import Workspace

_TOKEN = "a-token-for-the-benchmark"
_NAME = proposal(7)["name"]
_CALLS_EACH = 10


class _Client:
    """The standard library's, on one connection, so that little of the time is the client's own."""

    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)

    def open(self, method: str, path: str, body: bytes | None = None) -> http.client.HTTPResponse:
        self._connection.request(method, path, body, {"Authorization": f"Bearer {_TOKEN}"})
        return self._connection.getresponse()

    def get(self, path: str) -> bytes:
        response = self.open("GET", path)
        assert response.status == 200
        return response.read()

    def run(self, lines: int = 1) -> bool:
        """Whether the answer was the right one."""
        body = json.dumps({"arguments": {"log": "marker 7\n" * lines}}).encode()
        answer = json.load(self.open("POST", f"/tools/{_NAME}/runs", body))
        return bool(answer.get("result") == {"count": lines})

    def close(self) -> None:
        self._connection.close()


def figures(folder: Path) -> Iterator[Figure]:
    for scale in (1, 10):
        workspace = filled(folder, 1_000 * scale)
        with _served(workspace) as port, closing(_Client(port)) as client:
            yield from _tools(workspace, client, 1_000 * scale)
            yield from _crowd(port, 50 * scale)
            yield _replay(workspace, client, 100 * scale)
            yield _beside_streams(workspace, port, 50 * scale)


@contextmanager
def _served(workspace: Workspace) -> Iterator[int]:
    command = [sys.executable, "-m", "rbforge_tui", "serve", "--port", "0", "--max-goals", "0"]
    with subprocess.Popen(
        [*command, "--memory", str(workspace.path)],
        env=os.environ | {"RBFORGE_TOKEN": _TOKEN},
        stdout=subprocess.PIPE,
    ) as server:
        try:
            assert server.stdout
            yield int(server.stdout.readline().rpartition(b":")[2])
        finally:
            server.terminate()


def _tools(workspace: Workspace, client: _Client, tools: int) -> Iterator[Figure]:
    assert client.run()
    value = ratio(client.run, lambda: workspace.run(_NAME, {"log": "marker 7\n"}), 60, 0.05)
    yield Figure(f"a run over HTTP, {tools:,} tools", value, against="the same run in process")
    value = ratio(lambda: client.get("/tools"), workspace.tools, 10)
    yield Figure(f"GET /tools, {tools:,} tools", value, against="the registry's rows, without schemas")


def _crowd(port: int, clients: int) -> Iterator[Figure]:
    def errors(number: int, calls: int = _CALLS_EACH) -> int:
        try:
            with closing(_Client(port)) as client:
                return sum(not client.run(number + 1) for _ in range(calls))
        except (OSError, http.client.HTTPException, ValueError):
            return calls

    began = time.perf_counter()
    assert not errors(0, 200)
    alone = 200 / (time.perf_counter() - began)
    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as crowd:
        failed = sum(crowd.map(errors, range(clients)))
    together = clients * _CALLS_EACH / (time.perf_counter() - began)
    yield Figure(f"errors, {clients} clients at once, {_CALLS_EACH} runs each", failed, "", goal=0)
    yield Figure(f"runs a second, {clients} clients at once", together / alone, against="one client")


def _replay(workspace: Workspace, client: _Client, steps: int) -> Figure:
    goals = workspace.goals
    goal_id = goals.create("talk", {"stance": False, "max_iterations": steps}).goal_id
    goal = goals.run(goal_id, ScriptedModel([("respond", {"message": str(step)}) for step in range(steps)]))
    path = f"/goals/{goal_id}/events"
    assert client.get(path).count(b"\n\n") == goal.events
    value = ratio(lambda: client.get(path), lambda: list(goals.events(goal_id)), 10)
    return Figure(f"streaming a goal of {steps:,} steps", value, against="reading its events in process")


def _beside_streams(workspace: Workspace, port: int, streams: int) -> Figure:
    goal_id = workspace.goals.create("wait for a runner").goal_id
    with ExitStack() as stack:
        for _ in range(streams):
            assert stack.enter_context(closing(_Client(port))).open("GET", f"/goals/{goal_id}/events").read(1)
        busy = stack.enter_context(closing(_Client(port)))
        quiet = stack.enter_context(closing(_Client(stack.enter_context(_served(workspace)))))
        value = ratio(busy.run, quiet.run, 60, 0.05)
    return Figure(f"a run beside {streams} idle streams", value, against="a run on a server with none")
