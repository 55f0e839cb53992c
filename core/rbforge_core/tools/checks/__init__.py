"""Reading a proposal without running it: feedback for its author, and findings for its reviewer.

These checks do not contain a tool; only the sandbox does. `all_findings` is slow to import and only a
review needs it, so it is not imported here.
"""

from rbforge_core.tools.checks.entry import entry_point, text_defaults
from rbforge_core.tools.checks.finding import Finding
from rbforge_core.tools.checks.near_copies import fingerprint, near_copy
from rbforge_core.tools.checks.source import check_source, source_warnings

__all__ = [
    "Finding",
    "check_source",
    "entry_point",
    "fingerprint",
    "near_copy",
    "source_warnings",
    "text_defaults",
]
