"""Every version of every tool, and the decisions made on them. Neither is ever deleted."""

from rbforge_core.ledger.database import Database, Row

_VERSIONS = "SELECT v.*, b.proposal, b.trial FROM versions v JOIN bodies b ON b.version_id = v.id"
_DECISIONS = "SELECT d.*, v.number, v.digest FROM decisions d JOIN versions v ON v.id = d.version_id"


class VersionTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, version_id: int) -> Row:
        return self._db.rows(f"{_VERSIONS} WHERE v.id = ?", version_id)[0]

    def find(self, name: str, digest: str) -> Row | None:
        return self._db.row(f"{_VERSIONS} WHERE v.name = ? AND v.digest = ?", name, digest)

    def of(self, name: str) -> list[Row]:
        return self._db.rows(f"{_VERSIONS} WHERE v.name = ? ORDER BY v.number", name)

    def turned_down(self) -> list[str]:
        return [
            row[0]
            for row in self._db.rows("SELECT digest FROM versions WHERE status IN ('rejected', 'revoked')")
        ]

    def forged_in(self, goal_id: str) -> list[Row]:
        return self._db.rows(f"{_VERSIONS} WHERE v.goal_id = ? ORDER BY v.id", goal_id)

    def add(self, name: str, proposal: str, first_number: int, **values: object) -> int:
        (last,) = self._db.rows("SELECT max(number) FROM versions WHERE name = ?", name)[0]
        number = last + 1 if last else first_number
        version_id = self._db.insert("versions", {"name": name, "number": number, **values})
        self._db.insert("bodies", {"version_id": version_id, "proposal": proposal})
        return version_id

    def set(self, version_id: int, **values: object) -> None:
        self._db.update("versions", "id", version_id, values)

    def set_body(self, version_id: int, **values: object) -> None:
        self._db.update("bodies", "version_id", version_id, values)

    def add_decision(self, **values: object) -> int:
        return self._db.insert("decisions", values)

    def decision(self, decision_id: int) -> Row:
        return self._db.rows(f"{_DECISIONS} WHERE d.id = ?", decision_id)[0]

    def decisions_on(self, name: str) -> list[Row]:
        """Newest first."""
        return self._db.rows(f"{_DECISIONS} WHERE d.name = ? ORDER BY d.id DESC", name)

    def last_decision(self, name: str) -> Row | None:
        """A retry under a grant is recorded with the decisions, but decides nothing."""
        return self._db.row(
            f"{_DECISIONS} WHERE d.name = ? AND d.kind != 'retried' ORDER BY d.id DESC LIMIT 1", name
        )

    def count_expired(self, now: str) -> int:
        return int(self._db.rows("SELECT count(*) FROM decisions WHERE expires_at <= ?", now)[0][0])

    def decisions_by_people(self, limit: int) -> list[Row]:
        return self._db.rows(f"{_DECISIONS} WHERE d.kind != 'admitted' ORDER BY d.id DESC LIMIT ?", limit)
