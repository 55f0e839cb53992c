"""The list of a trace's steps."""

from collections.abc import Callable, Mapping, Sequence

from textual import events

from rbforge_core.traces import Player, headlines, marks
from rbforge_core.traces.trace import TraceSource
from rbforge_screens.traces.feed import Order
from rbforge_screens.traces.scene import Entry, Scene
from rbforge_screens.traces.words import toned
from rbforge_widgets import tones
from rbforge_widgets.lines import Line
from rbforge_widgets.rows import Column, ListPlace, RowList
from rbforge_widgets.text import Text, safe

_WIDE = 72
_ROOM_FOR_NOTES = 56
_ROOM_FOR_REWARDS = 68
_WHAT_IF = len("hypothetical")
_NEVER = 10**6


class StepList(RowList[int]):
    """Its items are places. A key becomes an order, and the selection moves when the scene does."""

    def __init__(self, tell: Callable[[Order], None]) -> None:
        super().__init__([], self._columns_of, sign=self._mark)
        self._tell = tell
        self._entries: Mapping[int, Entry] = {}
        self._layout_for: tuple[int, bool, TraceSource] = (0, False, "file")
        self._far = False

    def stage(self, scene: Scene, empty: Sequence[Line]) -> None:
        """Take the scene's rows, and draw again only what has changed."""
        digits = max(len("STEP"), len(f"{scene.overview.steps or 0:,}"))
        layout = (digits, bool(scene.supposed), scene.overview.source)
        top = self.index - self.place.row
        same = all(self._entries.get(at) == scene.entries.get(at) for at in range(top, top + self.page))
        self._entries = scene.entries
        if not same or scene.count != len(self.items) or not scene.count or layout != self._layout_for:
            self._layout_for = layout
            self._lay_out()
            self.show(range(scene.count), empty=empty)
        if scene.place != self.index:
            self._far = not top - 1 <= scene.place <= top + self.page
            self.select_index(scene.place, by_user=not self._far)
            self._centre()

    def show_at(self, row: int) -> None:
        """Put the selection on this row of the screen."""
        self._far = False
        self.restore(ListPlace(self.selected, row))

    def move(self, rows: int) -> None:
        self._tell(lambda player: player.move(rows))

    def action_first(self) -> None:
        self._tell(lambda player: player.go_to(0))

    def action_last(self) -> None:
        self._tell(Player.follow)

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        if (offset := event.get_content_offset(self)) and offset.y:
            place = self.index - self.place.row + offset.y - 1
            self._tell(lambda player: player.go_to(place))

    def on_resize(self) -> None:
        self._lay_out()
        self._centre()

    def _centre(self) -> None:
        if self._far:
            self.restore(ListPlace(self.selected, self.page // 2))

    def _lay_out(self) -> None:
        digits, supposing, source = self._layout_for
        forging, rewarded = source == "forge trace", source in ("goal", "debug log")
        taken, width = (_WHAT_IF + 2) * supposing + digits - len("STEP"), self.size.width
        noted = width >= _ROOM_FOR_NOTES + taken
        self.columns = [
            Column("STEP", digits, right=True),
            Column("TOOL" if forging else "CALL", (16 if width >= _WIDE else 13) * noted),
            Column("EVENT" if forging else "VERDICT", 10),
            Column("WHAT IF", _WHAT_IF, needs=0 if supposing else _NEVER),
            Column("OUTCOME", needs=0 if noted else _NEVER),
            Column("REWARD", 6, right=True, needs=_ROOM_FOR_REWARDS + taken if rewarded else _NEVER),
        ]

    def _mark(self, place: int) -> Text:
        if not (entry := self._entries.get(place)):
            return ""
        if entry.replayed and entry.replayed.first:
            return safe("●", tones.ALARM)
        if entry.mark & marks.ALERT:
            return safe("!", tones.ALARM)
        broken = entry.mark & marks.FAILED or entry.mark & marks.VERDICT in (marks.BAD_LINE, marks.FATAL)
        return safe("✗", tones.BAD) if broken else ""

    def _columns_of(self, place: int) -> list[Text]:
        if not (entry := self._entries.get(place)):
            return [safe("…", tones.QUIET), *[""] * 5]
        replayed = toned([headlines.what_if_word(entry.replayed)])
        number = "" if entry.number is None else f"{entry.number:,}"
        return [number, entry.subject, entry.verdict, replayed, entry.note, entry.reward]
