"""Reading a proposal without running it: feedback for its author, and findings for its reviewer.

None of this is a guard. The sandbox is.
"""

from typing import TYPE_CHECKING

from rbforge_core.base.late import late_exports

if TYPE_CHECKING:
    from rbforge_core.tools.checks.copies import fingerprint, near_copy
    from rbforge_core.tools.checks.entry import entry_point, text_defaults
    from rbforge_core.tools.checks.finding import Finding
    from rbforge_core.tools.checks.review import findings
    from rbforge_core.tools.checks.source import check_source, source_warnings
else:
    # A run needs only `entry_point`.
    __getattr__ = late_exports(
        __name__,
        {
            "copies": ["fingerprint", "near_copy"],
            "entry": ["entry_point", "text_defaults"],
            "finding": ["Finding"],
            "review": ["findings"],
            "source": ["check_source", "source_warnings"],
        },
    )

__all__ = [
    "Finding",
    "check_source",
    "entry_point",
    "findings",
    "fingerprint",
    "near_copy",
    "source_warnings",
    "text_defaults",
]
