"""Finding the last line of a strand that a ledger saw written, since a cut strand replays without fault."""

from pathlib import Path

from rbforge_core.agent.stance import own_strand
from rbforge_core.ledger.folders import LedgerFolder
from rbforge_core.ledger.ledger import Ledger


def known_head(strand: Path, memory_file: Path) -> str | None:
    """Asks the ledger of `memory_file`, then those of the memory files in the folders above the strand."""
    strand = strand.resolve()
    # Found through the ledgers, since the branch that is checked out may lack the memory file.
    files = (folder.memory_file() for folder in LedgerFolder.all())
    above = [file for file in files if strand.is_relative_to(file.parent)]
    for file in dict.fromkeys([memory_file.expanduser().resolve(), *above]):
        for folder in LedgerFolder.at(file):
            ledger = Ledger(folder.ledger)
            goal = ledger.goals.with_strand(str(strand), strand.stem)
            # A goal's own strand is known by its place in the workspace, which may have been moved.
            if goal and strand in (Path(goal.strand or ""), own_strand(file.parent, goal.goal_id)):
                return goal.head
            for conversation in ledger.conversations.with_strand(str(strand)):
                return conversation.head
    return None
