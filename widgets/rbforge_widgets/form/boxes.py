"""Many-line inputs that take no text which they would change or be slow with."""

import re
from dataclasses import dataclass

from textual import events
from textual.message import Message

from rbforge_core.tools.form import LARGE, escaped
from rbforge_widgets.text_box import TextBox

# A TextArea splits at each of these, and joins the lines with one kind of line end.
_OTHER_LINE_ENDS = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def fits_a_box(text: str) -> bool:
    return len(text) <= LARGE and not _OTHER_LINE_ENDS.search(text)


class PlainBox(TextBox):
    """A paste that does not fit is handed to the owner instead."""

    @dataclass
    class Overflowed(Message):
        text: str

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default()
        event.stop()
        text = self.prepared(re.sub(r"\r\n?", "\n", event.text))
        if fits_a_box(text):
            self.put(text)
        else:
            self.post_message(self.Overflowed(text))

    def prepared(self, pasted: str) -> str:
        return pasted

    def put(self, text: str) -> None:
        """Type `text` at the cursor."""
        self.replace(text, *self.selection, maintain_selection_offset=False)


class JsonBox(PlainBox):
    """A hidden character that is pasted becomes its escape."""

    def prepared(self, pasted: str) -> str:
        return escaped(pasted) if len(pasted) <= LARGE else pasted
