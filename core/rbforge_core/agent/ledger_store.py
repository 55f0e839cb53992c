"""Goals in the ledger. A runner's claim is a file lock, which the system frees when the runner dies."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from sqlite3 import Row

from rbforge_core.agent.events import Event, Goal, goal_changes
from rbforge_core.agent.stores import BusyError
from rbforge_core.ledger import Ledger


class LedgerStore:
    def __init__(self, ledger: Ledger) -> None:
        self._db = ledger.db
        self._table = ledger.goals
        self._locks = ledger.path.with_name("runners")

    def add(self, first: Event) -> bool:
        with self._db.transaction():
            if self._table.get(first.goal_id):
                return False
            times = {"created_at": first.timestamp, "updated_at": first.timestamp}
            self._table.add(goal_id=first.goal_id, goal=first.payload["goal"], **times)
            self.append(first)
        return True

    def append(self, event: Event) -> None:
        payload = json.dumps(event.payload, separators=(",", ":"))
        with self._db.transaction():
            self._table.add_event(vars(event) | {"payload": payload, "intervention": event.intervention})
            self._table.set(event.goal_id, goal_changes(event))

    def load(self, goal_id: str, first: int, last: int) -> list[Event]:
        return [_event(row) for row in self._table.events(goal_id, first, last)]

    def steps(self, goal_id: str, first: int, last: int) -> list[Event]:
        return [_event(row) for row in self._table.steps(goal_id, first, last)]

    def interventions(self, goal_id: str, after: int) -> list[tuple[int, str]]:
        return [(step, action) for step, action in self._table.interventions(goal_id, after)]

    def get(self, goal_id: str) -> Goal | None:
        row = self._table.get(goal_id)
        return self._goal(row) if row else None

    def recent(self, limit: int | None) -> list[Goal]:
        return [self._goal(row) for row in self._table.recent(limit)]

    @contextmanager
    def claim(self, goal_id: str) -> Iterator[None]:
        with ExitStack() as held:
            # Every try at the lock is made in a transaction, so that a look is never taken for a runner.
            with self._db.transaction():
                if not self._lock(goal_id, held):
                    raise BusyError(goal_id)
            yield

    def ask_cancel(self, goal_id: str, asked: bool) -> None:
        self._table.set(goal_id, {"cancel_asked": asked})

    def cancel_asked(self, goal_id: str) -> bool:
        row = self._table.get(goal_id)
        return bool(row and row["cancel_asked"])

    def _goal(self, row: Row) -> Goal:
        fields = dict(self._settled(row) if row["status"] == "running" else row)
        del fields["cancel_asked"]
        return Goal(**fields)

    def _settled(self, row: Row) -> Row:
        """The row as it is now, with a goal whose runner has died marked as unfinished."""
        goal_id = row["goal_id"]
        with self._db.transaction(), ExitStack() as held:
            row = self._table.get(goal_id) or row
            if row["status"] == "running" and self._lock(goal_id, held):
                self._table.set(goal_id, {"status": "unfinished"})
            return self._table.get(goal_id) or row

    def _lock(self, goal_id: str, held: ExitStack) -> bool:
        from filelock import FileLock, Timeout

        self._locks.mkdir(mode=0o700, exist_ok=True)
        try:
            held.enter_context(FileLock(self._locks / f"{goal_id}.lock", blocking=False, mode=0o600))
        except Timeout:
            return False
        return True


def _event(row: Row) -> Event:
    return Event(**dict(row, payload=json.loads(row["payload"])))
