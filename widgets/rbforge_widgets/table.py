"""JSON values in rows and columns, as lines for a text view."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from textual.content import Content

from rbforge_widgets import tones
from rbforge_widgets.lines import BAR, Line
from rbforge_widgets.text import fit, safe

_GAP = 2
_NARROWEST = 12
_LONGEST_CELL = 500


@dataclass
class _TableColumn:
    cells: list[Content]
    """Its title comes first."""
    is_numeric: bool
    width: int


def table_view(titles: Sequence[str], rows: Sequence[Sequence[object]], width: int) -> list[Line]:
    """Long text is cut to fit, and a number never is. Columns that still do not fit go on below."""
    room = max(width - BAR.cell_length, _NARROWEST)
    columns = [_column(title, [row[at] for row in rows]) for at, title in enumerate(titles)]
    lines: list[Line] = []
    for group in _groups(columns, room):
        _shrink(group, room)
        fitted = [[fit(cell, one.width, right=one.is_numeric) for cell in one.cells] for one in group]
        rules = [Content.styled("─" * one.width, tones.RULE) for one in group]
        head, *body = zip(*fitted, strict=True)
        lines += [Line()] if lines else []
        lines += [Line(Content(" " * _GAP).join(row), BAR, BAR, words=False) for row in (head, rules, *body)]
    return lines


def _column(title: str, values: list[object]) -> _TableColumn:
    cells = [safe(title[:_LONGEST_CELL], tones.STRONG), *map(_cell, values)]
    is_numeric = all(type(value) in (int, float) or value in (None, "") for value in values)
    return _TableColumn(cells, is_numeric, max(1, *(cell.cell_length for cell in cells)))


def _cell(value: object) -> Content:
    if isinstance(value, str):
        return safe(value, limit=_LONGEST_CELL)
    tone = tones.NUMBER if type(value) in (int, float) else tones.QUIET if value is None else ""
    return safe(json.dumps(value, ensure_ascii=False), tone, limit=_LONGEST_CELL)


def _groups(columns: list[_TableColumn], room: int) -> Iterator[list[_TableColumn]]:
    group: list[_TableColumn] = []
    used = 0
    for column in columns:
        least = column.width if column.is_numeric else min(column.width, _NARROWEST)
        if group and used + least > room:
            yield group
            group, used = [], 0
        group.append(column)
        used += least + _GAP
    yield group


def _shrink(group: list[_TableColumn], room: int) -> None:
    """Take the excess from the widest columns of text."""
    texts = [column for column in group if not column.is_numeric]
    excess = sum(column.width + _GAP for column in group) - _GAP - room
    for _ in range(excess if texts else 0):
        max(texts, key=lambda column: column.width).width -= 1
