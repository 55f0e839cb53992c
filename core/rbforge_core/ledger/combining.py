"""Adding one ledger's history to another's, when both turn out to belong to one project."""

import json

from rbforge_core.ledger import retention
from rbforge_core.ledger.database import Database

# These are combined by their own rules. A revocation is left out because it reaches the other ledger
# through the logs, and only then takes effect there.
_NOT_COPIED_AS_THEY_ARE = ("meta", "tools", "versions", "bodies", "decisions", "revocations", "exemption")
_RUN_COLUMNS = {"runs": "id", "case_records": "from_run"}

_Ids = dict[int | None, int | None]


def combine(target: Database, source: Database) -> int:
    """Add to `target` all that it lacks. Returns what was added to the ids of the runs that were copied."""
    with target.transaction(durable=True):
        # The last id that was ever given out: a saved case may still name a run that has been dropped.
        (last_run,) = target.rows("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'runs'")[0]
        versions = _copy_versions(target, source)
        decisions = _copy_decisions(target, source, versions)
        _combine_statuses(target, source, versions, decisions)
        _combine_tools(target, source, versions)
        _copy_the_rest(target, source, decisions, last_run)
        retention.extend_exemption(target, source)
        # So that the memory file and the logs are compared with the ledger anew.
        target.execute("DELETE FROM meta")
    return int(last_run)


def _copy_versions(target: Database, source: Database) -> _Ids:
    ids: _Ids = {None: None}
    for row in source.rows("SELECT * FROM versions ORDER BY number"):
        name = row["name"]
        if known := target.row("SELECT id FROM versions WHERE name = ? AND digest = ?", name, row["digest"]):
            ids[row["id"]] = known["id"]
            continue
        (last,) = target.rows("SELECT coalesce(max(number), 0) FROM versions WHERE name = ?", name)[0]
        copy = dict(row, id=None, decision_id=None, number=max(last + 1, row["number"]))
        ids[row["id"]] = target.insert("versions", copy)
        (body,) = source.rows("SELECT * FROM bodies WHERE version_id = ?", row["id"])
        target.insert("bodies", dict(body, version_id=ids[row["id"]]))
    return ids


def _copy_decisions(target: Database, source: Database, versions: _Ids) -> _Ids:
    """All but those that repeat what the target knows: an admission by rule, or a revocation that it has."""
    ids: _Ids = {None: None}
    present = {row[1:]: row["id"] for row in target.rows("SELECT id, version_id, kind, at FROM decisions")}
    decided = {version_id for version_id, _, _ in present}
    known, found = (
        {tuple(row) for row in db.rows("SELECT digest, at FROM revocations")} for db in (target, source)
    )
    newly_revoked = {digest for digest, _ in found - known}
    for row in source.rows("SELECT * FROM decisions ORDER BY id"):
        version_id = versions[row["version_id"]]
        (digest,) = target.rows("SELECT digest FROM versions WHERE id = ?", version_id)[0]
        is_repeat = row["kind"] == "admitted" or (row["kind"] == "revoked" and digest not in newly_revoked)
        if same := present.get((version_id, row["kind"], row["at"])):
            ids[row["id"]] = same
        elif not (is_repeat and version_id in decided):
            ids[row["id"]] = target.insert("decisions", dict(row, id=None, version_id=version_id))
    return ids


def _combine_statuses(target: Database, source: Database, versions: _Ids, decisions: _Ids) -> None:
    """Where both decided on a version, a revocation wins, and otherwise a person's later decision."""
    decided = "SELECT v.*, d.kind, d.at FROM versions v JOIN decisions d ON d.id = v.decision_id"
    for theirs in source.rows(decided):
        ours = target.row(f"{decided} WHERE v.id = ?", versions[theirs["id"]])
        if theirs["decision_id"] not in decisions or (ours and ours["status"] == "revoked"):
            continue
        if not ours or ours["kind"] == "admitted" or ours["at"] < theirs["at"]:
            values = {"status": theirs["status"], "decision_id": decisions[theirs["decision_id"]]}
            target.update("versions", "id", versions[theirs["id"]], values)


def _combine_tools(target: Database, source: Database, versions: _Ids) -> None:
    for row in source.rows("SELECT * FROM tools"):
        stored, queued = versions[row["stored_id"]], versions[row["queued_id"]]
        if not target.row("SELECT 1 FROM tools WHERE name = ?", row["name"]):
            target.insert("tools", dict(row, stored_id=stored, queued_id=queued, outside_id=None))
            continue
        target.execute(
            "UPDATE tools SET stored_id = coalesce(stored_id, ?), reviewed = max(reviewed, ?), "
            "queued_id = coalesce((SELECT id FROM versions WHERE id = ? AND status = 'queued'), queued_id), "
            "usage_count = max(usage_count, ?), success_count = max(success_count, ?) WHERE name = ?",
            stored,
            row["reviewed"],
            queued,
            row["usage_count"],
            row["success_count"],
            row["name"],
        )
    still_queued = "SELECT id FROM versions WHERE id = queued_id AND status = 'queued'"
    target.execute(f"UPDATE tools SET seen = NULL, queued_id = ({still_queued})")


def _copy_the_rest(target: Database, source: Database, decisions: _Ids, last_run: int) -> None:
    """Runs, goals and the like. The runs are renumbered to follow the target's, unless it has them."""
    runs = "SELECT id, digest, kind, started_at FROM runs"
    known = {row[1:]: row["id"] for row in target.rows(runs)}
    same = {row["id"]: known[row[1:]] for row in source.rows(runs) if row[1:] in known}

    def renumbered(run_id: int) -> int:
        return int(same.get(run_id, run_id + last_run))

    tables = source.rows("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'")
    for table in (name for (name,) in tables if name not in _NOT_COPIED_AS_THEY_ARE):
        run_column = _RUN_COLUMNS.get(table, "run_id")
        for row in map(dict, source.rows(f"SELECT * FROM {table}")):
            if row.get(run_column):
                row[run_column] = renumbered(row[run_column])
            if table == "runs" and row["kind"] == "undo" and row["arguments"]:
                undone = json.loads(row["arguments"])
                row["arguments"] = json.dumps(undone | {"run_id": renumbered(undone["run_id"])})
            if row.get("decision_id"):
                row["decision_id"] = decisions.get(row["decision_id"])
            marks = ", ".join("?" * len(row))
            target.execute(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", *row.values())
