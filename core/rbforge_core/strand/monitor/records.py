"""What the reader gives. All text in these records is untrusted and has not been made visible."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.strand.security import Passage


@dataclass(frozen=True)
class Fault:
    line: int
    message: str


@dataclass(frozen=True)
class Overview:
    """A strand as a whole. `chain_to` and `replay_to` are the last events that each check has passed."""

    path: Path
    exists: bool = False
    problem: str | None = None
    persona: str = ""
    version: str = ""
    seed: Any = None
    engine: str = ""
    origin: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    modified: float | None = None
    lines: int = 0
    events: int = 0
    status: str = "active"
    unfinished: bool = False
    chain_to: int = 0
    replay_to: int = 0
    from_checkpoint: int = 0
    progress: float = 1
    done: bool = True
    broken: Fault | None = None
    unsupported: Fault | None = None

    @property
    def badge(self) -> str:
        """How far the strand can be trusted, in one phrase."""
        if self.broken:
            return f"broken at line {self.broken.line}: {self.broken.message}"
        if not self.origin:
            return self.problem or f"waiting for {self.path.name}"
        if self.unsupported and self.done:
            return (
                f"chain intact, not replayed (line {self.unsupported.line} uses {self.unsupported.message})"
            )
        if not self.done:
            return f"chain ok to {self.chain_to} | replay ok to {self.replay_to} ({self.progress:.0%})"
        return f"verified from checkpoint {self.from_checkpoint}" if self.from_checkpoint else "verified"


@dataclass(frozen=True)
class Row:
    """A line after the header. `changed` marks an event whose levels or active habits are new."""

    index: int
    kind: str
    summary: str
    n: int | None = None
    hours: float = 0
    levels: Mapping[str, str] | None = None
    habits: tuple[str, ...] = ()
    changed: bool = False
    alert: bool = False
    link: str | None = None
    fault: str | None = None

    @property
    def line(self) -> int:
        return self.index + 2


@dataclass(frozen=True)
class Odds:
    """A trait or mood. A mood's `history` is its expected level at each recent event, from -1 to 1."""

    id: str
    levels: tuple[str, ...]
    odds: tuple[float, ...]
    level: str
    previous: str
    phrase: str
    history: tuple[float, ...] = ()


@dataclass(frozen=True)
class Gauge:
    """An input or a history count. Flags and levels have no `most`."""

    id: str
    value: Any
    most: float | None


@dataclass(frozen=True)
class SenseView:
    """A reading, if there was one, and the normal that it was judged against, in the sense's own unit."""

    id: str
    unit: str
    raw: Any
    z: float | None
    mean: float
    deviation: float
    n: int
    drifted: bool
    noticed: bool
    history: tuple[float | None, ...]


@dataclass(frozen=True)
class Learned:
    id: str
    levels: tuple[str, ...]
    weights: tuple[float, ...]
    cap: float


@dataclass(frozen=True)
class Detail:
    """What only a replay can show of an event."""

    traits: tuple[Odds, ...]
    moods: tuple[Odds, ...]
    inputs: tuple[Gauge, ...]
    senses: tuple[SenseView, ...]
    active: tuple[str, ...]
    bound: tuple[str, ...]
    yielded: tuple[str, ...]
    conflict: tuple[str, ...]
    violations: int
    learned: tuple[Learned, ...]
    agenda: tuple[str, ...]
    line: str
    why: str
    status: str
    escalate: str | None


@dataclass(frozen=True)
class EventView:
    """An event with its logged digests. Without `detail`, `note` says why there is none."""

    row: Row
    inputs: Json
    state: str
    stance: str
    passages: tuple[Passage, ...]
    detail: Detail | None
    note: str
