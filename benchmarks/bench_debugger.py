"""The debugger kit in the sandbox: each tool's growth with the log, and its share of the limits at 20 MB."""

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from benchmarks.measure import Figure
from rbforge_core import sandbox
from rbforge_core.base.limits import Limit
from rbforge_core.debugger import kit_proposals
from rbforge_core.debugger.evaluation.cases import read_cases

_SMALL, _LARGE = 2_000_000, 20_000_000
_FRAME = '  File "app/a.py", line 1, in f\n    g()\n'
_HEAD = "Traceback (most recent call last):\n"
_LINK = "\nDuring handling of the above exception, another exception occurred:\n\n"
# Each is repeated to fill a log, with a new number for every `@`.
_SHAPES = {
    "a coloured CI log": "2025-03-09T10:15:00.1234567Z \x1b[32mINFO\x1b[0m request @ served in 12 ms 🚀\r\n",
    "tracebacks, all different": f'{_HEAD}  File "app/m@.py", line 1, in f\n    g()\nKey@Error: @\n',
    "failing tests": "FAILED tests/test_a.py::test_@ - ValueError: @\n",
    "one endless chain": f"{_HEAD}{_FRAME}KeyError: 1\n{_LINK}",
    "one endless stack": _FRAME,
    "one endless word": "Error",
    "short lines": "ok then\n",
    "threads": 'Thread 0x@ (most recent call first):\n  File "app/a.py", line @ in f\n\n',
    "lock events": "worker-@ acquired lock l@\nworker-@ waiting for lock orders\n",
    "an unknown prefix": 'job@: run  File "a.py", line 1\n',
    "JSON lines": '{"log": "request @ was served\\n", "stream": "stderr", "time": "2025-03-09T10:15:00Z"}\n',
}
# These two run a part of the triage tool's code, so the shapes that lean on the rest are left out.
_FEWER = dict.fromkeys(
    ("cluster_failing_tests", "extract_suspect_files"),
    ("the eval's logs", "tracebacks, all different", "failing tests"),
)


def figures(folder: Path) -> Iterator[Figure]:
    units = {"the eval's logs": "".join(case.log for case in read_cases()), **_SHAPES}
    for tool in kit_proposals():
        name, growths, seconds, memory = tool["name"], {}, {}, {}
        for shape in _FEWER.get(name, units):
            small, large = (
                _run(tool["implementation"], _fill(units[shape], size)) for size in (_SMALL, _LARGE)
            )
            growths[shape] = large.duration_ms / small.duration_ms
            seconds[shape] = large.duration_ms / 10 / Limit.RUN_SECONDS.get()
            memory[shape] = 100 * large.peak_memory / Limit.RUN_MEMORY.get()
        for what, values, unit, against, goal in (
            ("growth", growths, "x", "2 MB of the same", 15),
            ("time", seconds, "%", "a run's limit", 60),
            ("memory", memory, "%", "a run's limit", 60),
        ):
            worst = max(values, key=values.__getitem__)
            work = f"{name}, 20 MB: {what}, worst of {len(values)} logs"
            yield Figure(work, values[worst], unit, f"{against} ({worst})", goal)


def _fill(unit: str, size: int) -> str:
    numbers = (str(number) for number in count(1_000_000))
    times = size // len(unit.replace("@", "1000000").encode()) + 1
    return "".join(unit.replace("@", next(numbers)) for _ in range(times)) if "@" in unit else unit * times


def _run(source: str, log: str) -> sandbox.Execution:
    """With time to spare, so that a busy machine gives a missed goal and not an end."""
    arguments = json.dumps({"log": log}, ensure_ascii=False)
    ran = sandbox.execute(sandbox.Job(source, "run", arguments, timeout=60))
    if ran.outcome != sandbox.Outcome.OK:
        raise SystemExit(f"a log that starts {log[:60]!r} ended in {ran.outcome}: {ran.error}")
    return ran
