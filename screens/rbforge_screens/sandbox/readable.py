"""A result as a person would read it: like objects as a table, a diff in colour and an image as a picture."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from textual.content import Content
from textual.geometry import Size

from rbforge_core.tools.runs.images import image_in
from rbforge_widgets import tones
from rbforge_widgets.code import SHOWN, code_line, coloured, json_view, text_view
from rbforge_widgets.lines import BAR, Line, line
from rbforge_widgets.picture import picture_view
from rbforge_widgets.table import table_view
from rbforge_widgets.text import counted, dotted, safe

_HUNK = re.compile(r"(?m)^@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_MOST_CELLS, _MOST_COLUMNS = 20_000, 60
# A result with more parts than this, or parts that lie deeper, is easier to read as JSON.
_MOST_PARTS, _DEEPEST = 40, 3
# Each one is decoded by a process of its own.
_MOST_PREVIEWS = 8

_Draw = Callable[[str, Size], list[Line]]


def has_readable_form(value: Any, depth: int = 0) -> bool:
    if _form_of(value):
        return True
    return depth < _DEEPEST and any(has_readable_form(part, depth + 1) for _, part in _parts(value, ""))


def readable_view(value: Any, room: Size) -> list[Line]:
    """Every part of the result appears, in its own order: as JSON, if it has no better form."""
    lines: list[Line] = []
    images = 0
    for place, part in _shown_parts(value):
        if image := image_in(part):
            images += 1
        if image and images > _MOST_PREVIEWS:
            lines.append(_title(place, f"{image}, not previewed"))
        elif draw := _form_of(part):
            lines += draw(place, room)
        else:
            lines += _as_json(part, place)
    return lines


def _shown_parts(value: Any, place: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    if _form_of(value) or not has_readable_form(value, depth):
        yield place, value
        return
    for name, part in _parts(value, place):
        yield from _shown_parts(part, name, depth + 1)


def _as_json(value: Any, place: str) -> list[Line]:
    lines = json_view(value, limit=SHOWN // _MOST_PARTS if place else SHOWN)
    if not place:
        return lines
    name = safe(place, tones.STRONG, limit=200)
    return [Line(name + ": " + lines[0].text, BAR, BAR)] if len(lines) == 1 else [_title(place), *lines]


def _parts(value: Any, place: str) -> list[tuple[str, Any]]:
    if not isinstance(value, dict | list) or len(value) > _MOST_PARTS:
        return []
    if isinstance(value, list):
        return [(f"{place}[{index}]", part) for index, part in enumerate(value)]
    return [(f"{place}.{key}" if place else key or '""', part) for key, part in value.items()]


def _title(place: str, about: str = "") -> Line:
    return Line(dotted(safe(place, tones.STRONG, limit=200), (about, tones.QUIET)), BAR, BAR)


def _form_of(value: Any) -> _Draw | None:
    if image := image_in(value):
        return lambda place, room: [_title(place, str(image)), *picture_view(image.data, *room)]
    if diff := _diff_in(value):
        return lambda place, _: [_title(place, "diff"), *_diff_view(diff)]
    if titles := _titles(value):
        return lambda place, room: _table(value, titles, place, room.width)
    return None


def _diff_in(value: Any) -> str:
    """A unified diff, given as one text or as its lines."""
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        is_lines = any(_HUNK.match(item) for item in value[:_MOST_PARTS])
        value = "\n".join(item.removesuffix("\n") for item in value) if is_lines else ""
    return value if isinstance(value, str) and _HUNK.search(value, 0, SHOWN) else ""


def _diff_view(diff: str) -> Iterator[Line]:
    # A hunk says how long it is, which tells a removed `-- comment` from the `---` of the next file.
    old = new = 0
    for text in diff[:SHOWN].removesuffix("\n").split("\n"):
        sign, text = text[:1] or " ", text.removesuffix("\r")
        if (old > 0 or new > 0) and sign in "+- ":
            old, new = old - (sign != "+"), new - (sign != "-")
            for row in coloured(text[1:], "text") or [Content("")]:
                yield code_line(row, None, sign=sign, digits=0)
        elif hunk := _HUNK.match(text):
            old, new = int(hunk[1] or 1), int(hunk[2] or 1)
            yield code_line(safe(text, tones.ACCENT), None, digits=0, mark=True)
        else:
            yield code_line(safe(text, tones.QUIET), None, digits=0)
    if len(diff) > SHOWN:
        yield from text_view(diff[SHOWN:], limit=0)


def _titles(value: Any) -> list[str]:
    """The columns, if these are like objects: each has at least half of all the keys."""
    rows = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(rows, list) or len(rows) < 2 or not all(isinstance(row, dict) for row in rows):
        return []
    titles = list(dict.fromkeys(key for row in rows for key in row))
    if len(titles) > _MOST_COLUMNS or any(2 * len(row) < len(titles) for row in rows):
        return []
    cells = (cell for row in rows for cell in row.values())
    if isinstance(value, dict):
        # An object's values are as often unrelated as alike, so ask more of them.
        is_flat = not any(isinstance(cell, dict | list) or _form_of(cell) for cell in cells)
        return titles if is_flat and all(len(row) == len(titles) for row in rows) else []
    # A cell has no room for a picture or a diff.
    return (
        [] if len(rows) <= _MOST_PARTS and any(image_in(cell) or _diff_in(cell) for cell in cells) else titles
    )


def _table(value: Any, titles: list[str], place: str, width: int) -> list[Line]:
    most = _MOST_CELLS // len(titles)
    if isinstance(value, dict):
        rows = [[key, *(row[title] for title in titles)] for key, row in list(value.items())[:most]]
        titles = ["", *titles]
    else:
        rows = [[row.get(title, "") for title in titles] for row in value[:most]]
    lines = [_title(place, counted(len(value), "row")), *table_view(titles, rows, width)]
    if left := len(value) - len(rows):
        lines.append(line((f"{counted(left, 'more row')}; copy or save to get them all", tones.WARN)))
    return lines
