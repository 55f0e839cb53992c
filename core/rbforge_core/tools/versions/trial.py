"""How a version did in its test."""

from dataclasses import dataclass
from typing import Self

from rbforge_core.base.data import Json
from rbforge_core.sandbox import Execution, Outcome

# `problem` and `stderr` say what a reviewer needs of these.
_NOT_STORED = ("result", "error", "line", "traceback", "peak_memory")


@dataclass(frozen=True)
class CaseResult:
    """How a version did on one saved case."""

    name: str
    verdict: str
    """`passed`, `broken` or `needs grant`."""
    detail: str = ""


@dataclass(frozen=True, kw_only=True)
class Trial(Execution):
    """What a version did with its sample arguments and no grant, and how it did on the saved cases."""

    arguments: str
    """JSON, clipped."""
    problem: str
    """Why the test did not pass; empty if it did."""
    cases: tuple[CaseResult, ...] = ()

    @property
    def refused(self) -> bool:
        """Whether the sandbox kept it from something."""
        return self.outcome == Outcome.BLOCKED or bool(self.missing)

    @property
    def was_not_run(self) -> bool:
        return self.outcome == Outcome.REFUSED

    @property
    def objection(self) -> str:
        """Why no rule may admit the version; empty if the test and the saved cases passed."""
        broken = [case.name for case in self.cases if case.verdict == "broken"]
        return self.problem or (f"it breaks the saved case {', '.join(broken)}" if broken else "")

    def to_dict(self) -> Json:
        stored = {key: value for key, value in super().to_dict().items() if key not in _NOT_STORED}
        return stored | {"cases": [dict(vars(case)) for case in self.cases]}

    @classmethod
    def from_dict(cls, values: Json) -> Self:
        return super().from_dict(values | {"cases": tuple(CaseResult(**case) for case in values["cases"])})
