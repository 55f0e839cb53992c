"""Runs untrusted code under a grant. It knows nothing of tools or stores."""

from typing import TYPE_CHECKING

from rbforge_core.base.late import late_exports
from rbforge_core.sandbox.grant import KEYS, Grant
from rbforge_core.sandbox.records import (
    CommandResult,
    Containment,
    Effect,
    Execution,
    Job,
    Outcome,
    PathChange,
    RecordedRequest,
    Sections,
)

if TYPE_CHECKING:
    from rbforge_core.sandbox.cautions import grant_cautions
    from rbforge_core.sandbox.engine import execute, probe, run_command, warm
    from rbforge_core.sandbox.resolve import resolve_grant
else:
    # Most callers need only the value types.
    __getattr__ = late_exports(
        __name__,
        {
            "cautions": ["grant_cautions"],
            "engine": ["execute", "probe", "run_command", "warm"],
            "resolve": ["resolve_grant"],
        },
    )

__all__ = [
    "KEYS",
    "CommandResult",
    "Containment",
    "Effect",
    "Execution",
    "Grant",
    "Job",
    "Outcome",
    "PathChange",
    "RecordedRequest",
    "Sections",
    "execute",
    "grant_cautions",
    "probe",
    "resolve_grant",
    "run_command",
    "warm",
]
