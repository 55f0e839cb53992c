"""Key to paint in the Sandbox's form, in a real pseudo-terminal: with many fields, and beside a large log."""

import statistics
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.bench_app import Terminal
from benchmarks.measure import Figure
from rbforge_core.tools.form import Draft, write_draft
from rbforge_core.workspace import Workspace

LETTERS = "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥ"  # Nothing else on the screen is Greek.


def form(folder: Path, fields: int, log_bytes: int = 0) -> Terminal:
    """The workbench, typing in the first of `fields` fields."""
    workspace = Workspace(folder / f"form-{fields}-{log_bytes}" / "memory.rbmem")
    properties = {f"field_{number}": {"type": "string"} for number in range(fields)}
    proposal = {
        "name": "wide",
        "description": "Count its arguments.",
        "category": "analysis",
        "schema": {"type": "object", "properties": properties},
        "implementation": "def run(**arguments):\n    return [len(arguments)]\n",
    }
    assert workspace.forge(proposal)["ok"]
    if log_bytes:
        (log := workspace.folder / "app.log").write_text("ERROR disk full\n" * (log_bytes // 16))
        draft = Draft({"field_1": log.read_text()}, files={("field_1",): str(log)})
        workspace.save_draft("wide", write_draft(draft))
    terminal = Terminal("-m", "rbforge_tui", "open", "sandbox:wide", "--memory", str(workspace.path))
    terminal.wait_for(b"sends")
    terminal.drain(1)
    return terminal


def figures(folder: Path) -> Iterator[Figure]:
    sizes = {"200 fields": (200, 0), "2,000 fields": (2000, 0), "a 20 MB log loaded": (10, 20 << 20)}
    for size, shape in sizes.items():
        with closing(form(folder / size, 10)) as few, closing(form(folder / size, *shape)) as many:
            keys = [letter.encode() for letter in LETTERS]
            pairs = [(many.key_to_paint(key, key), few.key_to_paint(key, key)) for key in keys]
        work, baseline = map(statistics.median, zip(*pairs, strict=True))
        yield Figure(f"Key to paint in the form, {size}", work / baseline, against="10 fields", goal=2)
        yield Figure(f"Key to paint in the form, {size}", 1000 * work, "ms", goal=50)
