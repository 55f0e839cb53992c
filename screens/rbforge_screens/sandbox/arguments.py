"""The arguments side: the form or its JSON, what is wrong with it, and what it sends."""

from collections.abc import Callable
from typing import Any

from textual.app import ComposeResult
from textual.widgets import TextArea

from rbforge_core.base.data import parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.tools.form import Draft, Folded, Form, Kind, Row, beside, preview
from rbforge_core.tools.schema import Problem
from rbforge_screens.common.pane import Pane
from rbforge_screens.sandbox.actions import BENCH, FORM, SANDBOX
from rbforge_screens.sandbox.fields import Fields
from rbforge_screens.sandbox.hints import Hint, HintRow
from rbforge_screens.sandbox.waiting import Pending
from rbforge_widgets import tones
from rbforge_widgets.form import JsonBox, PlainBox
from rbforge_widgets.line_widget import Bar, Rule
from rbforge_widgets.lines import labelled, line
from rbforge_widgets.split import Side
from rbforge_widgets.tabs import Tabs
from rbforge_widgets.text import counted, safe
from rbforge_widgets.viewer import TextView

_AS_FORM, _AS_JSON = "Form", "JSON"
_SENDS_SHOWN, _EACH_TEXT_SHOWN = 2000, 80
_WITH_LETTERS: list[Hint] = [(BENCH, "sample", "example"), (BENCH, "cases", "cases"), (BENCH, "fuzz", "fuzz")]


class Arguments(Side):
    DEFAULT_CSS = """
    Arguments > JsonBox { height: 1fr; }
    Arguments > Bar { padding: 0 1; }
    Arguments > #sends { height: 20%; min-height: 3; }
    """

    def __init__(self, pane: Pane, pending: Pending, edited: Callable[[Draft], None]) -> None:
        super().__init__()
        self.fields = Fields(pane, pending, self.changed)
        self.problems: list[Problem] = []
        self._pane, self._edited = pane, edited
        self._tabs = Tabs(_AS_FORM, _AS_JSON)
        self._box = JsonBox()
        self._about, self._hints = Bar(), HintRow(pane)
        self._sends = TextView(id="sends")
        self._folded = Folded({})
        self._box_read = ""
        self._fault = ""
        self._box.display = self._sends.can_focus = False

    def compose(self) -> ComposeResult:
        yield from (self._tabs, self.fields, self._box, self._about, self._hints, Rule(), self._sends)

    @property
    def form(self) -> Form:
        return self.fields.form

    @property
    def as_json(self) -> bool:
        return self._box.display

    @property
    def in_box(self) -> bool:
        return self.screen.focused is self._box

    @property
    def typing(self) -> bool:
        return self.in_box or self.fields.view.typing

    def hold(self, form: Form) -> None:
        """Show another form. The cursor stays where it is if that has the same row."""
        self.fields.form, self.problems = form, []
        self._present(as_json=self.as_json or form.draft.unfinished is not None)
        self._show()

    def take(self, value: dict[str, Any] | None) -> None:
        """Replace the arguments, or with None put them back as they began."""
        self.form.reset() if value is None else self.form.replace(value)
        self._present(as_json=self.as_json)
        self.changed()

    def changed(self) -> None:
        self._edited(self.form.draft)
        self._show()

    def unsendable(self) -> str:
        """Why there is no value to send, if there is none."""
        self._read_box()
        return self._fault

    def enter(self) -> None:
        self._box.focus() if self.as_json else self.fields.view.resume()

    def start_typing(self) -> None:
        self._box.focus() if self.as_json else self.fields.view.start_typing()

    def stop_typing(self) -> None:
        self._sends.focus() if self.as_json else self.fields.view.stop_typing()

    def switch(self) -> None:
        if fault := self.unsendable():
            self._tabs.select(_AS_JSON)
            clear = f"{self._pane.key_for(FORM, 'leave')} {self._pane.key_for(BENCH, 'reset')}"
            self._pane.say(f"Mend it first, or clear it with {clear}: {fault}", tones.BAD)
            return
        self._present(as_json=not self.as_json)
        self._show()
        self.start_typing()

    def flag(self, problems: list[Problem], *, go: bool = False) -> None:
        """Show what is wrong. With `go`, put the cursor on the first field that is."""
        self.problems = problems
        placed = beside(self.form.rows, problems) if problems else {}
        self.fields.view.flag(placed)
        if go:
            self.fields.view.select(lambda row: row.key in placed)
        loose = [*map(str, problems)] if self.as_json else placed.get(None, [])
        wrong = [self._fault] if self._fault else loose
        self._tabs.note(
            safe(counted(len(wrong or problems), "problem"), tones.BAD) if wrong or problems else ""
        )
        sent = preview(self.form.value, _SENDS_SHOWN, each=_EACH_TEXT_SHOWN)
        sends = ("nothing, until the JSON is whole", tones.QUIET) if self._fault else sent
        notes = [labelled(safe("wrong", tones.BAD), (text, tones.BAD), width=6) for text in wrong]
        self._sends.show([*notes[:1], labelled("sends", sends, width=6), *notes[1:]])
        self.show_help()

    def on_tabs_changed(self, event: Tabs.Changed) -> None:
        event.stop()
        if (self._tabs.active == _AS_JSON) != self.as_json:
            self.switch()

    def on_form_view_moved(self) -> None:
        self.show_help()

    def on_text_area_changed(self, event: TextArea.Changed) -> None:
        event.stop()
        self._read_box()

    def on_plain_box_overflowed(self, event: PlainBox.Overflowed) -> None:
        try:
            self.take(parse_json(event.text, "the paste"))
        except InputError as error:
            self._pane.say(f"So large a paste must be the whole object, or go in a field: {error}", tones.BAD)

    def _present(self, *, as_json: bool) -> None:
        had_focus = self.screen.focused is not None and self in self.screen.focused.ancestors
        switched = as_json != self.as_json
        self._fault = ""
        if as_json:
            self._folded = Folded(self.form.value)
            unfinished = self.form.draft.unfinished
            self._box.text = self._folded.text if unfinished is None else unfinished
            self._box_read = self._folded.text
        self._box.display = self._sends.can_focus = as_json
        self.fields.display = not as_json
        self._tabs.select(_AS_JSON if as_json else _AS_FORM)
        self._read_box()
        if had_focus and switched:
            self.enter()

    def _read_box(self) -> None:
        if not self.as_json or (text := self._box.text) == self._box_read:
            return
        self._box_read, self._fault = text, ""
        try:
            self.form.replace(self._folded.read(text, "the text"), typing=True)
        except InputError as error:
            self._fault = str(error)
            self.form.leave_unfinished(text)
        self.changed()

    def _show(self) -> None:
        form, draft = self.form, self.form.draft

        def checked(problems: list[Problem]) -> None:
            if self.form.draft is draft:
                self.flag(problems)

        run = self._pane.key_for(SANDBOX, "run")
        self.fields.view.show(form.rows, empty=[line("Takes no arguments: ", (run, tones.KEY), " runs it")])
        self.flag(self.problems)
        self._pane.load("problems", lambda: form.problems(draft), checked)

    def show_help(self) -> None:
        row = None if self.as_json else self.fields.view.selected
        if self.as_json:
            about = (
                "" if self._folded.whole else "A <large value> is sent whole, as long as its marker is kept."
            )
        else:
            about = " ".join(row.slot.description[:400].split()) if row else ""
        letters = () if self.typing else _WITH_LETTERS
        self._about.show(safe(about, tones.QUIET))
        self._hints.show([*(_row_hints(row) if row else ()), *letters, (BENCH, "load_all", "all from file")])


def _row_hints(row: Row) -> list[Hint]:
    if row.kind is Kind.ADD:
        return []
    if row.kind is Kind.TICK:
        return [(FORM, "next_choice", "tick")]
    hints: list[Hint] = [(FORM, "next_choice", "change")] if row.options else [(FORM, "load", "from file")]
    if row.is_item or row.kind is Kind.BULK or (row.parent and row.place[-1] not in row.parent.properties):
        hints.append((FORM, "remove", "remove"))
    elif row.kind in (Kind.TEXT, Kind.JSON):
        hints.append((FORM, "box", "more lines"))
    return hints
