"""The list of a trace's steps."""

from collections.abc import Callable, Sequence

from rbforge_core.traces import Player, headlines, marks
from rbforge_core.traces.trace import TraceSource
from rbforge_screens.log_viewer.rows import LogList
from rbforge_screens.traces.snapshot import StepRow, TraceSnapshot
from rbforge_screens.traces.watcher import PlayerCommand
from rbforge_screens.traces.words import toned
from rbforge_widgets import tones
from rbforge_widgets.lines import Line
from rbforge_widgets.rows import Column
from rbforge_widgets.text import Text, safe

_ROOM_FOR_NOTES = 56
_WHAT_IF = len("hypothetical")
_CALL_NOTE = len("ALERT · 10.0 s")
_NEVER = 10**6


class StepList(LogList[StepRow]):
    """Its items are positions in the filtered steps. Keys go to the player, which moves the selection."""

    def __init__(self, tell: Callable[[PlayerCommand], None]) -> None:
        super().__init__(self._columns_of, self._mark)
        self._tell = tell
        self._layout_for: tuple[int, bool, TraceSource] = (0, False, "file")

    def show_snapshot(self, snapshot: TraceSnapshot, empty: Sequence[Line]) -> None:
        digits = max(len("STEP"), len(f"{snapshot.overview.steps or 0:,}"))
        before = self._layout_for
        self._layout_for = (digits, bool(snapshot.what_if), snapshot.overview.source)
        self.show_rows(range(snapshot.count), snapshot.entries, empty, new_layout=before != self._layout_for)
        self.go_to(snapshot.place)

    def move(self, rows: int) -> None:
        self._tell(lambda player: player.move(rows))

    def select_index(self, index: int, *, by_user: bool = False) -> None:
        if by_user:
            self._tell(lambda player: player.go_to(index))
        else:
            super().select_index(index)

    def action_last(self) -> None:
        self._tell(Player.follow)

    def lay_out(self) -> None:
        digits, has_what_if, source = self._layout_for
        forging, only_calls = source == "forge trace", source == "conversation"
        taken, width = (_WHAT_IF + 2) * has_what_if + digits - len("STEP"), self.size.width
        noted = width >= _ROOM_FOR_NOTES + taken
        self.columns = [
            Column("STEP", digits, right=True),
            Column("TOOL" if forging else "CALL"),
            Column("EVENT" if forging else "OUTCOME" if only_calls else "VERDICT", 10),
            Column("WHAT IF", _WHAT_IF, needs=0 if has_what_if else _NEVER),
            Column("" if only_calls else "OUTCOME", _CALL_NOTE * only_calls, needs=0 if noted else _NEVER),
        ]

    def _mark(self, place: int) -> Text:
        if not (entry := self.loaded.get(place)):
            return ""
        if entry.replayed and entry.replayed.first:
            return safe("●", tones.ALARM)
        if entry.mark & marks.ALERT:
            return safe("!", tones.ALARM)
        return safe("✗", tones.BAD) if marks.is_problem(entry.mark) else ""

    def _columns_of(self, place: int) -> list[Text]:
        if not (entry := self.loaded.get(place)):
            return [safe("…", tones.QUIET), *[""] * 4]
        replayed = toned([headlines.what_if_word(entry.replayed)])
        number = "" if entry.number is None else f"{entry.number:,}"
        return [number, entry.subject, entry.verdict, replayed, entry.note]
