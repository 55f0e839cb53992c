"""The common dialogs: ask for a line, confirm, pick one of many, read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from textual.widget import Widget

from rbforge_screens.common.actions import CONFIRM, PICK, PROMPT, READER
from rbforge_screens.common.dialog import Dialog
from rbforge_widgets import tones
from rbforge_widgets.field import Field, MaskedField
from rbforge_widgets.lines import Line, line, wrap
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.text import Text, fit, safe, styled
from rbforge_widgets.viewer import TextView

T = TypeVar("T")

_MOST_ROWS = 12
_MEASURED = 200
_DETAIL_CELLS = 12


class ShortText(TextView):
    """A few lines of text that take only the rows they need."""

    def show(self, lines: Sequence[Line], *, keep_place: bool = False) -> None:
        super().show(lines, keep_place=keep_place)
        self.on_resize()

    def on_mount(self) -> None:
        self.on_resize()

    def on_resize(self) -> None:
        width = self.size.width or self.app.size.width
        rows = sum(len(wrap(one, width - 2)) for one in self.lines[:_MOST_ROWS])
        self.styles.height = min(rows, _MOST_ROWS)


class Prompt(Dialog[str]):
    """Asks for one line. `check` gives what is wrong with an answer, or None."""

    ACTIONS = PROMPT

    def __init__(
        self,
        title: Text,
        value: str = "",
        *,
        about: Sequence[Line] = (),
        placeholder: str = "",
        verb: str = "",
        masked: bool = False,
        check: Callable[[str], str | None] = lambda _answer: None,
    ) -> None:
        super().__init__(title, verb=verb)
        self._about = ShortText(about)
        self._about.can_focus = False
        self._field = (MaskedField if masked else Field)(value, label=" > ", placeholder=placeholder)
        self._check = check

    def body(self) -> Iterable[Widget]:
        return self._about, self._field

    def action_accept(self) -> None:
        if wrong := self._check(self._field.value):
            self.say(wrong, tones.BAD)
        else:
            self.dismiss(self._field.value)


class Confirm(Dialog[bool]):
    """Gives True on `ctrl+y` only: `enter`, pasted text or a key typed ahead confirms nothing."""

    ACTIONS = CONFIRM
    CONFIRMING = ("accept",)

    def __init__(self, title: Text, about: Sequence[Line], *, verb: str = "") -> None:
        super().__init__(title, verb=verb)
        self._about = about

    def body(self) -> Iterable[Widget]:
        yield ShortText(self._about)

    def on_mount(self) -> None:
        self.mark_painted()

    def action_accept(self) -> None:
        self.dismiss(True)

    def action_hint(self) -> None:
        self.say(f"Press {self.key_for(CONFIRM, 'accept')} to go ahead.")


@dataclass(frozen=True)
class Choice(Generic[T]):
    label: Text
    value: T
    detail: Text = ""
    why_not: str = ""
    """If set, the row is listed with this reason and cannot be taken."""


class Pick(Dialog[T]):
    """Gives the value of one choice. Typing narrows them."""

    ACTIONS = PICK

    def __init__(
        self, title: Text, choices: Sequence[Choice[T]], *, placeholder: str = "type to narrow", rows: int = 0
    ) -> None:
        super().__init__(title)
        self.choices = choices
        self._longest = max((safe(choice.label).cell_length for choice in choices[:_MEASURED]), default=0)
        self.field = Field(label=" / ", placeholder=placeholder)
        self.list: RowList[Choice[T]] = RowList([Column()], self._cells, key=id)
        self.list.can_focus = False
        self.list.styles.height = rows or max(2, min(len(choices), _MOST_ROWS))
        self.offer(choices)

    def body(self) -> Iterable[Widget]:
        return self.field, self.list

    def offer(self, choices: Sequence[Choice[T]]) -> None:
        self.list.show(choices, empty=[line(("Nothing matches.", tones.QUIET))])

    def narrowed(self, text: str) -> list[Choice[T]]:
        words = text.casefold().split()
        spelled = ((choice, f"{choice.label} {choice.detail}".casefold()) for choice in self.choices)
        found = [(choice, text) for choice, text in spelled if all(word in text for word in words)]
        # Those that start with what was typed come first.
        found.sort(key=lambda pair: not pair[1].startswith(" ".join(words)))
        return [choice for choice, _ in found]

    def on_field_changed(self) -> None:
        self.offer(self.narrowed(self.field.value))
        self.list.select_index(0)

    def action_accept(self) -> None:
        if (choice := self.list.selected) and choice.why_not:
            self.say(choice.why_not, tones.WARN)
        elif choice:
            self.dismiss(choice.value)

    def action_down(self) -> None:
        self.list.action_down()

    def action_up(self) -> None:
        self.list.action_up()

    def action_page_down(self) -> None:
        self.list.action_page_down()

    def action_page_up(self) -> None:
        self.list.action_page_up()

    def _cells(self, choice: Choice[T]) -> list[Text]:
        """Details line up after the longest label. A long one takes room from its own label, up to half."""
        label = safe(choice.label, tones.QUIET if choice.why_not else "")
        detail = safe(choice.why_not or choice.detail, tones.QUIET + (" italic" if choice.why_not else ""))
        width = self.list.size.width - 6
        spare = width - max(detail.cell_length, _DETAIL_CELLS)
        room = max(min(max(self._longest, label.cell_length), spare), min(label.cell_length, width // 2))
        return [styled(fit(label, room), "  ", detail)]


class _DialogText(TextView):
    """A text dialog has few actions, so its footer has room for the scrolling keys."""

    def footer_rank(self, verb: str) -> int | None:
        return {"down": 1, "page_down": 2}.get(verb)

    def label_of(self, verb: str) -> str:
        return "scroll" if verb == "down" else ""


class TextDialog(Dialog[None]):
    """Shows lines over the whole pane."""

    ACTIONS = READER

    def __init__(self, title: Text, lines: Sequence[Line]) -> None:
        super().__init__(title, tall=True)
        self.view: TextView = _DialogText(lines)

    def body(self) -> Iterable[Widget]:
        yield self.view

    action_close = Dialog.action_cancel
