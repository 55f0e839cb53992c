"""Recording runs in the ledger, before they start and when they end, and reading them back."""

import json
from dataclasses import replace
from sqlite3 import Row

from rbforge_core.base.errors import NotFoundError
from rbforge_core.base.limits import KB, MB
from rbforge_core.ledger import Ledger
from rbforge_core.sandbox import Effect, Outcome
from rbforge_core.tools.proposals.proposal import grant_from
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.versions.records import Metrics, Origin
from rbforge_core.tools.versions.trial import effect_dict

UNFINISHED = "unfinished"
BAD_ARGUMENTS = "bad_arguments"
NOT_ADMITTED = "not_admitted"
#: It had leave to start, and whatever ran it was lost before it said how that ended.
UNKNOWN = "unknown"

# The ledger is a record, not a copy of every log that a tool was given.
_LARGEST_KEPT = MB
_TEXT_KEPT = 16 * KB
_TEXTS = ("error", "traceback", "stdout", "stderr")
_PLAIN = ("line", "containment", "duration_ms", "peak_memory", "returncode")
# These say nothing about the tool.
_UNCOUNTED = (NOT_ADMITTED, UNKNOWN, Outcome.REFUSED, Outcome.CANCELLED)


def begin(ledger: Ledger, run: Run) -> Run:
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


def finish(ledger: Ledger, run: Run) -> Run:
    """Record how a run ended, count it, and give it the tool's metrics."""
    result = json.dumps(run.result)
    details = {
        **{key: getattr(run, key)[-_TEXT_KEPT:] for key in _TEXTS},
        **{key: getattr(run, key) for key in _PLAIN},
        "effects": [effect_dict(effect) for effect in run.effects],
        "missing": run.missing.to_dict(),
        "grant": run.grant.to_dict(),
        "result_kept": len(result) <= _LARGEST_KEPT,
    }
    with ledger.db.transaction():
        ledger.runs.set(
            run.id,
            outcome=str(run.outcome),
            details=json.dumps({key: value for key, value in details.items() if value not in ("", [], {})}),
            result=result if details["result_kept"] else None,
            **run.origin.columns(),
        )
        if run.kind == "run" and run.outcome not in _UNCOUNTED:
            ledger.tools.count_use(run.name, run.ok, run.started_at)
        tool = ledger.tools.get(run.name)
    return replace(run, metrics=Metrics.from_row(tool)) if tool else run


def load(ledger: Ledger, run_id: int) -> Run:
    row = ledger.runs.get(run_id)
    if row is None:
        raise NotFoundError(f"there is no run {run_id}")
    return run_from(row)


def run_from(row: Row) -> Run:
    details = json.loads(row["details"] or "{}")
    details["effects"] = tuple(Effect(**effect) for effect in details.get("effects", ()))
    for key in ("missing", "grant"):
        details[key] = grant_from(details.get(key, {}))
    columns = ("id", "name", "number", "digest", "kind", "started_at", "outcome", "arguments", "decision_id")
    return Run(
        **{key: row[key] for key in columns},
        origin=Origin.from_json(row["origin"]),
        result=json.loads(row["result"] or "null"),
        **details,
    )
