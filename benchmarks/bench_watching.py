"""Following a conversation of 100,000 calls in a real pseudo-terminal, in Strand and in Traces."""

import os
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.bench_app import Terminal
from benchmarks.measure import Figure
from rbforge_core.conversations.recording import ConversationLog, ConversationName
from rbforge_core.workspace import Workspace

_CALLS = 100_000
_ROUNDS = 7
# Recording them one by one would take far longer than the measurements.
_COPY_FIRST_CALL = """
WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
INSERT INTO calls
(conversation_id, number, revision, tool, main_argument, arguments, result, outcome, started_at)
SELECT conversation_id, n, n + 1, tool, main_argument, arguments, result, outcome, started_at
FROM numbers, calls WHERE number = 1
"""
_PANES = {"Strand": "conversation:long", "Traces": "trace:long"}


def figures(folder: Path) -> Iterator[Figure]:
    workspace = Workspace(memory := folder / "memory.rbmem")
    database = workspace.registry.ledger.db
    log = ConversationLog(lambda: database, ConversationName("long", "host"), print)

    def record(command: str) -> None:
        log.finish(log.gate("Bash", {"command": command}).number, "35 passed", failed=False)

    record("make test")
    with database.transaction():
        database.execute(_COPY_FIRST_CALL, _CALLS)
        database.execute("UPDATE conversations SET calls = ?1, revision = ?1 + 1", _CALLS)
    for pane, address in _PANES.items():
        with closing(Terminal("-m", "rbforge_tui", address, "--memory", str(memory))) as terminal:
            terminal.wait_for(b"Nothing needs you")
            shown = []
            for place in range(_ROUNDS):
                # The app polls, so each round starts at another moment of its cycle.
                terminal.drain(0.3 + 0.037 * place)
                command, began = os.urandom(8).hex(), time.perf_counter()
                record(command)
                shown.append(terminal.wait_for(command.encode()) - began)
            following = f"{pane}, following {_CALLS:,} calls"
            yield Figure(f"{following}: a call is on screen", statistics.median(shown), "s", goal=0.5)
            yield Figure(f"{following}: peak memory", terminal.peak_megabytes(), "MB", goal=120)
            # A recent call's age is redrawn every second, so the screen is never still for long.
            before, began = terminal.cpu_seconds(), time.perf_counter()
            while time.perf_counter() < began + 10:
                terminal.drain(0.2)
            share = 100 * (terminal.cpu_seconds() - before) / (time.perf_counter() - began)
            yield Figure(f"{following}: idle", share, "%", "one core", goal=2)
