"""Erasing runs, so that their text is in no file of the state folder."""

import json
from collections import defaultdict
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from rbforge_core.agent.erasing import erase_calls
from rbforge_core.agent.events import Event
from rbforge_core.base.erased_text import ERASED
from rbforge_core.base.errors import NotFoundError, RefusedError
from rbforge_core.conversations.erasing import erase_conversation_calls
from rbforge_core.ledger import Ledger, retention
from rbforge_core.ledger.database import LedgerError
from rbforge_core.ledger.runs import RunRow
from rbforge_core.tools.store.backups import drop_older_copies
from rbforge_core.tools.store.project import Project
from rbforge_core.tools.undo import store
from rbforge_core.tools.versions.records import Origin


@dataclass(frozen=True)
class RunSelection:
    """The runs that meet every condition that is given. With none, that is all runs."""

    tool: str | None = None
    ids: Collection[int] = ()
    before: str | None = None
    """A timestamp."""


@dataclass
class Purged:
    runs: int = 0
    events: int = 0
    """How many events of goals had text erased from them."""
    calls: int = 0
    """How many calls of conversations had their arguments and results erased."""
    strands: set[str] = field(default_factory=set)
    """The strands of the conversations that made those runs and calls."""


def purge(project: Project, selection: RunSelection) -> Purged:
    """Erase from the project's ledger, and from the earlier ones that it has set aside or moved away from."""
    purged = Purged()
    _purge_one(project.ledger, selection, purged)
    # In the ledger of another place, the same numbers are other runs.
    folders = [project.folder, *([] if selection.ids else project.former_folders())]
    paths = {path for folder in folders for path in folder.path.glob("*.sqlite")}
    unreadable = []
    for path in sorted(paths - {project.ledger.path}):
        with closing((earlier := Ledger(path)).db):
            try:
                _purge_one(earlier, selection, purged)
            except LedgerError:
                unreadable.append(str(path))
    if not store.erase_unused():
        raise RefusedError(
            "the runs are erased, but not yet their copies of files: purge again once no tool runs"
        )
    if unreadable:
        raise LedgerError(
            f"the runs are erased from the ledger, but not from its old copy {', '.join(unreadable)}, which "
            "cannot be changed; delete that if you no longer need it"
        )
    if not purged.runs and selection.ids:
        raise NotFoundError(
            f"no such run was found: {', '.join(map(str, selection.ids))}; `rbforge runs list` lists them"
        )
    return purged


def _purge_one(ledger: Ledger, selection: RunSelection, purged: Purged) -> None:
    ledger.db.rows("PRAGMA secure_delete = ON")
    with ledger.db.transaction(durable=True):
        _erase(ledger, selection, purged)
    # Even if nothing was found, since an earlier purge may have been cut off before this step.
    retention.compact(ledger.db)
    if purged.runs:
        drop_older_copies(ledger)


def _erase(ledger: Ledger, selection: RunSelection, purged: Purged) -> None:
    matching = ledger.runs.matching(selection.tool, selection.ids, selection.before)
    ids = ledger.runs.with_repeats([run.id for run in matching])
    runs = ledger.runs.matching(None, ids, None) if ids else []
    by_goal: dict[str | None, list[RunRow]] = defaultdict(list)
    for run in runs:
        origin = Origin.from_json(run.origin)
        by_goal[origin.goal_id].append(run)
        if origin.strand:
            purged.strands.add(origin.strand)
    for goal in ledger.goals.recent(None):
        own = by_goal[goal.goal_id]
        if selection.ids and not own:
            continue
        calls = {(Origin.from_json(run.origin).step, run.name) for run in own}
        chosen = partial(_is_chosen, selection, calls)
        whole = filter(None, (ledger.runs.get(run.id) for run in own))
        held = (json.loads(text or "null") for run in whole for text in (run.arguments, run.result))
        if changed := erase_calls(ledger, goal.goal_id, chosen, held):
            ledger.runs.replace_alerts(goal.goal_id, ERASED)
            purged.events += changed
    counts = erase_conversation_calls(ledger, partial(_is_call_chosen, selection, set(ids)))
    purged.calls += sum(counts.values())
    purged.strands.update(one.strand for one in counts if one.strand)
    if runs or counts:
        # Outside a goal, nothing records which call an alert's passage came from.
        ledger.runs.replace_alerts(None, ERASED, selection.before)
    ledger.batches.erase_results(ids, ERASED)
    if not selection.ids:
        ledger.batches.erase_results_without_runs(selection.tool, ERASED)
    retention.drop_runs(ledger.db, ids)
    # A form's draft is the arguments of its last run.
    for name in {run.name for run in runs} | {selection.tool}:
        ledger.db.execute("DELETE FROM drafts WHERE name = ?", name)
    if selection == RunSelection():
        ledger.db.execute("DELETE FROM drafts")
    ledger.cases.erase(selection.tool, selection.ids, selection.before)
    purged.runs += len(runs)


def _is_chosen(selection: RunSelection, calls: set[tuple[int | None, str]], event: Event, tool: str) -> bool:
    """A call may have no run, if the guardrails stopped it or the ledger's limit has dropped the run."""
    return (event.iteration, tool) in calls or _is_call_chosen(selection, (), tool, event.timestamp, None)


def _is_call_chosen(
    selection: RunSelection, run_ids: Collection[int], tool: str, at: str, run_id: int | None
) -> bool:
    in_time = selection.before is None or at < selection.before
    return run_id in run_ids or (not selection.ids and selection.tool in (None, tool) and in_time)
