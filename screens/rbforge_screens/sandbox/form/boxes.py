"""Multi-line inputs. They refuse text that a `TextArea` would alter or be slow with."""

import re
from dataclasses import dataclass

from textual import events
from textual.binding import Binding
from textual.message import Message
from textual.widgets import TextArea

from rbforge_core.tools.form import EDIT_LIMIT, escape_hidden
from rbforge_widgets.text_box import TextBox

# A TextArea splits at each of these, and joins the lines with one kind of line end.
_OTHER_LINE_ENDS = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def fits_a_box(text: str) -> bool:
    return len(text) <= EDIT_LIMIT and not _OTHER_LINE_ENDS.search(text)


class PlainBox(TextBox):
    """A paste that it refuses is posted to its owner as `PasteRefused`."""

    @dataclass
    class PasteRefused(Message):
        text: str

    async def on_key(self, event: events.Key) -> None:
        # Run editing keys at once. Textual would run them after letters that were typed later.
        for binding in Binding.make_bindings(TextArea.BINDINGS):
            if binding.key == event.key:
                event.prevent_default()
                event.stop()
                await self.run_action(binding.action)
                return

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default()
        event.stop()
        text = self._convert_paste(re.sub(r"\r\n?", "\n", event.text))
        if fits_a_box(text):
            self.put(text)
        else:
            self.post_message(self.PasteRefused(text))

    def _convert_paste(self, pasted: str) -> str:
        return pasted

    def put(self, text: str) -> None:
        """Type `text` at the cursor."""
        self.replace(text, *self.selection, maintain_selection_offset=False)


class JsonBox(PlainBox):
    """A hidden character that is pasted becomes its escape. An object pasted at the start replaces all."""

    def _convert_paste(self, pasted: str) -> str:
        return escape_hidden(pasted) if len(pasted) <= EDIT_LIMIT else pasted

    def put(self, text: str) -> None:
        # An object inserted before the existing text would never be valid JSON.
        if text.lstrip().startswith("{") and self.selection == ((0, 0), (0, 0)):
            self.select_all()
        super().put(text)
