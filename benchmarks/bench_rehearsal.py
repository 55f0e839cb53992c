"""A rehearsal through the workspace, with its record, in each kind of staging."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.measure import BARE_START, Figure, bare_start, ratio
from rbforge_core.sandbox.staging.rehearsal import COPY, SETTING, staging_kind
from rbforge_core.workspace import Workspace

_SOURCE = """
import os

def run():
    os.remove("data/0/0.txt")
    with open("data/0/1.txt", "a") as file:
        file.write("more")
    return {}
"""


def figures(folder: Path) -> Iterator[Figure]:
    small, tenth, large = (_workspace(folder / str(files), files) for files in (100, 1_000, 10_000))
    for kind in dict.fromkeys((staging_kind(), COPY)):
        with patch.dict(os.environ, {SETTING: kind}):
            spaced = ratio(partial(_rehearse, small), bare_start, pause=0.05)
            yield Figure(f"Rehearsal, {kind}: a spaced call, 100 files", spaced, against=BARE_START, goal=2.5)
            growth = ratio(partial(_rehearse, large), partial(_rehearse, tenth), rounds=5)
            # A walk of ten times the files takes ten times as long.
            yield Figure(f"Rehearsal, {kind}: 10,000 files", growth, against="1,000 files", goal=10)


def _workspace(folder: Path, files: int) -> Workspace:
    for number in range(files):
        path = folder / "data" / str(number // 100) / f"{number % 100}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("a line of text\n" * 270)
    workspace = Workspace(folder / "memory.rbmem")
    workspace.forge(
        {
            "name": "tidy",
            "description": "Delete one file and add to another.",
            "schema": {"type": "object", "properties": {}},
            "implementation": _SOURCE,
            "category": "filesystem",
            "grants": {"write": ["data"]},
        }
    )
    return workspace


def _rehearse(workspace: Workspace) -> None:
    run = workspace.rehearse("tidy", {})
    assert len(run.changes) == 2, run.error
