"""Tabs in one row. The chosen one is in brackets, so that it shows without colour."""

from textual import events
from textual.content import Content
from textual.message import Message

from rbforge_widgets import tones
from rbforge_widgets.line_widget import LineWidget
from rbforge_widgets.text import Text, safe, spread


def tab_label(label: Text, chosen: bool) -> Content:
    return safe(Content("[") + safe(label) + "]", tones.KEY) if chosen else safe(label, tones.QUIET).pad(1, 1)


class Tabs(LineWidget):
    """Only the row of names: the owner shows what belongs to `active`."""

    DEFAULT_CSS = "Tabs { height: 1; }"

    class Changed(Message):
        """Another tab is active."""

    def __init__(self, *names: str) -> None:
        super().__init__()
        self.names = names
        self.active = names[0]
        self._note: Text = ""

    def select(self, name: str) -> None:
        if name != self.active:
            self.active = name
            self.refresh()
            self.post_message(self.Changed())

    def step(self, by: int) -> None:
        self.select(self.names[(self.names.index(self.active) + by) % len(self.names)])

    def note(self, text: Text) -> None:
        """Show `text` at the right end, where there is room."""
        self._note = text
        self.refresh()

    def starts(self) -> dict[str, int]:
        """The column at which each name's label starts."""
        return {name: sum(len(one) + 2 for one in self.names[:at]) for at, name in enumerate(self.names)}

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            for name, start in self.starts().items():
                if start <= offset.x < start + len(name) + 2:
                    self.select(name)

    def draw(self, y: int, width: int) -> Content:
        row = Content("").join(tab_label(name, name == self.active) for name in self.names)
        note = safe(self._note, tones.QUIET) + " "
        return spread(row, note, width) if row.cell_length + note.cell_length + 2 <= width else row
