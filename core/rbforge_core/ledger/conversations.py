"""Conversations and their calls."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from rbforge_core.base.listed_names import full_name, is_shortened
from rbforge_core.ledger.database import Database

_CALL_COLUMNS = (
    "c.conversation_id, c.number, c.tool, c.main_argument, c.outcome, c.started_at, c.seconds, c.event, "
    "c.step, c.run_id, c.alert, c.revision"
)
_CALLS = f"SELECT {_CALL_COLUMNS} FROM calls c"
_STATE = """
CASE WHEN 'stopped' IN (c.state, p.state) THEN 'stopped'
     WHEN 'paused' IN (c.state, p.state) THEN 'paused' ELSE 'running' END
"""
_WITH_PARENT = "conversations c LEFT JOIN conversations p ON p.conversation_id = c.parent_id"
_CONVERSATIONS = f"""
SELECT c.conversation_id, c.host, c.parent_id, c.goal_id, {_STATE} AS state,
       coalesce((SELECT substr(goal, 1, 200) FROM goals WHERE goal_id = c.goal_id), c.title) AS title,
       c.started_at, c.updated_at, c.first_call, c.calls, c.revision, c.strand, c.event, c.head, c.alert
FROM {_WITH_PARENT}
"""


class ConversationRow(NamedTuple):
    """`state` is the stricter of its own and its parent's. `alert` is JSON."""

    conversation_id: str
    host: str
    title: str
    parent_id: str | None
    goal_id: str | None
    state: str
    started_at: str
    updated_at: str
    first_call: int
    calls: int
    revision: int
    strand: str | None
    event: int | None
    head: str | None
    alert: str | None


class CallRow(NamedTuple):
    """`alert` is JSON."""

    conversation_id: str
    number: int
    tool: str
    main_argument: str
    outcome: str
    started_at: str
    seconds: float | None
    event: int | None
    step: int | None
    run_id: int | None
    alert: str | None
    revision: int


class CallValues(NamedTuple):
    """Both are JSON."""

    arguments: str
    result: str | None


class ConversationTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, **values: object) -> None:
        self._db.insert("conversations", values)

    def set(self, conversation_id: str, **values: object) -> None:
        self._db.update("conversations", "conversation_id", conversation_id, values)

    def get(self, conversation_id: str) -> ConversationRow | None:
        sql = f"{_CONVERSATIONS} WHERE c.conversation_id = ?"
        return self._db.record(ConversationRow, sql, conversation_id)

    def recent(self, limit: int | None) -> list[ConversationRow]:
        sql = f"{_CONVERSATIONS} ORDER BY c.updated_at DESC LIMIT ?"
        return self._db.records(ConversationRow, sql, -1 if limit is None else limit)

    def starting_with(self, prefix: str) -> list[ConversationRow]:
        sql = f"{_CONVERSATIONS} WHERE substr(c.conversation_id, 1, length(?1)) = ?1"
        return self._db.records(ConversationRow, sql, prefix)

    def with_alerts(self) -> list[ConversationRow]:
        sql = f"{_CONVERSATIONS} WHERE c.alert IS NOT NULL ORDER BY json_extract(c.alert, '$.at') DESC"
        return self._db.records(ConversationRow, sql)

    def with_strand(self, path: str) -> list[ConversationRow]:
        """The one that wrote last comes first."""
        sql = f"{_CONVERSATIONS} WHERE c.strand = ? ORDER BY c.event DESC"
        return self._db.records(ConversationRow, sql, path)

    def family(self, conversation_id: str) -> list[ConversationRow]:
        """A conversation with its parent, and all the subagents of that parent."""
        top = "(SELECT coalesce(parent_id, conversation_id) FROM conversations WHERE conversation_id = ?1)"
        sql = f"{_CONVERSATIONS} WHERE c.conversation_id = {top} OR c.parent_id = {top}"
        return self._db.records(ConversationRow, sql, conversation_id)

    def add_call(self, conversation_id: str, at: str, values: Mapping[str, object]) -> int:
        """Returns the call's number."""
        with self._db.transaction():
            number, revision = self._revise(conversation_id, added=1)
            self.set(conversation_id, updated_at=at)
            own = {"conversation_id": conversation_id, "number": number, "revision": revision}
            self._db.insert("calls", {**values, **own, "started_at": at})
        return number

    def set_call(self, conversation_id: str, number: int, **values: object) -> None:
        self.set_calls(conversation_id, "number = ?", [number], values)

    def set_calls(
        self, conversation_id: str, condition: str, parameters: list[object], values: Mapping[str, object]
    ) -> None:
        """`condition` goes into the statement as it is: it must be our own."""
        changes = "".join(f"{column} = ?, " for column in values)
        with self._db.transaction():
            _, revision = self._revise(conversation_id, added=0)
            sql = f"UPDATE calls SET {changes}revision = ? WHERE conversation_id = ? AND {condition}"
            self._db.execute(sql, *values.values(), revision, conversation_id, *parameters)

    def calls(self, conversation_id: str, first: int, last: int) -> list[CallRow]:
        sql = f"{_CALLS} WHERE conversation_id = ? AND number BETWEEN ? AND ? ORDER BY number"
        return self._db.records(CallRow, sql, conversation_id, first, last)

    def calls_of_step(self, goal_id: str, step: int) -> list[CallRow]:
        sql = f"{_CALLS} WHERE conversation_id = ? AND step = ? ORDER BY number"
        return self._db.records(CallRow, sql, goal_id, step)

    def call_values(self, conversation_id: str, number: int) -> CallValues | None:
        sql = "SELECT arguments, result FROM calls WHERE conversation_id = ? AND number = ?"
        return self._db.record(CallValues, sql, conversation_id, number)

    def changed_calls(self, conversation_id: str, revision: int, limit: int) -> list[CallRow]:
        """The calls of the next `limit` revisions. One revision can change many calls."""
        sql = (
            f"{_CALLS} WHERE conversation_id = ? AND revision > ? AND revision <= ? ORDER BY revision, number"
        )
        last = self._db.rows(
            "SELECT max(revision) FROM (SELECT revision FROM calls "
            "WHERE conversation_id = ? AND revision > ? ORDER BY revision LIMIT ?)",
            conversation_id,
            revision,
            limit,
        )[0][0]
        return self._db.records(CallRow, sql, conversation_id, revision, last)

    def calls_behind(self, strand: str, first: int, last: int) -> list[CallRow]:
        sql = (
            f"SELECT {_CALL_COLUMNS} FROM conversations v CROSS JOIN calls c INDEXED BY calls_event "
            "WHERE v.strand = ? AND c.conversation_id = v.conversation_id AND c.event BETWEEN ? AND ? "
            "ORDER BY c.event, c.number"
        )
        return self._db.records(CallRow, sql, strand, first, last)

    def call_with_key(self, key: str, conversation_id: str | None) -> CallRow | None:
        """The newest call that its host knows by `key`, in any conversation if none is named."""
        sql = (
            f"{_CALLS} INDEXED BY calls_key WHERE host_key = ? "
            "AND conversation_id = coalesce(?, conversation_id) ORDER BY c.rowid DESC LIMIT 1"
        )
        return self._db.record(CallRow, sql, key, conversation_id)

    def numbers_of_step(self, conversation_id: str, step: int) -> list[int]:
        """Of a goal's latest step. It is looked for only among the newest calls."""
        newest = "SELECT number, step FROM calls WHERE conversation_id = ? ORDER BY number DESC LIMIT 200"
        rows = self._db.rows(f"SELECT number FROM ({newest}) WHERE step = ?", conversation_id, step)
        return [number for (number,) in rows]

    def call_of_run(self, run_id: int) -> CallRow | None:
        return self._db.record(CallRow, f"{_CALLS} WHERE run_id = ?", run_id)

    def alerted_calls(self, conversation_id: str) -> list[CallRow]:
        sql = (
            f"{_CALLS} INDEXED BY calls_alert WHERE conversation_id = ? AND alert IS NOT NULL ORDER BY number"
        )
        return self._db.records(CallRow, sql, conversation_id)

    def schema_of(self, tool: str) -> object:
        """A forged tool's schema, which says which of a call's arguments are private."""
        if is_shortened(tool):
            tool = full_name(tool, (name for (name,) in self._db.rows("SELECT DISTINCT name FROM versions")))
        row = self._db.row(
            "SELECT b.proposal FROM versions v JOIN bodies b ON b.version_id = v.id "
            "LEFT JOIN tools t ON t.stored_id = v.id AND t.name = v.name "
            "WHERE v.name = ? ORDER BY t.name IS NULL, v.number DESC LIMIT 1",
            tool,
        )
        return json.loads(row["proposal"]).get("schema") if row else None

    def _revise(self, conversation_id: str, added: int) -> tuple[int, int]:
        """The conversation's count of calls and its new revision."""
        sql = "UPDATE conversations SET calls = calls + ?, revision = revision + 1 WHERE conversation_id = ?"
        self._db.execute(sql, added, conversation_id)
        row = self._db.row(
            "SELECT calls, revision FROM conversations WHERE conversation_id = ?", conversation_id
        )
        return (row["calls"], row["revision"]) if row else (0, 0)
