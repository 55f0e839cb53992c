"""The agent's goals and their append-only events."""

from collections.abc import Mapping

from rbforge_core.ledger.database import Database, Row

_EVENTS = "SELECT goal_id, id, iteration, timestamp, type, payload FROM events"


class GoalTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, **values: object) -> None:
        self._db.insert("goals", values)

    def set(self, goal_id: str, values: Mapping[str, object]) -> None:
        self._db.update("goals", "goal_id", goal_id, values)

    def get(self, goal_id: str) -> Row | None:
        return self._db.row("SELECT * FROM goals WHERE goal_id = ?", goal_id)

    def recent(self, limit: int | None) -> list[Row]:
        return self._db.rows(
            "SELECT * FROM goals ORDER BY rowid DESC LIMIT ?", -1 if limit is None else limit
        )

    def add_event(self, values: Mapping[str, object]) -> None:
        self._db.insert("events", values)

    def events(self, goal_id: str, first: int, last: int) -> list[Row]:
        return self._db.rows(
            f"{_EVENTS} WHERE goal_id = ? AND id BETWEEN ? AND ? ORDER BY id", goal_id, first, last
        )

    def steps(self, goal_id: str, first: int, last: int) -> list[Row]:
        # Left to itself, SQLite walks the whole goal by its primary key to spare a sort.
        return self._db.rows(
            f"{_EVENTS} INDEXED BY events_step WHERE goal_id = ? AND iteration BETWEEN ? AND ? ORDER BY id",
            *(goal_id, first, last),
        )

    def interventions(self, goal_id: str, after: int) -> list[Row]:
        return self._db.rows(
            "SELECT iteration, intervention FROM events INDEXED BY events_intervention "
            "WHERE goal_id = ? AND iteration > ? AND intervention IS NOT NULL ORDER BY iteration",
            *(goal_id, after),
        )
