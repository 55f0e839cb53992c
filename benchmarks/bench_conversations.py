"""Recording calls, and reading a conversation of 100,000 of them."""

import tracemalloc
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import BARE_START, Figure, bare_start, ratio
from rbforge_core.base.limits import MB
from rbforge_core.conversations.recording import ConversationLog, ConversationName
from rbforge_core.workspace import Workspace

_CALLS = 100_000
_PAGE = 50


def figures(folder: Path) -> Iterator[Figure]:
    workspace = Workspace(folder / "memory.rbmem")
    conversations, database = workspace.conversations, workspace.registry.ledger.db
    logs = {
        name: ConversationLog(lambda: database, ConversationName(name, "host"), print)
        for name in ("short", "long")
    }

    def record(name: str, event: int = 2) -> None:
        number = logs[name].gate("Bash", {"command": "make test"}).number
        logs[name].finish(number, "35 passed", failed=False)
        logs[name].note_event(str(folder / name), event, "head", [number])

    def read_last_page(name: str) -> None:
        conversation = conversations.get(name)
        assert conversations.changed_calls(name, conversation.revision - _PAGE)
        assert conversations.calls(name, conversation.calls - _PAGE, conversation.calls)
        assert conversations.calls_behind(folder / name, conversation.calls - _PAGE, conversation.calls)

    with database.transaction():
        for name, count in (("short", 2 * _PAGE), ("long", _CALLS)):
            for event in range(count):
                record(name, event + 2)
    reading = ratio(lambda: read_last_page("long"), lambda: read_last_page("short"))
    yield Figure(f"reading the last page of {_CALLS:,} calls", reading, against="that of 100 calls", goal=1.5)
    yield Figure("gating and recording a call", ratio(lambda: record("long"), bare_start), against=BARE_START)

    tracemalloc.start()
    revision = 0
    while page := conversations.changed_calls("long", revision):
        revision = page[-1].revision
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Figure(f"Python's peak allocation while reading all {_CALLS:,} calls", peak / MB, "MB")
