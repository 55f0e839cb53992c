"""Scoring a goal's events in one pass. Each signal counts once for a goal."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rbforge_core.agent import Event, payloads
from rbforge_core.agent.payloads import list_of, object_of, read_as, text_of
from rbforge_core.base.data import Json
from rbforge_core.debugger.reward import invention
from rbforge_core.debugger.reward.calls import FORGE, AnsweredCall
from rbforge_core.debugger.reward.debuggers import covers, is_debugger, job_of
from rbforge_core.debugger.reward.debugging import DebuggingSignals, Earned
from rbforge_core.debugger.reward.replies import judge_reply
from rbforge_core.debugger.reward.weights import GROUP_OF, Weights

_LONGEST_REASON = 200


@dataclass(frozen=True)
class Point:
    """A signal that a step earned. `weight` is its group's; `why` holds untrusted names."""

    step: int
    signal: str
    value: float
    group: str
    weight: float
    why: str

    @property
    def weighted(self) -> float:
        return round(self.value * self.weight, 6)

    def to_dict(self) -> Json:
        return {**vars(self), "weighted": self.weighted}


def score(events: Iterable[Event], weights: Weights | None = None) -> list[Point]:
    """The points of one goal, whose events are given from the first."""
    scorer = Scorer(weights)
    for event in events:
        scorer.add(event)
    return scorer.points()


def total(points: Iterable[Point]) -> float:
    return round(sum(point.weighted for point in points), 6) + 0.0


class Scorer:
    """For a goal that is still running: `add` each event, and ask for `points` at any time."""

    def __init__(self, weights: Weights | None = None) -> None:
        self.used_debugger = False
        self.debuggers_created = 0
        self._weights = weights or Weights()
        self._earned: dict[str, Earned] = {}
        self._action: payloads.ActionPayload | None = None
        self._debugging = DebuggingSignals()
        self._debuggers: dict[str, frozenset[str]] = {}
        self._forged: set[str] = set()
        self._not_yet_run: dict[str, Json] = {}

    def add(self, event: Event) -> None:
        for earned in self._read(event):
            self._earned.setdefault(earned[0], earned)

    def points(self) -> list[Point]:
        """In order of step."""
        earned = sorted([*self._earned.values(), *self._debugging.open_penalties()], key=lambda each: each[1])
        return [self._point(*each) for each in earned]

    def _point(self, signal: str, step: int, why: str) -> Point:
        group, of = GROUP_OF[signal], self._weights.of
        return Point(step, signal, of(group, signal), group, of(group, "weight"), why[:_LONGEST_REASON])

    def _read(self, event: Event) -> Iterable[Earned]:
        match data := event.data:
            case payloads.GoalPayload():
                self._debugging.set_goal(data.goal)
            case payloads.ToolsPayload():
                for name, facts in data.added.items():
                    self._note_tool(name, facts)
            case payloads.VerdictPayload():
                return judge_reply(event.iteration, data)
            case payloads.ActionPayload():
                self._action = data
            case payloads.OutputPayload() if self._action and data.tool_call_id == self._action.id:
                action, self._action = self._action, None
                return self._call(AnsweredCall.of(event.iteration, action, data))
        return ()

    def _note_tool(self, name: str, facts: payloads.ToolFacts) -> None:
        if name not in self._forged and is_debugger(name, facts):
            self._debuggers[name] = job_of(name, facts)

    def _call(self, call: AnsweredCall) -> Iterator[Earned]:
        yield from invention.judge_outcome(call)
        if (proposal := self._not_yet_run.pop(call.name, None)) is not None:
            yield from invention.judge_first_run(call, proposal)
        if call.name == FORGE:
            yield from self._forge(call)
        elif call.name == "search_tools":
            for tool in map(object_of, list_of(call.output.get("tools"))):
                self._note_tool(text_of(tool.get("name")), read_as(payloads.ToolFacts, tool))
        elif call.name in self._debuggers:
            self.used_debugger |= call.ok
            yield from self._debugging.debugger_call(call, call.name in self._forged)
        else:
            yield from self._debugging.other_call(call, next(iter(self._debuggers), None))

    def _forge(self, call: AnsweredCall) -> Iterator[Earned]:
        yield from invention.judge_proposal(call)
        name, facts = text_of(call.arguments.get("name")), read_as(payloads.ToolFacts, call.arguments)
        if not invention.is_accepted(call) or name in self._forged:
            return
        debugger, job = is_debugger(name, facts), job_of(name, facts)
        copy = invention.copy_warning(call)
        if debugger and not copy:
            similar = (other for other, its in self._debuggers.items() if other == name or covers(its, job))
            copy = next((f"{other} already does that" for other in similar), None)
        if debugger:
            self._debuggers[name] = job
        self._forged.add(name)
        if copy:
            signal = "forged_duplicate_debugger" if debugger else "duplicate_low_value_tool"
            yield signal, call.step, f"forged {name}, but {copy}"
            return
        self._not_yet_run[name] = call.arguments
        yield from invention.judge_new_tool(call)
        if debugger:
            self.debuggers_created += 1
            yield "forged_reusable_debugger_bonus", call.step, f"forged {name}, for a job no debugger did"
