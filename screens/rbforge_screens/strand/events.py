"""The list of a strand's lines."""

from collections.abc import Callable, Mapping, Sequence

from textual.content import Content

from rbforge_screens.strand import words
from rbforge_screens.strand.scene import Entry, Scene
from rbforge_widgets import tones
from rbforge_widgets.lines import Line
from rbforge_widgets.rows import Column, ListPlace, RowList
from rbforge_widgets.text import Text, fit, safe, styled

# The cursor, the sign and the thumb.
_MARGINS = 5
_TIME = 6
_FLAG = "CHANGED"
_ROOMY = 64
_GAP = Content("  ")


class EventList(RowList[int]):
    """Its items are row indexes. `chose` hears at once of the user's moves: a row, or None for the end."""

    def __init__(self, chose: Callable[[int | None], None]) -> None:
        super().__init__([Column()], self._line, sign=self._mark)
        self._chose = chose
        self._entries: Mapping[int, Entry] = {}
        self._digits = 0

    def stage(self, scene: Scene, empty: Sequence[Line]) -> None:
        """Take the scene's rows, and draw again only if that shows."""
        digits = max(5, len(f"{scene.overview.events:,}"))
        top = self.index - self.place.row
        on_screen = self.items[top : top + self.page]
        same = all(self._entries.get(row) == scene.entries.get(row) for row in on_screen)
        self._entries = scene.entries
        if scene.rows != self.items or not scene.rows or digits != self._digits or not same:
            self._digits = digits
            self._entitle()
            self.show(scene.rows, empty=empty)

    def go_to(self, place: int) -> None:
        """Select by place, which unlike selecting by id needs no search. A far row comes to the middle."""
        if place != self.index:
            top = self.index - self.place.row
            self.select_index(place)
            if not top - 1 <= place <= top + self.page:
                self.restore(ListPlace(self.selected, self.page // 2))

    def select_index(self, index: int, *, by_user: bool = False) -> None:
        before = self.index
        super().select_index(index, by_user=by_user)
        if by_user and self.index != before:
            self._chose(self.selected)

    def action_last(self) -> None:
        self.go_to(len(self.items) - 1)
        self._chose(None)

    def on_resize(self) -> None:
        self._entitle()

    def _entitle(self) -> None:
        self.columns = [Column(self._laid_out("EVENT", "AFTER", "READ", "STANCE", "").plain)]

    def _mark(self, index: int) -> Text:
        if not (entry := self._entries.get(index)):
            return ""
        if entry.row.fault:
            return safe("✗", tones.ALARM)
        return safe("!", tones.ALARM if entry.row.alert else tones.WARN) if entry.alerts else ""

    def _line(self, index: int) -> list[Text]:
        if not (entry := self._entries.get(index)):
            return [fit(safe("…", tones.QUIET), self._digits, right=True)]
        row = entry.row
        number = "" if row.n is None else f"{row.n:,}"
        if row.fault or row.kind != "event":
            return [_GAP.join([fit(number, self._digits, right=True), _other_line(entry)])]
        after = safe(words.hours(row.hours), tones.QUIET)
        flag = safe(_FLAG if row.changed else "", tones.WARN)
        return [self._laid_out(number, after, _readings(row.summary), _stance(entry), flag)]

    def _laid_out(self, number: Text, after: Text, read: Text, stance: Text, flag: Text) -> Content:
        roomy = self.size.width >= _ROOMY
        start = [fit(number, self._digits, right=True), *[fit(after, _TIME, right=True)] * roomy]
        end = [fit(flag, len(_FLAG))] * roomy
        spare = self.size.width - _MARGINS - sum(cell.cell_length + 2 for cell in start + end) - 2
        return _GAP.join([*start, fit(read, spare // 2), fit(stance, spare - spare // 2), *end])


def _other_line(entry: Entry) -> Content:
    row = entry.row
    if row.fault:
        return styled((f"BROKEN at line {row.line:,}: ", tones.ALARM), (row.fault, tones.BAD))
    if row.kind == "checkpoint":
        return safe(row.summary, tones.QUIET)
    return styled((f"{row.kind.upper()} ", f"{tones.WARN} bold"), (row.summary, tones.WARN))


def _readings(summary: str) -> Content:
    """What was on comes first, so that a narrow column cuts off only what was not."""
    if not summary:
        return safe("nothing", tones.QUIET)
    ordered = sorted(summary.split(" "), key=lambda word: word.endswith("=false") - word.endswith("=true"))
    return Content(" ").join(safe(word, _tone(word)) for word in ordered)


def _tone(word: str) -> str:
    if word.endswith("=true"):
        return tones.ALARM if word == f"{words.SECURITY}=true" else tones.WARN
    return tones.QUIET if word.endswith("=false") else ""


def _stance(entry: Entry) -> Content:
    if entry.row.levels is None:
        return safe("not replayed", f"{tones.QUIET} italic")
    news = [
        *(safe(f"→ {level}", tones.STRONG) for level in entry.moved),
        *(safe(f"+{habit}", tones.WARN) for habit in entry.came_on),
        *(safe(f"-{habit}", tones.QUIET) for habit in entry.went_off),
    ]
    return Content(" ").join(news) if news else safe(" ".join(entry.row.levels.values()), tones.QUIET)
