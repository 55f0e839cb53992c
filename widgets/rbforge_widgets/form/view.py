"""A form's rows with a cursor, each problem under its row. Only the rows on screen are drawn."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from textual import events
from textual.content import Content
from textual.message import Message

from rbforge_core.tools.form import Kind, Row
from rbforge_widgets import tones
from rbforge_widgets.form.cells import name_cell, state_word, type_cell, value_cell
from rbforge_widgets.form.entry import Entry
from rbforge_widgets.line_widget import ScrollingWidget
from rbforge_widgets.lines import Line, wrap
from rbforge_widgets.text import fit, safe

_PROBLEM_ROWS = 3
_WIDEST_TYPE = 16


class FormView(ScrollingWidget):
    """It is either moved through, when letters are keys, or `typing`, when they go to the cursor's row."""

    @dataclass
    class Moved(Message):
        """The cursor is on another row."""

    def __init__(self, edited: Callable[[Row, str], None], suggested: Callable[[Row], bool]) -> None:
        """`edited` gets a row's whole text, or the letters typed on a row that has no text."""
        self._entry = Entry(self._typed, self.refresh)
        super().__init__(self._entry)
        self.rows: Sequence[Row] = ()
        self.index = 0
        self._edited, self._suggested = edited, suggested
        self._problems: Mapping[Hashable, Sequence[str]] = {}
        self._empty: Sequence[Line] = ()
        self._lines: list[tuple[int, Content | None]] = []
        self._top = 0
        self._name_width = self._type_width = 0
        self._in_edit = False

    @property
    def selected(self) -> Row | None:
        return self.rows[self.index] if self.rows else None

    @property
    def typing(self) -> bool:
        return self._entry.in_focus

    def show(self, rows: Sequence[Row], *, empty: Sequence[Line] = ()) -> None:
        """Replace the rows. The cursor stays on its row, or near where that was."""
        key = self.selected.key if self.selected else None
        count, self.rows, self._empty = len(self.rows), rows, empty
        if not (self._in_edit and len(rows) == count):
            self._measure()
        self.index = next(
            (at for at, row in enumerate(rows) if row.key == key), min(self.index, len(rows) - 1)
        )
        self._lay_out()
        self.select_index(self.index)
        if not rows:
            self.stop_typing()

    def flag(self, problems: Mapping[Hashable, Sequence[str]]) -> None:
        """Show what is wrong, by the rows' keys."""
        if problems != self._problems:
            self._problems = problems
            self.on_resize()

    def select(self, wanted: Callable[[Row], bool]) -> bool:
        """Go to the first row that is `wanted`, if there is one."""
        found = next((index for index, row in enumerate(self.rows) if wanted(row)), None)
        if found is not None:
            self.select_index(found)
        return found is not None

    def select_index(self, index: int) -> None:
        self.index = max(0, min(index, len(self.rows) - 1))
        if (row := self.selected) and not self._in_edit:
            self._entry.hold(row.text, free=row.takes_text, selected=self._suggested(row))
        self._keep_in_view()
        self.post_message(self.Moved())

    def start_typing(self) -> None:
        if self.rows:
            self._entry.can_focus = True
            self._entry.focus(scroll_visible=False)
            self.refresh()
        else:
            self.focus()

    def stop_typing(self) -> None:
        if self.typing:
            self.focus()
        self._entry.can_focus = False
        self.refresh()

    def resume(self) -> None:
        """Take the focus back, typing or not as it was left."""
        self.start_typing() if self._entry.can_focus else self.focus()

    def move(self, rows: int) -> None:
        self.select_index(self.index + rows)

    def action_first(self) -> None:
        self.select_index(0)

    def action_last(self) -> None:
        self.select_index(len(self.rows) - 1)

    def on_paste(self, event: events.Paste) -> None:
        self.start_typing()
        self._entry.on_paste(event)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and self._top + offset.y < len(self._lines):
            self.select_index(self._lines[self._top + offset.y][0])
            self.start_typing()

    def on_resize(self) -> None:
        self._lay_out()
        self._keep_in_view()

    def on_focus(self) -> None:
        self._entry.can_focus = self.typing

    def on_descendant_focus(self) -> None:
        self.refresh()

    def on_descendant_blur(self) -> None:
        self.refresh()

    def draw(self, y: int, width: int) -> Content:
        if not self.rows:
            message = [row for line in self._empty for row in wrap(line, width - 4)]
            return Content("  ") + message[y - 1] if 0 < y <= len(message) else Content("")
        if self._top + y >= len(self._lines):
            return Content("")
        index, problem = self._lines[self._top + y]
        shown = self._row(index, width - 1) if problem is None else fit(problem, width - 1)
        return shown + self.thumb(y, self._top, self.page, max(0, len(self._lines) - self._top - self.page))

    def _row(self, index: int, width: int) -> Content:
        row, here = self.rows[index], index == self.index
        active = self.in_focus or self.typing
        shown = safe(">" if here else " ", tones.KEY if active else "")
        shown += safe("!" if row.key in self._problems else " ", tones.ALARM)
        if row.kind in (Kind.ADD, Kind.TICK):
            shown += name_cell(row)
        else:
            shown += fit(name_cell(row), min(self._name_width, width // 3)) + "  "
            shown += fit(safe(type_cell(row), tones.QUIET), min(self._type_width, width // 4)) + "  "
            room = max(4, width - shown.cell_length - 1)
            editing = here and self.typing and row.takes_text
            shown += self._entry.window(room, state_word(row)) if editing else value_cell(row, room)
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
        # An edit can change the control, as a paste too large to edit does.
        if (now := self.selected) and (now.key, now.takes_text) != (row.key, row.takes_text):
            self.select_index(self.index)

    def _measure(self) -> None:
        """Size the columns. Not at each key, which would be slow and could move the text being typed."""
        named = [row for row in self.rows if row.kind not in (Kind.ADD, Kind.TICK)]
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

    def _keep_in_view(self) -> None:
        own = [at for at, (index, _) in enumerate(self._lines) if index == self.index] or [0]
        if self.size.height:
            self._top = max(own[-1] - self.page + 1, min(self._top, len(self._lines) - self.page))
        self._top = max(0, min(self._top, own[0]))
        self.refresh()
