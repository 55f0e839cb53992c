"""The record of one call of a version."""

from dataclasses import dataclass, field
from typing import Any

from rbforge_core.sandbox import Effect, Grant, Outcome
from rbforge_core.tools.versions.records import NO_ORIGIN, Metrics, Origin


@dataclass(frozen=True)
class Run:
    """One call of a version."""

    id: int
    name: str
    number: int | None
    digest: str
    kind: str
    """`run` for the active version; else `trial`, `test`, `case` or `fuzz`."""
    started_at: str
    outcome: str
    """A sandbox `Outcome`, or `bad_arguments`, `not_admitted` or `unfinished`."""
    arguments: str | None
    """JSON. None if it was too large to keep; only its start in a list of runs."""
    decision_id: int | None = None
    origin: Origin = NO_ORIGIN
    result: Any = None
    result_kept: bool = True
    error: str = ""
    line: int | None = None
    traceback: str = ""
    stdout: str = ""
    stderr: str = ""
    effects: tuple[Effect, ...] = ()
    missing: Grant = field(default_factory=Grant)
    grant: Grant = field(default_factory=Grant)
    containment: str = "not started"
    duration_ms: float = 0.0
    peak_memory: int = 0
    returncode: int = 1
    metrics: Metrics = field(default_factory=Metrics)
    """The tool's metrics just after this run."""
    notice: str = ""
    """A reviewer's word for the caller: why the latest version was rejected."""

    @property
    def ok(self) -> bool:
        return self.outcome == Outcome.OK

    def to_dict(self) -> dict[str, Any]:
        """As `run_forged_tool` returns it."""
        extras = {"stdout": self.stdout, "traceback": self.traceback, "missing_grant": self.missing.to_dict()}
        return {
            "ok": self.ok,
            "name": self.name,
            "section_path": f"tools.custom.{self.name}",
            "result": self.result,
            "error": self.error,
            "metrics": self.metrics.to_dict(),
            "outcome": str(self.outcome),
            "run_id": self.id,
            "version": self.number,
            "containment": self.containment,
            "duration_ms": round(self.duration_ms, 2),
            **{
                key: value
                for key, value in (extras | {"worker": self.origin.worker, "notice": self.notice}).items()
                if value
            },
        }
