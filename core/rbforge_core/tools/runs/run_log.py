"""Recording runs in the ledger, before they start and when they end, and reading them back."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import NotFoundError
from rbforge_core.base.limits import KB, MB
from rbforge_core.base.private_arguments import PrivateArguments
from rbforge_core.base.private_values import PrivateValues
from rbforge_core.ledger import Ledger, retention
from rbforge_core.ledger.runs import RunRow
from rbforge_core.sandbox import Execution, Grant, Outcome
from rbforge_core.tools.runs.permits import Permit
from rbforge_core.tools.runs.records import NOT_STARTED, Run, RunKind
from rbforge_core.tools.versions.records import NO_ORIGIN, Metrics, Origin

# The ledger is a record, not a copy of every log that a tool was given.
_LARGEST_KEPT = MB
_TEXT_KEPT = 16 * KB
# These say nothing about the tool, so its metrics leave them out.
_UNCOUNTED = (
    Outcome.NOT_ADMITTED,
    Outcome.UNKNOWN,
    Outcome.REFUSED,
    Outcome.CANCELLED,
    Outcome.REVOKED,
    Outcome.DENIED,
    Outcome.NOT_APPLIED,
)
# The ledger's size is checked after every large run, and once in this many small ones.
_CHECK_EVERY = 32


def new_run(permit: Permit, arguments: str | None, origin: Origin = NO_ORIGIN) -> Run:
    """A run that is not in the ledger yet."""
    private = PrivateValues()
    if arguments and (marked := PrivateArguments(permit.proposal.schema)):
        given = json.loads(arguments)
        private.add(marked.values(given))
        arguments = json.dumps(private.mask(marked.masked(given)), ensure_ascii=False, separators=(",", ":"))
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
        private=private,
    )


def add(ledger: Ledger, run: Run) -> Run:
    """Record a run that is about to start, and give it its id."""
    kept = run.arguments if run.arguments and len(run.arguments) <= _LARGEST_KEPT else None
    with ledger.db.recording_runs():
        run_id = ledger.runs.add(
            name=run.name,
            digest=run.digest,
            kind=run.kind,
            decision_id=run.decision_id,
            started_at=run.started_at,
            arguments=kept,
            **run.origin.columns(),
        )
        if run.origin.conversation and run.origin.call and run.kind == RunKind.RUN:
            ledger.conversations.set_call(run.origin.conversation, run.origin.call, run_id=run_id)
    return replace(run, id=run_id)


def note_snapshot(ledger: Ledger, run: Run, keys: list[str]) -> None:
    """Name what the undo store has from before a run, which is needed if its process is killed."""
    ledger.runs.set(run.id, details=json.dumps({"kept": keys, "grant": run.grant.to_dict()}))


def finish(ledger: Ledger, run: Run, execution: Execution) -> Run:
    """Record how a run ended, count it, and give it the tool's metrics."""
    run = replace(run, **vars(execution))
    details = (run.masked().execution() if run.private else execution).to_dict()
    outcome, result = details.pop("outcome"), json.dumps(details.pop("result"))
    result_kept = len(result) <= _LARGEST_KEPT
    details |= {"grant": run.grant.to_dict(), "result_kept": result_kept}
    kept = {
        key: value[-_TEXT_KEPT:] if isinstance(value, str) else value
        for key, value in details.items()
        if value not in ("", [], {})
    }
    stored = json.dumps(kept)
    with ledger.db.recording_runs():
        ledger.runs.set(
            run.id,
            outcome=outcome,
            details=stored,
            result=result if result_kept else None,
            **run.origin.columns(),
        )
        if run.kind.is_counted and outcome not in _UNCOUNTED:
            ledger.tools.count_use(run.name, outcome == Outcome.OK, run.started_at)
        tool = ledger.tools.get(run.name)
        if run.id % _CHECK_EVERY == 0 or len(stored) + len(result) + len(run.arguments or "") > _TEXT_KEPT:
            retention.keep_within_limit(ledger.db)
    return replace(run, metrics=Metrics.from_row(tool)) if tool else run


def erase_dropped() -> None:
    """Erase what was kept for undoing the runs that have been dropped from a ledger."""
    if retention.undo_sweep_is_due():
        from rbforge_core.tools.undo.store import UndoStore

        with suppress(OSError):
            UndoStore().sweep()


def unrecorded(run: Run, execution: Execution, cause: Exception) -> Run:
    """A run whose end the ledger could not take. It stays `unfinished` there."""
    notice = f"this run's result was not recorded: {cause}"
    return replace(
        run, **vars(execution), recorded=False, notice="; ".join(filter(None, (notice, run.notice)))
    )


def give_up(ledger: Ledger, run: Run, outcome: Outcome, error: str) -> Run:
    """End a run for which no sandbox has reported."""
    containment = "unknown" if outcome is Outcome.UNKNOWN else NOT_STARTED
    return finish(ledger, run, Execution(outcome, error=error, containment=containment, returncode=1))


def load(ledger: Ledger, run_id: int) -> Run:
    row = ledger.runs.get(run_id)
    if row is None:
        raise NotFoundError(f"there is no run {run_id}; `rbforge runs list` lists them")
    return run_from(row)


def recent(ledger: Ledger, folder: Path, name: str | None, limit: int, path: str | None) -> list[Run]:
    """`path` is a file or folder, absolute or from the workspace `folder`, or `section:PATH`."""
    spellings = _spellings(path, os.path.realpath(folder)) if path else set()
    return [run_from(row) for row in ledger.runs.recent(name, limit, spellings)]


def _spellings(path: str, workspace: str) -> set[str]:
    """How `changes` may name a path. If it is a link, both it and what it leads to count."""
    from rbforge_core.sandbox.changes import shown_path

    if path.startswith("section:"):
        return {path}
    folder, name = os.path.split(os.path.normpath(os.path.join(workspace, path)))
    places = {os.path.join(os.path.realpath(folder), name), os.path.realpath(os.path.join(folder, name))}
    names = {shown_path(place, workspace) for place in places}
    return (names | {""}) if any(Path(workspace).is_relative_to(place) for place in places) else names


def run_from(row: RunRow) -> Run:
    values = row._asdict() | json.loads(row.details or "{}")
    values["kind"] = RunKind(row.kind)
    values["is_held"] = bool(row.is_held)
    values["origin"] = Origin.from_json(row.origin)
    values["result"] = json.loads(row.result or "null")
    values["grant"] = Grant.from_dict(values.get("grant", {}))
    return Run.from_dict(values)
