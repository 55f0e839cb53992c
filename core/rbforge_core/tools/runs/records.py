"""The record of one call of a version."""

from dataclasses import dataclass, field
from enum import StrEnum

from rbforge_core.base.data import Json
from rbforge_core.sandbox import Execution, Grant, Outcome
from rbforge_core.tools.versions.records import NO_ORIGIN, Metrics, Origin

NOT_STARTED = "not started"


class RunKind(StrEnum):
    """Why a version was called."""

    RUN = "run"  # the active version, under its grant
    TRIAL = "trial"  # a person trying any version
    REHEARSAL = "rehearsal"  # any version under a grant, with its writes staged
    TEST = "test"  # the forge's test
    CASE = "case"  # a saved case, tried with that test
    FUZZ = "fuzz"
    EVAL = "eval"  # the shipped triage tool, on a case of the debugger eval

    @property
    def needs_admission(self) -> bool:
        """Whether the version must be the active one."""
        return self is RunKind.RUN

    @property
    def is_counted(self) -> bool:
        """Whether it counts in the tool's metrics."""
        return self is RunKind.RUN

    @property
    def is_tryout(self) -> bool:
        """Whether its purpose is to see what the version does, so that all that it tries is reported."""
        return self not in (RunKind.RUN, RunKind.EVAL)


@dataclass(frozen=True, kw_only=True)
class Run(Execution):
    """An execution, with what was called, by whom and under which approval."""

    id: int = 0
    name: str
    number: int | None
    digest: str
    kind: RunKind
    started_at: str
    arguments: str | None
    """JSON. None if it was too large to keep; only its start in a list of runs."""
    decision_id: int | None = None
    origin: Origin = NO_ORIGIN
    grant: Grant = field(default_factory=Grant)
    outcome: Outcome = Outcome.UNFINISHED
    containment: str = NOT_STARTED
    returncode: int = 1
    result_kept: bool = True
    metrics: Metrics = field(default_factory=Metrics)
    """The tool's metrics just after this run."""
    notice: str = ""
    """Why the tool's latest version was rejected, for the caller to pass on."""

    @property
    def ok(self) -> bool:
        return self.outcome == Outcome.OK

    def to_dict(self) -> Json:
        """As `run_forged_tool` returns it."""
        optional = {
            "stdout": self.stdout,
            "traceback": self.traceback,
            "missing_grant": self.missing.to_dict(),
            "worker": self.origin.worker,
            "notice": self.notice,
            "staging": self.staging,
            "caveats": list(self.caveats),
            "skipped": list(self.skipped),
        }
        if self.kind is RunKind.REHEARSAL:
            record = super().to_dict()
            effects = {key: record[key] for key in ("changes", "requests", "programs")}
        else:
            effects = {}
        return (
            {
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
            }
            | effects
            | {key: value for key, value in optional.items() if value}
        )
