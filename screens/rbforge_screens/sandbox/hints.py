"""Rows of keys for what the footer has no room for."""

from collections.abc import Iterable

from textual.content import Content

from rbforge_screens.common.engine_client import EngineClient
from rbforge_widgets import tones
from rbforge_widgets.actions import Actions
from rbforge_widgets.line_widget import LineWidget
from rbforge_widgets.text import fit, safe, styled

ActionHint = tuple[Actions, str, str]
"""An action, by its table and verb, and what to call it here."""

_GAP = Content("  ")


def hint_text(owner: EngineClient, *hints: ActionHint) -> Content:
    return _GAP.join(
        styled((owner.key_for(actions, verb), tones.ACCENT), (f" {label}", tones.QUIET))
        for actions, verb, label in hints
    )


class HintRow(LineWidget):
    """The first hints, as many as fit whole."""

    DEFAULT_CSS = "HintRow { height: 1; padding: 0 1; }"

    def __init__(self, owner: EngineClient) -> None:
        super().__init__()
        self._owner = owner
        self._parts: list[Content] = []

    def show(self, hints: Iterable[ActionHint], lead: str = "") -> None:
        parts = [hint_text(self._owner, hint) for hint in hints]
        self._parts = [safe(lead, tones.QUIET), *parts] if lead and parts else parts
        self.refresh()

    def draw(self, y: int, width: int) -> Content:
        parts = self._parts
        while len(parts) > 1 and _GAP.join(parts).cell_length > width:
            parts = parts[:-1]
        return fit(_GAP.join(parts), width)
