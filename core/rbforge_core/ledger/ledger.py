"""A ledger's tables, and where each memory file's ledger is kept."""

import hashlib
import os
import shutil
import time
from pathlib import Path

from rbforge_core.base.errors import InputError
from rbforge_core.base.state import private_folder, state_folder
from rbforge_core.ledger.batches import BatchTable
from rbforge_core.ledger.database import Database
from rbforge_core.ledger.goals import GoalTable
from rbforge_core.ledger.runs import RunTable
from rbforge_core.ledger.tools import ToolRow, ToolTable
from rbforge_core.ledger.versions import VersionTable

_FILE = "ledger.sqlite"
_OWNER = "memory-path"
_TOOL_TABLES = ("meta", "tools", "versions", "bodies", "decisions", "runs", "drafts")
_BATCH_TABLES = ("batches", "batch_lines")


class Ledger:
    """The tables of one ledger file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.db = Database(path)
        self.tools = ToolTable(self.db)
        self.versions = VersionTable(self.db)
        self.runs = RunTable(self.db)
        self.goals = GoalTable(self.db)
        self.batches = BatchTable(self.db)

    @classmethod
    def of(cls, memory_file: Path) -> "Ledger":
        """The ledger of `memory_file`, whichever path leads to it."""
        folder = private_folder("ledgers", _key(memory_file))
        if not (folder / _OWNER).exists():
            (folder / _OWNER).write_bytes(os.fsencode(memory_file.resolve()))
        return cls(folder / _FILE)

    @classmethod
    def existing(cls, memory_file: Path) -> "Ledger | None":
        """As `of`, but it makes no ledger where there is none."""
        path = state_folder() / "ledgers" / _key(memory_file) / _FILE
        return cls(path) if path.exists() else None

    def meta(self, key: str) -> str | None:
        row = self.db.row("SELECT value FROM meta WHERE key = ?", key)
        return row["value"] if row else None

    def set_meta(self, key: str, value: str) -> None:
        self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)

    def retire(self) -> Path | None:
        """Keep a copy for repair, if there are tools, then forget them. Goals stay: one may be running."""
        if not self.db.row("SELECT 1 FROM tools LIMIT 1"):
            return None
        copy = self.path.with_name(f"retired-{time.time_ns()}.sqlite")
        # Emptied in place, because other processes have the file open.
        self.db.copy_to(copy)
        with self.db.transaction(durable=True):
            for table in _TOOL_TABLES + _BATCH_TABLES:
                self.db.execute(f"DELETE FROM {table}")
        return copy

    def retired(self) -> list["Ledger"]:
        """The ledgers of earlier files at this path, newest first."""
        return [Ledger(path) for path in sorted(self.path.parent.glob("retired-*.sqlite"), reverse=True)]

    def take_tool(self, other: "Ledger", tool: ToolRow) -> None:
        """Copy a tool that this ledger does not know, with its versions and decisions, from a retired one."""
        name = tool.name
        version_ids: dict[int | None, int | None] = {None: None}
        for row in other.db.rows("SELECT * FROM versions WHERE name = ? ORDER BY number", name):
            version_id = version_ids[row["id"]] = self.db.insert("versions", dict(row, id=None))
            (body,) = other.db.rows("SELECT * FROM bodies WHERE version_id = ?", row["id"])
            self.db.insert("bodies", dict(body, version_id=version_id))
        decision_ids: dict[int | None, int | None] = {None: None}
        for row in other.db.rows("SELECT * FROM decisions WHERE name = ? ORDER BY id", name):
            decision = dict(row, id=None, version_id=version_ids[row["version_id"]])
            decision_ids[row["id"]] = self.db.insert("decisions", decision)
        for version in self.versions.of(name):
            self.db.update("versions", "id", version.id, {"decision_id": decision_ids[version.decision_id]})
        copied = tool._replace(
            stored_id=version_ids[tool.stored_id],
            queued_id=version_ids[tool.queued_id],
            outside_id=None,
            seen=None,
        )
        self.db.insert("tools", copied._asdict())

    def adopt(self, old_memory_file: Path) -> None:
        """Take over the ledger of a memory file that has moved here."""
        old = state_folder() / "ledgers" / _key(old_memory_file) / _FILE
        if old == self.path or not old.exists():
            raise InputError(f"there is no other ledger for {old_memory_file}")
        self.retire()
        source = Database(old)
        source.copy_to(self.path)
        source.close()
        if not old_memory_file.exists():
            shutil.rmtree(old.parent)

    @staticmethod
    def prune() -> list[str]:
        """Drop the ledgers of memory files that are gone, and return those files' paths."""
        pruned = []
        for owner in sorted(state_folder().glob(f"ledgers/*/{_OWNER}")):
            memory_file = os.fsdecode(owner.read_bytes())
            if memory_file and not os.path.lexists(memory_file):
                shutil.rmtree(owner.parent)
                pruned.append(memory_file)
        return pruned


def _key(memory_file: Path) -> str:
    return hashlib.sha256(os.fsencode(memory_file.resolve())).hexdigest()[:24]
