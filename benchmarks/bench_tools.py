"""Running and forging through the public API, with 1,000 and 10,000 tools stored."""

import itertools
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measure import BARE_START, Figure, bare_start, ratio
from benchmarks.stores import filled, proposal
from RBForge import forge_tool, run_forged_tool

_BURST = 20


def figures(folder: Path) -> Iterator[Figure]:
    for tools in (1_000, 10_000):
        yield from _with_tools(filled(folder, tools).path, tools)


def _with_tools(memory: Path, tools: int) -> Iterator[Figure]:
    name, numbers = proposal(7)["name"], itertools.count(tools)
    where = {"memory_path": memory, "trace_path": memory.with_name("trace.jsonl")}

    def run() -> None:
        assert run_forged_tool(name=name, arguments={"log": "marker 7"}, **where)["result"] == {"count": 1}

    def forge() -> None:
        assert forge_tool(**proposal(next(numbers)), **where)["status"] == "registered"

    def command() -> None:
        program = Path(sys.executable).with_name("rbforge")
        argv = [program, "run", name, "--memory", memory, "--args", '{"log": ""}']
        subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)

    def figure(work: str, value: float, goal: float | None) -> Figure:
        return Figure(f"{work}, {tools:,} tools", value, against=BARE_START, goal=goal)

    run()
    yield figure("a contained run, calls 50 ms apart", ratio(run, bare_start, 40, pause=0.05), 0.25)
    with _on_one_core():
        burst = ratio(
            lambda: [run() for _ in range(_BURST)], lambda: [bare_start() for _ in range(_BURST)], 25
        )
    yield figure("a contained run, back to back on one core", burst, 0.6)
    yield figure("a forge", ratio(forge, bare_start, 20, pause=0.02), 5 if tools == 1_000 else None)
    yield figure("`rbforge run` as a new process", ratio(command, bare_start, 15), 15)


@contextmanager
def _on_one_core() -> Iterator[None]:
    """Pins our threads and every descendant, since the fork server is already running."""
    cores = os.sched_getaffinity(0)
    _pin(os.getpid(), {min(cores)})
    try:
        yield
    finally:
        _pin(os.getpid(), cores)


def _pin(process: int, cores: set[int]) -> None:
    try:
        for thread in Path(f"/proc/{process}/task").iterdir():
            os.sched_setaffinity(int(thread.name), cores)
        for status in Path("/proc").glob("[0-9]*/status"):
            if f"\nPPid:\t{process}\n" in _text(status):
                _pin(int(status.parent.name), cores)
    except (FileNotFoundError, ProcessLookupError):
        return


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
