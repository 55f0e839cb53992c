"""How far each unfinished batch has come."""

from collections.abc import Iterator
from typing import NamedTuple

from rbforge_core.ledger.database import Database

_PAGE = 500
_BRIEF = "place, checksum, run_id, spent, outcome, NULL AS output"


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

    def drop_line(self, key: str, place: int) -> None:
        self._db.execute("DELETE FROM batch_lines WHERE batch = ? AND place = ?", key, place)

    def drop_unspent(self, key: str) -> None:
        self._db.execute("DELETE FROM batch_lines WHERE batch = ? AND NOT spent", key)
