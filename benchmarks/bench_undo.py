"""Real runs under a path grant, through the workspace: with hidden files, the record and what undo keeps."""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import BARE_START, Figure, bare_start, ratio
from rbforge_core.workspace import Workspace

_READ = "def run():\n    with open('data/0/1.txt') as file:\n        return {'size': len(file.read())}\n"
_WRITE = (
    "def run():\n    with open('data/0/1.txt', 'a') as file:\n        return {'size': file.write('more')}\n"
)


def figures(folder: Path) -> Iterator[Figure]:
    for beside, hidden in (("", False), (" and a .env", True)):
        workspace = _workspace(folder / str(hidden), 100, hidden=hidden)
        for key, goal in (("read", 0.5), ("write", 1.2)):
            spaced = ratio(partial(_run, workspace, key), bare_start, pause=0.05)
            yield Figure(
                f"A spaced call, {key} grant, 100 files{beside}", spaced, against=BARE_START, goal=goal
            )
    tenth, large = (_workspace(folder / str(files), files, hidden=True) for files in (1_000, 10_000))
    for key in ("read", "write"):
        growth = ratio(partial(_run, large, key), partial(_run, tenth, key), rounds=9, pause=0.05)
        # A walk of ten times the files takes ten times as long.
        yield Figure(f"A spaced call, {key} grant, 10,000 files", growth, against="1,000 files", goal=10)
    walks = ratio(partial(_run, large, "write"), partial(_walk, large.folder / "data"), rounds=9, pause=0.05)
    yield Figure("A spaced call, write grant, 10,000 files", walks, against="a walk of them")


def _workspace(folder: Path, files: int, *, hidden: bool) -> Workspace:
    for number in range(files):
        path = folder / "data" / str(number // 100) / f"{number % 100}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"line of file {number}\n" * 200)
    if hidden:
        (folder / "data/.env").write_text("TOKEN=1\n")
    workspace = Workspace(folder / "memory.rbmem")
    for key, source in (("read", _READ), ("write", _WRITE)):
        fields = {
            "name": f"{key}_file",
            "description": f"{key.title()} one file.",
            "schema": {"type": "object", "properties": {}},
            "implementation": source,
            "category": "filesystem",
            "grants": {key: ["data"]},
        }
        workspace.review("benchmark").approve(f"{key}_file", workspace.forge(fields)["digest"])
    # Files this new are not cached yet.
    time.sleep(0.05)
    return workspace


def _run(workspace: Workspace, key: str) -> None:
    run = workspace.run(f"{key}_file", {})
    assert run.ok, run.error
    assert len(run.kept) == len(run.changes) == (key == "write")


def _walk(root: Path) -> None:
    for folder, _, names in os.walk(root):
        for name in names:
            os.lstat(os.path.join(folder, name))
