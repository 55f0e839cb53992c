"""The dialog that asks for other guardrail settings."""

from collections.abc import Iterable, Mapping
from typing import Any

from textual.widget import Widget

from rbforge_core.base.errors import InputError
from rbforge_core.traces.what_if import SETTINGS, parse_setting, spell_setting
from rbforge_core.traces.wording import one_line
from rbforge_screens.common.dialog import Dialog
from rbforge_screens.traces.actions import WHAT_IF
from rbforge_widgets import tones
from rbforge_widgets.field import Field
from rbforge_widgets.line_widget import Bar
from rbforge_widgets.text import safe

_LABEL = max(map(len, SETTINGS)) + 2
_LONGEST_NOTE = 24


class WhatIfDialog(Dialog[dict[str, Any]]):
    """Gives the settings that differ from the recorded ones."""

    ACTIONS = WHAT_IF

    def __init__(self, recorded: Mapping[str, Any], changes: Mapping[str, Any]) -> None:
        super().__init__("What if the guardrails had been set otherwise?")
        self._recorded = {name: _spelled(recorded.get(name)) for name in SETTINGS}
        self._fields = {
            name: Field(
                _spelled(changes[name]) if name in changes else self._recorded[name],
                label=f" {name:<{_LABEL}}",
                placeholder=form,
            )
            for name, form in SETTINGS.items()
        }
        self.on_field_changed()

    def body(self) -> Iterable[Widget]:
        yield Bar(
            safe(
                " The replies are judged again. Nothing runs, and the trace is not altered.",
                tones.QUIET,
            )
        )
        yield from self._fields.values()

    def on_field_changed(self) -> None:
        for name, field in self._fields.items():
            was = one_line(self._recorded[name]) or "none"
            note = f"was {was} " if len(was) <= _LONGEST_NOTE else "changed "
            field.note(safe(note, tones.WARN) if self._is_changed(name) else "")

    def action_down(self) -> None:
        self.focus_next()

    def action_up(self) -> None:
        self.focus_previous()

    def action_reset(self) -> None:
        for name, field in self._fields.items():
            field.value = self._recorded[name]
        self.on_field_changed()

    def action_accept(self) -> None:
        changes = {}
        for name in filter(self._is_changed, SETTINGS):
            try:
                changes[name] = parse_setting(name, self._fields[name].value)
            except InputError as error:
                self._fields[name].focus()
                self.say(str(error), tones.BAD)
                return
        self.dismiss(changes)

    def _is_changed(self, name: str) -> bool:
        return self._fields[name].value.strip() != self._recorded[name]


def _spelled(value: object) -> str:
    return "" if value in (None, {}) else spell_setting(value)
