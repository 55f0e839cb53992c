"""The ledger: one SQLite file for each memory file, kept in the state folder. It decides what may run."""

from typing import TYPE_CHECKING

from rbforge_core.base.late import late_exports
from rbforge_core.ledger.database import Database, LedgerError

if TYPE_CHECKING:
    from rbforge_core.ledger.ledger import Ledger
else:
    # Claude Code's hook starts for every call, and needs only one of the tables.
    __getattr__ = late_exports(__name__, {"ledger": ["Ledger"]})

__all__ = ["Database", "Ledger", "LedgerError"]
