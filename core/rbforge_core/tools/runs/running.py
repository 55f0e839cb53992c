"""Running a version: the approval is checked, the run is recorded, and only then does the sandbox start."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from threading import Event

from rbforge_core import sandbox
from rbforge_core.base.clock import timestamp
from rbforge_core.base.data import to_json
from rbforge_core.base.errors import InputError
from rbforge_core.base.limits import Limit
from rbforge_core.sandbox import Execution, Grant, Job
from rbforge_core.tools import schema
from rbforge_core.tools.checks import entry_point
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.runs import run_log
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.runs.sections import MemorySections
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.records import NO_ORIGIN, Origin, State, Version, state_of
from rbforge_core.tools.versions.registry import Registry

_PROBLEMS_SHOWN = 5
_WHOLE_FLOAT = re.compile(r"\.0[,\]}]")
_FROM_EXECUTION = (
    *("outcome", "result", "error", "line", "traceback", "stdout", "stderr", "effects", "missing"),
    *("containment", "duration_ms", "peak_memory", "returncode"),
)


@dataclass(frozen=True)
class Permit:
    """Leave to call one version with one grant, or the reason why there is none."""

    proposal: Proposal
    kind: str
    number: int | None = None
    grant: Grant = field(default_factory=Grant)
    decision_id: int | None = None
    refusal: str = ""
    notice: str = ""


@dataclass(frozen=True)
class Control:
    """How a caller bounds, watches and stops a call, and where the call came from."""

    timeout: float | None = None
    origin: Origin = NO_ORIGIN
    on_output: Callable[[str], None] | None = None
    cancel: Event | None = None
    observe: bool = False
    """Report what an active tool tries, as is always done for a trial."""

    def __post_init__(self) -> None:
        timeout = self.timeout
        if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
            raise InputError(f"the timeout must be a positive number of seconds, not {timeout!r}")


UNWATCHED = Control()

Elsewhere = Callable[[Run, Job], Run]
_elsewhere: ContextVar[Elsewhere | None] = ContextVar("elsewhere", default=None)


@contextmanager
def handed_to(elsewhere: Elsewhere) -> Iterator[None]:
    """Have `elsewhere` execute and finish each call that this thread makes in the block, forge tests too."""
    token = _elsewhere.set(elsewhere)
    try:
        yield
    finally:
        _elsewhere.reset(token)


def permit(registry: Registry, name: str) -> Permit:
    """What the ledger allows for a run of `name` at this moment."""
    row = registry.row(name)
    version = admissions.load_version(registry.ledger, row.version_id)
    objection = registry.objection(name)
    if refusal := _refusal(registry, state_of(row), version):
        if objection and objection != version.decision:
            refusal += f" ({objection})"
        return Permit(version.proposal, "run", version.number, refusal=f"{name} {refusal}")
    decision_id = version.decision.id if version.decision else None
    return Permit(
        version.proposal, "run", version.number, version.grant, decision_id, notice=str(objection or "")
    )


def trial_permit(version: Version, kind: str = "trial") -> Permit:
    """Leave to call any version with no grant."""
    try:
        admissions.check(version.proposal)
    except InputError as error:
        return Permit(
            version.proposal, kind, version.number, refusal=f"{version.name} fails the checks: {error}"
        )
    return Permit(version.proposal, kind, version.number)


def call(registry: Registry, permit: Permit, arguments: object, control: Control = UNWATCHED) -> Run:
    """Make one recorded call. Whatever the arguments are and the tool does, the answer is a Run."""
    run, job = begin(registry, permit, arguments, control)
    if job is None:
        return run
    if elsewhere := _elsewhere.get():
        return elsewhere(run, job)
    sections = MemorySections(registry) if permit.grant.sections else None
    execution = sandbox.execute(job, on_output=control.on_output, cancel=control.cancel, sections=sections)
    return finish(registry, run, execution)


def begin(
    registry: Registry, permit: Permit, arguments: object, control: Control = UNWATCHED
) -> tuple[Run, Job | None]:
    """Record a call and give the job for a sandbox, here or elsewhere. With no job, the run is over."""
    proposal = permit.proposal
    text, fault = _check_arguments(permit, arguments)
    run = Run(
        *(
            0,
            proposal.name,
            permit.number,
            proposal.digest,
            permit.kind,
            timestamp(),
            run_log.UNFINISHED,
            text,
        ),
        decision_id=permit.decision_id,
        origin=control.origin,
        grant=permit.grant,
        notice=permit.notice,
    )
    run = run_log.begin(registry.ledger, run)
    if permit.refusal or text is None or fault:
        outcome = run_log.NOT_ADMITTED if permit.refusal else run_log.BAD_ARGUMENTS
        return run_log.finish(
            registry.ledger, replace(run, outcome=outcome, error=permit.refusal or fault)
        ), None
    return run, Job(
        source=proposal.source,
        entry=entry_point(proposal),
        arguments=text,
        grant=permit.grant,
        workspace=registry.folder,
        timeout=control.timeout,
        observe=control.observe or permit.kind != "run",
        web=proposal.is_web,
        # So that a relative path is refused as the workspace's file, and not missed in the scratch folder.
        in_workspace=permit.kind != "run" and proposal.wants_power,
    )


def finish(registry: Registry, run: Run, execution: Execution) -> Run:
    """Record what the sandbox reported for a run that `begin` started."""
    return run_log.finish(
        registry.ledger, replace(run, **{key: getattr(execution, key) for key in _FROM_EXECUTION})
    )


def give_up(registry: Registry, run: Run, outcome: str, error: str) -> Run:
    """End a run that `begin` started and of which no sandbox has reported."""
    containment = "unknown" if outcome == run_log.UNKNOWN else run.containment
    return run_log.finish(
        registry.ledger, replace(run, outcome=outcome, error=error, containment=containment)
    )


def _check_arguments(permit: Permit, arguments: object) -> tuple[str | None, str]:
    """The arguments as JSON, if they can be written so, and what is wrong with them."""
    if not isinstance(arguments, dict):
        return None, f"the arguments must be a JSON object, not {type(arguments).__name__}"
    try:
        text = to_json(arguments, "the arguments object", Limit.ARGUMENTS)
    except InputError as error:
        return None, str(error)
    found = [] if permit.refusal else schema.problems(permit.proposal.schema, arguments)
    if not (found or permit.refusal) and _WHOLE_FLOAT.search(text):
        text = to_json(
            schema.with_integers(permit.proposal.schema, arguments), "the arguments", Limit.ARGUMENTS
        )
    more = f"; and {len(found) - _PROBLEMS_SHOWN} more" if len(found) > _PROBLEMS_SHOWN else ""
    return text, f"bad arguments: {'; '.join(map(str, found[:_PROBLEMS_SHOWN]))}{more}" if found else ""


def _refusal(registry: Registry, state: State, version: Version) -> str:
    match state:
        case State.ACTIVE:
            return ""
        case State.CHANGED:
            return "is CHANGED: its record was changed from outside, so it waits for review"
        case State.MISSING:
            damage = registry.damage()
            cause = (
                f"cannot be read: the memory file is damaged at {damage}"
                if damage
                else "has vanished from the memory file"
            )
            return f"{cause}; `rbforge doctor --repair` restores it"
        case State.FAILED:
            return f"failed when it was forged, so mend it and forge it again: {version.reason}"
        case State.REJECTED | State.REVOKED:
            return f"cannot run: {version.decision}"
        case State.EXPIRED if version.decision:
            return f"cannot run: its approval expired at {version.decision.expires_at}"
        case _:
            return f"is queued for review, and cannot run until a person approves it: {version.reason}"
