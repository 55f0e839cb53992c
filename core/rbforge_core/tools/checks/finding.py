"""One thing that a reviewer should look at."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")


@dataclass(frozen=True)
class Finding:
    """`part` is the proposal's field that it is in, and `line` counts from 1 within that part."""

    severity: Severity
    kind: str
    message: str
    part: str = "source"
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.part}{f' line {self.line}' if self.line else ''}: {self.message}"
