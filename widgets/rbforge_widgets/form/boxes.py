"""Many-line inputs that take no text which they would change or be slow with."""

import re
from dataclasses import dataclass

from textual import events
from textual.binding import Binding
from textual.message import Message
from textual.widgets import TextArea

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

    async def on_key(self, event: events.Key) -> None:
        # Textual runs a binding only when the key has come back to the app, behind later letters.
        for binding in Binding.make_bindings(TextArea.BINDINGS):
            if binding.key == event.key:
                event.prevent_default()
                event.stop()
                await self.run_action(binding.action)
                return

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
    """A hidden character that is pasted becomes its escape. An object pasted at the start replaces all."""

    def prepared(self, pasted: str) -> str:
        return escaped(pasted) if len(pasted) <= LARGE else pasted

    def put(self, text: str) -> None:
        # Put before the text that is there, an object could only make it wrong.
        if text.lstrip().startswith("{") and self.selection == ((0, 0), (0, 0)):
            self.select_all()
        super().put(text)
