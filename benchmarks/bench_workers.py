"""Batches and workers: their rates, the broker's cost, a worker that is killed, and the submitter's memory.

The broker and the workers are real processes, which share this machine's cores with the submitter.
"""

import json
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, closing, contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.measure import Figure
from rbforge_core.workspace import Workspace
from tests.agent.server import ModelServer, calls, done
from tests.hosts.batch.batches import start
from tests.hosts.workers.cluster import KEY, SERVER, Server, Worker
from tests.support import wait_for

_TOOLS = {
    "sleeps": "time.sleep(0.01)",
    "computes": "end = time.process_time() + 0.01\n    while time.process_time() < end:\n        pass",
}
_RATE_LINES, _ROUNDS = 400, 3
_MOVE_SECONDS = 20


class _Hasty(Worker):
    """Answers without a sandbox, so that 100,000 lines take only as long as their submitter needs."""

    program = (
        "-c",
        """import json
from dataclasses import replace
from rbforge_core import sandbox
from rbforge_tui.__main__ import main
real, first = sandbox.execute, []
def execute(job, **options):
    first or first.append(real(job, **options))
    return replace(first[0], result={"square": json.loads(job.arguments)["n"] ** 2}, duration_ms=1)
sandbox.execute = execute
main()""",
    )


class _Spent(NamedTuple):
    """Running totals. `broker` and `submitter` are seconds of CPU time."""

    seconds: float
    chunks: int
    commands: int
    traffic: int
    broker: float
    submitter: float


def figures(folder: Path) -> Iterator[Figure]:
    if not SERVER or sys.platform != "linux":
        print("  skipped: it needs Linux, and redis-server or valkey-server")
        return
    (folder / "workspace").mkdir()
    with (
        chdir(folder / "workspace"),
        patch.dict(os.environ, RBFORGE_WORKER_KEY=KEY),
        Server(folder) as server,
    ):
        _forge_tools()
        with _two(Worker, server) as workers:
            yield from _rates(server)
            yield from _batch_with_a_kill(server, workers["a"], 5_000)
        with _two(Worker, server) as workers:
            yield _goal_with_a_kill(server, workers)
        with _two(_Hasty, server):
            small, large = (_peak_megabytes(server, lines) for lines in (10_000, 100_000))
        against = f"10,000 lines, {small:.0f} MB; workers that skip the sandbox"
        yield Figure("the submitter's peak memory, 100,000 lines", large / small, against=against, goal=1.1)


@contextmanager
def _two(kind: type[Worker], server: Server) -> Iterator[dict[str, Worker]]:
    """With one slot each, so that together they match two cores."""
    with closing(server.client()) as client:
        client.flushdb()
    folder = Path(mkdtemp(dir=server.folder))
    with ExitStack() as stack:
        both = [
            stack.enter_context(kind(server.url, name, folder, "--workspace", Path.cwd())) for name in "ab"
        ]
        yield {worker.name: worker.ready() for worker in both}


def _forge_tools() -> None:
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    for name, work in _TOOLS.items():
        source = f"import time\ndef run(n):\n    {work}\n    return {{'square': n * n}}\n"
        fields = {"name": name, "description": "Square a number.", "category": "analysis"}
        Workspace().forge(fields | {"schema": schema, "implementation": source})


def _batch(tool: str, lines: int, *flags: object) -> subprocess.Popen[str]:
    Path("in.jsonl").write_text("".join(f'{{"n": {n}}}\n' for n in range(lines)))
    return start("run", tool, "--batch", "in.jsonl", *flags, stderr=subprocess.DEVNULL)


def _is_right(n: int, result: dict[str, Any]) -> bool:
    return result["line"] == n + 1 and result["result"] == {"square": n * n}


def _rates(server: Server) -> Iterator[Figure]:
    for tool in _TOOLS:
        rounds = [(_rate(tool, "--jobs", 2), _rate(tool, "--broker", server.url)) for _ in range(_ROUNDS)]
        share = statistics.median(remote / local for local, remote in rounds)
        against = f"two local cores, {statistics.median(local for local, _ in rounds):.0f} runs a second"
        work = f"the rate of two workers, a tool that {tool} for 10 ms"
        yield Figure(work, share, against=against, goal=0.8, at_least=True)


def _rate(tool: str, *flags: object) -> float:
    """From the first result to the last, which leaves out the command's start."""
    with _batch(tool, _RATE_LINES, *flags) as batch:
        times = [time.monotonic() for n, line in enumerate(batch.stdout) if _is_right(n, json.loads(line))]
    assert len(times) == _RATE_LINES
    return (_RATE_LINES - 1) / (times[-1] - times[0])


def _batch_with_a_kill(server: Server, doomed: Worker, lines: int) -> Iterator[Figure]:
    first, half = lines // 25, lines // 2
    right, names, times, spent = 0, set(), [], []
    with _batch("sleeps", lines, "--broker", server.url) as batch:
        for n, line in enumerate(batch.stdout):
            times.append(time.monotonic())
            right += _is_right(n, result := json.loads(line))
            names.add(result["worker"])
            if n in (first, half):
                spent.append(_spent(server, batch.pid))
            if n == half:
                doomed.signal(signal.SIGKILL)
    assert (names, len(times), batch.returncode) == ({"a", "b"}, lines, 0)
    yield from _costs(_Spent(*(after - before for before, after in zip(*spent, strict=True))), half - first)
    work = f"right results in order, {lines:,} runs, one of two workers killed"
    yield Figure(work, right, "", goal=lines, at_least=True)
    # Results come in order, so output stands still until the last of that worker's jobs is done.
    moved = max(times[n] for n in range(half + 1, lines) if n == half + 1 or times[n] - times[n - 1] > 3)
    yield Figure(
        "from that kill until its jobs had finished elsewhere", moved - times[half], "s", goal=_MOVE_SECONDS
    )


def _spent(server: Server, submitter: int) -> _Spent:
    with closing(server.client()) as client:
        info = client.info("all")
    user, system = Path(f"/proc/{submitter}/stat").read_text().rpartition(")")[2].split()[11:13]
    return _Spent(
        seconds=time.monotonic(),
        # Only jobs are pushed on the left.
        chunks=info["cmdstat_lpush"]["calls"],
        commands=info["total_commands_processed"],
        traffic=info["total_net_input_bytes"] + info["total_net_output_bytes"],
        broker=info["used_cpu_user"] + info["used_cpu_sys"],
        submitter=(int(user) + int(system)) / os.sysconf("SC_CLK_TCK"),
    )


def _costs(spent: _Spent, lines: int) -> Iterator[Figure]:
    """All that was spent while two slots were kept busy, polling included, over the chunks that were sent."""
    in_slots = 2 * spent.seconds
    chunk = f"a chunk of {lines / spent.chunks:.0f} runs, {in_slots / spent.chunks:.2f} s of a slot"
    yield Figure("the broker's CPU time for a chunk", 1000 * spent.broker / spent.chunks, "ms", chunk)
    yield Figure("the broker's commands for a chunk", spent.commands / spent.chunks, "")
    yield Figure("the broker's traffic for a chunk", spent.traffic / spent.chunks / 1024, "KB")
    yield Figure("on paper, the slots that one broker can feed", in_slots / spent.broker, "")
    yield Figure("the submitter's CPU time for a line", 1000 * spent.submitter / lines, "ms")
    yield Figure(
        "on paper, the slots that one submitter can feed at 10 ms a run", in_slots / spent.submitter, ""
    )


def _goal_with_a_kill(server: Server, workers: dict[str, Worker]) -> Figure:
    goals = Workspace().goals

    def runners() -> list[str]:
        events = goals.events(goals.recent(1)[0].goal_id)
        return [event.payload["worker"] for event in events if event.type == "start"]

    script = [calls(("exec", {"command": "sh", "args": ["-c", "touch begun; sleep 60"]})), done()]
    with (
        ModelServer(script) as model,
        start("agent", "wait", "--broker", server.url, "--base-url", model.url) as agent,
    ):
        wait_for(Path("begun").exists)
        workers[runners()[0]].signal(signal.SIGKILL)
        killed_at = time.monotonic()
        agent.communicate(timeout=120)
        seconds = time.monotonic() - killed_at
    assert (goals.recent(1)[0].reason, sorted(runners())) == ("done", ["a", "b"])
    return Figure("from a kill until its goal was done on the other worker", seconds, "s", goal=_MOVE_SECONDS)


def _peak_megabytes(server: Server, lines: int) -> float:
    with _batch("sleeps", lines, "--broker", server.url) as batch:
        for n, line in enumerate(batch.stdout):
            assert _is_right(n, json.loads(line))
            # More is left than a pipe holds, so the process is still there.
            if n == lines - 500:
                status = Path(f"/proc/{batch.pid}/status").read_text()
    assert batch.returncode == 0
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
