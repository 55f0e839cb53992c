"""How a version did in its test."""

from dataclasses import asdict, dataclass, field
from typing import Any

from rbforge_core.sandbox import Effect, Grant, Outcome
from rbforge_core.tools.proposals.proposal import grant_from


@dataclass(frozen=True)
class CaseResult:
    """How a version did on one saved case."""

    name: str
    verdict: str
    """`passed`, `broken` or `needs grant`."""
    detail: str = ""


@dataclass(frozen=True)
class Trial:
    """What a version did with its sample arguments and no grant, and how it did on the saved cases."""

    arguments: str
    """JSON, clipped."""
    outcome: str
    problem: str
    """Why the test did not pass; empty if it did."""
    containment: str = ""
    duration_ms: float = 0.0
    returncode: int = 1
    stdout: str = ""
    stderr: str = ""
    effects: tuple[Effect, ...] = ()
    missing: Grant = field(default_factory=Grant)
    cases: tuple[CaseResult, ...] = ()

    @property
    def refused(self) -> bool:
        """Whether the sandbox kept it from something."""
        return self.outcome == Outcome.BLOCKED or bool(self.missing)

    def to_dict(self) -> dict[str, Any]:
        return {
            **vars(self),
            "effects": [effect_dict(effect) for effect in self.effects],
            "missing": self.missing.to_dict(),
            "cases": [asdict(case) for case in self.cases],
        }

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Trial":
        rebuilt: dict[str, Any] = {
            "effects": tuple(Effect(**effect) for effect in values["effects"]),
            "missing": grant_from(values["missing"]),
            "cases": tuple(CaseResult(**case) for case in values["cases"]),
        }
        return cls(**values | rebuilt)


def effect_dict(effect: Effect) -> dict[str, Any]:
    return {key: getattr(effect, key) for key in ("key", "target", "allowed", "detail")}
