"""Choosing levels under the active habits, and what to do when those contradict each other."""

from collections.abc import Sequence
from typing import NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.strand.engine.solving import LevelChoice, Solver
from rbforge_core.strand.persona.model import Constraint, Habit, Persona, Weights


class StanceDecision(NamedTuple):
    """`kept` is the active habits less those that yielded; `rules` are theirs."""

    choices: list[LevelChoice]
    active: list[Habit]
    kept: list[Habit]
    rules: tuple[Constraint, ...]
    bound: list[Habit]
    yielded: list[str]
    conflict: list[str]

    @property
    def status(self) -> str:
        return "fallback" if self.conflict else "ok"

    @property
    def escalate(self) -> str | None:
        if self.conflict:
            return f"habit conflict: no stance obeys {' + '.join(self.conflict)}"
        if self.yielded:
            return f"habit conflict resolved by priority: {' + '.join(self.yielded)} yielded"
        return None


def decide(
    persona: Persona, solver: Solver, weights: Sequence[Weights], facts: Json, prev: Json
) -> StanceDecision:
    """`facts` is what conditions may test; a sense that was not read is not in it."""
    active = [habit for habit in persona.habits if _is_active(habit, facts)]
    rules_of = {habit.id: _rules(persona, habit, prev) for habit in active}
    kept = active
    yielded: list[str] = []
    while True:
        rules = tuple([rule for habit in kept for rule in rules_of[habit.id]])
        if choices := solver.solve(weights, rules):
            free = [choice.free for choice in choices]
            bound = [habit for habit in kept if not all(rule.holds(free) for rule in rules_of[habit.id])]
            return StanceDecision(choices, active, kept, rules, bound, yielded, [])
        conflict = _smallest_conflict(solver, kept, rules_of)
        if not persona.yields:
            names = [habit.id for habit in conflict]
            return StanceDecision(_fallback(persona), active, kept, rules, [], [], names)
        weakest = min(reversed(conflict), key=lambda habit: habit.priority)
        yielded.append(weakest.id)
        kept = [habit for habit in kept if habit is not weakest]


def _is_active(habit: Habit, facts: Json) -> bool:
    return not habit.when or all(key in facts and test(facts[key]) for key, test in habit.when)


def _rules(persona: Persona, habit: Habit, prev: Json) -> tuple[Constraint, ...]:
    limits = []
    for at, by_previous in habit.limits:
        of = persona.variables[at]
        is_step = of.kind == "step"
        level = prev["agenda"].index(of.id.removeprefix("step.")) if is_step else of.levels.index(prev[of.id])
        limits.append(by_previous[level])
    return (*limits, *habit.rules)


def _smallest_conflict(
    solver: Solver, habits: list[Habit], rules_of: dict[str, tuple[Constraint, ...]]
) -> list[Habit]:
    conflict = habits
    for habit in habits:
        others = [other for other in conflict if other is not habit]
        if not solver.allows([rule for other in others for rule in rules_of[other.id]]):
            conflict = others
    return conflict


def _fallback(persona: Persona) -> list[LevelChoice]:
    return [
        LevelChoice(
            of.fallback, of.fallback, tuple(int(level == of.fallback) for level in range(len(of.levels)))
        )
        for of in persona.variables
    ]
