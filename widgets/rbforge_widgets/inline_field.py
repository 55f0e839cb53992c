"""The one text input that a form moves from row to row, so that a thousand rows cost no more than one."""

import re
from collections.abc import Callable

from textual import events
from textual.content import Content

from rbforge_widgets import tones
from rbforge_widgets.field import Field, is_typing, key_of
from rbforge_widgets.text import fit, styled

DOT = "•"
_SYMBOLS = {"\n": "↪", "\t": "→"}


class InlineField(Field):
    """It takes the focus and the keys but has no height. Its parent draws its `visible_text`."""

    DEFAULT_CSS = "InlineField { height: 0; }"

    def __init__(self, edited: Callable[[str], None], moved: Callable[[], object]) -> None:
        # Callbacks, not messages: a key typed ahead must find the edit already made.
        super().__init__()
        self.can_focus = False
        self._edited, self._moved = edited, moved
        self._editable = True
        self._selected = self._masked = False

    def show(self, text: str, *, editable: bool, selected: bool, masked: bool = False) -> None:
        """Typing replaces a `selected` text. If it is not `editable`, only letters are taken."""
        self.value, self._cursor = text, len(text)
        self._editable, self._selected, self._masked = editable, selected, masked

    def takes_key(self, key: str) -> bool:
        return super().takes_key(key) if self._editable else len(key) == 1

    def on_key(self, event: events.Key) -> None:
        if self.takes_key(key := key_of(event)) and not is_typing(key):
            self._selected &= key in ("backspace", "delete")
            self._moved()

    def visible_text(self, room: int, placeholder: Content) -> Content:
        if self._selected:
            return fit(self._styled(self._value[:room]).stylize("reverse"), room)
        return super().visible_text(room, placeholder)

    def _styled(self, text: str) -> Content:
        if self._masked:
            return styled(DOT * len(text))
        parts = re.split(r"([\n\t])", text)
        return styled(*((_SYMBOLS[part], tones.ACCENT) if part in _SYMBOLS else part for part in parts))

    def _replace(self, start: int, end: int, *, text: str) -> None:
        if self._selected:
            start, end, self._selected = 0, len(self._value), False
        super()._replace(start, end, text=text)

    def _changed(self) -> None:
        self._edited(self._value)
