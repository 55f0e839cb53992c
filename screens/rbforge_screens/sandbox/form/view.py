"""A form's rows with a cursor, each problem under its row. Only the rows on screen are drawn."""

from collections.abc import Callable, Hashable, Mapping, Sequence

from rich.cells import cell_len
from textual import events
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView

from rbforge_core.tools.form import FormRow
from rbforge_screens.sandbox.form.cells import empty_label, name_cell, type_cell, value_cell
from rbforge_widgets import tones
from rbforge_widgets.inline_field import InlineField
from rbforge_widgets.line_widget import ScrollingWidget
from rbforge_widgets.lines import Line, empty_message_row, wrap
from rbforge_widgets.text import fit, safe

_PROBLEM_ROWS = 3
_WIDEST_TYPE = 16


class FormView(ScrollingWidget, ScrollView, inherit_bindings=False):
    """While it is `typing`, letters edit the row under the cursor. Otherwise they are shortcut keys."""

    DEFAULT_CSS = "FormView { overflow: hidden auto; }"

    class RowChanged(Message):
        """The cursor is on another row."""

    def __init__(self, edited: Callable[[FormRow, str], None], suggested: Callable[[FormRow], bool]) -> None:
        """`edited` gets a row's whole text, or the letters typed on a row that has no text."""
        self._input = InlineField(self._typed, self.refresh)
        super().__init__(self._input)
        self.rows: Sequence[FormRow] = ()
        self.index = 0
        self._edited, self._suggested = edited, suggested
        self._problems: Mapping[Hashable, Sequence[str]] = {}
        self._empty: Sequence[Line] = ()
        self._lines: list[tuple[int, Content | None]] = []
        self._name_width = self._type_width = 0
        self._in_edit = False

    @property
    def selected(self) -> FormRow | None:
        return self.rows[self.index] if self.rows else None

    @property
    def typing(self) -> bool:
        return self._input.in_focus

    def show(self, rows: Sequence[FormRow], *, empty: Sequence[Line] = ()) -> None:
        """Replace the rows. The cursor stays on its row, or near where that was."""
        key = self.selected.key if self.selected else None
        count, self.rows, self._empty = len(self.rows), rows, empty
        if not (self._in_edit and len(rows) == count):
            self._measure()
        self.index = next((at for at, row in enumerate(rows) if row.key == key), self.index)
        self._lay_out()
        self.select_index(self.index)
        if not rows:
            self.stop_typing()

    def show_problems(self, problems: Mapping[Hashable, Sequence[str]]) -> None:
        """Show what is wrong, by the rows' keys."""
        if problems != self._problems:
            self._problems = problems
            self.on_resize()

    def select(self, wanted: Callable[[FormRow], bool]) -> bool:
        """Go to the first row that is `wanted`, if there is one."""
        found = next((index for index, row in enumerate(self.rows) if wanted(row)), None)
        if found is not None:
            self.select_index(found)
        return found is not None

    def select_index(self, index: int) -> None:
        self.index = max(0, min(index, len(self.rows) - 1))
        if (row := self.selected) and not self._in_edit:
            self._input.show(
                row.text, editable=row.takes_text, selected=self._suggested(row), masked=row.private
            )
        self._keep_in_view()
        self.post_message(self.RowChanged())

    def start_typing(self) -> None:
        if self.rows:
            self._input.can_focus = True
            self._input.focus(scroll_visible=False)
            self.refresh()
        else:
            self.focus()

    def stop_typing(self) -> None:
        if self.typing:
            self.focus()
        self._input.can_focus = False
        self.refresh()

    def resume(self) -> None:
        """Take the focus back, typing or not as it was left."""
        if self._input.can_focus:
            self.start_typing()
        else:
            self.focus()

    def move(self, rows: int) -> None:
        self.select_index(self.index + rows)

    def action_first(self) -> None:
        self.select_index(0)

    def action_last(self) -> None:
        self.select_index(len(self.rows) - 1)

    def on_paste(self, event: events.Paste) -> None:
        self.start_typing()
        self._input.on_paste(event)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and (line := self.scroll_offset.y + offset.y) < len(self._lines):
            self.select_index(self._lines[line][0])
            self.start_typing()

    def on_resize(self) -> None:
        self._lay_out()
        self._keep_in_view()

    def on_focus(self) -> None:
        self._input.can_focus = self.typing

    def on_descendant_focus(self) -> None:
        self.refresh()

    def on_descendant_blur(self) -> None:
        self.refresh()

    def draw(self, y: int, width: int) -> Content:
        if not self.rows:
            return empty_message_row(self._empty, y, width)
        if (line := self.scroll_offset.y + y) >= len(self._lines):
            return Content("")
        index, problem = self._lines[line]
        # The last column is the scrollbar's.
        return self._row(index, width - 1) if problem is None else fit(problem, width - 1)

    def _row(self, index: int, width: int) -> Content:
        row, here = self.rows[index], index == self.index
        active = self.in_focus or self.typing
        shown = safe(">" if here else " ", tones.KEY if active else "")
        shown += safe("!" if row.key in self._problems else " ", tones.ALARM)
        if row.is_button:
            shown += name_cell(row)
        else:
            shown += fit(name_cell(row), min(self._name_width, width // 3)) + "  "
            shown += fit(safe(type_cell(row), tones.QUIET), min(self._type_width, width // 4)) + "  "
            room = max(4, width - shown.cell_length - 1)
            editing = here and self.typing and row.takes_text
            shown += self._input.visible_text(room, empty_label(row)) if editing else value_cell(row, room)
        shown = fit(shown, width)
        return shown.stylize_before(tones.CURSOR if active else tones.RESTING) if here else shown

    def _typed(self, text: str) -> None:
        if not (row := self.selected):
            return
        self._in_edit = True
        try:
            self._edited(row, text)
        finally:
            self._in_edit = False
        # An edit can change the kind of row: a very large paste makes it read-only.
        if (now := self.selected) and _control(now) != _control(row):
            self.select_index(self.index)

    def _measure(self) -> None:
        """Size the columns. This is skipped during typing, where it is slow and would shift the text."""
        named = [row for row in self.rows if not row.is_button]
        self._name_width = max((cell_len(row.label[:99]) + 2 * row.depth + 2 for row in named), default=0)
        self._type_width = min(_WIDEST_TYPE, max((len(type_cell(row)) for row in named), default=0))

    def _lay_out(self) -> None:
        self._lines = []
        for index, row in enumerate(self.rows):
            self._lines.append((index, None))
            if messages := self._problems.get(row.key):
                note = Line(safe("; ".join(messages), tones.BAD), safe("    ^ ", tones.BAD))
                wrapped = wrap(note, (self.size.width or self.app.size.width) - 2)
                self._lines += [(index, part) for part in wrapped[:_PROBLEM_ROWS]]
        self.virtual_size = Size(0, len(self._lines))

    def _keep_in_view(self) -> None:
        own = [at for at, (index, _) in enumerate(self._lines) if index == self.index] or [0]
        self.scroll_to_region(Region(0, own[0], 1, len(own)), animate=False, force=True, immediate=True)
        self.refresh()


def _control(row: FormRow) -> tuple[Hashable, bool, bool]:
    return row.key, row.takes_text, row.private
