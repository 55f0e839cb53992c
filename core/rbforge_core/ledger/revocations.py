"""Every revocation that this ledger has heard of, wherever it was made. None is ever deleted."""

import re
from typing import NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.ledger.database import Database

_LONGEST_TEXT = 2000


class Revocation(NamedTuple):
    """The digest and the time identify it, so that it takes effect only once in each ledger."""

    name: str
    digest: str
    at: str
    who: str
    reason: str

    @classmethod
    def parse(cls, entry: Json) -> "Revocation | None":
        """From untrusted JSON. Only the digest has to be right: an odd reason must not undo a revocation."""
        texts = (value if isinstance(value := entry.get(key), str) else "" for key in cls._fields)
        found = cls._make(text[:_LONGEST_TEXT].encode(errors="replace").decode() for text in texts)
        return found if re.fullmatch("[0-9a-f]{64}", found.digest) else None

    @property
    def key(self) -> tuple[str, str]:
        return self.digest, self.at


class RevocationTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self) -> list[Revocation]:
        return self._db.records(Revocation, "SELECT * FROM revocations ORDER BY at")

    def latest(self, digest: str) -> Revocation | None:
        query = "SELECT * FROM revocations WHERE digest = ? ORDER BY at DESC LIMIT 1"
        return self._db.record(Revocation, query, digest)

    def stands_against(self, name: str) -> bool:
        """Whether a version of that name was revoked anywhere, and nobody has removed the tool here since."""
        query = (
            "SELECT 1 FROM revocations WHERE name = ?1 "
            "AND at > (SELECT coalesce(max(at), '') FROM decisions WHERE name = ?1 AND kind = 'removed')"
        )
        return self._db.row(query, name) is not None

    def count(self) -> int:
        return int(self._db.rows("SELECT count(*) FROM revocations")[0][0])

    def add(self, revocation: Revocation) -> bool:
        """Returns whether it is new to this ledger."""
        if self._db.row("SELECT 1 FROM revocations WHERE digest = ? AND at = ?", *revocation.key):
            return False
        self._db.insert("revocations", revocation._asdict())
        return True
