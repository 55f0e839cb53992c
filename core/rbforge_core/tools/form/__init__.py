"""The argument form as plain state: one JSON value, the rows that show it, and the edits that change it."""

from rbforge_core.tools.form.draft import Draft, read_draft, write_draft
from rbforge_core.tools.form.field_specs import FieldKind
from rbforge_core.tools.form.files import completions, locate, read_arguments, read_value
from rbforge_core.tools.form.form import Form
from rbforge_core.tools.form.places import ABSENT
from rbforge_core.tools.form.rows import FormRow, problems_by_row
from rbforge_core.tools.form.value_text import EDIT_LIMIT, AbridgedJson, escape_hidden, parse_exactly, preview

__all__ = [
    "ABSENT",
    "EDIT_LIMIT",
    "AbridgedJson",
    "Draft",
    "FieldKind",
    "Form",
    "FormRow",
    "completions",
    "escape_hidden",
    "locate",
    "parse_exactly",
    "preview",
    "problems_by_row",
    "read_arguments",
    "read_draft",
    "read_value",
    "write_draft",
]
