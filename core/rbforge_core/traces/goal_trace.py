"""A goal in the ledger. Its steps and interventions come from indexes, so any step can be shown at once."""

from collections.abc import Iterator

from rbforge_core.agent.events import Goal
from rbforge_core.agent.goals import Goals
from rbforge_core.debugger import Point, Scorer
from rbforge_core.traces import marks
from rbforge_core.traces.records import TraceRecord
from rbforge_core.traces.steps import TraceStep, bad_step, step_of
from rbforge_core.traces.trace import Trace, TraceOverview

_SLICE = 60
_LONGEST_TITLE = 500


def overview_of(goal: Goal) -> TraceOverview:
    unstarted = goal.status == "unfinished" and goal.events == 1
    return TraceOverview(
        target=goal.goal_id,
        source="goal",
        title=goal.goal[:_LONGEST_TITLE],
        state="waiting" if unstarted else goal.reason or goal.status,
        details=goal.details,
        steps=goal.steps,
        updated_at=goal.updated_at,
        model=goal.model,
        worker=goal.worker,
    )


class GoalTrace(Trace):
    """`work` reads the events once, for the other marks and the reward."""

    def __init__(self, goals: Goals, goal_id: str) -> None:
        super().__init__()
        self._goals = goals
        self._goal = goals.get(goal_id)
        self._scorer = Scorer()
        self._read = self._marked = 0
        self._extend()

    @property
    def progress(self) -> float:
        return self._read / max(1, self._goal.events)

    @property
    def marked(self) -> int:
        return self._marked

    def poll(self) -> bool:
        before, self._goal = self._goal, self._goals.get(self._goal.goal_id)
        if before == self._goal:
            return False
        self._extend()
        return True

    def work(self) -> bool:
        last = min(self._read + _SLICE, self._goal.events)
        if last <= self._read:
            return False
        for event in self._goals.events(self._goal.goal_id, self._read + 1, last):
            self._scorer.add(event)
            if 0 < event.iteration <= len(self):
                self.marks[event.iteration - 1] |= marks.mark_of(TraceRecord.of(event)) & ~marks.VERDICT
                self._touch(event.iteration - 1)
                self._marked = max(self._marked, event.iteration)
        self._read = last
        return True

    def overview(self) -> TraceOverview:
        return overview_of(self._goal)

    def step(self, row: int) -> TraceStep:
        events = self._goals.steps(self._goal.goal_id, row + 1, row + 1)
        if not events:
            return bad_step(None, f"the ledger has no events for step {row + 1}")
        return step_of([TraceRecord.of(event) for event in events], row + 1)

    def row_of(self, number: int) -> int | None:
        return number - 1 if 0 < number <= len(self) else None

    def row_before(self, row: int) -> int | None:
        return row - 1 if row else None

    def conversation_of(self, row: int) -> str | None:
        return self._goal.goal_id

    def records(self, conversation: str) -> Iterator[TraceRecord]:
        read = 0
        while read < self._goal.events:
            # The first event alone gives the settings, and that is all that most callers want.
            first, read = read + 1, min(read + _SLICE, self._goal.events) if read else 1
            yield from map(TraceRecord.of, self._goals.events(conversation, first, read))

    def points(self, conversation: str) -> list[Point]:
        return self._scorer.points()

    def _extend(self) -> None:
        known, steps = len(self), self._goal.steps
        self._touch(known - 1)
        self.marks.extend(bytes([marks.EXECUTE]) * (steps - known))
        for step, action in self._goals.interventions(self._goal.goal_id, known):
            if step <= steps:
                self.marks[step - 1] = marks.OF_ACTION.get(action, marks.NONE)
