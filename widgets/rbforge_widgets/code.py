"""Untrusted source, JSON, prose and diffs as guttered lines."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from textual.content import Content

from rbforge_widgets import tones
from rbforge_widgets.lines import BAR, Line
from rbforge_widgets.syntax import Language, colours
from rbforge_widgets.text import counted, safe

Notes = Mapping[int, Sequence[Content]]
"""What to show under each line, by its number."""

SHOWN = 200_000
"""How many characters of output are shown. Source is never clipped."""

_PACKED_WIDTH = 70
_BLANKS = re.compile(r"([ \t\u3000]{40,})")
_TAB = Content.styled("→   ", tones.RULE)
_BARE_CR = re.compile(r"\r(?!\n)")
_SIGNS = {"+": (tones.GOOD, tones.ADDED), "-": (tones.BAD, tones.REMOVED), " ": ("", "")}


def coloured(text: str, language: Language) -> list[Content]:
    """Each line of `text` as Python numbers them. A bare CR ends its line, and stays there as a token."""
    text = _BARE_CR.sub("\r\n", text.replace("\r\n", "\n"))
    lines: list[list[Content]] = [[]]

    def add(run: str, tone: str) -> None:
        for place, piece in enumerate(run.split("\n")):
            if place:
                lines.append([])
            if piece:
                lines[-1].append(_marked(piece, tone))

    done = 0
    for start, end, tone in colours(text, language):
        add(text[done:start], "")
        add(text[start:end], tone)
        done = end
    add(text[done:], "")
    return [Content("").join(parts) for parts in (lines if lines[-1] else lines[:-1])]


def code_line(
    text: Content,
    number: int | None,
    *,
    sign: str = " ",
    digits: int = 3,
    words: bool = False,
    mark: bool = False,
) -> Line:
    """One numbered line. `sign` is `+`, `-` or a blank. A line that holds a token is a mark."""
    sign_tone, row_tone = _SIGNS[sign]
    edge = safe(f"{sign} ", sign_tone) if sign_tone else BAR
    gutter = safe(f"{number or '':>{digits}} ", tones.QUIET) + edge
    hanging = Content.styled(f"{'↪':>{digits}} ", tones.QUIET) + edge
    return Line(text, gutter, hanging, row_tone, mark or _has_token(text), number, words)


def note_lines(notes: Iterable[Content], digits: int = 3) -> list[Line]:
    """Notes to go under a line. Their `^` stands in the gutter, where no content can put one."""
    return [Line(note, safe(f"{'^':>{digits + 2}} ", tones.WARN), mark=True) for note in notes]


def source_view(text: str, language: Language = "python", notes: Notes | None = None) -> list[Line]:
    """All of `text`, numbered, with each note under its line."""
    rows = coloured(text, language)
    digits = max(3, len(str(len(rows))))
    lines = []
    for number, row in enumerate(rows, 1):
        lines.append(code_line(row, number, digits=digits, words=language == "text"))
        lines += note_lines((notes or {}).get(number, ()), digits)
    return lines


def text_view(text: str, language: Language = "text", *, limit: int | None = SHOWN) -> list[Line]:
    """Prose or output behind a bar, without numbers. Past `limit` it says how much is left."""
    shown = text[:limit]
    words = language == "text"
    lines = [Line(row, BAR, BAR, mark=_has_token(row), words=words) for row in coloured(shown, language)]
    if left := len(text) - len(shown):
        more = f"{counted(left, 'more character')}; copy or save to get them all"
        lines.append(Line(safe(more, tones.WARN)))
    return lines


def json_text(value: Any) -> str:
    """`value` laid out for reading."""
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


def json_view(value: Any, *, limit: int | None = SHOWN) -> list[Line]:
    """As `json_text`, with each short list of plain values on one line."""
    text = json_text(value)
    shown = text[:limit]
    packed = _packed(shown)
    return text_view(packed + text[len(shown) :], "json", limit=len(packed))


def _packed(text: str) -> str:
    # No JSON string holds a raw newline, so only a row that opens something ends in a bracket.
    rows: list[str] = []
    opened = None
    for row in text.split("\n"):
        rows.append(row)
        if row.endswith(("[", "{")):
            opened = len(rows) if row.endswith("[") else None
        elif opened and row.strip(" ,") == "]":
            items = " ".join(item.lstrip(" ") for item in rows[opened:-1])
            if len(items) <= _PACKED_WIDTH:
                rows[opened - 1 :] = [rows[opened - 1] + items + row.lstrip(" ")]
            opened = None
    return "\n".join(rows)


def _has_token(text: Content) -> bool:
    return any(span.style == tones.TOKEN for span in text.spans)


def _marked(piece: str, tone: str) -> Content:
    if "\t" not in piece and len(piece) < 40:
        return safe(piece, tone, exact=True)
    parts = [
        safe(f"<{len(run):,} blanks>", tones.TOKEN)
        if place % 2
        else _TAB.join(safe(cell, tone, exact=True) for cell in run.split("\t"))
        for place, run in enumerate(_BLANKS.split(piece))
    ]
    return Content("").join(parts)
