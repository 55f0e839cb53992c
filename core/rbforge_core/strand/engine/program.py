"""The text of the program that a turn solves. It is built only because the stance holds its hash."""

import math
from collections.abc import Sequence
from functools import lru_cache

from rbforge_core.strand.canonical import compact, sha256
from rbforge_core.strand.persona.compiling import linked
from rbforge_core.strand.persona.model import Constraint, Coupling, Persona, Weights
from rbforge_core.strand.persona.rules import RULE_KINDS

# Every name that probbit gives to the method it chose. All of them are exact.
TIERS = ("enumerate", "forest", "components", "frontier", "occupancy")
# Each variable comes twice; its `free.` twin is under no habit.
_TWINS = ("", "free.")


class ProgramText:
    """Keeps the parts of the text that no event changes."""

    def __init__(self, persona: Persona, seed: int) -> None:
        self._persona = persona
        variables = persona.variables
        self._tokens = [[of.token(level) for level in range(len(of.levels))] for of in variables]
        self._values = sorted(set().union(*self._tokens))
        self._openings = [
            f'{of.id}","allowed":{compact(tokens)},"h":{{'
            for of, tokens in zip(variables, self._tokens, strict=True)
        ]
        title = compact(f"probbit persona {persona.name} {persona.version} seed {seed} turn ")[:-1]
        self._start = f'{{"probbit_ir":1,"comment":{title}'
        self._middle = f'","values":{compact(self._values)},"vars":[{{"id":"'
        self._pairs = [self._pair(coupling, twin) for twin in _TWINS for coupling in persona.couplings]
        self._small = math.prod(len(of.levels) for of in variables) ** 2 <= persona.exact_limit
        trees = linked(len(variables), (coupling[:2] for coupling in persona.couplings))
        self._forest = not persona.steps and len(persona.couplings) == len(variables) - len(trees)
        self._variable = lru_cache(16 * len(variables))(self._variable_text)
        self._ending = lru_cache(64)(self._ending_text)

    def tier(self, rules: Sequence[Constraint]) -> str:
        return "enumerate" if self._small else "forest" if self._forest and not rules else "components"

    def digest(
        self, turn: int, habits: Sequence[str], weights: Sequence[Weights], rules: tuple[Constraint, ...]
    ) -> str:
        variables = list(map(self._variable, range(len(weights)), weights))
        own, free = ',{"id":"'.join(variables), ',{"id":"free.'.join(variables)
        text = (
            f"{self._start}{turn}; active habits: {', '.join(habits) or 'none'}"
            f'{self._middle}{own},{{"id":"free.{free}]{self._ending(rules)}}}'
        )
        return sha256(text.encode())

    def _variable_text(self, at: int, weights: Weights) -> str:
        cells = [
            f'"{token}":{weight!r}' for token, weight in zip(self._tokens[at], weights, strict=True) if weight
        ]
        return f"{self._openings[at]}{','.join(cells)}}}}}"

    def _ending_text(self, rules: tuple[Constraint, ...]) -> str:
        lists = {"pairs": self._pairs} | {
            kind: [rule.text for rule in rules if rule.kind == kind] for kind in RULE_KINDS
        }
        if steps := self._persona.steps:
            own, free = (compact({"vars": [f"{twin}step.{step}" for step in steps]}) for twin in _TWINS)
            lists["all_different"] = [own, *lists["all_different"], free]
        return "".join(f',"{kind}":[{",".join(texts)}]' for kind, texts in lists.items() if texts)

    def _pair(self, coupling: Coupling, twin: str) -> str:
        cells = {
            (row, column): cell
            for row, line in zip(self._tokens[coupling.first], coupling.cells, strict=True)
            for column, cell in zip(self._tokens[coupling.second], line, strict=True)
        }
        first, second = (twin + self._persona.variables[at].id for at in coupling[:2])
        table = [[cells.get((row, column), 0) for column in self._values] for row in self._values]
        return compact({"i": first, "j": second, "table": table})
