"""The parts of saved cases that stay out of the memory file."""

from collections.abc import Collection

from rbforge_core.ledger.database import Database


class CaseTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def records(self, name: str) -> dict[str, str]:
        """A tool's records as JSON, by the case's name."""
        rows = self._db.rows("SELECT case_name, record FROM case_records WHERE name = ?", name)
        return {row["case_name"]: row["record"] for row in rows}

    def put(self, name: str, case_name: str, run_id: int, at: str, record: str) -> None:
        values = name, case_name, run_id, at, record
        self._db.execute("INSERT OR REPLACE INTO case_records VALUES (?, ?, ?, ?, ?)", *values)

    def delete(self, name: str, case_name: str) -> None:
        self._db.execute("DELETE FROM case_records WHERE name = ? AND case_name = ?", name, case_name)

    def erase(self, name: str | None, run_ids: Collection[int], before: str | None) -> None:
        """Delete the records made from runs that meet every condition that is given."""
        for row in self._db.rows("SELECT name, case_name, from_run, at FROM case_records"):
            is_chosen = name in (None, row["name"]) and (not run_ids or row["from_run"] in run_ids)
            if is_chosen and (before is None or row["at"] < before):
                self.delete(row["name"], row["case_name"])
