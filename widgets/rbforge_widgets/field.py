"""One-row inputs. The value keeps every character; the screen shows hidden ones as tokens."""

import re
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message

from rbforge_widgets import tones
from rbforge_widgets.actions import FILTER
from rbforge_widgets.line_widget import LineWidget
from rbforge_widgets.text import Text, fit, safe, spread

_WORD_BEFORE = re.compile(r"\s*\S*")
_WORD_AFTER = re.compile(r"\S*\s*")
# Each key names the place that it moves to, or deletes up to.
_MOVES = {
    "left": "before",
    "right": "after",
    "ctrl+left": "word",
    "ctrl+right": "next word",
    "home": "start",
    "ctrl+a": "start",
    "end": "end",
    "ctrl+e": "end",
}
_DELETES = {"backspace": "before", "delete": "after", "ctrl+w": "word", "ctrl+u": "start", "ctrl+k": "end"}


def is_typing(key: str) -> bool:
    return len(key) == 1 or key == "space"


def key_of(event: events.Key) -> str:
    """A key as the action table spells it."""
    return event.character if event.is_printable and event.character and event.key != "space" else event.key


class Field(LineWidget, can_focus=True):
    """A text input. `enter` and `esc` are left to the actions of whatever holds it.

    Textual's `Input` sends control characters to the terminal and keeps only the first line of a paste.
    """

    DEFAULT_CSS = "Field { height: 1; width: 1fr; }"

    @dataclass
    class Changed(Message):
        """The user changed the value. Setting `value` posts nothing."""

        field: "Field"

    def __init__(self, value: str = "", *, label: Text = "", placeholder: str = "") -> None:
        super().__init__()
        self.label = safe(label, tones.KEY)
        self.placeholder = placeholder
        self._value = value
        self._cursor = len(value)
        self._note: Text = ""

    @property
    def value(self) -> str:
        return self._value

    @value.setter
    def value(self, value: str) -> None:
        if value != self._value:
            self._value, self._cursor = value, len(value)
        self.refresh()

    def note(self, text: Text) -> None:
        """Show `text` at the right end: a count, or what is wrong."""
        self._note = text
        self.refresh()

    def takes_key(self, key: str) -> bool:
        return is_typing(key) or key in _MOVES or key in _DELETES

    def on_key(self, event: events.Key) -> None:
        if not self.takes_key(key := key_of(event)):
            return
        event.stop()
        if key in _MOVES:
            self._cursor = self._place(_MOVES[key])
            self.refresh()
        elif key in _DELETES:
            self._replace(*sorted((self._cursor, self._place(_DELETES[key]))), text="")
        else:
            self._replace(self._cursor, self._cursor, text=" " if key == "space" else key)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        # Terminals send a pasted line end as CR.
        self._replace(self._cursor, self._cursor, text=re.sub(r"\r\n?", "\n", event.text))

    def draw(self, y: int, width: int) -> Content:
        note = safe(self._note, tones.QUIET)
        room = max(4, width - self.label.cell_length - (note.cell_length + 2 if note else 0))
        placeholder = safe(self.placeholder, tones.QUIET)
        text = (
            self.visible_text(room, placeholder) if self.in_focus else fit(self._value or placeholder, room)
        )
        return spread(self.label + text, note, width)

    def visible_text(self, room: int, placeholder: Content) -> Content:
        """The part of the value around the cursor that fits in `room` cells."""
        value, cursor = self._value, self._cursor
        under = self._styled(value[cursor : cursor + 1] or " ").stylize("reverse underline")
        before = self._styled(value[max(0, cursor - room) : cursor])
        if before.cell_length > (most := max(1, room - under.cell_length - 1)):
            before = before[-most:]
            while before.cell_length >= most:
                before = before[max(1, (before.cell_length - most) // 2) :]
            before = Content.styled("…", tones.QUIET) + before
        after = self._styled(value[cursor + 1 : cursor + room + 1]) if value else placeholder
        return fit(before + under + after, room)

    def _styled(self, text: str) -> Content:
        return safe(text)

    def _place(self, name: str) -> int:
        value, cursor = self._value, self._cursor
        if name == "word":
            return cursor - len(_WORD_BEFORE.findall(value[:cursor][:-200:-1])[0])
        if name == "next word":
            return cursor + len(_WORD_AFTER.findall(value[cursor : cursor + 200])[0])
        place = {"before": cursor - 1, "after": cursor + 1, "start": 0, "end": len(value)}[name]
        return max(0, min(place, len(value)))

    def _replace(self, start: int, end: int, *, text: str) -> None:
        if text or end > start:
            self._value = self._value[:start] + text + self._value[end:]
            self._cursor = start + len(text)
            self._changed()

    def _changed(self) -> None:
        self.refresh()
        self.post_message(self.Changed(self))


class MaskedField(Field):
    """A field for a secret. It draws a star for each character."""

    def draw(self, y: int, width: int) -> Content:
        cursor = safe(" ", "reverse underline")
        return fit(
            self.label + "*" * min(len(self.value), width - self.label.cell_length - 2) + cursor, width
        )


class FilterField(Field):
    """The `/` row above a list."""

    ACTIONS = FILTER

    class Left(Message):
        """The user is done with the filter."""

    def __init__(self, placeholder: str = "filter") -> None:
        super().__init__(label=" / ", placeholder=placeholder)

    def action_keep(self) -> None:
        self.post_message(self.Left())

    def action_clear(self) -> None:
        self._replace(0, len(self.value), text="")
        self.post_message(self.Left())
