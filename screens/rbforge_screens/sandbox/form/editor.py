"""The form's key actions. Each makes one edit to the row under the cursor."""

import json
from collections.abc import Callable
from pathlib import Path

from rbforge_core.tools.form import FieldKind, Form, FormRow, escape_hidden, read_value
from rbforge_screens.common.dialogs import Choice, Pick, Prompt
from rbforge_screens.common.pane import Pane
from rbforge_screens.sandbox.actions import FORM
from rbforge_screens.sandbox.dialogs import FilePrompt, ValueBox
from rbforge_screens.sandbox.form.boxes import fits_a_box
from rbforge_screens.sandbox.form.view import FormView
from rbforge_widgets import tones
from rbforge_widgets.lines import line
from rbforge_widgets.split import Side

_FROM_FILE = {
    FieldKind.TEXT: "The file's text, of any size up to the limit on arguments.",
    FieldKind.LIST: "A JSON or YAML file's value, or the lines of any other file.",
    FieldKind.JSON: "A JSON or YAML file's value, or the text of any other file.",
}


class FormEditor(Side):
    ACTIONS = FORM

    def __init__(self, pane: Pane, changed: Callable[[], None]) -> None:
        self.view = FormView(self._typed, lambda row: self.form.is_suggested(row))
        super().__init__(self.view)
        self.form = Form({"type": "object"})
        self.running = False
        """During a run, `esc` cancels the run and does not leave the field."""
        self._pane, self._changed = pane, changed

    def offers(self, verb: str) -> bool:
        view, row = self.view, self.view.selected
        if row is None:
            return verb in ("add", "undo")
        match verb:
            case "leave":
                return view.typing and not self.running
            case "next_field":
                return view.typing and view.index < len(view.rows) - 1
            case "previous_field":
                return view.typing and view.index > 0
            case "next_choice" | "previous_choice":
                return bool(row.options) or row.kind is FieldKind.TICK
            case "cycle" | "remove" | "load":
                return bool(row.place) and not row.is_button
            case "box":
                return row.takes_text
        return True

    def why_not(self, verb: str) -> str | None:
        row = self.view.selected
        if verb == "undo" and not self.form.can_undo:
            return "nothing has been changed"
        if verb == "cycle" and row and row.is_item and not row.spec.nullable and row.value is not None:
            return f"this item cannot be null; {self._pane.key_for(FORM, 'remove')} removes it"
        if verb == "box" and row and row.private:
            return "a box would show this private value; paste it into the field, or load it from a file"
        if verb == "box" and row and not fits_a_box(row.text):
            return "a box would change this text's line ends; edit it in the field"
        return None

    def label_of(self, verb: str) -> str:
        if verb != "enter" or not (row := self.view.selected):
            return ""
        if row.options:
            return "choose"
        if row.is_container and not row.has_value:
            return "include"
        return {FieldKind.ADD: "add", FieldKind.TICK: "tick"}.get(
            row.kind, "next" if self.view.typing else ""
        )

    def footer_rank(self, verb: str) -> int | None:
        if self.view.typing:
            return {"enter": 0 if self.label_of(verb) == "next" else None, "leave": 6}.get(verb)
        return 12 if verb == "cycle" else None

    def action_enter(self) -> None:
        if not (row := self.view.selected):
            return
        if row.options:
            choices = [Choice(option, index) for index, option in enumerate(row.options)]
            self._pane.ask(Pick(row.label, choices), lambda index: self._choose(row, index))
        elif row.kind is FieldKind.ADD:
            self.action_add()
        elif row.kind is FieldKind.TICK:
            self._step(1)
        elif row.is_container and not row.has_value:
            self.form.include(row)
            self._changed()
            self.view.move(1)
            self.view.start_typing()
        else:
            self.view.move(1 if self.view.typing or row.is_container else 0)
            self.view.start_typing()

    def action_leave(self) -> None:
        self.view.stop_typing()

    def action_next_field(self) -> None:
        self.view.move(1)

    def action_previous_field(self) -> None:
        self.view.move(-1)

    def action_next_choice(self) -> None:
        self._step(1)

    def action_previous_choice(self) -> None:
        self._step(-1)

    def action_cycle(self) -> None:
        self._apply(self.form.cycle)

    def action_remove(self) -> None:
        self._apply(self.form.remove)

    def action_undo(self) -> None:
        self.form.undo()
        self._changed()

    def action_add(self) -> None:
        container = self._container()
        if container and container.variant.kind is FieldKind.LIST:
            self._start_at(self.form.add_item(container))
            return
        about = [line(("The schema does not have to name it.", tones.QUIET))]
        prompt = Prompt("Name of the new property", about=about, verb="add")
        self._pane.ask(prompt, lambda name: self._start_at(self.form.add_property(container, name)))

    def action_box(self) -> None:
        def keep(edited: str) -> None:
            if row and edited != text:
                self.form.set_text(row, edited)
                self._changed()

        if row := self.view.selected:
            text = row.text
            if row.kind is FieldKind.JSON and row.typed is None and text:
                text = escape_hidden(json.dumps(row.value, indent=2, ensure_ascii=False))
            self._pane.ask(ValueBox(row.label, text, is_json=row.kind is not FieldKind.TEXT), keep)

    def action_load(self) -> None:
        if not (row := self.view.selected):
            return
        form, kind = self.form, row.variant.kind

        def put(path: Path, value: object) -> None:
            # The form may have changed while the file was read.
            if form is self.form and (now := next((one for one in form.rows if one.key == row.key), None)):
                form.put(now, value, str(path.absolute()))
                self._changed()
                self._pane.say(f"Loaded {path.name} into {row.label}.", tones.GOOD)

        def read(path: Path) -> None:
            self._pane.fetch(lambda: read_value(path, kind), lambda value: put(path, value))

        about = _FROM_FILE.get(kind, "A JSON or YAML file's value.")
        self._pane.ask(FilePrompt(f"Load {row.label} from a file", about), read)

    def _typed(self, row: FormRow, text: str) -> None:
        if row.takes_text:
            self.form.set_text(row, text)
            self._changed()
        elif row.kind is FieldKind.BULK:
            remove = self._pane.key_for(FORM, "remove")
            self._pane.say(f"This value is too large to edit here. {remove} removes it.", tones.WARN)
        elif (index := _matching_option(row.options, text)) is not None:
            self._choose(row, index)

    def _step(self, by: int) -> None:
        if (row := self.view.selected) and row.options:
            start = min(0, by) if row.chosen is None else row.chosen + by
            self._choose(row, start % len(row.options))
        else:
            self._apply(self.form.tick)

    def _choose(self, row: FormRow, index: int) -> None:
        self.form.choose(row, index)
        self._changed()

    def _apply(self, edit: Callable[[FormRow], None]) -> None:
        if row := self.view.selected:
            edit(row)
            self._changed()

    def _container(self) -> FormRow | None:
        """The innermost list or object at or around the cursor. None means the top level."""
        place = row.place if (row := self.view.selected) else ()
        around = [
            one
            for one in self.form.rows
            if one.place
            and one.place == place[: len(one.place)]
            and one.kind in (FieldKind.LIST, FieldKind.OBJECT, FieldKind.BRANCH)
            and (one.variant.kind is FieldKind.LIST or isinstance(one.value, dict))
        ]
        return around[-1] if around else None

    def _start_at(self, place: tuple[str | int, ...]) -> None:
        self._changed()
        if not self.view.select(
            lambda row: row.place[: len(place)] == place and row.kind is not FieldKind.OBJECT
        ):
            self.view.select(lambda row: row.place == place)
        self.view.start_typing()


def _matching_option(options: tuple[str, ...], letters: str) -> int | None:
    """The option that starts with the longest possible ending of `letters`."""
    names = [option.casefold() for option in options]
    for start in range(max(0, len(letters) - 60), len(letters)):
        ending = letters[start:].casefold()
        found = [index for index, name in enumerate(names) if name.startswith(ending)]
        if found:
            return next((index for index in found if names[index] == ending), found[0])
    return None
