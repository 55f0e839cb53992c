"""Runs untrusted code under a grant. It knows nothing of tools or stores."""

from importlib import import_module
from typing import TYPE_CHECKING

from rbforge_core.sandbox.grant import KEYS, Grant
from rbforge_core.sandbox.records import CommandResult, Containment, Effect, Execution, Job, Outcome, Sections

if TYPE_CHECKING:
    from rbforge_core.sandbox.cautions import grant_cautions
    from rbforge_core.sandbox.engine import execute, probe, run_command, warm
    from rbforge_core.sandbox.resolve import resolve_grant
else:
    # Imported at first use, so that code which needs only the value types starts quickly.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = {"grant_cautions": "cautions", "resolve_grant": "resolve"}.get(name, "engine")
        value = globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
        return value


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
    "execute",
    "grant_cautions",
    "probe",
    "resolve_grant",
    "run_command",
    "warm",
]
