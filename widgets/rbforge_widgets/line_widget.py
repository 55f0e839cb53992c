"""Base classes for widgets that draw one row at a time, so their cost does not grow with their data."""

from typing import Self

from rich.segment import Segment
from textual import events
from textual.cache import LRUCache
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget

from rbforge_widgets import tones
from rbforge_widgets.actions import MOVE
from rbforge_widgets.text import Text, fit, rule, safe, spread

_WHEEL_ROWS = 3
# Keyed by content, so that a row is not rendered again when it scrolls.
_STRIPS: LRUCache[object, Strip] = LRUCache(600)


class LineWidget(Widget):
    """A widget whose `draw(y, width)` gives each row."""

    ALLOW_SELECT = False

    def draw(self, y: int, width: int) -> Content:
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        width, base = self.size.width, self.visual_style
        row = self.draw(y, width)
        key = (row.plain, *row.spans, width, base, self.app.theme)
        if (strip := _STRIPS.get(key)) is None:
            runs = row.render(base, "", self.app.stylesheet.parse_style)
            strip = Strip([Segment(text, style.rich_style) for text, style in runs])
            strip = _STRIPS[key] = strip.adjust_cell_length(width, base.rich_style)
        return strip

    def focus(self, scroll_visible: bool = True) -> Self:
        # Textual would queue this behind keys already typed, and they would go to the wrong widget.
        self.screen.set_focus(self, scroll_visible=scroll_visible)
        return self

    @property
    def in_focus(self) -> bool:
        """Like `has_focus`, but true at once and also while the terminal's window is behind another."""
        return self.is_attached and self.screen.focused is self


class Bar(LineWidget):
    """Fixed rows of text that are cut, never wrapped. A row is text, or a (left, right) pair."""

    DEFAULT_CSS = "Bar { height: 1; }"

    def __init__(self, *rows: Text | tuple[Text, Text], id: str | None = None, classes: str = "") -> None:
        super().__init__(id=id, classes=classes)
        self.show(*rows)

    def show(self, *rows: Text | tuple[Text, Text]) -> None:
        self.styles.height = max(1, len(rows))
        self._rows = rows
        self.refresh()

    def draw(self, y: int, width: int) -> Content:
        row = self._rows[y] if y < len(self._rows) else ""
        return spread(*row, width) if isinstance(row, tuple) else fit(row, width)


class Rule(LineWidget):
    """A horizontal rule with an optional title."""

    DEFAULT_CSS = "Rule { height: 1; }"

    def __init__(self, title: Text = "") -> None:
        super().__init__()
        self._title = safe(title)

    def show(self, title: Text) -> None:
        self._title = safe(title)
        self.refresh()

    def draw(self, y: int, width: int) -> Content:
        return rule(width, self._title)


class ScrollingWidget(LineWidget, can_focus=True):
    """A widget with more rows than fit. The movement keys and the mouse wheel call its `move`."""

    ACTIONS = MOVE
    DEFAULT_CSS = "ScrollingWidget { height: 1fr; width: 1fr; }"

    @property
    def page(self) -> int:
        """How many rows are on screen."""
        return max(1, self.size.height)

    def move(self, rows: int) -> None:
        raise NotImplementedError

    def action_down(self) -> None:
        self.move(1)

    def action_up(self) -> None:
        self.move(-1)

    def action_page_down(self) -> None:
        self.move(max(1, self.page - 1))

    def action_page_up(self) -> None:
        self.move(-max(1, self.page - 1))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.prevent_default().stop()
        self.move(_WHEEL_ROWS)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.prevent_default().stop()
        self.move(-_WHEEL_ROWS)

    def thumb(self, y: int, before: int, page: int, after: int) -> Content:
        """The scrollbar's cell in row `y`, given how many items lie before, on and after the page."""
        if not before and not after:
            return Content(" ")
        length = max(1, min(page - 2, page * page // (before + page + after)))
        # The thumb touches an end only when nothing more lies that way.
        inner = 1 + (page - length - 2) * before // (before + after)
        start = 0 if not before else page - length if not after else inner
        if start <= y < start + length:
            return Content.styled("▐", tones.ACCENT if self.in_focus else tones.RULE)
        return Content(" ")
