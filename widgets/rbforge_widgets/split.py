"""A list beside its detail, or one at a time when the terminal is narrow or zoomed."""

from textual import events
from textual.message import Message
from textual.widget import Widget

from rbforge_widgets.field import FilterField

WIDE = 100


class Side(Widget):
    """One side of a split: its children from top to bottom."""

    DEFAULT_CSS = "Side { width: 1fr; height: 1fr; }"

    def enter(self) -> None:
        """Focus the first widget that can be, the filter aside."""
        for widget in self.walk_children(Widget):
            shown = all(node.display for node in widget.ancestors_with_self if self in node.ancestors)
            if shown and widget.focusable and not isinstance(widget, FilterField):
                self.screen.set_focus(widget)
                return


class Split(Widget):
    """Holds two `Side`s. When only one fits, it is the one with the focus."""

    DEFAULT_CSS = """
    Split { layout: horizontal; height: 1fr; }
    Split > Side.beside { border-left: solid $rule; }
    """

    class Arranged(Message):
        """Which sides are on screen has changed."""

    def __init__(self, first: Side, second: Side, *, share: float = 0.4, most: int = 64) -> None:
        """The first side takes `share` of the width, up to `most` cells."""
        super().__init__(first, second)
        self.first, self.second = first, second
        self.in_detail = False
        self.zoomed = False
        self._alone = False
        self._share, self._most = share, most

    @property
    def single(self) -> bool:
        """Whether only one side is on screen."""
        return self.zoomed or self._alone or self.app.size.width < WIDE

    def show_list(self) -> None:
        self.show_side(in_detail=False)

    def show_detail(self) -> None:
        self.show_side(in_detail=True)

    def show_side(self, *, in_detail: bool) -> None:
        self._arrange(in_detail)
        (self.second if in_detail else self.first).enter()

    def set_alone(self, alone: bool) -> None:
        """Give the list the whole width, while there is no detail to show."""
        if alone != self._alone:
            self._alone = alone
            self._arrange(self.in_detail)

    def toggle_zoom(self) -> None:
        self.zoomed = not self.zoomed
        self._arrange(self.in_detail)

    def on_mount(self) -> None:
        self._arrange(self.in_detail)

    def on_resize(self) -> None:
        self._arrange(self.in_detail)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget is self.screen.focused:
            self._arrange(self.second in event.widget.ancestors)

    def _arrange(self, in_detail: bool) -> None:
        before = (self.first.display, self.second.display)
        self.in_detail = in_detail
        self.first.display = not (self.single and in_detail)
        self.second.display = in_detail or not self.single
        width = min(self._most, int(self.app.size.width * self._share))
        self.first.styles.width = "1fr" if self.single else width
        self.second.set_class(not self.single, "beside")
        if before != (self.first.display, self.second.display):
            self.post_message(self.Arranged())
