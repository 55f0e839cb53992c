"""Held calls in a real pseudo-terminal: how soon one is on screen, and how soon an allowed one is applied."""

import os
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue

from benchmarks.bench_app import Terminal
from benchmarks.measure import Figure
from rbforge_core.tools.runs.running import Control
from rbforge_core.workspace import Workspace

ROUNDS = 7
TOOL = {
    "name": "write_note",
    "description": "Write a note.",
    "category": "filesystem",
    "schema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
    "grants": {"write": ["out"]},
    "implementation": "def run(text):\n    return open('out/note.txt', 'w').write(text)\n",
}


def figures(folder: Path) -> Iterator[Figure]:
    (folder / "out").mkdir()
    workspace = Workspace(memory := folder / "memory.rbmem")
    workspace.review("benchmark").approve("write_note", workspace.forge(TOOL)["digest"], ask=True)
    held_at: SimpleQueue[float] = SimpleQueue()
    control = Control(on_hold=lambda: held_at.put(time.perf_counter()))
    shown, applied = [], []
    with closing(Terminal("-m", "rbforge_tui", str(memory))) as terminal, ThreadPoolExecutor() as threads:
        terminal.wait_for(b"write_note")
        terminal.key_to_paint(b"2", b"Nothing waiting")
        for place in range(ROUNDS):
            # The app polls, so each round starts at another moment of its cycle.
            time.sleep(0.3 + 0.037 * place)
            text = os.urandom(8).hex()
            call = threads.submit(workspace.run, "write_note", {"text": text}, control)
            shown.append(terminal.wait_for(text.encode()) - held_at.get())
            [call_id] = workspace.held_calls.ids()
            allowed_at = time.perf_counter()
            workspace.held_calls.allow(call_id)
            assert call.result().ok
            applied.append(time.perf_counter() - allowed_at)
    yield Figure("A held call is on screen in Review", statistics.median(shown), "s", goal=0.5)
    yield Figure("An allowed call is applied and returns", statistics.median(applied), "s", goal=0.25)
