"""Recording runs in the ledger, before they start and when they end, and reading them back."""

import json
from dataclasses import replace

from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import NotFoundError
from rbforge_core.base.limits import KB, MB
from rbforge_core.ledger import Ledger
from rbforge_core.ledger.runs import RunRow
from rbforge_core.sandbox import Execution, Grant, Outcome
from rbforge_core.tools.runs.permits import Permit
from rbforge_core.tools.runs.records import NOT_STARTED, Run, RunKind
from rbforge_core.tools.versions.records import NO_ORIGIN, Metrics, Origin

# The ledger is a record, not a copy of every log that a tool was given.
_LARGEST_KEPT = MB
_TEXT_KEPT = 16 * KB
# These say nothing about the tool, so its metrics leave them out.
_UNCOUNTED = (Outcome.NOT_ADMITTED, Outcome.UNKNOWN, Outcome.REFUSED, Outcome.CANCELLED)


def new_run(permit: Permit, arguments: str | None, origin: Origin = NO_ORIGIN) -> Run:
    """A run that is not in the ledger yet."""
    return Run(
        name=permit.proposal.name,
        number=permit.number,
        digest=permit.proposal.digest,
        kind=permit.kind,
        started_at=timestamp(),
        arguments=arguments,
        decision_id=permit.decision_id,
        origin=origin,
        grant=permit.grant,
        notice=permit.notice,
    )


def add(ledger: Ledger, run: Run) -> Run:
    """Record a run that is about to start, and give it its id."""
    kept = run.arguments if run.arguments and len(run.arguments) <= _LARGEST_KEPT else None
    run_id = ledger.runs.add(
        name=run.name,
        digest=run.digest,
        kind=run.kind,
        decision_id=run.decision_id,
        started_at=run.started_at,
        arguments=kept,
        **run.origin.columns(),
    )
    return replace(run, id=run_id)


def finish(ledger: Ledger, run: Run, execution: Execution) -> Run:
    """Record how a run ended, count it, and give it the tool's metrics."""
    details = execution.to_dict()
    outcome, result = details.pop("outcome"), json.dumps(details.pop("result"))
    result_kept = len(result) <= _LARGEST_KEPT
    details |= {"grant": run.grant.to_dict(), "result_kept": result_kept}
    kept = {
        key: value[-_TEXT_KEPT:] if isinstance(value, str) else value
        for key, value in details.items()
        if value not in ("", [], {})
    }
    with ledger.db.transaction():
        ledger.runs.set(
            run.id,
            outcome=outcome,
            details=json.dumps(kept),
            result=result if result_kept else None,
            **run.origin.columns(),
        )
        if run.kind.is_counted and outcome not in _UNCOUNTED:
            ledger.tools.count_use(run.name, outcome == Outcome.OK, run.started_at)
        tool = ledger.tools.get(run.name)
    return replace(run, **vars(execution), metrics=Metrics.from_row(tool) if tool else run.metrics)


def give_up(ledger: Ledger, run: Run, outcome: Outcome, error: str) -> Run:
    """End a run for which no sandbox has reported."""
    containment = "unknown" if outcome is Outcome.UNKNOWN else NOT_STARTED
    return finish(ledger, run, Execution(outcome, error=error, containment=containment, returncode=1))


def load(ledger: Ledger, run_id: int) -> Run:
    row = ledger.runs.get(run_id)
    if row is None:
        raise NotFoundError(f"there is no run {run_id}")
    return run_from(row)


def run_from(row: RunRow) -> Run:
    values = row._asdict() | json.loads(row.details or "{}")
    values["kind"] = RunKind(row.kind)
    values["origin"] = Origin.from_json(row.origin)
    values["result"] = json.loads(row.result or "null")
    values["grant"] = Grant.from_dict(values.get("grant", {}))
    return Run.from_dict(values)
