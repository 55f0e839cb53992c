"""A turn through the Node host, against the same turn in Python, on short and long strands."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Figure, ratio
from rbforge_core.strand import StanceHost

_TURNS = 20
_RESULT = "".join(f"tests/test_part_{n}.py::test_reads_the_file PASSED in 0.{n} s\n" for n in range(35))
_ENTRY = (Path(__file__).resolve().parent.parent / "adapters/host/index.js").as_uri()
# Takes a round of turns for each line of input.
_LOOP = f"""
import {{ createInterface }} from "node:readline";
import {{ StanceHost }} from "{_ENTRY}";
const host = new StanceHost(JSON.parse(process.argv[1]));
for await (const _ of createInterface({{ input: process.stdin }})) {{
  for (let n = 0; n < {_TURNS}; n++) await host.turn([{json.dumps(_RESULT)}]);
  console.log(host.error?.message ?? "ok");
}}
"""


def figures(folder: Path) -> Iterator[Figure]:
    if not shutil.which("node"):
        print("  not measured: Node is not installed")
        return
    for events in (1_000, 10_000):
        yield _turns(folder / str(events), events)


def _turns(folder: Path, events: int) -> Figure:
    host = StanceHost(strand=folder / "python.strand")
    for _ in range(events):
        host.turn()
    strand = shutil.copy(folder / "python.strand", folder / "node.strand")
    settings = {"strand": str(strand), "command": [sys.executable, "-m", "rbforge_tui"], "project": False}
    command = ["node", "--input-type=module", "-e", _LOOP, json.dumps(settings)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as node:

        def through_node() -> None:
            print(file=node.stdin, flush=True)
            assert node.stdout and node.stdout.readline() == "ok\n"

        value = ratio(through_node, lambda: [host.turn([_RESULT]) for _ in range(_TURNS)], 15)
    return Figure(f"a turn from Node, 2 KB of results, {events:,} events", value, "x", "the turn in Python")
