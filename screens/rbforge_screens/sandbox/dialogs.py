"""The Sandbox's own dialogs: choosing a file, editing a long value, and the saved cases."""

import asyncio
import os
from collections.abc import Iterable
from pathlib import Path

from textual.widget import Widget

from rbforge_core.tools.forge.cases import Case
from rbforge_core.tools.form import completions, locate, preview
from rbforge_screens.common.dialog import Dialog
from rbforge_screens.common.dialogs import Confirm
from rbforge_screens.sandbox.actions import BOX, CASES, PATH, TESTER
from rbforge_screens.sandbox.form.boxes import JsonBox, PlainBox
from rbforge_widgets import tones
from rbforge_widgets.field import Field
from rbforge_widgets.line_widget import Bar
from rbforge_widgets.lines import line
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.text import Text, safe


class FilePrompt(Dialog[Path]):
    """Gives the path of a file that exists."""

    ACTIONS = PATH
    DEFAULT_CSS = "FilePrompt RowList { height: 8; } FilePrompt Bar { padding: 0 1; }"

    def __init__(self, title: Text, about: str) -> None:
        super().__init__(title)
        self._about = about
        self._field = Field(label=" > ", placeholder="a path")
        self._names: RowList[str] = RowList([Column()], lambda path: [_last_part(path)])
        self._names.can_focus = False
        self._picked = False

    def body(self) -> Iterable[Widget]:
        return Bar(safe(self._about, tones.QUIET)), self._field, self._names

    def on_mount(self) -> None:
        self.on_field_changed()

    def on_field_changed(self) -> None:
        def show(names: list[str]) -> None:
            if typed == self._field.value:
                self._names.show(names, empty=[line(("No file starts like that.", tones.QUIET))])
                self._names.select_index(0)

        typed, self._picked = self._field.value, False
        self.load("names", lambda: completions(typed, self.workspace.folder), show)

    def action_down(self) -> None:
        self._picked = True
        self._names.action_down()

    def action_up(self) -> None:
        self._picked = True
        self._names.action_up()

    async def action_complete(self) -> None:
        if names := await self._candidates():
            common = os.path.commonprefix(names)  # noqa: RUF071 (letter by letter is what completion needs)
            self._retype(names[0] if common == self._field.value else common)

    async def action_accept(self) -> None:
        typed, folder = self._field.value, self.workspace.folder
        if self._picked or not typed or typed.endswith(os.sep) or not locate(typed, folder):
            typed = next(iter(await self._candidates()), typed)
        path = locate(typed, folder) if typed else None
        if path is None:
            self.say(
                f"There is no file {typed}. {self.key_for(PATH, 'complete')} completes a path.", tones.BAD
            )
        elif path.is_dir():
            self._retype(os.path.join(typed, ""))
        else:
            self.dismiss(path)

    async def _candidates(self) -> list[str]:
        if self._picked and self._names.selected:
            return [self._names.selected]
        # The list may still show the names for an earlier key.
        return await asyncio.to_thread(completions, self._field.value, self.workspace.folder)

    def _retype(self, text: str) -> None:
        self._field.value = text
        self.on_field_changed()


class ValueBox(Dialog[str]):
    """Edits one value over many lines. Leaving keeps the text, as leaving a field does."""

    ACTIONS = BOX

    def __init__(self, title: Text, text: str, *, is_json: bool) -> None:
        super().__init__(title, tall=True)
        self._box = JsonBox(text) if is_json else PlainBox(text)

    def body(self) -> Iterable[Widget]:
        yield self._box

    def on_mount(self) -> None:
        self._box.move_cursor(self._box.document.end)

    def offers(self, verb: str) -> bool:
        return verb != "cancel"

    def on_plain_box_paste_refused(self) -> None:
        self.say("This box would not keep that paste as it is. Paste it in the form's field.", tones.WARN)

    def action_accept(self) -> None:
        self.dismiss(self._box.text)

    def action_indent(self) -> None:
        self._box.put("\t")

    def action_discard(self) -> None:
        self.dismiss(None)


class CaseList(Dialog[Case]):
    """Gives the case to load."""

    ACTIONS = CASES
    DEFAULT_CSS = "CaseList RowList { height: 9; }"

    def __init__(self, tool: str, cases: list[Case], save_key: str) -> None:
        super().__init__(f"Saved cases of {tool}")
        self._tool = tool
        self._empty = [
            line(f"None yet. After a run, {save_key} saves it, and each new version must pass it.")
        ]
        columns = [Column("NAME", 20), Column("ARGUMENTS"), Column("EXPECTS")]
        self._rows: RowList[Case] = RowList(columns, _case_cells, key=lambda case: case.name)
        self._show(cases)

    def body(self) -> Iterable[Widget]:
        yield self._rows

    def on_mount(self) -> None:
        self._read()

    def why_not(self, verb: str) -> str | None:
        return (
            f"there is no case; after a run, {self.key_for(TESTER, 'save_case')} saves one"
            if verb != "cancel" and not self._rows.selected
            else None
        )

    def action_accept(self) -> None:
        self.dismiss(self._rows.selected)

    def action_delete(self) -> None:
        def delete(_agreed: bool) -> None:
            self.act(lambda: self.workspace.delete_case(self._tool, name), lambda _: self._read())

        if case := self._rows.selected:
            name = case.name
            about = [line("New versions will no longer have to pass it.")]
            self.ask(Confirm(f"Delete the case {name}?", about, verb="delete"), delete)

    def _read(self) -> None:
        def failed(cause: str) -> None:
            self._rows.show([], empty=[line((cause, tones.BAD))])

        self.load("cases", lambda: self.workspace.cases(self._tool), self._show, failed)

    def _show(self, cases: list[Case]) -> None:
        self._rows.show(cases, empty=self._empty)


def _case_cells(case: Case) -> list[Text]:
    expected = preview(case.expected, 200) if case.exact else safe("any success", tones.QUIET)
    return [case.name, preview(case.arguments, 200), expected]


def _last_part(path: str) -> str:
    return path[path.rfind(os.sep, 0, -1) + 1 :]
