"""Each tool's stored and queued version, its metrics, and what the memory file still lacks of them."""

from typing import NamedTuple

from rbforge_core.ledger.database import Database

METRICS_UNWRITTEN = 1
RECORD_UNWRITTEN = 2

# Why a tool's record is not in the memory file: damage took it, or a sound file does not have it, as on
# another branch. An absent tool is not shown, but keeps its decisions for when it comes back.
LOST = 1
ABSENT = 2

# A tool that was removed and is back in the file has no stored version, so the outside one is shown.
_SHOWN = f"""
SELECT t.name, t.stored_id, t.queued_id, t.outside_id, t.missing, t.usage_count, t.success_count,
       t.last_used_at, v.id AS version_id, v.number, v.digest, v.status, v.category, v.summary,
       v.decision_id, d.expires_at, d.lapsed, q.number AS waiting
FROM tools t
JOIN versions v ON v.id = coalesce(t.stored_id, t.outside_id)
LEFT JOIN decisions d ON d.id = v.decision_id
LEFT JOIN versions q ON q.id = coalesce(t.outside_id, t.queued_id)
WHERE t.missing != {ABSENT}
"""
_REGISTERED = """
FROM tools t JOIN versions v ON v.id = t.stored_id
WHERE v.status IN ('admitted', 'unchecked') AND t.outside_id IS NULL AND NOT t.missing
"""


class ToolRow(NamedTuple):
    """The columns are described in `migrations.py`."""

    name: str
    stored_id: int | None
    queued_id: int | None
    outside_id: int | None
    missing: int
    reviewed: int
    unwritten: int
    seen: str | None
    usage_count: int
    success_count: int
    last_used_at: str | None


class ShownRow(NamedTuple):
    """A tool joined with its current version, and with the number of any version that waits for review."""

    name: str
    stored_id: int | None
    queued_id: int | None
    outside_id: int | None
    missing: int
    usage_count: int
    success_count: int
    last_used_at: str | None
    version_id: int
    number: int
    digest: str
    status: str
    category: str
    summary: str
    decision_id: int | None
    expires_at: str | None
    lapsed: int | None
    waiting: int | None


class WaitingRow(NamedTuple):
    name: str
    outside_id: int | None
    number: int
    digest: str
    category: str
    reason: str
    queued_at: str


class RegisteredRow(NamedTuple):
    name: str
    usage_count: int
    success_count: int
    last_used_at: str | None
    number: int
    category: str
    dependencies: str
    created_at: str


class ToolTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, name: str) -> ToolRow | None:
        """Also finds a tool that was removed."""
        return self._db.record(ToolRow, "SELECT * FROM tools WHERE name = ?", name)

    def all(self) -> list[ToolRow]:
        return self._db.records(ToolRow, "SELECT * FROM tools")

    def shown(self, name: str) -> ShownRow | None:
        return self._db.record(ShownRow, f"{_SHOWN} AND t.name = ?", name)

    def all_shown(self) -> list[ShownRow]:
        return self._db.records(ShownRow, f"{_SHOWN} ORDER BY t.name")

    def waiting(self) -> list[WaitingRow]:
        """Oldest first."""
        return self._db.records(
            WaitingRow,
            "SELECT t.name, t.outside_id, q.number, q.digest, q.category, q.reason, q.queued_at "
            "FROM tools t JOIN versions q ON q.id = coalesce(t.outside_id, t.queued_id) "
            f"WHERE coalesce(t.stored_id, t.outside_id) IS NOT NULL AND t.missing != {ABSENT} "
            "ORDER BY q.queued_at, t.name",
        )

    def registered(self) -> list[RegisteredRow]:
        """The tools that the memory file's registry lists."""
        columns = ", ".join(RegisteredRow._fields[1:])
        return self._db.records(RegisteredRow, f"SELECT t.name, {columns} {_REGISTERED} ORDER BY t.name")

    def count_registered(self) -> int:
        return int(self._db.rows(f"SELECT count(*) {_REGISTERED}")[0][0])

    def unwritten(self, at_least: int) -> list[ToolRow]:
        return self._db.records(
            ToolRow, "SELECT * FROM tools WHERE unwritten > 0 AND unwritten >= ?", at_least
        )

    def lost(self) -> list[str]:
        rows = self._db.rows(f"SELECT name FROM tools WHERE missing AND missing = {LOST}")
        return sorted(row["name"] for row in rows)

    def fingerprints(self, but: str) -> list[tuple[str, str]]:
        rows = self._db.rows(
            "SELECT t.name, v.fingerprint FROM tools t JOIN versions v ON v.id = t.stored_id "
            "WHERE t.name != ? AND v.fingerprint IS NOT NULL AND v.status != 'failed' AND NOT t.missing",
            but,
        )
        return [(name, fingerprint) for name, fingerprint in rows]

    def set(self, name: str, **values: object) -> None:
        self._db.execute("INSERT OR IGNORE INTO tools (name) VALUES (?)", name)
        self._db.update("tools", "name", name, values)

    def count_use(self, name: str, ok: bool, at: str) -> None:
        self._db.execute(
            "UPDATE tools SET usage_count = usage_count + 1, success_count = success_count + ?, "
            f"last_used_at = ?, unwritten = max(unwritten, {METRICS_UNWRITTEN}) WHERE name = ?",
            ok,
            at,
            name,
        )

    def mark_written(self, name: str, usage_count: int, seen: str | None) -> None:
        """The metrics stay marked as unwritten if a run was counted meanwhile: runs take no file lock."""
        self._db.execute(
            f"UPDATE tools SET unwritten = iif(usage_count = ?, 0, {METRICS_UNWRITTEN}), seen = ? "
            "WHERE name = ?",
            usage_count,
            seen,
            name,
        )

    def draft(self, name: str) -> str | None:
        row = self._db.row("SELECT text FROM drafts WHERE name = ?", name)
        return row["text"] if row else None

    def save_draft(self, name: str, text: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO drafts VALUES (?, ?)", name, text)
