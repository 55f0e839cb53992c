"""How far each unfinished batch has come."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rbforge_core.ledger.database import Database

_PAGE = 500
_BRIEF = "place, checksum, run_id, spent, outcome, NULL AS output"
_ERASE = (
    "UPDATE batch_lines SET output = json_set("
    "json_remove(output, '$.stdout', '$.traceback', '$.missing_grant'), '$.result', ?, '$.error', '')"
)


class BatchLineRow(NamedTuple):
    place: int
    checksum: str
    run_id: int | None
    spent: bool
    outcome: str | None
    output: str | None


class BatchTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def digest(self, key: str) -> str | None:
        row = self._db.row("SELECT digest FROM batches WHERE key = ?", key)
        return row["digest"] if row else None

    def put(self, key: str, digest: str, piped: bool) -> None:
        self._db.execute("INSERT OR REPLACE INTO batches VALUES (?, ?, ?)", key, digest, piped)

    def piped(self) -> list[str]:
        return [row["key"] for row in self._db.rows("SELECT key FROM batches WHERE piped")]

    def drop(self, key: str) -> None:
        with self._db.transaction():
            self._db.execute("DELETE FROM batch_lines WHERE batch = ?", key)
            self._db.execute("DELETE FROM batches WHERE key = ?", key)

    def add_line(self, key: str, place: int, checksum: str, run_id: int | None) -> None:
        self._db.insert("batch_lines", {"batch": key, "place": place, "checksum": checksum, "run_id": run_id})

    def set_line(self, key: str, place: int, spent: bool, outcome: str | None, output: str | None) -> None:
        query = "UPDATE batch_lines SET spent = ?, outcome = ?, output = ? WHERE batch = ? AND place = ?"
        self._db.execute(query, spent, outcome, output, key, place)

    def line(self, key: str, place: int) -> BatchLineRow | None:
        return self._db.record(
            BatchLineRow, "SELECT * FROM batch_lines WHERE batch = ? AND place = ?", key, place
        )

    def lines(self, key: str) -> Iterator[BatchLineRow]:
        """In order and without their output, read a page at a time."""
        query = f"SELECT {_BRIEF} FROM batch_lines WHERE batch = ? AND place > ? ORDER BY place LIMIT ?"
        after = 0
        while rows := self._db.records(BatchLineRow, query, key, after, _PAGE):
            yield from rows
            after = rows[-1].place

    def erase_results(self, run_ids: Sequence[int], text: str) -> None:
        """Put `text` in place of all that these runs said."""
        query = f"{_ERASE} WHERE run_id IN (SELECT value FROM json_each(?))"
        self._db.execute(query, text, json.dumps(list(run_ids)))

    def erase_results_without_runs(self, name: str | None, text: str) -> None:
        """The same for the lines, of one tool or of all, whose runs the ledger's limit has dropped."""
        query = f"{_ERASE} WHERE run_id IS NULL AND spent AND coalesce(json_extract(output, '$.name') = ?, 1)"
        self._db.execute(query, text, name)

    def drop_line(self, key: str, place: int) -> None:
        self._db.execute("DELETE FROM batch_lines WHERE batch = ? AND place = ?", key, place)

    def drop_unspent(self, key: str) -> None:
        self._db.execute("DELETE FROM batch_lines WHERE batch = ? AND NOT spent", key)
