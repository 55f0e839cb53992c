"""The list of a strand's lines."""

from collections.abc import Sequence

from textual.content import Content

from rbforge_screens.log_viewer.rows import LogList
from rbforge_screens.strand import words
from rbforge_screens.strand.selection import StrandSelection
from rbforge_screens.strand.snapshot import EventRow, StrandSnapshot
from rbforge_widgets import tones
from rbforge_widgets.lines import Line
from rbforge_widgets.rows import Column
from rbforge_widgets.text import Text, fit, safe, styled

# The cursor, the sign and the scroll bar.
_MARGINS = 5
_TIME = 6
_READ_SHARE = 0.48
_FLAG = "CHANGED"
_WIDE_FOR_TIME = 60
_WIDE_FOR_FLAG = 76
_MORE = " …"
_GAP = Content("  ")


class EventList(LogList[EventRow]):
    """Its items are row indexes. A move shows at once, without waiting for the feed's answer."""

    def __init__(self, selection: StrandSelection) -> None:
        super().__init__(self._line, self._mark)
        self._selection = selection
        self._digits = 0

    def show_snapshot(self, snapshot: StrandSnapshot, empty: Sequence[Line]) -> None:
        before, self._digits = self._digits, max(len("EVENT"), len(f"{snapshot.overview.lines:,}"))
        self.show_rows(snapshot.rows, snapshot.entries, empty, new_layout=before != self._digits)

    def select_index(self, index: int, *, by_user: bool = False) -> None:
        before = self.index
        super().select_index(index, by_user=by_user)
        if by_user and self.index != before:
            self._centred = False
            self._selection.select(self.selected)

    def action_last(self) -> None:
        self._selection.select(None)

    def lay_out(self) -> None:
        self.columns = [Column(self._laid_out("EVENT", "AFTER", "READ", "STANCE", "").plain)]

    def _mark(self, index: int) -> Text:
        if not (entry := self.loaded.get(index)):
            return ""
        if entry.row.fault:
            return safe("✗", tones.ALARM)
        return safe("!", tones.ALARM if entry.row.alert else tones.WARN) if entry.alerts else ""

    def _line(self, index: int) -> list[Text]:
        if not (entry := self.loaded.get(index)):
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
        """The widths of the time and flag columns; 0 where the list is too narrow for one."""
        width = self.size.width
        return _TIME * (width >= _WIDE_FOR_TIME), len(_FLAG) * (width >= _WIDE_FOR_FLAG)

    def _room(self) -> tuple[int, int]:
        """The widths of what was read and of the stance."""
        taken = sum(width + 2 for width in (self._digits, *self._extras()) if width)
        spare = max(2, self.size.width - _MARGINS - taken - 2)
        read = int(spare * _READ_SHARE)
        return read, spare - read


def _other_line(entry: EventRow) -> Content:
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
    return _join_fitting([safe(word, _tone(word)) for word in ordered], " ", width, optional=off)


def _tone(word: str) -> str:
    if word.endswith("=true"):
        return tones.ALARM if word == f"{words.SECURITY}=true" else tones.WARN
    return tones.QUIET if "=" in word else ""


def _stance(entry: EventRow, width: int) -> Content:
    if (levels := entry.row.levels) is None:
        return safe("not replayed", f"{tones.QUIET} italic")
    news = [
        *(styled(f"{trait} → ", (levels[trait], tones.STRONG)) for trait in entry.moved),
        *(safe(f"+{habit}", tones.WARN) for habit in entry.came_on),
        *(safe(f"-{habit}", tones.QUIET) for habit in entry.went_off),
    ]
    if not news:
        return _join_fitting(
            [safe(level, tones.QUIET) for level in levels.values()], " ", width, optional=len(levels)
        )
    if entry.moved and news[0].cell_length + len(_MORE) * (len(news) > 1) > width:
        news[0] = styled("→ ", (levels[entry.moved[0]], tones.STRONG))
    return _join_fitting(news, ", ", width)


def _join_fitting(parts: Sequence[Content], gap: str, width: int, *, optional: int = 0) -> Content:
    """Join as many whole parts as fit. An ellipsis marks any left out, except the last `optional`."""
    needed, used, count = len(parts) - optional, parts[0].cell_length, 1
    for part in parts[1:]:
        used += len(gap) + part.cell_length
        if used + len(_MORE) * (count + 1 < needed) > width:
            break
        count += 1
    left = safe(_MORE if count < needed else "", tones.QUIET)
    return Content(gap).join(parts[:count]) + left
