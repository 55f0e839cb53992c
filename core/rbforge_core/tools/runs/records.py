"""The record of one call of a version."""

from dataclasses import dataclass, field, fields, replace
from enum import StrEnum

from rbforge_core.base.data import Json
from rbforge_core.base.private_values import PrivateValues
from rbforge_core.sandbox import Execution, Grant, Outcome
from rbforge_core.tools.versions.records import NO_ORIGIN, Metrics, Origin

NOT_STARTED = "not started"

# An execution's fields that hold our own words and measurements, and nothing that the tool said.
_NEVER_MASKED = (
    "outcome",
    "containment",
    "staging",
    "line",
    "duration_ms",
    "peak_memory",
    "returncode",
    "kept",
)


class RunKind(StrEnum):
    """Why a version was called."""

    RUN = "run"  # the active version, under its grant
    TRIAL = "trial"  # a person trying any version
    REHEARSAL = "rehearsal"  # any version under a grant, with its writes staged
    TEST = "test"  # the forge's test
    CASE = "case"  # a saved case, tried with that test
    FUZZ = "fuzz"
    EVAL = "eval"  # the shipped triage tool, on a case of the debugger eval
    UNDO = "undo"  # a person taking back a run's changes; no tool code runs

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
        return self not in (RunKind.RUN, RunKind.EVAL, RunKind.UNDO)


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
    """JSON, with private values masked. None if too large to keep; only its start in a list of runs."""
    decision_id: int | None = None
    origin: Origin = NO_ORIGIN
    grant: Grant = field(default_factory=Grant)
    outcome: Outcome = Outcome.UNFINISHED
    is_held: bool = False
    """Whether it waited for a person when it was read from the ledger."""
    containment: str = NOT_STARTED
    returncode: int = 1
    result_kept: bool = True
    metrics: Metrics = field(default_factory=Metrics)
    """The tool's metrics just after this run."""
    notice: str = ""
    """For the caller to pass on: why the latest version was rejected, or this run was not recorded."""
    recorded: bool = True
    """False if the ledger could not be told how the run ended."""
    private: PrivateValues = field(default_factory=PrivateValues, repr=False, compare=False)
    """The values of its private arguments. Only the caller may see them: store `masked()`."""

    @property
    def ok(self) -> bool:
        return self.outcome == Outcome.OK

    def masked(self) -> "Run":
        """The run as it may be stored: with no private value in its result, its output or its effects."""
        if not self.private:
            return self
        said = self.execution().to_dict()
        for key in said.keys() - _NEVER_MASKED:
            said[key] = self.private.mask(said[key], keys=key == "result")
        return replace(self, **vars(Execution.from_dict(said)), private=PrivateValues())

    def execution(self) -> Execution:
        return Execution(**{one.name: getattr(self, one.name) for one in fields(Execution)})

    def to_dict(self) -> Json:
        """As `run_forged_tool` returns it."""
        optional = {
            "stdout": self.stdout,
            "stderr": self.stderr,
            "traceback": self.traceback,
            "missing_grant": self.missing.to_dict(),
            "worker": self.origin.worker,
            "notice": self.notice,
            "staging": self.staging,
            "caveats": list(self.caveats),
            "skipped": list(self.skipped),
            "cannot_be_undone": self.no_undo,
            "overlapped": self.overlapped,
        }
        if self.grant or self.kind in (RunKind.REHEARSAL, RunKind.UNDO):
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
            | ({} if self.recorded else {"recorded": False})
            | {key: value for key, value in optional.items() if value}
        )
