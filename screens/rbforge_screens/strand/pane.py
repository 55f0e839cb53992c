"""The Strand pane."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import NamedTuple

from textual.content import Content

from rbforge_core.base.addresses import Address, Link, parse_address
from rbforge_core.strand.monitor import StrandFile
from rbforge_screens.common.copying import Copyable
from rbforge_screens.common.dialogs import Choice
from rbforge_screens.log_viewer.pane import LogChoice, LogPane
from rbforge_screens.log_viewer.panel import TextPanel
from rbforge_screens.log_viewer.viewer import LogViewer
from rbforge_screens.strand import empty, words
from rbforge_screens.strand.actions import STRAND
from rbforge_screens.strand.copyables import copyables_of
from rbforge_screens.strand.detail import EventDetail
from rbforge_screens.strand.events import EventList
from rbforge_screens.strand.heading import heading_rows
from rbforge_screens.strand.rail import STRAND_RAIL, StrandFolder, as_listed
from rbforge_screens.strand.selection import StrandSelection
from rbforge_screens.strand.snapshot import StrandAlert, StrandQuery, StrandSnapshot
from rbforge_screens.strand.summary import SUMMARY_HEIGHT, AlertBanner, headline, summary_rows
from rbforge_screens.strand.watcher import StrandWatcher
from rbforge_widgets import tones
from rbforge_widgets.actions import MOVE
from rbforge_widgets.field import FilterField
from rbforge_widgets.text import counted, dotted, styled
from rbforge_widgets.viewer import TextPlace

_NEEDS_A_STRAND = {"links", "copy", "export", *(action.verb for action in STRAND.rows)} - {"choose"}
_MOVES = {"older", "newer", *(action.verb for action in MOVE.rows)}
_NEEDS_THE_EVENT = {"follow", "alert", "links", "copy", "export", "next_change", "previous_change"}
_STEP_LINK = "the trace step of this turn"
# Changes of stance are known only for replayed events. A key waits for the replay of up to this many.
_QUICK_REPLAY_EVENTS = 2000


class _StrandPosition(NamedTuple):
    query: StrandQuery
    screen_row: int
    detail: TextPlace


class StrandPane(LogPane[StrandFile, StrandWatcher, StrandSnapshot]):
    ACTIONS = STRAND
    TICK_SECONDS = 1

    def __init__(self) -> None:
        super().__init__()
        self.selection = StrandSelection(self.feed)
        self.banner, self.summary, self.detail = AlertBanner("shaded"), TextPanel(), EventDetail()
        self.field = FilterField("filter: alert, changed, a level, a habit, #number")
        self.events = EventList(self.selection)
        self.viewer = LogViewer(
            STRAND_RAIL,
            banners=[self.banner],
            listing=[self.summary, self.field, self.events],
            rows=self.events,
            summary=self.summary,
            detail=[self.detail],
            share=0.42,
            most=80,
        )
        self._folder = StrandFolder(self.shell.memory.parent)
        self._verifying = False
        self._announced: StrandAlert | None = None

    # Opening strands.

    @property
    def address(self) -> Address | None:
        if not (snapshot := self.selection.snapshot):
            return None
        event = snapshot.view.row.n if snapshot.view else None
        return Address("strand", self._folder.name_of(snapshot.query.path), event)

    def open(self, address: Address) -> None:
        def select_event() -> None:
            snapshot = self.selection.current
            if not snapshot or snapshot.query.event is None or not snapshot.overview.exists:
                return
            found = snapshot.selected and snapshot.selected.row.n == address.number
            self.selection.select(snapshot.rows[snapshot.place] if found else None)
            if not found:
                self.say(f"{snapshot.query.path.name} has no event {address.number}.", tones.WARN)

        try:
            path = self._folder.locate(address.target)
        except ValueError:
            self.say(f"{address.target} cannot be a file's name.", tones.BAD)
            return
        self._show(StrandQuery(path, event=address.number), select_event)

    def open_log(self, log: StrandFile) -> None:
        self._show(StrandQuery(log.path))

    def state(self) -> _StrandPosition | None:
        query = self.selection.query
        return _StrandPosition(query, self.events.place.row, self.detail.place) if query else None

    def restore(self, state: _StrandPosition | None) -> None:
        def scroll(position: _StrandPosition) -> None:
            self.events.scroll_selection_to(position.screen_row)
            self.detail.restore(position.detail)

        if state and state.query != self.selection.query:
            self._show(state.query, partial(scroll, state))

    def _show(self, query: StrandQuery, then: Callable[[], object] | None = None) -> None:
        self.field.value, self.after_open = query.filter, then
        self.selection.open(query)

    def shown(self) -> None:
        super().shown()
        self._folder.next_listing = 0
        self.tick()

    def tick(self) -> None:
        if monotonic() >= self._folder.next_listing:
            self.list_logs()
        self.viewer.rail.refresh_ages()
        self._draw_heading()

    def list_logs(self) -> None:
        self.load("list", self._folder.strands, self._listed)

    def _listed(self, strands: Sequence[StrandFile]) -> None:
        new, key = self.show_listing(strands), self.key_for(STRAND, "choose")
        if not self.selection.query and strands:
            self.selection.open(StrandQuery(strands[0].path, filter=self.field.value))
        elif not self.selection.query:
            self.field.display = False
            self.events.show((), empty=empty.no_strands(self._folder.path, key))
        elif new:
            self.say(f"New strand: {new[0].name}, in {self._folder.name_of(new[0].path)}. {key} opens it.")

    # Drawing.

    def show_snapshot(self, snapshot: StrandSnapshot) -> None:
        query = self.selection.query
        if not query or snapshot.query.path != query.path:
            return
        overview = snapshot.overview
        self.selection.receive(snapshot)
        self._announce(snapshot.alert)
        if self._verifying and snapshot.query.rereads == query.rereads and overview.done:
            self._verifying = False
            self.say(f"{query.path.name}: {overview.badge}.", tones.BAD if overview.broken else "")
        self.show_open_log(as_listed(overview))
        self.field.display = True
        self.field.note(_count(snapshot))
        self.events.show_snapshot(snapshot, empty.no_rows(snapshot, self._folder.name_of(query.path)))
        if self.selection.current:
            self.events.go_to(snapshot.place)
        has_rows = overview.lines > 0
        self.viewer.show_sides(has_rows=has_rows, has_detail=has_rows, has_summary=overview.events > 0)
        self.summary.show(partial(summary_rows, snapshot.view), SUMMARY_HEIGHT)
        self.detail.show_snapshot(snapshot)
        self.banner.show_alert(snapshot, self.key_for(STRAND, "alert"))
        self._draw_heading()

    def rail_hints(self) -> Sequence[Content]:
        return [self.hint("next_strand", "next")] if len(self.viewer.rail.items) > 1 else []

    def _draw_heading(self) -> None:
        if snapshot := self.selection.snapshot:
            self.viewer.heading.show(partial(heading_rows, snapshot, self.selection.new_events))

    def _announce(self, alert: StrandAlert | None) -> None:
        if alert and alert.live and alert != self._announced:
            self._announced = alert
            self.shell.alert(headline(alert))
            if not self.display:
                self.say(f"Strand alert at event {alert.entry.row.n:,}: {headline(alert)}.", tones.ALARM)

    # Keys.

    def ready_for(self, verb: str) -> bool:
        if not self.viewer.rail.listed and not self.selection.query and not self.failures:
            return verb not in _MOVES | _NEEDS_THE_EVENT
        if verb in _MOVES:
            return self.up_to_date or self.selection.rows_are_current
        if verb not in _NEEDS_THE_EVENT:
            return True
        if self.failures or not (snapshot := self.selection.current):
            return self.up_to_date
        if verb in ("next_change", "previous_change"):
            return snapshot.overview.done or snapshot.overview.events > _QUICK_REPLAY_EVENTS
        return verb != "alert" or snapshot.alerts_searched

    def offers(self, verb: str) -> bool:
        none_found = self.viewer.rail.listed and not self.selection.query
        return not (none_found and verb in _NEEDS_A_STRAND) and super().offers(verb)

    def label_of(self, verb: str) -> str:
        query = self.selection.query
        return "pause" if verb == "follow" and query and query.following else super().label_of(verb)

    def footer_rank(self, verb: str) -> int | None:
        if self.viewer.split.in_detail:
            return {"leave": 1, "older": 4, "newer": 4, "choose": 0}.get(verb)
        if verb == "open" and not self.viewer.split.single:
            return 23
        return super().footer_rank(verb)

    def filter_changed(self, text: str) -> None:
        self.selection.filter(text)

    def copyables(self) -> Sequence[Copyable]:
        snapshot = self.selection.snapshot
        return copyables_of(snapshot, self.address) if snapshot and self.address else ()

    def action_links(self) -> None:
        def links() -> list[Link]:
            if not step or step.kind != "trace":
                return [Link("what its host tied it to" if step else _STEP_LINK, step)]
            return [Link(_STEP_LINK, step), *self.workspace.links(step)]

        view = self.selection.snapshot.view if self.selection.snapshot else None
        step = parse_address(view.row.link or "") if view else None
        if address := self.address:
            self.fetch(links, partial(self.choose_link, address))

    def action_follow(self) -> None:
        following = self.selection.query and self.selection.query.following
        self.selection.select((self.events.selected or 0) if following else None)

    def action_older(self) -> None:
        self.events.move(-1)

    def action_newer(self) -> None:
        self.events.move(1)

    def action_alert(self) -> None:
        if (snapshot := self.selection.current) and snapshot.alert:
            self._go_to(snapshot, snapshot.alert.entry.row.index)
        else:
            self.say("No recent event raised an alert. The filter `alert` searches the whole strand.")

    def action_next_change(self) -> None:
        if snapshot := self.selection.current:
            self._go_to_change(snapshot, snapshot.change_after, "later")

    def action_previous_change(self) -> None:
        if snapshot := self.selection.current:
            self._go_to_change(snapshot, snapshot.change_before, "earlier")

    def action_verify(self) -> None:
        self._verifying = self.selection.query is not None
        self.selection.reread()

    def action_next_strand(self) -> None:
        self.step_rail(1)

    def action_previous_strand(self) -> None:
        self.step_rail(-1)

    def action_choose(self) -> None:
        choices: list[LogChoice] = [
            Choice(
                styled((strand.name, tones.STRONG), "  ", self._folder.name_of(strand.path)),
                partial(self.open_log, strand),
                dotted(f"{words.ago(strand.modified)} ago", words.labels(strand.labels)),
            )
            for strand in sorted(self.viewer.rail.items, key=lambda strand: -strand.modified)
            if strand.modified
        ]
        self.choose_log(choices, "its path, with /N after it for event N")

    def _go_to_change(self, snapshot: StrandSnapshot, row: int | None, direction: str) -> None:
        if row is not None:
            self._go_to(snapshot, row)
        if snapshot.overview.replay_to < snapshot.overview.events:
            found = "No change found." if row is None else "Changes may have been skipped."
            self.say(f"{found} They show only in replayed events.", tones.WARN)
        elif row is None:
            self.say(f"The stance changes at no {direction} event.")

    def _go_to(self, snapshot: StrandSnapshot, row: int) -> None:
        """Clears the filter if it hides the row."""
        at = bisect_left(snapshot.rows, row)
        if at < len(snapshot.rows) and snapshot.rows[at] == row:
            self.events.go_to(at)
            self.selection.select(row)
        else:
            self._show(replace(snapshot.query, row=row, event=None, filter=""))


def _count(snapshot: StrandSnapshot) -> str:
    if not snapshot.query.filter.strip():
        return f"{counted(snapshot.overview.events, 'event')} "
    return f"{len(snapshot.rows):,} of {snapshot.overview.lines:,}{' so far' if snapshot.searching else ''} "
