"""The calls that wait for a person, and what was decided about those that did."""

from typing import NamedTuple

from rbforge_core.ledger.database import Database


class HeldRow(NamedTuple):
    """`arguments`, `changes` and `request` are JSON."""

    call_id: str
    tool: str
    arguments: str
    cause: str
    conversation_id: str | None
    number: int | None
    run_id: int | None
    changes: str
    request: str | None
    held_at: str
    deadline: str
    status: str
    reason: str
    who: str | None
    decided_at: str | None


class HeldStanding(NamedTuple):
    """A held call without its large values."""

    call_id: str
    cause: str
    conversation_id: str | None
    number: int | None
    status: str
    reason: str


_STANDING = f"SELECT {', '.join(HeldStanding._fields)} FROM held_calls"


class HeldCallTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, **values: object) -> None:
        self._db.insert("held_calls", values)

    def set(self, call_id: str, **values: object) -> None:
        self._db.update("held_calls", "call_id", call_id, values)

    def get(self, call_id: str) -> HeldRow | None:
        return self._db.record(HeldRow, "SELECT * FROM held_calls WHERE call_id = ?", call_id)

    def delete(self, call_id: str) -> None:
        self._db.execute("DELETE FROM held_calls WHERE call_id = ?", call_id)

    def ids(self, conversation_id: str | None) -> list[str]:
        """Of one conversation's rows, or with None of all rows."""
        sql = "SELECT call_id FROM held_calls WHERE ?1 IS NULL OR conversation_id = ?1"
        return [call_id for (call_id,) in self._db.rows(sql, conversation_id)]

    def standing(self, call_id: str) -> HeldStanding | None:
        return self._db.record(HeldStanding, f"{_STANDING} WHERE call_id = ?", call_id)

    def waiting(self) -> list[HeldStanding]:
        """Oldest first."""
        return self._db.records(HeldStanding, f"{_STANDING} WHERE status = 'waiting' ORDER BY held_at")
