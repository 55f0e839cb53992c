"""A version's rehearsals: what was tried and why, and what came of it."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto

from rbforge_core.base.data import Json
from rbforge_core.sandbox import Grant
from rbforge_core.sandbox.records import RecordedRequest
from rbforge_core.tools.checks.finding import Finding
from rbforge_core.tools.runs.records import Run


class ProbeKind(Enum):
    """What a probe looks for."""

    OWN = auto()
    CASE = auto()
    CHOICE = auto()  # a boolean flipped, or another value of an enum
    CONSTANT = auto()
    FAILURE = auto()
    CLIMB = auto()
    OPTION = auto()
    SQL = auto()
    DATE = auto()


@dataclass(frozen=True)
class Probe:
    """One call to rehearse. `argument` is the one that was varied, and `value` what it was given."""

    kind: ProbeKind
    arguments: Json
    why: str
    argument: str = ""
    value: object = None
    line: int | None = None
    """The line of the source that suggested it."""
    folder: str = ""
    """The folder that a climbing path tries to leave."""
    clock: datetime | None = None
    replies: tuple[RecordedRequest, ...] = ()


@dataclass(frozen=True)
class Rehearsal:
    probe: Probe
    run: Run
    approved: Run | None = None
    """The approved version's rehearsal with the same arguments, under its own grant."""
    case: str | None = None
    passed: bool | None = None
    detail: str = ""
    """Why the case did not pass."""

    @property
    def arguments(self) -> Json:
        return self.probe.arguments

    @property
    def why(self) -> str:
        return self.probe.why

    def to_dict(self) -> Json:
        values = {"arguments": self.arguments, "why": self.why, **self.run.to_dict()}
        if self.case is not None:
            values |= {"case": self.case, "passed": self.passed, "detail": self.detail}
        if self.approved:
            values["approved"] = self.approved.to_dict()
        return values


@dataclass(frozen=True)
class Rehearsals:
    """All of a version's rehearsals so far. It is for a person only: never pass any of it to an agent."""

    items: tuple[Rehearsal, ...] = ()
    """The first has the proposal's own arguments."""
    planned: int = 0
    """More than `len(items)` while they go on, and after they were cancelled or ran out of time."""
    findings: tuple[Finding, ...] = ()
    left_out: Grant = field(default_factory=Grant)
    """The asked items that were not given: those outside the workspace, and those that cannot be granted."""
    tried: Grant = field(default_factory=Grant)
    """The asked items that the tool used or tried to use."""
    needed: Grant = field(default_factory=Grant)
    """What ordinary calls were refused, and the version does not ask for."""
    narrower: Grant | None = None
    """A smaller grant that would have served every ordinary call. None until they have all ended."""
    problem: str = ""
    """Why there are none, or why they stopped early."""

    def to_dict(self) -> Json:
        return {
            "rehearsals": [each.to_dict() for each in self.items],
            "rehearsal_problem": self.problem,
            "not_rehearsed": self.left_out.to_dict(),
            "narrower_grant": None if self.narrower is None else self.narrower.to_dict(),
        }
