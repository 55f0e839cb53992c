"""The record of every run and trial."""

from rbforge_core.ledger.database import Database, Row

_FROM = "FROM runs r LEFT JOIN versions v ON v.name = r.name AND v.digest = r.digest"
_WHOLE = f"SELECT r.*, v.number {_FROM}"
# Lists leave out the large values.
_BRIEF = f"""
SELECT r.id, r.name, r.digest, r.kind, r.decision_id, r.started_at, r.outcome, r.origin, r.details,
       substr(r.arguments, 1, 200) AS arguments, NULL AS result, v.number {_FROM}
"""


class RunTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, **values: object) -> int:
        return self._db.insert("runs", values)

    def set(self, run_id: int, **values: object) -> None:
        self._db.update("runs", "id", run_id, values)

    def get(self, run_id: int) -> Row | None:
        return self._db.row(_WHOLE + " WHERE r.id = ?", run_id)

    def recent(self, name: str | None, limit: int) -> list[Row]:
        """Runs and trials, newest first, without forge tests, saved cases and fuzzing."""
        named, parameters = ("AND r.name = ?", [name]) if name else ("", [])
        return self._db.rows(
            f"{_BRIEF} WHERE r.kind IN ('run', 'trial') {named} ORDER BY r.id DESC LIMIT ?",
            *parameters,
            limit,
        )

    def made_in(self, goal_id: str) -> list[Row]:
        return self._db.rows(f"{_BRIEF} WHERE r.goal_id = ? AND r.kind = 'run' ORDER BY r.id", goal_id)
