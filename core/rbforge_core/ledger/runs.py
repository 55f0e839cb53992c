"""The record of every run and trial."""

import json
from collections.abc import Collection
from typing import NamedTuple

from rbforge_core.ledger.database import Database

# A held call names its run or that run's rehearsal, which has the same digest and start.
_SELECT = """
SELECT r.id, r.name, v.number, r.digest, r.kind, r.decision_id, r.started_at, r.outcome,
       CASE r.outcome WHEN 'unfinished' THEN EXISTS (
           SELECT 1 FROM held_calls h JOIN runs shown ON shown.id = h.run_id
           WHERE h.status = 'waiting' AND shown.digest = r.digest AND shown.started_at = r.started_at
       ) ELSE 0 END AS is_held,
       r.origin, r.details, {}
FROM runs r LEFT JOIN versions v ON v.name = r.name AND v.digest = r.digest
"""
_WHOLE = _SELECT.format("r.arguments, r.result")
# Lists leave out the large values.
_BRIEF = _SELECT.format("substr(r.arguments, 1, 200) AS arguments, NULL AS result")
# An empty path stands for the workspace, and so for every relative one.
_CHANGED = """
AND EXISTS (
    SELECT 1 FROM json_each(r.details, '$.changes') c, json_each(?) p
    WHERE instr(json_extract(c.value, '$.path') || '/', p.value || '/') = 1 AND p.value != ''
       OR p.value = '' AND json_extract(c.value, '$.path') NOT GLOB '/*'
          AND json_extract(c.value, '$.path') NOT GLOB 'section:*'
)
"""


class RunRow(NamedTuple):
    """`origin` and the fields after it are JSON."""

    id: int
    name: str
    number: int | None
    digest: str
    kind: str
    decision_id: int | None
    started_at: str
    outcome: str
    is_held: int
    origin: str | None
    details: str | None
    arguments: str | None
    result: str | None


class RunTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, **values: object) -> int:
        return self._db.insert("runs", values)

    def set(self, run_id: int, **values: object) -> None:
        self._db.update("runs", "id", run_id, values)

    def get(self, run_id: int) -> RunRow | None:
        return self._db.record(RunRow, f"{_WHOLE} WHERE r.id = ?", run_id)

    def recent(self, name: str | None, limit: int, paths: Collection[str] = ()) -> list[RunRow]:
        """Runs, trials and undos, newest first. With `paths`, those that changed a file at or below one."""
        conditions, parameters = ("AND r.name = ?", [name]) if name else ("", [])
        if paths:
            conditions += _CHANGED
            parameters.append(json.dumps(list(paths)))
        query = f"{_BRIEF} WHERE r.kind IN ('run', 'trial', 'undo') {conditions} ORDER BY r.id DESC LIMIT ?"
        return self._db.records(RunRow, query, *parameters, limit)

    def undos_of(self, run_id: int, name: str) -> list[RunRow]:
        query = (
            f"{_BRIEF} WHERE r.name = ? AND r.id > ? AND r.kind = 'undo' AND r.outcome = 'ok' "
            "AND json_extract(r.arguments, '$.run_id') = ? ORDER BY r.id"
        )
        return self._db.records(RunRow, query, name, run_id, run_id)

    def matching(self, name: str | None, ids: Collection[int], before: str | None) -> list[RunRow]:
        """Runs of every kind that meet each condition that is given, without their details."""
        query = (
            f"{_BRIEF.replace('r.details', 'NULL AS details')} "
            "WHERE r.name = coalesce(?, r.name) AND coalesce(r.started_at < ?, 1) "
            "AND (? OR r.id IN (SELECT value FROM json_each(?)))"
        )
        return self._db.records(RunRow, query, name, before, not ids, json.dumps(list(ids)))

    def with_repeats(self, ids: Collection[int]) -> list[int]:
        """`ids`, and the runs that repeat their text: a held call's rehearsal, undos, and undos of those."""
        query = """
        WITH RECURSIVE
        undos(id, undone) AS (SELECT id, json_extract(arguments, '$.run_id') FROM runs WHERE kind = 'undo'),
        chosen(id) AS (
            SELECT id FROM runs WHERE (digest, started_at) IN (
                SELECT digest, started_at FROM runs WHERE id IN (SELECT value FROM json_each(?))
            )
            UNION SELECT undos.id FROM undos JOIN chosen ON undos.undone = chosen.id
        )
        SELECT id FROM chosen
        """
        return [run_id for (run_id,) in self._db.rows(query, json.dumps(list(ids)))]

    def replace_alerts(self, goal_id: str | None, text: str, before: str | None = None) -> None:
        """Runs and versions made after an alert each hold its passage. None is for those of no goal."""
        for table, made_at in (("runs", "started_at"), ("versions", "created_at")):
            self._db.execute(
                f"UPDATE {table} SET origin = json_replace(origin, '$.alert', ?) WHERE goal_id IS ? "
                f"AND json_extract(origin, '$.alert') IS NOT NULL AND coalesce({made_at} < ?, 1)",
                text,
                goal_id,
                before,
            )

    def made_in(self, goal_id: str) -> list[RunRow]:
        return self._db.records(
            RunRow, f"{_BRIEF} WHERE r.goal_id = ? AND r.kind = 'run' ORDER BY r.id", goal_id
        )
