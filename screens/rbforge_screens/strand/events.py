"""The list of an agent's calls, or of its strand's lines."""

from collections.abc import Sequence

from textual.content import Content

from rbforge_core.conversations.records import CallOutcome, CallSummary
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
_STANCE = len("call tools as usual …")
_WIDE_FOR_STANCE = 64
_GAP = Content("  ")
_Loaded = tuple[EventRow | None, Sequence[CallSummary]]


class EventList(LogList[_Loaded]):
    """Its items are row indexes or call numbers. A move shows at once, without waiting for the feed."""

    def __init__(self, selection: StrandSelection) -> None:
        super().__init__(self._line, self._mark)
        self._selection = selection
        self._digits, self._by_call, self._has_stances = 0, False, False

    def show_snapshot(self, snapshot: StrandSnapshot, empty: Sequence[Line]) -> None:
        before = (self._digits, self._by_call, self._has_stances)
        self._by_call, self._has_stances = snapshot.query.by_call, snapshot.has_strand
        self._digits = max(len("EVENT"), len(f"{snapshot.row_count:,}"))
        rows = {*snapshot.entries, *snapshot.calls}
        loaded = {row: (snapshot.entries.get(row), snapshot.calls.get(row, ())) for row in rows}
        new_layout = before != (self._digits, self._by_call, self._has_stances)
        self.show_rows(snapshot.rows, loaded, empty, new_layout=new_layout)

    def select_index(self, index: int, *, by_user: bool = False) -> None:
        before = self.index
        super().select_index(index, by_user=by_user)
        if by_user and self.index != before:
            self._centred = False
            self._selection.select(self.selected)

    def action_last(self) -> None:
        self._selection.select(None)

    def lay_out(self) -> None:
        titles = (
            ("STEP", "CALL", "ADVICE TO THE MODEL") if self._by_call else ("EVENT", "WHAT HAPPENED", "STANCE")
        )
        self.columns = [Column(self._laid_out(*titles).plain)]

    def _mark(self, index: int) -> Text:
        entry, calls = self.loaded.get(index, (None, ()))
        if entry and entry.row.fault:
            return safe("✗", tones.ALARM)
        if any(call.alert for call in calls) or (entry and entry.row.alert and not self._by_call):
            return safe("!", tones.ALARM)
        failed = any(call.outcome in (CallOutcome.FAILED, CallOutcome.DENIED) for call in calls)
        return safe("✗", tones.BAD) if failed else ""

    def _line(self, index: int) -> list[Text]:
        entry, calls = self.loaded.get(index, (None, ()))
        width = self._room()[0]
        if self._by_call and calls:
            stance = _stance(entry) if entry else ""
            return [self._laid_out(f"{calls[0].trace_step:,}", words.call_row(calls[0], width), stance)]
        if not entry:
            return [fit(safe("…", tones.QUIET), self._digits, right=True)]
        row = entry.row
        number = "" if row.n is None else f"{row.n:,}"
        if row.fault or row.kind != "event":
            return [_GAP.join([fit(number, self._digits, right=True), _other_line(entry)])]
        happened = _calls(calls, width) if calls else words.readings(row.summary)
        return [self._laid_out(number, happened, _stance(entry))]

    def _laid_out(self, number: Text, happened: Text, stance: Text) -> Content:
        first, second = self._room()
        cells = [fit(number, self._digits, right=True), fit(happened, first)]
        return _GAP.join([*cells, fit(stance, second)] if second else cells)

    def _room(self) -> tuple[int, int]:
        """The widths of what happened and of the stance, which is 0 where it is left out."""
        spare = max(2, self.size.width - _MARGINS - self._digits - 2)
        if self._has_stances and self.size.width >= _WIDE_FOR_STANCE:
            return spare - _STANCE - 2, _STANCE
        return spare, 0


def _calls(calls: Sequence[CallSummary], width: int) -> Content:
    """Of several, the one that raised an alert or failed is named."""
    shown = min(calls, key=lambda call: (not call.alert, call.outcome == CallOutcome.OK))
    step = safe(f"step {shown.trace_step:,}: ", tones.QUIET)
    more = safe(f" +{len(calls) - 1} more" if calls[1:] else "", tones.QUIET)
    return step + words.call_row(shown, width - step.cell_length - more.cell_length) + more


def _other_line(entry: EventRow) -> Content:
    row = entry.row
    if row.fault:
        return styled((f"BROKEN at line {row.line:,}: ", tones.ALARM), (row.fault, tones.BAD))
    if row.kind == "checkpoint":
        return safe(row.summary, tones.QUIET)
    return styled((f"{row.kind.upper()} ", f"{tones.WARN} bold"), (row.summary, tones.WARN))


def _stance(entry: EventRow) -> Content:
    """The first thing that changed, and an ellipsis if there is more."""
    if (levels := entry.row.levels) is None:
        return safe("not replayed", f"{tones.QUIET} italic")
    news = [
        *(words.short_advice(trait, levels[trait]) for trait in entry.moved),
        *(safe("a habit came on", tones.WARN) for _ in entry.came_on),
        *(safe("a habit ended", tones.QUIET) for _ in entry.went_off),
    ]
    if not news:
        return safe("no change", tones.QUIET)
    return news[0] + safe(" …" if entry.moved[1:] else "", tones.QUIET)
