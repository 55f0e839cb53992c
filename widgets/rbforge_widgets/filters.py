"""The last step before the terminal: masks hidden characters that missed `safe`, and applies ASCII mode."""

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

from rbforge_core.base.visible import count_hidden
from rbforge_widgets.text import GLYPHS

_MARK = "\ufffd"


def masked(text: str) -> str:
    """`text` with a mark in place of each hidden character, one for one."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(_MARK if count_hidden(character) else character for character in text)


class TerminalFilter(LineFilter):
    """Lets no hidden character out, whichever widget drew it. Every row keeps its width."""

    def __init__(self, *, ascii_only: bool) -> None:
        super().__init__()
        self._ascii_only = ascii_only

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            segment
            if segment.text.isascii() and segment.text.isprintable()
            else Segment("".join(map(self._filtered, segment.text)), segment.style)
            for segment in segments
        ]

    def _filtered(self, character: str) -> str:
        if " " <= character <= "~":
            return character
        if self._ascii_only:
            return GLYPHS.get(character) or "?" * cell_len(character)
        return _MARK * cell_len(character) if count_hidden(character) else character
