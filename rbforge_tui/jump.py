"""Jump labels: one letter on each part of the screen that can take the focus, and on each tab."""

from collections.abc import Callable, Iterator
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.geometry import Offset
from textual.screen import ModalScreen, Screen
from textual.widget import Widget

from rbforge_tui.actions import PANES
from rbforge_widgets import tones
from rbforge_widgets.line_widget import Bar
from rbforge_widgets.tabs import Tabs
from rbforge_widgets.text import safe, styled

JumpTarget = Callable[[], object]

_LETTERS = "asdfghjklwertyuiopzxcvbnmASDFGHJKLWERTYUIOPZXCVBNM"


class JumpOverlay(ModalScreen[JumpTarget | None]):
    """Its result is the target of the label typed, or None for any other key."""

    DEFAULT_CSS = """
    JumpOverlay, JumpOverlay:ansi { background: transparent; }
    JumpOverlay > .label { position: absolute; width: 1; }
    JumpOverlay > #how { dock: bottom; background: $background; }
    """

    def __init__(self, under: Screen[None], show_pane: Callable[[str], object]) -> None:
        super().__init__()
        self._labels = dict(zip(_LETTERS, _targets(under), strict=False))
        self._targets: dict[str, JumpTarget] = {
            letter: target for letter, (_, target) in self._labels.items()
        }
        self._targets |= {str(key): partial(show_pane, pane) for key, pane in enumerate(PANES, 1)}

    def compose(self) -> ComposeResult:
        for letter, (offset, _) in self._labels.items():
            label = Bar(safe(letter, f"{tones.WARN} bold reverse"), classes="label")
            label.styles.offset = offset
            yield label
        keys = (" a letter", tones.KEY), " jump there  ", ("1-5", tones.KEY), " pane  ", ("esc", tones.KEY)
        yield Bar(styled(*keys, " stay"), id="how")

    def take(self, event: events.Key) -> None:
        self.dismiss(self._targets.get(event.character or ""))


def _targets(screen: Screen[None]) -> Iterator[tuple[Offset, JumpTarget]]:
    for widget in screen.walk_children(Widget):
        if not widget.is_on_screen or not widget.region.area:
            continue
        if isinstance(widget, Tabs):
            for name, start in widget.starts().items():
                yield widget.content_region.offset + Offset(start, 0), partial(widget.select, name)
        elif widget.focusable:
            yield widget.region.offset, partial(screen.set_focus, widget)
