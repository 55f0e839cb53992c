"""Untrusted text as styled `Content`: never markup, and never a character that the terminal would obey."""

import re
from collections.abc import Iterator

from textual.content import Content, Span

from rbforge_core.base.visible import pieces
from rbforge_widgets import tones

Text = str | Content
Part = Text | tuple[str, str]

GLYPHS = dict(zip("─│▐·…→←↑↓↪▁▂▃▄▅▆▇█░▒▓●○✓✗×", "-||-~><^v\\__..==##.:#*o+xx", strict=True))
"""The signs that the workbench draws with, and what stands for each in ASCII mode."""

_NOT_ASCII = re.compile(r"([^\x00-\x7f])")
_NOT_DRAWN = re.compile(rf"([^\x00-\x7f{''.join(GLYPHS)}])")
_ascii_only = False


def use_ascii(wanted: bool) -> None:
    """Spell out every character beyond ASCII from now on, for a terminal that cannot draw them."""
    global _ascii_only
    _ascii_only = wanted


def safe(text: Text, style: str = "", *, limit: int | None = None, exact: bool = False) -> Content:
    """`text` with hidden characters as styled tokens. Past `limit` characters it says how much is left.

    `Content` is taken to have come from here, and passes unchanged. `exact` is for source: in ASCII mode it
    spells out the `GLYPHS` too, which elsewhere become look-alikes.
    """
    if isinstance(text, Content):
        return text.stylize_before(style) if style else text
    if limit is not None and len(text) > limit:
        rest = Content.styled(f"… +{len(text) - limit:,} characters", tones.QUIET)
        return safe(text[:limit], style, exact=exact) + rest
    if text.isascii() and text.isprintable():
        return Content(text, [Span(0, len(text), style)] if style and text else None, len(text))
    shown, spans, end = [], [], 0
    for piece, is_token in _pieces(text, exact):
        shown.append(piece)
        if is_token:
            spans.append(Span(end, end + len(piece), tones.TOKEN))
        end += len(piece)
    return Content("".join(shown), [Span(0, end, style), *spans] if style and end else spans)


def styled(*parts: Part) -> Content:
    """One line from strings, `(string, tone)` pairs and `Content`. Every string goes through `safe`."""
    return Content("").join(safe(*part) if isinstance(part, tuple) else safe(part) for part in parts)


def dotted(*parts: Part | None) -> Content:
    """The parts that are not empty, with a quiet dot between them."""
    shown = [content for part in parts if part and (content := styled(part))]
    return Content.styled(" · ", tones.QUIET).join(shown)


def fit(text: Text, width: int, *, right: bool = False) -> Content:
    """Exactly `width` cells: padded, or cut with an ellipsis."""
    if width <= 0:
        return Content("")
    # A cell may hold megabytes; only its start can be seen.
    content = safe(text[: 4 * width + 1])
    spare = width - content.cell_length
    if spare < 0:
        return content.truncate(width, ellipsis=True)
    return content.pad_left(spare) if right else content.pad_right(spare)


def spread(left: Text, right: Text, width: int) -> Content:
    """`left` and `right` at the two ends of a row. `left` gives way first."""
    end = safe(right)
    if not end:
        return fit(left, width)
    return fit(fit(left, width - end.cell_length - 2) + "  " + end, width)


def rule(width: int, title: Text = "") -> Content:
    """A horizontal rule, with a title near its start."""
    start = Content.styled("─ ", tones.RULE) + safe(title) + " " if title else Content("")
    return fit(start + Content.styled("─" * max(0, width - start.cell_length), tones.RULE), width)


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 tool`, `1,200 tools`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def milliseconds(count: float) -> str:
    """`0.4 ms`, `1,200 ms`: a quick run does not read as one that took no time."""
    return f"{count:,.{int(0 < count < 10)}f} ms"


def _pieces(text: str, exact: bool) -> Iterator[tuple[str, bool]]:
    for piece, is_token in pieces(text):
        if not _ascii_only or piece.isascii():
            yield piece, is_token
            continue
        for place, run in enumerate((_NOT_ASCII if exact else _NOT_DRAWN).split(piece)):
            yield (f"<U+{ord(run):04X}>", True) if place % 2 else (run, False)
