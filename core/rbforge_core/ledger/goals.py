"""The agent's goals and their events, which only a purge rewrites."""

from collections.abc import Mapping
from typing import NamedTuple

from rbforge_core.ledger.database import Database


class StoredGoal(NamedTuple):
    goal_id: str
    goal: str
    created_at: str
    updated_at: str
    status: str
    reason: str | None
    details: str
    steps: int
    events: int
    model: str | None
    worker: str | None
    strand: str | None
    head: str | None


class StoredEvent(NamedTuple):
    goal_id: str
    id: int
    iteration: int
    timestamp: str
    type: str
    payload: str


class GoalTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, goal_id: str, text: str, at: str) -> None:
        self._db.insert("goals", {"goal_id": goal_id, "goal": text, "created_at": at, "updated_at": at})

    def set(self, goal_id: str, values: Mapping[str, object]) -> None:
        self._db.update("goals", "goal_id", goal_id, values)

    def get(self, goal_id: str) -> StoredGoal | None:
        return self._db.record(StoredGoal, "SELECT * FROM goals WHERE goal_id = ?", goal_id)

    def recent(self, limit: int | None) -> list[StoredGoal]:
        sql = "SELECT * FROM goals ORDER BY rowid DESC LIMIT ?"
        return self._db.records(StoredGoal, sql, -1 if limit is None else limit)

    def with_strand(self, path: str, goal_id: str) -> StoredGoal | None:
        """The goal that wrote last to the strand at `path`, or else the goal with that id."""
        sql = (
            "SELECT * FROM goals WHERE head IS NOT NULL AND (strand = ?1 OR goal_id = ?2) "
            "ORDER BY strand = ?1 DESC, updated_at DESC, rowid DESC"
        )
        return self._db.record(StoredGoal, sql, path, goal_id)

    def cancel_asked(self, goal_id: str) -> bool:
        return bool(self._db.row("SELECT 1 FROM goals WHERE goal_id = ? AND cancel_asked", goal_id))

    def add_event(self, event: StoredEvent, intervention: str | None) -> None:
        self._db.insert("events", event._asdict() | {"intervention": intervention})

    def replace_payload(self, goal_id: str, event_id: int, payload: str) -> None:
        sql = "UPDATE events SET payload = ? WHERE goal_id = ? AND id = ?"
        self._db.execute(sql, payload, goal_id, event_id)

    def events(self, goal_id: str, first: int, last: int) -> list[StoredEvent]:
        sql = "SELECT * FROM events WHERE goal_id = ? AND id BETWEEN ? AND ? ORDER BY id"
        return self._db.records(StoredEvent, sql, goal_id, first, last)

    def steps(self, goal_id: str, first: int, last: int) -> list[StoredEvent]:
        # Without the named index, SQLite scans the whole goal by its primary key to avoid a sort.
        sql = (
            "SELECT * FROM events INDEXED BY events_step "
            "WHERE goal_id = ? AND iteration BETWEEN ? AND ? ORDER BY id"
        )
        return self._db.records(StoredEvent, sql, goal_id, first, last)

    def interventions(self, goal_id: str, after: int) -> list[tuple[int, str]]:
        sql = (
            "SELECT iteration, intervention FROM events INDEXED BY events_intervention "
            "WHERE goal_id = ? AND iteration > ? AND intervention IS NOT NULL ORDER BY iteration"
        )
        return [(step, action) for step, action in self._db.rows(sql, goal_id, after)]
