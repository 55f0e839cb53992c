"""Exact solving: every assignment of each group of linked variables is scored.

A group is a grid with one axis for each variable, held as a flat list, so that whole-list operations do the
work. The agenda is a single axis of its orderings. Scores are whole millionths, which add exactly: a tie is
a true tie, and the first assignment in ascending level order wins it.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, permutations, product
from operator import add, itemgetter
from typing import NamedTuple

from rbforge_core.strand.canonical import tidy
from rbforge_core.strand.persona.model import Assignment, Constraint, Coupling, Persona, Weights

_BARRED = -math.inf
# About how many scores a persona keeps for the sets of habits that it has met.
_CACHED_CELLS = 100_000


class LevelChoice(NamedTuple):
    """A variable's level in the best assignment, its level without habits, and the odds of each level."""

    level: int
    free: int
    odds: Weights


class Solver:
    def __init__(self, persona: Persona) -> None:
        self._groups = [_Group(persona, members) for members in persona.groups]
        self._group_of = {at: group for group in self._groups for at in group.members}

    def allows(self, rules: Sequence[Constraint]) -> bool:
        """Whether any assignment obeys all of `rules`."""
        return all(max(group.fixed(own)) > _BARRED for group, own in self._shares(rules).items())

    def solve(self, weights: Sequence[Weights], rules: Sequence[Constraint]) -> list[LevelChoice] | None:
        """A choice for each variable, or None if the rules contradict each other."""
        shares = self._shares(rules)
        choices: dict[int, LevelChoice] = {}
        for group in self._groups:
            solved = group.solve(tuple([weights[at] for at in group.members]), shares.get(group, ()))
            if solved is None:
                return None
            choices.update(solved)
        return [choices[at] for at in range(len(weights))]

    def _shares(self, rules: Sequence[Constraint]) -> dict["_Group", tuple[Constraint, ...]]:
        shares: dict[_Group, tuple[Constraint, ...]] = {}
        for rule in rules:
            group = self._group_of[rule.scope[0]]
            shares[group] = (*shares.get(group, ()), rule)
        return shares


class _Axis(NamedTuple):
    """Each point gives a level to each of `members`."""

    members: tuple[int, ...]
    points: Sequence[tuple[int, ...]]


class _Group:
    def __init__(self, persona: Persona, members: tuple[int, ...]) -> None:
        self.members = members
        variables = persona.variables
        steps = tuple(at for at in members if variables[at].kind == "step")
        self._axes = [
            _Axis((at,), list(product(range(len(variables[at].levels))))) for at in members if at not in steps
        ]
        if steps:
            self._axes.append(_Axis(steps, list(permutations(range(len(steps))))))
        size = math.prod(len(axis.points) for axis in self._axes)
        self._coupled = [0.0] * size
        for coupling in persona.couplings:
            if coupling.first in members:
                self._coupled = self._plus(self._coupled, coupling[:2], _cell_score(coupling))
        # Few sets of habits ever occur, and the weights repeat in a group that has no mood.
        self.fixed = lru_cache(_CACHED_CELLS // (size * len(persona.groups)) + 1)(self._fixed)
        self.solve = lru_cache(64)(self._solve)

    def _fixed(self, rules: tuple[Constraint, ...]) -> list[float]:
        """The part of each score that does not depend on the weights."""
        scores = self._coupled
        for rule in rules:
            scores = self._plus(scores, rule.scope, _rule_score(rule))
        return scores

    def _solve(
        self, weights: tuple[Weights, ...], rules: tuple[Constraint, ...]
    ) -> dict[int, LevelChoice] | None:
        weighted = self._weighted(weights)
        scores = list(map(add, weighted, self.fixed(rules)))
        top = max(scores)
        if top == _BARRED:
            return None
        best = free = self._levels(scores.index(top))
        if rules:
            unruled = list(map(add, weighted, self._coupled))
            free = self._levels(unruled.index(max(unruled)))
        exp = math.exp
        odds = self._odds([exp((score - top) * 1e-6) for score in scores])
        return dict(zip(self.members, map(LevelChoice, best, free, odds), strict=True))

    def _weighted(self, weights: tuple[Weights, ...]) -> list[float]:
        rows = [[float(round(weight * 1e6)) for weight in row] for row in weights]
        last = self._axes[-1]
        if len(last.members) > 1:
            steps = rows[-len(last.members) :]
            rows[-len(steps) :] = [[sum(map(list.__getitem__, steps, point)) for point in last.points]]
        scores = rows.pop()
        for row in reversed(rows):
            scores = [weight + score for weight in row for score in scores]
        return scores

    def _levels(self, index: int) -> tuple[int, ...]:
        levels: tuple[int, ...] = ()
        for _, points in reversed(self._axes):
            index, point = divmod(index, len(points))
            levels = points[point] + levels
        return levels

    def _odds(self, masses: list[float]) -> list[Weights]:
        """Sums out one axis after another, so that each pass is over a smaller grid."""
        marginals = []
        for members, points in self._axes:
            if len(members) > 1:
                marginals += [_slot_masses(step, points, masses) for step in range(len(members))]
                break
            width = len(masses) // len(points)
            blocks = [masses[start : start + width] for start in range(0, len(masses), width)]
            marginals.append(list(map(sum, blocks)))
            masses = blocks[0]
            for block in blocks[1:]:
                masses = list(map(add, masses, block))
        total = sum(masses)
        return [
            tuple([tidy(math.floor(mass / total * 1e6 + 0.5) / 1e6) for mass in row]) for row in marginals
        ]

    def _plus(
        self, scores: list[float], scope: Sequence[int], term: Callable[[Assignment], float]
    ) -> list[float]:
        """`scores` plus a term that is worked out on its own axes only, and repeated along the others."""
        own = [axis for axis in self._axes if not set(axis.members).isdisjoint(scope)]
        members = [at for axis in own for at in axis.members]
        blocks = [
            [term(dict(zip(members, chain(*points), strict=True)))]
            for points in product(*(axis.points for axis in own))
        ]
        for axis in reversed(self._axes):
            count = len(axis.points)
            if axis in own:
                blocks = [list(chain(*blocks[at : at + count])) for at in range(0, len(blocks), count)]
            else:
                blocks = [block * count for block in blocks]
        return list(map(add, scores, blocks[0]))


def _cell_score(coupling: Coupling) -> Callable[[Assignment], float]:
    return lambda chosen: round(coupling.cells[chosen[coupling.first]][chosen[coupling.second]] * 1e6)


def _rule_score(rule: Constraint) -> Callable[[Assignment], float]:
    return lambda chosen: 0.0 if rule.holds(chosen) else _BARRED


def _slot_masses(step: int, orderings: Sequence[tuple[int, ...]], masses: list[float]) -> list[float]:
    totals = [0.0] * len(orderings[0])
    for slot, mass in zip(map(itemgetter(step), orderings), masses, strict=True):
        totals[slot] += mass
    return totals
