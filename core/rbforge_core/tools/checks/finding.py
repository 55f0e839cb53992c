"""One thing that a reviewer should look at."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")


@dataclass(frozen=True)
class Finding:
    """`part` is the proposal's field that it is in, and `line` counts from 1 within that part.

    `run_id` is the rehearsal that showed it. Such a finding is for a person only: never pass it to an agent.
    """

    severity: Severity
    kind: str
    message: str
    part: str = "source"
    line: int | None = None
    run_id: int | None = None

    def __str__(self) -> str:
        return f"{self.part}{f' line {self.line}' if self.line else ''}: {self.message}"


def by_severity(findings: Iterable[Finding]) -> list[Finding]:
    """The most severe first, and within a severity those that a rehearsal showed."""
    return sorted(
        findings,
        key=lambda f: (SEVERITIES.index(f.severity), not f.run_id, f.part != "source", f.part, f.line or 0),
    )
