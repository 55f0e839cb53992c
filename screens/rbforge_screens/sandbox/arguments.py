"""The arguments side: the form or its JSON, what is wrong with it, and what it sends."""

from collections.abc import Callable
from typing import Any

from textual.widgets import TextArea

from rbforge_core.base.errors import InputError
from rbforge_core.tools.form import (
    AbridgedJson,
    Draft,
    FieldKind,
    Form,
    FormRow,
    parse_exactly,
    preview,
    problems_by_row,
)
from rbforge_core.tools.schema import Problem
from rbforge_screens.common.pane import Pane
from rbforge_screens.sandbox.actions import FORM, SANDBOX, TESTER
from rbforge_screens.sandbox.form.boxes import JsonBox, PlainBox
from rbforge_screens.sandbox.form.editor import FormEditor
from rbforge_screens.sandbox.hints import ActionHint, HintRow
from rbforge_widgets import tones
from rbforge_widgets.line_widget import Bar, Rule
from rbforge_widgets.lines import labelled, line
from rbforge_widgets.split import Side
from rbforge_widgets.tabs import Tabs
from rbforge_widgets.text import counted, safe
from rbforge_widgets.viewer import TextView

_AS_FORM, _AS_JSON = "Form", "JSON"
_SENDS_SHOWN, _EACH_TEXT_SHOWN = 2000, 80
_LETTER_HINTS: list[ActionHint] = [
    (TESTER, "sample", "example"),
    (TESTER, "cases", "cases"),
    (TESTER, "fuzz", "fuzz"),
]


class ArgumentsPanel(Side):
    DEFAULT_CSS = """
    ArgumentsPanel > JsonBox { height: 1fr; }
    ArgumentsPanel > Bar { padding: 0 1; }
    ArgumentsPanel > #sends { height: 20%; min-height: 3; }
    """

    def __init__(self, pane: Pane, edited: Callable[[Draft], None]) -> None:
        self.editor = FormEditor(pane, self.changed)
        self.problems: list[Problem] = []
        self._pane, self._edited = pane, edited
        self._tabs = Tabs(_AS_FORM, _AS_JSON)
        self._box = JsonBox()
        self._about, self._hints = Bar(), HintRow(pane)
        self._sends = TextView(id="sends")
        self._abridged = AbridgedJson({})
        self._parsed_text = ""
        self._json_error = ""
        self._box.display = self._sends.can_focus = False
        super().__init__(self._tabs, self.editor, self._box, self._about, self._hints, Rule(), self._sends)

    @property
    def form(self) -> Form:
        return self.editor.form

    @property
    def as_json(self) -> bool:
        return self._box.display

    @property
    def in_box(self) -> bool:
        return self.screen.focused is self._box

    @property
    def typing(self) -> bool:
        return self.in_box or self.editor.view.typing

    def show(self, form: Form) -> None:
        """Show another form. The cursor stays on its row if the new form has that row."""
        self.editor.form, self.problems = form, []
        self._set_mode(as_json=self.as_json or form.draft.unfinished is not None)
        self._redraw()

    def set_arguments(self, value: dict[str, Any] | None) -> None:
        """Replace the arguments, or with None put them back as they began."""
        self.form.replace(self.form.initial if value is None else value)
        self._set_mode(as_json=self.as_json)
        self.changed()

    def changed(self) -> None:
        self._edited(self.form.draft)
        self._redraw()

    def json_error(self) -> str:
        """Why the JSON text cannot be sent, or "" if it can."""
        self._read_box()
        return self._json_error

    def enter(self) -> None:
        if self.as_json:
            self.screen.set_focus(self._box)
        else:
            self.editor.view.resume()

    def start_typing(self) -> None:
        if self.as_json:
            self.screen.set_focus(self._box)
        else:
            self.editor.view.start_typing()

    def stop_typing(self) -> None:
        if self.as_json:
            self._sends.focus()
        else:
            self.editor.view.stop_typing()

    def switch(self) -> None:
        if fault := self.json_error():
            self._tabs.select(_AS_JSON)
            clear = f"{self._pane.key_for(FORM, 'leave')} {self._pane.key_for(TESTER, 'reset')}"
            self._pane.say(f"Mend it first, or clear it with {clear}: {fault}", tones.BAD)
            return
        self._set_mode(as_json=not self.as_json)
        self._redraw()
        self.start_typing()

    def show_problems(self, problems: list[Problem], *, select_first: bool = False) -> None:
        """With `select_first`, also put the cursor on the first field that has a problem."""
        self.problems = problems
        placed = problems_by_row(self.form.rows, problems) if problems else {}
        self.editor.view.show_problems(placed)
        if select_first:
            self.editor.view.select(lambda row: row.key in placed)
        unplaced = [*map(str, problems)] if self.as_json else placed.get(None, [])
        wrong = [self._json_error] if self._json_error else unplaced
        count = len(wrong or problems)
        self._tabs.note(safe(counted(count, "problem"), tones.BAD) if count else "")
        sent = preview(self.form.private.masked(self.form.value), _SENDS_SHOWN, each=_EACH_TEXT_SHOWN)
        sends = ("nothing, until the JSON is whole", tones.QUIET) if self._json_error else sent
        notes = [labelled(safe("wrong", tones.BAD), (text, tones.BAD), width=6) for text in wrong]
        self._sends.show([*notes[:1], labelled("sends", sends, width=6), *notes[1:]])
        self.show_help()

    def on_tabs_changed(self, event: Tabs.Changed) -> None:
        event.stop()
        if (self._tabs.active == _AS_JSON) != self.as_json:
            self.switch()

    def on_form_view_row_changed(self) -> None:
        self.show_help()

    def on_text_area_changed(self, event: TextArea.Changed) -> None:
        event.stop()
        self._read_box()

    def on_plain_box_paste_refused(self, event: PlainBox.PasteRefused) -> None:
        try:
            self.set_arguments(parse_exactly(event.text, "the paste"))
        except InputError as error:
            self._pane.say(f"So large a paste must be the whole object, or go in a field: {error}", tones.BAD)

    def _set_mode(self, *, as_json: bool) -> None:
        had_focus = self.screen.focused is not None and self in self.screen.focused.ancestors
        switched = as_json != self.as_json
        self._json_error = ""
        if as_json:
            self._abridged = AbridgedJson(self.form.value, self.form.private)
            unfinished = self.form.draft.unfinished
            self._box.text = self._abridged.text if unfinished is None else unfinished
            self._parsed_text = self._abridged.text
        self._box.display = self._sends.can_focus = as_json
        self.editor.display = not as_json
        self._tabs.select(_AS_JSON if as_json else _AS_FORM)
        self._read_box()
        if had_focus and switched:
            self.enter()

    def _read_box(self) -> None:
        if not self.as_json or (text := self._box.text) == self._parsed_text:
            return
        self._parsed_text, self._json_error = text, ""
        try:
            self.form.replace(self._abridged.read(text, "the text"), typing=True)
        except InputError as error:
            self._json_error = str(error)
            self.form.leave_unfinished(text)
        self.changed()

    def _redraw(self) -> None:
        form, draft = self.form, self.form.draft

        def checked(problems: list[Problem]) -> None:
            if self.form.draft is draft:
                self.show_problems(problems)

        run = self._pane.key_for(SANDBOX, "run")
        self.editor.view.show(form.rows, empty=[line("Takes no arguments: ", (run, tones.KEY), " runs it")])
        self.show_problems(self.problems)
        self._pane.load("problems", lambda: form.problems(draft), checked)

    def show_help(self) -> None:
        row = None if self.as_json else self.editor.view.selected
        if self.as_json and self._abridged.has_markers:
            about = "A <large value> or <private value> is sent whole, as long as its marker is kept."
        else:
            about = " ".join(row.spec.description[:400].split()) if row else ""
        letters = () if self.typing else _LETTER_HINTS
        self._about.show(safe(about, tones.QUIET))
        self._hints.show([*(_row_hints(row) if row else ()), *letters, (TESTER, "load_all", "all from file")])


def _row_hints(row: FormRow) -> list[ActionHint]:
    if row.kind is FieldKind.ADD:
        return []
    if row.kind is FieldKind.TICK:
        return [(FORM, "next_choice", "tick")]
    hints: list[ActionHint] = (
        [(FORM, "next_choice", "change")] if row.options else [(FORM, "load", "from file")]
    )
    if (
        row.is_item
        or row.kind is FieldKind.BULK
        or (row.parent and row.place[-1] not in row.parent.properties)
    ):
        hints.append((FORM, "remove", "remove"))
    elif row.kind in (FieldKind.TEXT, FieldKind.JSON) and not row.private:
        hints.append((FORM, "box", "more lines"))
    return hints
