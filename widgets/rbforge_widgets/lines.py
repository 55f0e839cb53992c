"""The lines that a text view shows, and how each wraps. Plain values, so they can be built in a worker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len, chop_cells
from textual.content import Content

from rbforge_widgets import tones
from rbforge_widgets.text import Part, Text, fit, safe, styled

BAR = Content.styled("│ ", tones.RULE)
_NOTHING = Content("")


@dataclass(frozen=True, slots=True)
class Line:
    text: Content = _NOTHING
    gutter: Content = _NOTHING
    hanging: Content | None = None
    """The gutter of wrapped rows; blanks if None."""
    tone: str = ""
    """A style for the whole row."""
    mark: bool = False
    """Whether `next_mark` stops here."""
    number: int | None = None
    words: bool = True
    """True for prose, which wraps earlier than code in order to keep a word whole."""


def line(*parts: Part, mark: bool = False) -> Line:
    """A line of the workbench's own, from the parts that `styled` takes."""
    return Line(styled(*parts), mark=mark)


def heading(title: str) -> Line:
    return Line(safe(title.upper(), f"{tones.QUIET} bold"))


def labelled(label: Text, *parts: Part, width: int = 10, mark: bool = False) -> Line:
    """A value beside a quiet label; it wraps under itself."""
    return Line(styled(*parts), fit(safe(label, tones.QUIET), width - 1) + " ", mark=mark)


def wrap(line: Line, width: int) -> list[Content]:
    """The rows that `line` takes at `width`. No character is dropped."""
    indent = line.gutter.cell_length
    room = max(2, width - indent)
    text = line.text
    parts = [text] if text.cell_length <= room else text.divide(list(_breaks(text.plain, room, line.words)))
    hanging = Content(" " * indent) if line.hanging is None else line.hanging
    rows = [(hanging if place else line.gutter) + part for place, part in enumerate(parts)]
    return [fit(row, width).stylize_before(line.tone) for row in rows] if line.tone else rows


def empty_message_row(message: Sequence[Line], y: int, width: int) -> Content:
    """Row `y` of the message that a list shows when it has no items."""
    rows = [row for line in message for row in wrap(line, width - 4)]
    return Content("  ") + rows[y - 1] if 0 < y <= len(rows) else _NOTHING


def _breaks(text: str, room: int, words: bool) -> Iterator[int]:
    start = 0
    while True:
        window = text[start : start + room]
        if not window.isascii() and cell_len(window) > room:
            window = chop_cells(window, room)[0] or window[0]
        if start + len(window) >= len(text):
            return
        space = window.rfind(" ")
        start += space + 1 if space > room // (4 if words else 2) else len(window)
        yield start
