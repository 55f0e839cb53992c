"""Runs untrusted code under a grant. It knows nothing of tools or stores."""

from rbforge_core.sandbox.grant import KEYS, Grant
from rbforge_core.sandbox.records import CommandResult, Containment, Effect, Execution, Job, Outcome, Sections

__all__ = [
    "KEYS",
    "CommandResult",
    "Containment",
    "Effect",
    "Execution",
    "Grant",
    "Job",
    "Outcome",
    "Sections",
]
