"""The two bottom rows of every screen: the status row and the keys."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.content import Content

from rbforge_widgets import tones
from rbforge_widgets.actions import BoundAction, key_label
from rbforge_widgets.line_widget import LineWidget
from rbforge_widgets.text import fit, rule, spread, styled

_MOST_KEYS = 7


class KeyHint(NamedTuple):
    key: str
    label: str
    enabled: bool


class StatusMessage(NamedTuple):
    """`remedy` is always shown at the right of the text, and `if_cut` only when the text does not fit."""

    text: Content = Content("")
    remedy: Content = Content("")
    if_cut: Content = Content("")


class StatusBar(LineWidget):
    DEFAULT_CSS = "StatusBar { height: 2; }"

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[StatusMessage, Sequence[KeyHint]] = (StatusMessage(), ())

    def show(self, status: StatusMessage, actions: Sequence[BoundAction]) -> None:
        """Keys are listed by rank. The last one, which is help, is never left out."""
        ranked = sorted((one for one in actions if one.keys and one.rank), key=lambda one: one.rank)
        hints = [KeyHint(key_label(one.keys[0]), one.label, one.why_not() is None) for one in ranked]
        if (status, hints) != self._shown:
            self._shown = (status, hints)
            self.refresh()

    def draw(self, y: int, width: int) -> Content:
        status, hints = self._shown
        return _keys(hints, width) if y else _status(status, width)


def _status(status: StatusMessage, width: int) -> Content:
    if not status.text:
        return rule(width)
    room = width - 2 - (status.remedy.cell_length + 2 if status.remedy else 0)
    ends = [status.remedy, status.if_cut] if status.text.cell_length > room else [status.remedy]
    return spread(status.text, Content("  ").join(filter(None, ends)), width - 2).pad_left(1)


def _keys(hints: Sequence[KeyHint], width: int) -> Content:
    shown = [
        styled((key, tones.KEY), " ", label) if enabled else styled((f"{key} {label}", tones.QUIET))
        for key, label, enabled in (*hints[:-1][: _MOST_KEYS - 1], *hints[-1:])
    ]
    while len(shown) > 1 and sum(hint.cell_length + 2 for hint in shown) > width:
        del shown[-2]
    return fit(Content("  ").join(shown).pad_left(1), width)
