"""Goals in the ledger. A runner's claim is a file lock, which the system frees when the runner dies."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rbforge_core.agent.events import Event, Goal, goal_changes, new_goal
from rbforge_core.agent.stores import BusyError
from rbforge_core.ledger import Ledger, retention
from rbforge_core.ledger.goals import StoredEvent, StoredGoal


class LedgerStore:
    def __init__(self, ledger: Ledger) -> None:
        self._db = ledger.db
        self._table = ledger.goals
        self._locks = ledger.path.with_name("runners")

    def add(self, first: Event) -> bool:
        with self._db.transaction():
            if self._table.get(first.goal_id):
                return False
            self._table.add(first.goal_id, new_goal(first).goal, first.timestamp)
            self.append(first)
        return True

    def append(self, event: Event) -> None:
        payload = json.dumps(event.payload, separators=(",", ":"))
        row = StoredEvent(event.goal_id, event.id, event.iteration, event.timestamp, event.type, payload)
        with self._db.transaction():
            self._table.add_event(row, event.intervention)
            self._table.set(event.goal_id, goal_changes(event))
            if event.type == "termination":
                retention.keep_within_limit(self._db)

    def load(self, goal_id: str, first: int, last: int) -> list[Event]:
        return [_event(row) for row in self._table.events(goal_id, first, last)]

    def steps(self, goal_id: str, first: int, last: int) -> list[Event]:
        return [_event(row) for row in self._table.steps(goal_id, first, last)]

    def interventions(self, goal_id: str, after: int) -> list[tuple[int, str]]:
        return self._table.interventions(goal_id, after)

    def get(self, goal_id: str) -> Goal | None:
        goal = self._table.get(goal_id)
        return self._current(goal) if goal else None

    def recent(self, limit: int | None) -> list[Goal]:
        return [self._current(goal) for goal in self._table.recent(limit)]

    @contextmanager
    def claim(self, goal_id: str) -> Iterator[None]:
        with ExitStack() as held:
            # `_current` holds the lock briefly too. The transaction keeps us from mistaking it for a runner.
            with self._db.transaction():
                if not self._lock(goal_id, held):
                    raise BusyError(goal_id)
            yield

    def ask_cancel(self, goal_id: str, asked: bool) -> None:
        self._table.set(goal_id, {"cancel_asked": asked})

    def cancel_asked(self, goal_id: str) -> bool:
        return self._table.cancel_asked(goal_id)

    def _current(self, goal: StoredGoal) -> Goal:
        """Mark a running goal as unfinished if its runner has died."""
        if goal.status != "running":
            return Goal(**goal._asdict())
        with self._db.transaction(), ExitStack() as held:
            goal = self._table.get(goal.goal_id) or goal
            if goal.status == "running" and self._lock(goal.goal_id, held):
                self._table.set(goal.goal_id, {"status": "unfinished"})
            return Goal(**(self._table.get(goal.goal_id) or goal)._asdict())

    def _lock(self, goal_id: str, held: ExitStack) -> bool:
        from filelock import FileLock, Timeout

        self._locks.mkdir(mode=0o700, exist_ok=True)
        try:
            held.enter_context(FileLock(self._locks / f"{goal_id}.lock", blocking=False, mode=0o600))
        except Timeout:
            return False
        return True


def _event(row: StoredEvent) -> Event:
    return Event(**row._asdict() | {"payload": json.loads(row.payload)})
