"""Reading a proposal without running it: feedback for its author, and findings for its reviewer.

None of this is a guard. The sandbox is.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rbforge_core.tools.checks.copies import fingerprint, near_copy
    from rbforge_core.tools.checks.entry import entry_point
    from rbforge_core.tools.checks.finding import Finding
    from rbforge_core.tools.checks.review import findings
    from rbforge_core.tools.checks.source import check_source

__all__ = ["Finding", "check_source", "entry_point", "findings", "fingerprint", "near_copy"]

# A run needs only `entry_point`, so each name is imported when it is first asked for.
_LATE = {
    "Finding": "finding",
    "check_source": "source",
    "entry_point": "entry",
    "findings": "review",
    "fingerprint": "copies",
    "near_copy": "copies",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _LATE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LATE[name]}"), name)
