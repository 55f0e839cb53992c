"""The one text input that a form moves from row to row, so that a thousand rows cost no more than one."""

from collections.abc import Callable

from textual import events
from textual.content import Content

from rbforge_widgets import tones
from rbforge_widgets.field import Field, is_typing, key_of
from rbforge_widgets.text import fit, safe

_SIGNS = {"\n": "↪", "\t": "→"}


class Entry(Field):
    """It has the focus and the keys but no size: the form draws it, with `window`."""

    DEFAULT_CSS = "Entry { height: 0; }"

    def __init__(self, edited: Callable[[str], None], moved: Callable[[], object]) -> None:
        # Callbacks, not messages: a key typed ahead must find the edit already made.
        super().__init__()
        self.can_focus = False
        self._edited, self._moved = edited, moved
        self._free = True
        self._selected = False

    def hold(self, text: str, *, free: bool, selected: bool) -> None:
        """A `selected` text is replaced by what is typed. One that is not `free` only gathers letters."""
        self.value, self._cursor = text, len(text)
        self._free, self._selected = free, selected

    def takes_key(self, key: str) -> bool:
        return super().takes_key(key) if self._free else len(key) == 1

    def on_key(self, event: events.Key) -> None:
        if self.takes_key(key := key_of(event)) and not is_typing(key):
            self._selected &= key in ("backspace", "delete")
            self._moved()

    def window(self, room: int, placeholder: Content) -> Content:
        """The part of the text around the cursor."""
        value, cursor = self._value, self._cursor
        if self._selected:
            return fit(_drawn(value[:room]).stylize("reverse"), room)
        under = _drawn(value[cursor : cursor + 1] or " ").stylize("reverse underline")
        before = _drawn(value[max(0, cursor - room) : cursor])
        if before.cell_length > (most := max(1, room - under.cell_length - 1)):
            while before.cell_length >= most:
                before = before[max(1, (before.cell_length - most) // 2) :]
            before = safe("…", tones.QUIET) + before
        return fit(
            before + under + (_drawn(value[cursor + 1 : cursor + room]) if value else placeholder), room
        )

    def _replace(self, start: int, end: int, *, text: str) -> None:
        if self._selected:
            start, end, self._selected = 0, len(self._value), False
        if text or end > start:
            self._value = self._value[:start] + text + self._value[end:]
            self._cursor = start + len(text)
            self._edited(self._value)


def _drawn(text: str) -> Content:
    parts, start = [], 0
    for place, character in enumerate(text):
        if character in _SIGNS:
            parts += [safe(text[start:place]), safe(_SIGNS[character], tones.ACCENT)]
            start = place + 1
    return Content("").join([*parts, safe(text[start:])])
