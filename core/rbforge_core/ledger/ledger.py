"""A ledger's tables."""

from pathlib import Path

from rbforge_core.ledger.batches import BatchTable
from rbforge_core.ledger.cases import CaseTable
from rbforge_core.ledger.conversations import ConversationTable
from rbforge_core.ledger.database import Database
from rbforge_core.ledger.goals import GoalTable
from rbforge_core.ledger.held_calls import HeldCallTable
from rbforge_core.ledger.revocations import RevocationTable
from rbforge_core.ledger.runs import RunTable
from rbforge_core.ledger.tools import ToolTable
from rbforge_core.ledger.versions import VersionTable


class Ledger:
    """The tables of one ledger file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.db = Database(path)
        self.tools = ToolTable(self.db)
        self.versions = VersionTable(self.db)
        self.revocations = RevocationTable(self.db)
        self.runs = RunTable(self.db)
        self.cases = CaseTable(self.db)
        self.goals = GoalTable(self.db)
        self.batches = BatchTable(self.db)
        self.conversations = ConversationTable(self.db)
        self.held_calls = HeldCallTable(self.db)

    def meta(self, key: str) -> str | None:
        row = self.db.row("SELECT value FROM meta WHERE key = ?", key)
        return row["value"] if row else None

    def set_meta(self, key: str, value: str) -> None:
        self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)
