"""The three cells of a form's row: its name, what it takes, and what it holds."""

import os
from typing import Any

from textual.content import Content

from rbforge_core.tools.form import ABSENT, Kind, Row, preview
from rbforge_widgets import tones
from rbforge_widgets.tabs import tab_label
from rbforge_widgets.text import counted, safe, styled

_DEEPEST_INDENT = 6
_SHOWN = 200


def name_cell(row: Row) -> Content:
    indent = "  " * min(row.depth, _DEEPEST_INDENT)
    if row.kind is Kind.ADD:
        return styled(indent, (f"+ {row.label}", tones.ACCENT))
    if row.kind is Kind.TICK:
        ticked = row.chosen is not None
        return styled(indent, ("[x] ", tones.KEY) if ticked else "[ ] ", row.label[:_SHOWN])
    star = " *" if row.required and not row.role else ""
    return styled(indent, row.label[:_SHOWN] or '""', (star, tones.WARN))


def type_cell(row: Row) -> str:
    if row.kind is Kind.BRANCH:
        name = "one of" if row.place else ""
    elif row.kind is Kind.JSON:
        return "JSON"
    else:
        name = row.shape.type_name
    if row.slot.nullable and not row.role:
        return f"{name}|null"
    return f"{name} {_bounds(row.shape.node)}".rstrip() if row.kind is Kind.NUMBER else name


def value_cell(row: Row, room: int) -> Content:
    if row.options:
        return _options(row, room)
    if row.typed and row.kind is not Kind.TEXT:
        return safe(row.typed[:_SHOWN])
    if row.value is ABSENT or row.value is None or row.value == "":
        return state_word(row)
    if row.file or row.kind is Kind.BULK:
        name = styled((os.path.basename(row.file), tones.ACCENT), " ") if row.file else ""
        return styled(name, (_amount(row.value), tones.QUIET))
    if row.kind in (Kind.OBJECT, Kind.LIST, Kind.TICKS):
        return safe(_amount(row.value) if row.value else f"{preview(row.value, 2)} (empty)", tones.QUIET)
    return safe(preview(row.value, _SHOWN))


def state_word(row: Row) -> Content:
    """Which of omitted, null and empty a row with nothing to show is."""
    if row.value is None:
        return safe("(null)", tones.ACCENT)
    if row.value is not ABSENT:
        return styled('"" ', ("(empty)", tones.QUIET))
    default = row.slot.default
    return safe(
        "(omitted)" if default is ABSENT else f"(omitted; default {preview(default, 40)})", tones.QUIET
    )


def _options(row: Row, room: int) -> Content:
    """All the options if they fit, with the chosen one in brackets."""
    few = row.options[: room // 3]
    listed = Content("").join(tab_label(text[:_SHOWN], at == row.chosen) for at, text in enumerate(few))
    if row.chosen is None:
        return state_word(row) + " " + listed
    if len(few) == len(row.options) and listed.cell_length <= room:
        return listed
    place = f" {row.chosen + 1} of {len(row.options):,}"
    return styled(tab_label(row.options[row.chosen][:_SHOWN], True), (place, tones.QUIET))


def _amount(value: Any) -> str:
    if isinstance(value, str):
        return counted(len(value), "character")
    if isinstance(value, dict):
        return counted(len(value), "property", "properties")
    return counted(len(value), "item") if isinstance(value, list) else preview(value, _SHOWN)


def _bounds(node: dict[str, Any]) -> str:
    if "minimum" in node and "maximum" in node:
        return f"{node['minimum']}..{node['maximum']}"
    signs = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}
    return " ".join(f"{sign}{node[keyword]}" for keyword, sign in signs.items() if keyword in node)
