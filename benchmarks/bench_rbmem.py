"""The memory file: the part of a forge that writes it, a first read, and a search."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from benchmarks.measure import BARE_START, Figure, bare_start, ratio
from rbforge_core.base.atomic import write_atomic
from rbforge_core.rbmem import Edit, Graph, MemoryFile, RbmemClient, Relation, hermes_doctor, preview

_TOOL_GRAPH = Graph("tool", (Relation("tools.registry", "registered_in"),))


class _Store:
    """Records of about 3 KB, and a registry with an entry and a relation for each."""

    def __init__(self, path: Path, tools: int) -> None:
        self.file = MemoryFile(path)
        self._numbers = count()
        self._entries: list[dict[str, object]] = []
        self.file.change(lambda edit: self._add(edit, tools))

    def store_one(self) -> None:
        snapshot = self.file.change(lambda edit: self._add(edit, 1))
        hermes_doctor(snapshot, "memory.rbmem")
        preview(snapshot, str(self._entries[-1]["section"]), 1200)

    def _add(self, edit: Edit, tools: int) -> None:
        for _ in range(tools):
            name = f"count_words_{next(self._numbers)}"
            entry = {"name": name, "section": f"tools.custom.{name}", "category": "analysis"}
            fields = {"dependencies": [], "status": "validated", "success_rate": 1.0, "usage_count": 0}
            self._entries.append({**entry, **fields, "registered_at": "2026-01-01T00:00:00Z", "version": "1"})
            record = {"description": "Count the words.", "implementation": "total += len(line)\n" * 100}
            edit.put_json(entry["section"], self._entries[-1] | record, _TOOL_GRAPH)
        relations = tuple(Relation(str(entry["section"]), "indexes") for entry in self._entries)
        edit.put_json("tools.registry", {"tools": self._entries}, Graph("tool_registry", relations))


def figures(folder: Path) -> Iterator[Figure]:
    for tools, rounds in ((1000, 20), (10_000, 4)):
        yield from _at_size(folder, tools, rounds)


def _at_size(folder: Path, tools: int, rounds: int) -> Iterator[Figure]:
    store, client = _Store(folder / f"{tools}.rbmem", tools), RbmemClient()
    path, data = store.file.path, store.file.read().data
    storing = ratio(store.store_one, lambda: write_atomic(folder / "copy", data), rounds)
    yield Figure(f"Store a tool among {tools:,}", storing, against="an atomic write of the same bytes")
    opening = ratio(lambda: MemoryFile(path).read().paths(), bare_start, rounds)
    yield Figure(f"Read and index {tools:,} tools", opening, against=BARE_START)
    searching = ratio(lambda: client.query(path, "count words 7"), bare_start, 3)
    yield Figure(f"Search {tools:,} tools that all match, as a subprocess", searching, against=BARE_START)
