"""Opening a project's ledger for a host that must start quickly, and needs nothing of the registry."""

from contextlib import suppress
from pathlib import Path

from rbforge_core.ledger.conversations import ConversationTable
from rbforge_core.ledger.database import Database, LedgerError
from rbforge_core.ledger.folders import LedgerFolder


def database_for(memory_file: str, conversation_id: str) -> Database:
    """The ledger that was last used at that path, if it has the conversation, else the project's own."""
    path = Path(memory_file).absolute()
    for folder in LedgerFolder.at(path)[:1]:
        with suppress(LedgerError):
            if ConversationTable(database := Database(folder.ledger)).get(conversation_id):
                return database
    # Telling which project is at the path now takes as long as all the rest of a hook's call.
    from rbforge_core.rbmem import MemoryFile
    from rbforge_core.tools.store.project import ProjectFinder

    return ProjectFinder(MemoryFile(path)).current().ledger.db
