"""The ledger: one SQLite file for each memory file, kept in the state folder. It decides what may run."""

from rbforge_core.ledger.database import Database, LedgerError
from rbforge_core.ledger.ledger import Ledger

__all__ = ["Database", "Ledger", "LedgerError"]
