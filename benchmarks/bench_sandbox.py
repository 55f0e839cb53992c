"""The sandbox alone, without the ledger."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import BARE_START, Figure, bare_start, ratio
from rbforge_core.sandbox import Grant, Job, Outcome
from rbforge_core.sandbox.engine import Sandbox

_SOURCE = """
import re
from collections import Counter

def run(log):
    return Counter(re.findall("ERROR|WARN", log))
"""
_LINE = "2026-01-01 12:00:00 ERROR the disk is full\n"
_IMPORT = "from rbforge_core.sandbox import Job, execute"
_ONE_CALL = f"{_IMPORT}; assert execute(Job('def run(): return 1', 'run', '{{}}')).result == 1"
_BATCH = 20


def figures(folder: Path) -> Iterator[Figure]:
    sandbox = Sandbox()

    def run(lines: int = 10, grant: Grant | None = None) -> None:
        job = Job(_SOURCE, "run", json.dumps({"log": _LINE * lines}), grant or Grant(), folder)
        assert sandbox.execute(job).outcome is Outcome.OK

    def batch() -> None:
        for _ in range(_BATCH):
            run()

    def python(code: str) -> None:
        subprocess.run([sys.executable, "-c", code], check=True)

    (folder / "data").mkdir(exist_ok=True)
    reads = Grant(read=(str(folder.resolve() / "data"),))
    try:
        sandbox.warm()
        for work, call, goal in (
            ("Sandbox: a spaced call", run, 0.2),
            ("Sandbox: a spaced call, ten times the input", lambda: run(100), 0.2),
            ("Sandbox: a spaced call under a read grant", lambda: run(grant=reads), 0.5),
        ):
            yield Figure(work, ratio(call, bare_start, pause=0.03), against=BARE_START, goal=goal)
    finally:
        sandbox.close()
    first = ratio(lambda: python(_ONE_CALL), lambda: python(_IMPORT), rounds=10)
    yield Figure("Sandbox: a new process's first call", first, against="a process that only imports it")
    if hasattr(os, "sched_setaffinity"):
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, [min(cores)])
        try:
            # The pause keeps the last refill out of the baseline's time.
            each = ratio(batch, bare_start, rounds=15, pause=0.02) / _BATCH
            yield Figure("Sandbox: calls back to back on one core", each, against=BARE_START, goal=0.55)
        finally:
            sandbox.close()
            os.sched_setaffinity(0, cores)
