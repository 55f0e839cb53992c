"""A multi-line input."""

from rich.text import Text
from textual.widgets import TextArea

from rbforge_widgets.field import is_typing
from rbforge_widgets.filters import masked

_MOVES = ("left", "right", "up", "down", "home", "end")
_EDITING = {prefix + key for key in _MOVES for prefix in ("", "shift+", "ctrl+", "ctrl+shift+")}
_EDITING |= {"enter", "backspace", "delete", "pageup", "pagedown"}
_EDITING |= {f"ctrl+{letter}" for letter in "aekuwxvz"}


class TextBox(TextArea):
    """A `TextArea` without a box. A hidden character stays in `text` and is drawn as a replacement mark.

    `TextArea` takes U+2028, form feeds and the like for line ends, so give it text with those escaped.
    """

    DEFAULT_CSS = "TextBox, TextBox:focus { border: none; padding: 0 1; background: $background; }"

    def __init__(self, text: str = "", *, id: str | None = None) -> None:
        super().__init__(text, id=id, compact=True, highlight_cursor_line=False)
        self.cursor_blink = False

    def takes_key(self, key: str) -> bool:
        return is_typing(key) or key in _EDITING

    def get_line(self, line_index: int) -> Text:
        return Text(masked(self.document.get_line(line_index)), end="", no_wrap=True)
