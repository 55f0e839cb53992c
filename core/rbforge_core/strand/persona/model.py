"""A compiled persona. Variables and levels are referred to by position."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from rbforge_core.base.data import Json

Weights = tuple[float, ...]
# For each variable that it moves, a weight for each level.
Effect = tuple[tuple[int, Weights], ...]
# The level of each variable; a rule reads only those in its scope.
Assignment = Sequence[int] | Mapping[int, int]


def centred(count: int) -> Weights:
    """Levels spread evenly from -1 to 1."""
    return tuple(2 * level / (count - 1) - 1 for level in range(count))


class StanceVariable(NamedTuple):
    """A trait, a mood, or an agenda step, whose levels are slots."""

    id: str
    kind: str
    levels: tuple[str, ...]
    base: Weights
    fallback: int
    spread: float = 0
    say: tuple[str, ...] = ()
    inertia: float = 0
    half_life_hours: float | None = None

    def token(self, level: int) -> str:
        """What the program text calls a level."""
        return f"{'s' if self.kind == 'step' else 'l'}{level}"


class Coupling(NamedTuple):
    first: int
    second: int
    cells: tuple[Weights, ...]


class Input(NamedTuple):
    """`effects` and `say` are keyed by level; a flag or a number has the one key None."""

    id: str
    kind: str
    levels: tuple[str, ...]
    most: float
    default: Any
    spread: float
    effects: Mapping[str | None, Effect]
    say: Mapping[str | None, str]


class History(NamedTuple):
    id: str
    of: str
    kind: str
    window: int
    cap: int
    effect: Effect
    say: str


class Sense(NamedTuple):
    """`range` is None for a flag. `mean` and `var` are the prior's."""

    id: str
    unit: str
    range: tuple[float, float] | None
    log_scale: bool
    sources: tuple[str, ...]
    mean: float
    var: float
    drift_cap: float
    var_cap: float
    var_floor: float
    half_life: float
    zcap: float
    dead_zone: float
    spreads: Mapping[str, float]
    effect: Effect
    say: str


class Constraint(NamedTuple):
    """A habit's rule. `text` is how the program text spells it, in the list named `kind`."""

    kind: str
    text: str
    scope: tuple[int, ...]
    holds: Callable[[Assignment], bool]


class Habit(NamedTuple):
    """`limits` has, for each variable in `then`, the rule that applies after each previous level."""

    id: str
    when: tuple[tuple[str, Callable[[Any], bool]], ...]
    limits: tuple[tuple[int, tuple[Constraint, ...]], ...]
    rules: tuple[Constraint, ...]
    say: str
    priority: float


class Learning(NamedTuple):
    flags: tuple[str, ...]
    traits: tuple[int, ...]
    rate: float
    step_cap: float
    total_cap: float


class Wording(NamedTuple):
    max_tokens: int
    order: tuple[int, ...]
    prefix: str
    why_past: bool
    say_order: bool


class Persona(NamedTuple):
    """`variables` holds the traits, then the moods, then the steps; `groups` are those solved together."""

    document: Json
    digest: str
    name: str
    version: str
    seed: int
    variables: tuple[StanceVariable, ...]
    steps: tuple[str, ...]
    couplings: tuple[Coupling, ...]
    inputs: tuple[Input, ...]
    history: tuple[History, ...]
    senses: tuple[Sense, ...]
    habits: tuple[Habit, ...]
    learning: Learning | None
    reward_from: tuple[str, ...]
    yields: bool
    exact_limit: float
    wording: Wording
    groups: tuple[tuple[int, ...], ...]

    def reference(self) -> Json:
        """How a state, a stance and a header name this persona."""
        return {"name": self.name, "version": self.version, "digest": self.digest}
