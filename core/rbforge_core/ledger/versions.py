"""Every version of every tool, and the decisions made on them. Neither is ever deleted."""

from typing import NamedTuple

from rbforge_core.ledger.database import Database

_VERSIONS = "SELECT v.*, b.proposal, b.trial FROM versions v JOIN bodies b ON b.version_id = v.id"
_DECISIONS = "SELECT d.*, v.number, v.digest FROM decisions d JOIN versions v ON v.id = d.version_id"


class VersionRow(NamedTuple):
    id: int
    name: str
    number: int
    digest: str
    status: str
    reason: str
    decision_id: int | None
    created_at: str
    queued_at: str | None
    dependencies: str
    origin: str | None
    proposal: str
    trial: str | None


class DecisionRow(NamedTuple):
    id: int
    name: str
    number: int
    digest: str
    kind: str
    """`admitted` (by rule), `approved`, `rolled_back`, `rejected`, `revoked`, `removed`, `retried`, or
    `suspended` (a package that it needs is no longer trusted)."""
    at: str
    who: str
    route: str
    reason: str
    granted: str
    expires_at: str | None
    lapsed: int
    """It has been seen to expire, whatever the clock says now."""
    ask: int
    """Each call under this approval waits for a person."""


class VersionTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, version_id: int) -> VersionRow:
        return self._db.records(VersionRow, f"{_VERSIONS} WHERE v.id = ?", version_id)[0]

    def find(self, name: str, digest: str) -> VersionRow | None:
        return self._db.record(VersionRow, f"{_VERSIONS} WHERE v.name = ? AND v.digest = ?", name, digest)

    def with_digest(self, digest: str) -> VersionRow | None:
        return self._db.record(VersionRow, f"{_VERSIONS} WHERE v.digest = ?", digest)

    def of(self, name: str) -> list[VersionRow]:
        return self._db.records(VersionRow, f"{_VERSIONS} WHERE v.name = ? ORDER BY v.number", name)

    def with_packages(self) -> list[VersionRow]:
        """The versions that have a lock."""
        locked = "json_type(b.proposal, '$.package_lock') IS NOT NULL"
        return self._db.records(
            VersionRow, f"{_VERSIONS} WHERE instr(b.proposal, 'package_lock') AND {locked}"
        )

    def forged_in(self, goal_id: str) -> list[VersionRow]:
        return self._db.records(VersionRow, f"{_VERSIONS} WHERE v.goal_id = ? ORDER BY v.id", goal_id)

    def add(self, name: str, proposal: str, first_number: int, **values: object) -> int:
        (last,) = self._db.rows("SELECT max(number) FROM versions WHERE name = ?", name)[0]
        number = last + 1 if last else first_number
        version_id = self._db.insert("versions", {"name": name, "number": number, **values})
        self._db.insert("bodies", {"version_id": version_id, "proposal": proposal})
        return version_id

    def set_status(self, version_id: int, status: str, **columns: object) -> None:
        """Only `tools.versions.admissions` may call this or `add`, and a test checks that."""
        self._db.update("versions", "id", version_id, {"status": status, **columns})

    def set_origin(self, version_id: int, goal_id: str | None, origin: str | None) -> None:
        self._db.update("versions", "id", version_id, {"goal_id": goal_id, "origin": origin})

    def set_fingerprint(self, version_id: int, fingerprint: str | None) -> None:
        self._db.update("versions", "id", version_id, {"fingerprint": fingerprint})

    def set_queued_at(self, version_id: int, queued_at: str) -> None:
        self._db.update("versions", "id", version_id, {"queued_at": queued_at})

    def set_body(self, version_id: int, **values: object) -> None:
        self._db.update("bodies", "version_id", version_id, values)

    def add_decision(self, **values: object) -> int:
        return self._db.insert("decisions", values)

    def decision(self, decision_id: int) -> DecisionRow:
        return self._db.records(DecisionRow, f"{_DECISIONS} WHERE d.id = ?", decision_id)[0]

    def decisions_on(self, name: str) -> list[DecisionRow]:
        """Newest first."""
        return self._db.records(DecisionRow, f"{_DECISIONS} WHERE d.name = ? ORDER BY d.id DESC", name)

    def last_decision(self, name: str) -> DecisionRow | None:
        """A retry under a grant is recorded with the decisions, but decides nothing."""
        return self._db.record(
            DecisionRow,
            f"{_DECISIONS} WHERE d.name = ? AND d.kind != 'retried' ORDER BY d.id DESC LIMIT 1",
            name,
        )

    def last_verdict(self, name: str, version_id: int) -> DecisionRow | None:
        """The last decision that admitted this version or turned it down."""
        return self._db.record(
            DecisionRow,
            f"{_DECISIONS} WHERE d.name = ? AND d.version_id = ? AND d.kind NOT IN ('retried', 'removed') "
            "ORDER BY d.id DESC LIMIT 1",
            name,
            version_id,
        )

    def mark_lapsed(self, now: str) -> None:
        """Record each approval that has expired by `now`. Writes only if there is one."""
        due = "expires_at <= ? AND NOT lapsed"
        if self._db.row(f"SELECT 1 FROM decisions WHERE {due}", now):
            with self._db.transaction(durable=True):
                self._db.execute(f"UPDATE decisions SET lapsed = 1 WHERE {due}", now)

    def decisions_with_grants(self) -> list[DecisionRow]:
        return self._db.records(DecisionRow, f"{_DECISIONS} WHERE d.granted != '{{}}'")

    def set_granted(self, decision_id: int, granted: str) -> None:
        self._db.update("decisions", "id", decision_id, {"granted": granted})

    def decisions_by_people(self, limit: int) -> list[DecisionRow]:
        return self._db.records(
            DecisionRow, f"{_DECISIONS} WHERE d.kind != 'admitted' ORDER BY d.id DESC LIMIT ?", limit
        )
