"""What a store of goals offers, and the one that lives in memory."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from threading import RLock
from typing import Protocol

from rbforge_core.agent.events import Event, Goal, goal_changes, new_goal
from rbforge_core.base.errors import RefusedError


class BusyError(RefusedError):
    """The goal has a runner."""

    def __init__(self, goal_id: str) -> None:
        super().__init__(f"the goal {goal_id} is already running, and a goal has one runner at a time")


class GoalStore(Protocol):
    """Ranges include both ends."""

    def add(self, first: Event) -> bool:
        """Begin a goal with its `goal` event. False if the id is taken."""

    def append(self, event: Event) -> None: ...

    def load(self, goal_id: str, first: int, last: int) -> list[Event]: ...

    def steps(self, goal_id: str, first: int, last: int) -> list[Event]: ...

    def interventions(self, goal_id: str, after: int) -> list[tuple[int, str]]: ...

    def get(self, goal_id: str) -> Goal | None: ...

    def recent(self, limit: int | None) -> list[Goal]: ...

    def claim(self, goal_id: str) -> AbstractContextManager[None]:
        """Be the goal's only writer, or raise BusyError."""

    def ask_cancel(self, goal_id: str, asked: bool) -> None: ...

    def cancel_asked(self, goal_id: str) -> bool: ...


class MemoryStore:
    """Goals that end with the process."""

    def __init__(self) -> None:
        self._lock = RLock()
        self._goals: dict[str, Goal] = {}
        self._events: dict[str, list[Event]] = {}
        self._claimed: set[str] = set()
        self._cancelling: dict[str, bool] = {}

    def add(self, first: Event) -> bool:
        goal_id = first.goal_id
        with self._lock:
            if goal_id in self._goals:
                return False
            self._events[goal_id] = []
            self._goals[goal_id] = new_goal(first)
            self.append(first)
        return True

    def append(self, event: Event) -> None:
        with self._lock:
            self._events[event.goal_id].append(event)
            self._goals[event.goal_id] = replace(self._goals[event.goal_id], **goal_changes(event))

    def load(self, goal_id: str, first: int, last: int) -> list[Event]:
        return self._events.get(goal_id, [])[first - 1 : last]

    def steps(self, goal_id: str, first: int, last: int) -> list[Event]:
        return [event for event in self._events.get(goal_id, ()) if first <= event.iteration <= last]

    def interventions(self, goal_id: str, after: int) -> list[tuple[int, str]]:
        later = (event for event in self._events.get(goal_id, ()) if event.iteration > after)
        return [(event.iteration, event.intervention) for event in later if event.intervention]

    def get(self, goal_id: str) -> Goal | None:
        return self._goals.get(goal_id)

    def recent(self, limit: int | None) -> list[Goal]:
        with self._lock:
            return list(reversed(self._goals.values()))[:limit]

    @contextmanager
    def claim(self, goal_id: str) -> Iterator[None]:
        with self._lock:
            if goal_id in self._claimed:
                raise BusyError(goal_id)
            self._claimed.add(goal_id)
        try:
            yield
        finally:
            with self._lock:
                self._claimed.remove(goal_id)
                if self._goals[goal_id].status == "running":
                    self._goals[goal_id] = replace(self._goals[goal_id], status="unfinished")

    def ask_cancel(self, goal_id: str, asked: bool) -> None:
        self._cancelling[goal_id] = asked

    def cancel_asked(self, goal_id: str) -> bool:
        return self._cancelling.get(goal_id, False)
