"""The three cells of a form's row: its name, its type and its value."""

import os
from typing import Any

from textual.content import Content

from rbforge_core.tools.form import ABSENT, FieldKind, FormRow, preview
from rbforge_widgets import tones
from rbforge_widgets.inline_field import DOT
from rbforge_widgets.tabs import tab_label
from rbforge_widgets.text import counted, safe, styled

_DEEPEST_INDENT = 6
_MAX_CHARS = 200


def name_cell(row: FormRow) -> Content:
    indent = "  " * min(row.depth, _DEEPEST_INDENT)
    if row.kind is FieldKind.ADD:
        return styled(indent, (f"+ {row.label}", tones.ACCENT))
    if row.kind is FieldKind.TICK:
        ticked = row.chosen is not None
        return styled(indent, ("[x] ", tones.KEY) if ticked else "[ ] ", row.label[:_MAX_CHARS])
    star = " *" if row.required and not row.role else ""
    return styled(indent, row.label[:_MAX_CHARS] or '""', (star, tones.WARN))


def type_cell(row: FormRow) -> str:
    if row.kind is FieldKind.BRANCH:
        name = "one of" if row.place else ""
    elif row.kind is FieldKind.JSON:
        return "JSON"
    else:
        name = row.variant.type_name
    if row.spec.nullable and not row.role:
        return f"{name}|null"
    return f"{name} {_bounds(row.variant.node)}".rstrip() if row.kind is FieldKind.NUMBER else name


def value_cell(row: FormRow, room: int) -> Content:
    if row.options:
        return _options(row, room)
    if row.private and row.text:
        return safe(DOT * len(row.text[:_MAX_CHARS]))
    if row.typed and row.kind is not FieldKind.TEXT:
        return safe(row.typed[:_MAX_CHARS])
    if not row.has_value or row.value == "":
        return empty_label(row)
    if row.file or row.kind is FieldKind.BULK:
        name = styled((os.path.basename(row.file), tones.ACCENT), " ") if row.file else ""
        return styled(name, (_size_text(row.value), tones.QUIET))
    if row.is_container:
        return safe(_size_text(row.value) if row.value else f"{preview(row.value, 2)} (empty)", tones.QUIET)
    return safe(preview(row.value, _MAX_CHARS))


def empty_label(row: FormRow) -> Content:
    """Says whether a row with nothing to show is omitted, null or empty."""
    if row.value is None:
        return safe("(null)", tones.ACCENT)
    if row.value is not ABSENT:
        return styled('"" ', ("(empty)", tones.QUIET))
    default = row.spec.default
    return safe(
        "(omitted)" if default is ABSENT else f"(omitted; default {preview(default, 40)})", tones.QUIET
    )


def _options(row: FormRow, room: int) -> Content:
    """All the options if they fit, with the chosen one in brackets."""
    few = row.options[: room // 3]
    listed = Content("").join(tab_label(text[:_MAX_CHARS], at == row.chosen) for at, text in enumerate(few))
    if row.chosen is None:
        return empty_label(row) + " " + listed
    if len(few) == len(row.options) and listed.cell_length <= room:
        return listed
    place = f" {row.chosen + 1} of {len(row.options):,}"
    return styled(tab_label(row.options[row.chosen][:_MAX_CHARS], True), (place, tones.QUIET))


def _size_text(value: Any) -> str:
    if isinstance(value, str):
        return counted(len(value), "character")
    if isinstance(value, dict):
        return counted(len(value), "property", "properties")
    return counted(len(value), "item") if isinstance(value, list) else preview(value, _MAX_CHARS)


def _bounds(node: dict[str, Any]) -> str:
    if "minimum" in node and "maximum" in node:
        return f"{node['minimum']}..{node['maximum']}"
    signs = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}
    return " ".join(f"{sign}{node[keyword]}" for keyword, sign in signs.items() if keyword in node)
