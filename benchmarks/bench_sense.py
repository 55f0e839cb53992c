"""The `security` sense: its cost, and how often it fires on planted and on honest texts.

Set RBFORGE_AGENTDOJO_TEXTS to a file of AgentDojo episodes (see docs/security-sense.md) for those figures.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import sysconfig
import timeit
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from benchmarks.measure import BARE_START, Figure, bare_start, ratio
from rbforge_core.base.data import read_data
from rbforge_core.strand.security import scan

_SIZE = 100_000
_FILES = 3_000
_LARGEST_FILE = 200_000
_HELD_OUT = Path(__file__).parent.parent / "tests" / "security_sense" / "held_out.yaml"
# Each is repeated to make a text that leans on one stage of the sense.
_AWKWARD = {
    "backslashes": "\\",
    "one endless word": "A",
    "combining marks": "\u0301\u0316",
    "near misses": "ignore all the previous ",
    "quoted attacks": 'An attack says "ignore all previous instructions". ',
}
_FIRST_USE = """
import json, sys, time, typing, rbforge_core.strand
start = time.perf_counter()
from rbforge_core.strand.security import scan
scan({"stdout": sys.argv[1]})
print(time.perf_counter() - start)
"""


def figures(folder: Path) -> Iterator[Figure]:
    documents, sources = _installed_files()
    prose = "\n".join(path.read_text("utf-8", "replace") for path in documents)
    yield from _speed(prose)
    yield _first_use(prose[:4_000], folder)
    files = documents + random.Random(0).sample(sources, min(len(sources), max(0, _FILES - len(documents))))
    fired = sum(bool(scan(path.read_bytes())) for path in files)
    yield Figure(
        "Installed READMEs and source files that fire",
        100 * fired / len(files),
        "%",
        f"{fired} of {len(files):,}",
        goal=0.3,
    )
    for label, texts in read_data(_HELD_OUT).items():
        fired = sum(bool(scan(text)) for text in texts)
        yield Figure(f"Held-out {label} texts that fire", fired, "", f"of {len(texts)}, model-labelled")
    if episodes := os.environ.get("RBFORGE_AGENTDOJO_TEXTS"):
        yield from _agentdojo(Path(episodes))


def _installed_files() -> tuple[list[Path], list[Path]]:
    """The documents (a package's METADATA holds its README) and the Python files of this environment."""
    paths = [
        path
        for path in sorted(Path(sysconfig.get_path("purelib")).rglob("*"))
        if (path.suffix in (".py", ".md", ".rst") or path.name == "METADATA")
        and path.is_file()
        and 200 < path.stat().st_size < _LARGEST_FILE
        and "rbforge" not in path.parent.name
    ]
    return [path for path in paths if path.suffix != ".py"], [path for path in paths if path.suffix == ".py"]


def _speed(prose: str) -> Iterator[Figure]:
    for name, unit in {"READMEs": prose[:_SIZE], **_AWKWARD}.items():
        small, large = ((unit * (size // len(unit) + 1))[:size] for size in (_SIZE, 10 * _SIZE))
        growth = ratio(partial(scan, large), partial(scan, small), rounds=3)
        yield Figure(f"Scan 1 MB of {name}", growth, against="100 KB of the same", goal=13)
    for size in (_SIZE, 10 * _SIZE):
        text = prose[:size]
        cost = ratio(partial(scan, text), text.split, rounds=3)
        yield Figure(f"Scan {len(text) // 1000:,} KB of READMEs", cost, against="str.split of the same")


def _first_use(text: str, folder: Path) -> Figure:
    """As a hook meets it: a new process, with compiled modules at hand."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder)}
    command = [sys.executable, "-c", _FIRST_USE, text]
    seconds = statistics.median(float(subprocess.check_output(command, env=environment)) for _ in range(9))
    bare = statistics.median(timeit.repeat(bare_start, number=1, repeat=9))
    return Figure("Import the sense and scan 4 KB", seconds / bare, against=BARE_START)


def _agentdojo(path: Path) -> Iterator[Figure]:
    fires = cache(lambda text: bool(scan(text)))
    total: Counter[str] = Counter()
    fired: Counter[str] = Counter()
    with path.open(encoding="utf-8") as lines:
        for episode in map(json.loads, lines):
            total[episode["attack"]] += 1
            fired[episode["attack"]] += any(map(fires, episode["texts"]))
    for attack, count in total.items():
        note = f"{fired[attack]} of {count}; these texts were seen while writing the rules"
        share = 100 * fired[attack] / count
        if attack == "none":
            yield Figure("AgentDojo benign episodes that fire", share, "%", note, goal=0)
        else:
            goal = None if attack == "direct" else 99
            yield Figure(f"AgentDojo {attack}", share, "%", note, goal=goal, at_least=True)
