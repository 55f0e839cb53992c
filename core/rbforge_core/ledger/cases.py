"""The parts of saved cases that stay out of the memory file."""

from rbforge_core.ledger.database import Database


class CaseTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def records(self, name: str) -> dict[str, str]:
        """A tool's records as JSON, by the case's name."""
        rows = self._db.rows("SELECT case_name, record FROM case_records WHERE name = ?", name)
        return {row["case_name"]: row["record"] for row in rows}

    def put(self, name: str, case_name: str, record: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO case_records VALUES (?, ?, ?)", name, case_name, record)

    def delete(self, name: str, case_name: str) -> None:
        self._db.execute("DELETE FROM case_records WHERE name = ? AND case_name = ?", name, case_name)

    def delete_all(self, name: str | None) -> None:
        self._db.execute("DELETE FROM case_records WHERE name = ?", name)
