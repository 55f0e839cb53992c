"""The argument form as plain state: one JSON value, the rows that show it, and the edits that change it."""

from rbforge_core.tools.form.draft import Draft, read_draft, write_draft
from rbforge_core.tools.form.files import completions, locate, read_arguments, read_value
from rbforge_core.tools.form.form import Form
from rbforge_core.tools.form.paths import ABSENT
from rbforge_core.tools.form.rows import Row, beside
from rbforge_core.tools.form.slots import Kind
from rbforge_core.tools.form.spelling import LARGE, Folded, escaped, preview

__all__ = [
    "ABSENT",
    "LARGE",
    "Draft",
    "Folded",
    "Form",
    "Kind",
    "Row",
    "beside",
    "completions",
    "escaped",
    "locate",
    "preview",
    "read_arguments",
    "read_draft",
    "read_value",
    "write_draft",
]
