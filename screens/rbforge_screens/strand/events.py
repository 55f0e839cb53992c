"""The list of a strand's lines."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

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
_READ_SHARE = 0.48
_FLAG = "CHANGED"
_WIDE_FOR_TIME = 60
_WIDE_FOR_FLAG = 76
_MORE = " …"
_GAP = Content("  ")


class EventList(RowList[int]):
    """Its items are row indexes.

    `chose` hears at once of the user's moves: a row, or None for the end. `when_listed` holds a move back
    while these are not the rows that it was meant for.
    """

    def __init__(
        self, chose: Callable[[int | None], None], when_listed: Callable[[Callable[[], object]], None]
    ) -> None:
        super().__init__([Column()], self._line, sign=self._mark)
        self._chose, self._when_listed = chose, when_listed
        self._entries: Mapping[int, Entry] = {}
        self._digits = 0
        self._centred = False

    def stage(self, scene: Scene, empty: Sequence[Line]) -> None:
        """Take the scene's rows, and draw again only if that shows."""
        digits = max(len("EVENT"), len(f"{scene.overview.lines:,}"))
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
            self._centred = not top - 1 <= place <= top + self.page
            self._centre()

    def select_index(self, index: int, *, by_user: bool = False) -> None:
        before = self.index
        super().select_index(index, by_user=by_user)
        if by_user and self.index != before:
            self._centred = False
            self._chose(self.selected)

    def move(self, rows: int) -> None:
        self._when_listed(partial(super().move, rows))

    def action_first(self) -> None:
        self._when_listed(super().action_first)

    def action_last(self) -> None:
        self._when_listed(partial(self._chose, None))

    def on_resize(self) -> None:
        self._entitle()
        self._centre()

    def _centre(self) -> None:
        if self._centred:
            self.restore(ListPlace(self.selected, self.page // 2))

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
        read, stance = self._room()
        return [self._laid_out(number, after, _readings(row.summary, read), _stance(entry, stance), flag)]

    def _laid_out(self, *cells: Text) -> Content:
        time, flag = self._extras()
        widths = (self._digits, time, *self._room(), flag)
        shown = [
            (place, cell, width)
            for place, (cell, width) in enumerate(zip(cells, widths, strict=True))
            if width
        ]
        return _GAP.join(fit(cell, width, right=place < 2) for place, cell, width in shown)

    def _extras(self) -> tuple[int, int]:
        """The widths of the columns that a narrow list does without."""
        width = self.size.width
        return _TIME * (width >= _WIDE_FOR_TIME), len(_FLAG) * (width >= _WIDE_FOR_FLAG)

    def _room(self) -> tuple[int, int]:
        """The widths of what was read and of the stance."""
        taken = sum(width + 2 for width in (self._digits, *self._extras()) if width)
        spare = max(2, self.size.width - _MARGINS - taken - 2)
        read = int(spare * _READ_SHARE)
        return read, spare - read


def _other_line(entry: Entry) -> Content:
    row = entry.row
    if row.fault:
        return styled((f"BROKEN at line {row.line:,}: ", tones.ALARM), (row.fault, tones.BAD))
    if row.kind == "checkpoint":
        return safe(row.summary, tones.QUIET)
    return styled((f"{row.kind.upper()} ", f"{tones.WARN} bold"), (row.summary, tones.WARN))


def _readings(summary: str, width: int) -> Content:
    """What was on comes first. Flags that were off are shown only where there is room."""
    if not summary:
        return safe("nothing", tones.QUIET)
    ordered = sorted(summary.split(" "), key=lambda word: word.endswith("=false") - word.endswith("=true"))
    off = sum(word.endswith("=false") for word in ordered)
    return _whole([safe(word, _tone(word)) for word in ordered], " ", width, optional=off)


def _tone(word: str) -> str:
    if word.endswith("=true"):
        return tones.ALARM if word == f"{words.SECURITY}=true" else tones.WARN
    return tones.QUIET if "=" in word else ""


def _stance(entry: Entry, width: int) -> Content:
    if (levels := entry.row.levels) is None:
        return safe("not replayed", f"{tones.QUIET} italic")
    news = [
        *(styled(f"{trait} → ", (levels[trait], tones.STRONG)) for trait in entry.moved),
        *(safe(f"+{habit}", tones.WARN) for habit in entry.came_on),
        *(safe(f"-{habit}", tones.QUIET) for habit in entry.went_off),
    ]
    if not news:
        return _whole(
            [safe(level, tones.QUIET) for level in levels.values()], " ", width, optional=len(levels)
        )
    if entry.moved and news[0].cell_length + len(_MORE) * (len(news) > 1) > width:
        news[0] = styled("→ ", (levels[entry.moved[0]], tones.STRONG))
    return _whole(news, ", ", width)


def _whole(parts: Sequence[Content], gap: str, width: int, *, optional: int = 0) -> Content:
    """The parts that fit uncut, and a sign if any did not, the last `optional` aside."""
    needed, used, count = len(parts) - optional, parts[0].cell_length, 1
    for part in parts[1:]:
        used += len(gap) + part.cell_length
        if used + len(_MORE) * (count + 1 < needed) > width:
            break
        count += 1
    left = safe(_MORE if count < needed else "", tones.QUIET)
    return Content(gap).join(parts[:count]) + left
