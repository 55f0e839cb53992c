"""The agent's own cost: an iteration, a resume and a page of steps, as a goal grows."""

import statistics
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from benchmarks.measure import BARE_START, Figure, bare_start, ratio
from rbforge_core.agent import Event, Goals, GoalSettings, Reply, Request, ScriptedModel
from rbforge_core.guardrails import ToolCall
from rbforge_core.workspace import Workspace

_EVENTS_A_STEP = 4
_TIMED_STEPS = 50


class _Talker:
    """Says something new at each step, and costs next to nothing itself."""

    name = "talker"

    def reply(self, request: Request) -> Reply:
        return Reply(calls=(ToolCall("respond", {"message": f"step {request.step}"}),))


class _Grown:
    """A goal with so many events, which can be carried on for a few more steps."""

    def __init__(self, goals: Goals, events: int) -> None:
        self.goals = goals
        settings = GoalSettings(max_iterations=max(1, events // _EVENTS_A_STEP))
        self.goal = goals.run(goals.create("talk", settings).goal_id, _Talker())

    def step_seconds(self) -> list[float]:
        times: list[float] = []

        def clock(event: Event) -> None:
            if event.type == "guardrail":
                times.append(time.perf_counter())

        changes = {"max_iterations": self.goal.steps + _TIMED_STEPS}
        self.goal = self.goals.run(
            self.goal.goal_id, _Talker(), resume=True, changes=changes, observers=[clock]
        )
        return [later - earlier for earlier, later in pairwise(times)]

    def resume(self) -> None:
        self.goals.run(self.goal.goal_id, ScriptedModel([]), resume=True)

    def page(self) -> None:
        self.goals.steps(self.goal.goal_id, self.goal.steps - 40, self.goal.steps)


def _step_ratio(goals: Goals, long: _Grown) -> float:
    """Against a goal's first steps, in alternating rounds."""
    early, late = [], []
    for _ in range(3):
        early += _Grown(goals, 0).step_seconds()
        late += long.step_seconds()
    return statistics.median(late) / statistics.median(early)


def figures(folder: Path) -> Iterator[Figure]:
    goals = Workspace(folder / "agent" / "memory.rbmem").goals
    small, usual, large = (_Grown(goals, events) for events in (1000, 10_000, 100_000))
    for grown, size in ((usual, "10,000"), (large, "100,000")):
        work = f"An agent iteration at {size} events"
        yield Figure(work, _step_ratio(goals, grown), against="a goal's first iterations", goal=1.25)
        work = f"Reading a page of steps at {size} events"
        yield Figure(work, ratio(grown.page, small.page), against="the same at 1,000", goal=1.5)
    yield Figure("Resuming at 10,000 events", ratio(usual.resume, bare_start, 3), against=BARE_START)
    yield Figure(
        "Resuming at 100,000 events", ratio(large.resume, usual.resume, 1), against="10,000", goal=12
    )
