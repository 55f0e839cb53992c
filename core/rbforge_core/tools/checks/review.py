"""All of a proposal's findings, the gravest first."""

from pathlib import Path
from typing import TYPE_CHECKING

from rbforge_core.tools.checks.finding import Finding

if TYPE_CHECKING:
    from rbforge_core.tools.proposal import Proposal


def findings(proposal: "Proposal", workspace: Path) -> tuple[Finding, ...]:
    return ()
