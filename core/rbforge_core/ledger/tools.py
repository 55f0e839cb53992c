"""Each tool's place: which version is stored, which waits, its metrics, and what the memory file lacks."""

from rbforge_core.ledger.database import Database, Row

METRICS_UNWRITTEN = 1
RECORD_UNWRITTEN = 2

# A tool is shown as its stored version; one that was removed and has reappeared has only the outside one.
_SHOWN = """
SELECT t.*, v.id AS version_id, v.number, v.digest, v.status, v.category, v.summary,
       d.expires_at, q.number AS waiting
FROM tools t
JOIN versions v ON v.id = coalesce(t.stored_id, t.outside_id)
LEFT JOIN decisions d ON d.id = v.decision_id
LEFT JOIN versions q ON q.id = coalesce(t.outside_id, t.queued_id)
"""
_REGISTERED = """
FROM tools t JOIN versions v ON v.id = t.stored_id
WHERE v.status IN ('admitted', 'unchecked') AND t.outside_id IS NULL AND NOT t.missing
"""


class ToolTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def any(self) -> bool:
        return self._db.row("SELECT 1 FROM tools LIMIT 1") is not None

    def get(self, name: str) -> Row | None:
        """The tool's own row, removed or not."""
        return self._db.row("SELECT * FROM tools WHERE name = ?", name)

    def all(self) -> list[Row]:
        return self._db.rows("SELECT * FROM tools")

    def shown(self, name: str) -> Row | None:
        return self._db.row(f"{_SHOWN} WHERE t.name = ?", name)

    def all_shown(self) -> list[Row]:
        return self._db.rows(f"{_SHOWN} ORDER BY t.name")

    def waiting(self) -> list[Row]:
        """Oldest first, so that arrivals join the end."""
        return self._db.rows(
            "SELECT t.name, t.outside_id, q.number, q.digest, q.category, q.reason, q.queued_at "
            "FROM tools t JOIN versions q ON q.id = coalesce(t.outside_id, t.queued_id) "
            "WHERE coalesce(t.stored_id, t.outside_id) IS NOT NULL ORDER BY q.queued_at, t.name"
        )

    def registered(self) -> list[Row]:
        """The tools that the memory file's registry lists."""
        columns = (
            "t.name, usage_count, success_count, last_used_at, number, category, dependencies, created_at"
        )
        return self._db.rows(f"SELECT {columns} {_REGISTERED} ORDER BY t.name")

    def count_registered(self) -> int:
        return int(self._db.rows(f"SELECT count(*) {_REGISTERED}")[0][0])

    def unwritten(self, at_least: int) -> list[Row]:
        return self._db.rows("SELECT * FROM tools WHERE unwritten > 0 AND unwritten >= ?", at_least)

    def missing(self) -> list[str]:
        return sorted(row["name"] for row in self._db.rows("SELECT name FROM tools WHERE missing"))

    def fingerprints(self, but: str) -> list[tuple[str, str]]:
        rows = self._db.rows(
            "SELECT t.name, v.fingerprint FROM tools t JOIN versions v ON v.id = t.stored_id "
            "WHERE t.name != ? AND v.fingerprint IS NOT NULL AND v.status != 'failed'",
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
            *(ok, at, name),
        )

    def mark_written(self, name: str, usage_count: int, seen: str | None) -> None:
        """Runs take no file lock, so one may have counted since the metrics were written."""
        self._db.execute(
            f"UPDATE tools SET unwritten = iif(usage_count = ?, 0, {METRICS_UNWRITTEN}), seen = ? "
            "WHERE name = ?",
            *(usage_count, seen, name),
        )

    def draft(self, name: str) -> str | None:
        row = self._db.row("SELECT text FROM drafts WHERE name = ?", name)
        return row["text"] if row else None

    def save_draft(self, name: str, text: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO drafts VALUES (?, ?)", name, text)
