"""Reading a proposal without running it: feedback for its author, and findings for its reviewer.

These checks do not contain a tool; only the sandbox does. `all_findings` is slow to import and only a
review needs it, so it is not imported here. A run needs only the entry point.
"""

from typing import TYPE_CHECKING

from rbforge_core.base.late import late_exports
from rbforge_core.tools.checks.entry import entry_point, text_defaults

if TYPE_CHECKING:
    from rbforge_core.tools.checks.finding import Finding
    from rbforge_core.tools.checks.near_copies import fingerprint, near_copy
    from rbforge_core.tools.checks.source import check_source, source_warnings
else:
    __getattr__ = late_exports(
        __name__,
        {
            "finding": ["Finding"],
            "near_copies": ["fingerprint", "near_copy"],
            "source": ["check_source", "source_warnings"],
        },
    )

__all__ = [
    "Finding",
    "check_source",
    "entry_point",
    "fingerprint",
    "near_copy",
    "source_warnings",
    "text_defaults",
]
