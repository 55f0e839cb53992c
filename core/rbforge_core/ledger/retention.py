"""Dropping runs, goals and calls from a ledger. Versions and decisions are never dropped.

All that is stored about a run goes with it: the rows of any table with a `run_id` column, and whatever is
in `run_folder`. Its records in the undo store go too, which leaves their contents to that store's next sweep.
"""

import json
import os
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from rbforge_core.base.clock import timestamp
from rbforge_core.base.limits import Limit
from rbforge_core.base.state import state_setting
from rbforge_core.ledger.database import Database, LedgerError

UNDO_FOLDER, UNDO_RECORDS, UNDO_SNAPSHOTS, UNDO_SWEEP_DUE = "undo", "records", "snapshots", "unswept"
_NEWEST_KEPT = 10
_AT_ONCE = 20
_KEPT = "SELECT k.value FROM runs r, json_each(r.details, '$.kept') k"
_LISTED = "(SELECT value FROM json_each(?))"


class _Droppable(NamedTuple):
    """The oldest rows of one kind: their time, and how to drop them."""

    at: str
    drop: Callable[[], object]


def run_folder(db: Database, run_id: int) -> Path:
    """The place for a run's own files. It is not made here."""
    return db.path.with_name("runs") / str(run_id)


def renumber_run_folders(db: Database, shift: int) -> None:
    """Follow a change of every run's id by `shift`."""
    folders = run_folder(db, 0).parent.glob("[0-9]*")
    for run_id in sorted((int(folder.name) for folder in folders if folder.name.isdecimal()), reverse=True):
        run_folder(db, run_id).rename(run_folder(db, run_id + shift))


def drop_runs(db: Database, ids: Sequence[int]) -> None:
    listed = json.dumps(list(ids))
    tables = db.rows(
        "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c "
        "WHERE t.type = 'table' AND c.name = 'run_id' AND t.name NOT IN ('batch_lines', 'calls')"
    )
    drop_undo_records([key for (key,) in db.rows(f"{_KEPT} WHERE r.id IN {_LISTED}", listed)])
    with db.transaction():
        # The line itself stays, or a batch that is continued would run it again.
        db.execute(f"UPDATE batch_lines SET run_id = NULL WHERE run_id IN {_LISTED}", listed)
        # A conversation's calls are numbered without gaps, and are dropped in their own turn.
        db.execute(f"UPDATE calls SET run_id = NULL WHERE run_id IN {_LISTED}", listed)
        for (table,) in tables:
            db.execute(f"DELETE FROM {table} WHERE run_id IN {_LISTED}", listed)
        db.execute(f"DELETE FROM runs WHERE id IN {_LISTED}", listed)
    for run_id in ids:
        if (folder := run_folder(db, run_id)).exists():
            import shutil

            shutil.rmtree(folder)


def undo_record_keys(db: Database) -> list[str]:
    return [key for (key,) in db.rows(_KEPT)]


def drop_undo_records(keys: Sequence[str]) -> None:
    folder = Path(state_setting(), UNDO_FOLDER)
    if keys and folder.is_dir():
        for key in filter(str.isalnum, keys):
            for part in (UNDO_RECORDS, UNDO_SNAPSHOTS):
                (folder / part / key).unlink(missing_ok=True)
        (folder / UNDO_SWEEP_DUE).touch()


def undo_sweep_is_due() -> bool:
    return os.path.exists(os.path.join(state_setting(), UNDO_FOLDER, UNDO_SWEEP_DUE))


def keep_within_limit(db: Database) -> None:
    """Drop the oldest runs, calls and ended goals until the ledger fits `Limit.LEDGER`.

    What was stored before ledgers had a limit is exempt, and only a purge erases it.
    """
    limit = Limit.LEDGER.get()
    if _counted_size(db) <= limit:
        return
    # A little more than is needed, so that the next run does not have to drop any.
    while _counted_size(db) > limit * 0.95 and _drop_oldest(db):
        pass


def extend_exemption(target: Database, source: Database) -> None:
    """After `source` was added to `target`. Its exempt rows now follow the target's, so all become exempt."""
    if source.row("SELECT 1 FROM exemption"):
        target.execute("DELETE FROM exemption")
        target.execute(
            "INSERT INTO exemption VALUES ((SELECT coalesce(max(id), 0) FROM runs), "
            "(SELECT coalesce(max(created_at), '') FROM goals), ?)",
            _size(target),
        )


def compact(db: Database) -> None:
    """Leave nothing of deleted rows in the file's free space or in its write-ahead log."""
    db.execute("VACUUM")
    # Otherwise new runs could take the room of the exempt ones that were purged, on top of the limit.
    db.execute("UPDATE exemption SET bytes = min(bytes, ?)", _size(db))
    busy, *_ = db.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0]
    if busy:
        raise LedgerError(
            f"another program is in the middle of reading {db.path}, so its write-ahead log may still hold "
            "erased text; close that program and purge again"
        )


def _counted_size(db: Database) -> int:
    return _size(db) - int(db.rows("SELECT coalesce(max(bytes), 0) FROM exemption")[0][0])


def _size(db: Database) -> int:
    """Free pages do not count, since new rows fill them before the file grows."""
    pages, free, size = (
        db.rows(f"PRAGMA {name}")[0][0] for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def _drop_oldest(db: Database) -> bool:
    """False if all that is left must stay."""
    with db.transaction():
        found = [
            oldest for find in (_old_runs, _old_goal, _old_calls, _old_held_calls) if (oldest := find(db))
        ]
        if found:
            min(found, key=lambda oldest: oldest.at).drop()
        return bool(found)


def _old_runs(db: Database) -> _Droppable | None:
    # An unfinished run that is more than a day old has lost its process.
    runs = db.rows(
        "SELECT id, started_at FROM runs WHERE id <= (SELECT max(id) FROM runs) - ? "
        "AND id > (SELECT coalesce(max(last_run), 0) FROM exemption) "
        "AND (outcome != 'unfinished' OR started_at < ?) "
        "AND id NOT IN (SELECT run_id FROM held_calls WHERE status = 'waiting' AND run_id) "
        "ORDER BY id LIMIT ?",
        _NEWEST_KEPT,
        timestamp(datetime.now(UTC) - timedelta(days=1)),
        _AT_ONCE,
    )
    ids = [run["id"] for run in runs]
    return _Droppable(runs[0]["started_at"], lambda: drop_runs(db, ids)) if runs else None


def _old_goal(db: Database) -> _Droppable | None:
    goal = db.row(
        "SELECT goal_id, updated_at FROM goals WHERE status = 'ended' "
        "AND created_at > (SELECT coalesce(max(last_goal_at), '') FROM exemption) "
        "AND updated_at < (SELECT max(updated_at) FROM goals) ORDER BY updated_at LIMIT 1"
    )
    if not goal:
        return None

    def drop() -> None:
        for table in ("events", "goals"):
            db.execute(f"DELETE FROM {table} WHERE goal_id = ?", goal["goal_id"])
        # A later goal may get the same id, and must not inherit a pause or an alert.
        for table in ("calls", "conversations"):
            db.execute(f"DELETE FROM {table} WHERE conversation_id = ?", goal["goal_id"])

    return _Droppable(goal["updated_at"], drop)


def _old_calls(db: Database) -> _Droppable | None:
    calls = db.rows(
        "SELECT conversation_id, number, started_at FROM calls "
        "WHERE rowid <= (SELECT max(rowid) FROM calls) - ? ORDER BY rowid LIMIT ?",
        _NEWEST_KEPT,
        _AT_ONCE,
    )

    def drop() -> None:
        for conversation_id, last in {call["conversation_id"]: call["number"] for call in calls}.items():
            db.execute("DELETE FROM calls WHERE conversation_id = ? AND number <= ?", conversation_id, last)
            db.update("conversations", "conversation_id", conversation_id, {"first_call": last + 1})
            # A pause, a stop and an alert stay until a person ends them.
            db.execute(
                "DELETE FROM conversations WHERE conversation_id = ? AND first_call > calls "
                "AND state = 'running' AND alert IS NULL",
                conversation_id,
            )

    return _Droppable(calls[0]["started_at"], drop) if calls else None


def _old_held_calls(db: Database) -> _Droppable | None:
    # A decision stays long enough for its waiter to read it.
    held = db.row(
        "SELECT call_id, held_at FROM held_calls WHERE decided_at < ? ORDER BY rowid LIMIT 1",
        timestamp(datetime.now(UTC) - timedelta(seconds=10)),
    )
    if not held:
        return None
    return _Droppable(
        held["held_at"], lambda: db.execute("DELETE FROM held_calls WHERE call_id = ?", held["call_id"])
    )
