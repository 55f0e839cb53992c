"""Rows of keys for what the footer has no room for."""

from collections.abc import Iterable

from textual.content import Content

from rbforge_screens.common.calls import Caller
from rbforge_widgets import tones
from rbforge_widgets.actions import Actions
from rbforge_widgets.text import styled

Hint = tuple[Actions, str, str]
"""An action, by its table and verb, and what to call it here."""


def hint_row(owner: Caller, hints: Iterable[Hint]) -> Content:
    shown = [
        styled((owner.key_for(actions, verb), tones.ACCENT), (f" {label}", tones.QUIET))
        for actions, verb, label in hints
    ]
    return Content("  ").join(shown)
