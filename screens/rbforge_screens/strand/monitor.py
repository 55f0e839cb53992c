"""The Strand pane's layout, kept in step with the feed."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from textual.app import ComposeResult

from rbforge_screens.common.calls import cause_of
from rbforge_screens.common.pane import Pane
from rbforge_screens.strand import empty
from rbforge_screens.strand.actions import STRAND
from rbforge_screens.strand.detail import EventDetail
from rbforge_screens.strand.events import EventList
from rbforge_screens.strand.feed import Feed, FeedFailed, Listed, Staged
from rbforge_screens.strand.heading import Heading
from rbforge_screens.strand.rail import Rail
from rbforge_screens.strand.scene import Alert, Scene, Wanted
from rbforge_screens.strand.summary import Banner, Summary, headline
from rbforge_widgets import tones
from rbforge_widgets.field import FilterField
from rbforge_widgets.line_widget import Rule
from rbforge_widgets.rows import RowList
from rbforge_widgets.split import Side, Split
from rbforge_widgets.text import counted, styled


class Monitor(Pane):
    """The user's keys change `wanted`; the feed answers with a `scene`, and only that is drawn."""

    DEFAULT_CSS = "Monitor FilterField { background: $surface; }"

    def __init__(self) -> None:
        super().__init__()
        self.wanted: Wanted | None = None
        self.scene: Scene | None = None
        self.feed = Feed(self.post_message)
        self.rail, self.heading, self.banner, self.summary = Rail(), Heading(), Banner(), Summary()
        self.field = FilterField("filter: alert, changed, a level, a habit, #number")
        self.events, self.detail = EventList(self.select, self._when_listed), EventDetail()
        self.rail_title = Rule()
        listing = Side(self.summary, self.field, self.events, self.rail_title, self.rail)
        self.split = Split(listing, Side(self.detail), share=0.42, most=80)
        self._waiting: list[tuple[Callable[[Scene], object], Callable[[Scene], bool]]] = []
        self._verifying = False
        self._rail_state = (0, False)
        self._paused_at: int | None = None
        self._raised: Alert | None = None
        self._visited: Alert | None = None

    def compose(self) -> ComposeResult:
        yield from (self.heading, self.banner, self.split)

    def on_mount(self) -> None:
        self.rail.folder = Path(os.path.realpath(self.shell.memory.parent))
        self.summary.display = self.rail_title.display = False
        self.split.set_alone(True)
        self.feed.span = self.app.size.height
        self.feed.start(self.rail.folder)
        self._clock = self.set_interval(1, self._tick, pause=True)

    def on_unmount(self) -> None:
        self.feed.stop()

    def on_resize(self) -> None:
        self.feed.span = self.app.size.height
        self.rail.fit_height()
        self._draw_rail_title()
        self.on_split_arranged()

    def on_split_arranged(self) -> None:
        self.summary.display = (
            bool(self.scene and self.scene.overview.events) and not self.split.second.display
        )

    def enter(self) -> None:
        self.split.show_list()

    def shown(self) -> None:
        self.feed.in_front = True
        self.feed.list_now()
        self._clock.resume()
        self._tick()

    def hidden(self) -> None:
        self.feed.in_front = False
        self._clock.pause()
        self._waiting.clear()

    def retry_failed(self) -> None:
        self.feed.list_now()

    def filter_changed(self, text: str) -> None:
        if self.wanted:
            self.want(replace(self.wanted, filter=text))

    def want(self, wanted: Wanted) -> None:
        if wanted.following or not self.wanted or wanted.path != self.wanted.path:
            self._paused_at = None
        elif self._paused_at is None and self.scene and self.scene.wanted.path == wanted.path:
            self._paused_at = self.scene.overview.events
        self.wanted, self.field.value = wanted, wanted.filter
        self.feed.want(wanted)

    def watch_strand(self, path: Path, event: int | None = None) -> None:
        self.want(Wanted(path, event=event, reading=self.wanted.reading if self.wanted else 0))

    def select(self, row: int | None) -> None:
        """Pause on a row, or with None follow the newest."""
        if self.wanted:
            self.want(replace(self.wanted, row=row, event=None))

    def verify_anew(self) -> None:
        """Read the strand again from its start, and give the verdict when there is one."""
        if self.wanted:
            self._verifying = True
            self.want(replace(self.wanted, reading=self.wanted.reading + 1))

    def when_current(
        self, act: Callable[[Scene], object], ready: Callable[[Scene], bool] = lambda _: True
    ) -> None:
        """Act once the scene has caught up with the selection and is `ready`: typing ahead is safe."""
        self._waiting.append((act, ready))
        self._act_on_scene()

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        if event.rows is self.rail and event.by_user and self.rail.selected:
            self.watch_strand(self.rail.selected.path)

    def on_listed(self, event: Listed) -> None:
        first, key = not self.rail.listed, self.key_for(STRAND, "choose")
        arrived = self.rail.found(event.strands)
        self._draw_rail_title()
        if not self.wanted and arrived:
            self.want(Wanted(arrived[0].path, filter=self.field.value))
        elif not self.wanted:
            self._waiting.clear()
            self.field.display = False
            self.events.show((), empty=empty.no_strands(self.rail.folder, key))
        elif arrived and not first:
            self.say(
                f"New strand: {arrived[0].name}, in {self.rail.name_of(arrived[0].path)}. {key} opens it."
            )
        self._tick()
        self.shell.refresh_keys()

    def on_feed_failed(self, event: FeedFailed) -> None:
        self.failures["feed"] = cause_of(event.error, self.shell)
        self.shell.refresh_keys()

    def on_staged(self, event: Staged) -> None:
        scene, before = event.scene, self.scene
        if not self.wanted or scene.wanted.path != self.wanted.path:
            return
        self.failures.pop("feed", None)
        self.scene = scene
        if scene.upset and scene.upset != (before and before.upset):
            # The row that the view was paused on belongs to a file that is no more.
            self.select(None)
        self._raise_alert(scene.alert)
        if self._verifying and scene.wanted.reading == self.wanted.reading and scene.overview.done:
            self._verifying = False
            self.say(
                f"{scene.wanted.path.name}: {scene.overview.badge}.",
                tones.BAD if scene.overview.broken else "",
            )
        self._draw(scene)
        self._act_on_scene()
        self.shell.refresh_keys()

    def _draw(self, scene: Scene) -> None:
        self.rail.opened(scene.overview)
        self._draw_rail_title()
        self.field.display = True
        self.events.stage(scene, empty.no_rows(scene, self.rail.name_of(scene.wanted.path)))
        if scene.wanted == self.wanted:
            self.events.go_to(scene.place)
            if self._paused_at is None and not scene.wanted.following:
                self._paused_at = scene.overview.events
        if not scene.overview.lines and self.split.in_detail and self.display:
            self.split.show_list()
        self.split.set_alone(not scene.overview.lines)
        self.on_split_arranged()
        self.summary.show(scene.view)
        self.detail.stage(scene)
        self.field.note(_count(scene))
        self._draw_banner(scene)
        self._draw_heading(scene)

    def _draw_heading(self, scene: Scene) -> None:
        paused_at, strand = self._paused_at, self.rail.selected
        if strand and strand.path == scene.wanted.path:
            new_events = None if paused_at is None else max(0, scene.overview.events - paused_at)
            self.heading.show(scene, strand, new_events)

    def _draw_rail_title(self) -> None:
        if (state := (len(self.rail.items), self.rail.display)) != self._rail_state:
            count, self.rail_title.display = self._rail_state = state
            hint = (
                styled("  ", (self.key_for(STRAND, "next_strand"), tones.KEY), " next") if count > 1 else ""
            )
            self.rail_title.show(styled((counted(count, "strand").upper(), f"{tones.QUIET} bold"), hint))

    def _draw_banner(self, scene: Scene) -> None:
        entry = scene.entries.get(scene.view.row.index) if scene.view else None
        if entry and scene.view and entry.alerts:
            if scene.alert and scene.alert.entry.row.index == entry.row.index and not scene.wanted.following:
                self._visited = scene.alert
            self.banner.show(Alert(entry, scene.view), "", loud=True)
        else:
            unseen = bool(scene.alert and scene.alert.live and scene.alert != self._visited)
            self.banner.show(scene.alert, self.key_for(STRAND, "alert"), loud=unseen)

    def _raise_alert(self, alert: Alert | None) -> None:
        if alert and alert.live and alert != self._raised:
            self._raised = alert
            self.shell.alert(headline(alert))
            if not self.display:
                self.say(f"Strand alert at event {alert.entry.row.n:,}: {headline(alert)}.", tones.ALARM)

    def _when_listed(self, move: Callable[[], object]) -> None:
        """A move need not wait for the answer to the move before it, but must for any other."""
        shown, wanted = self.scene and self.scene.wanted, self.wanted
        only_moved = shown and wanted and wanted.row is not None and replace(shown, row=wanted.row) == wanted
        if only_moved and not self._waiting:
            move()
        else:
            self.when_current(lambda _: move())

    def _act_on_scene(self) -> None:
        while self._waiting and self.scene and self.scene.wanted == self.wanted:
            act, ready = self._waiting[0]
            if not ready(self.scene):
                return
            del self._waiting[0]
            act(self.scene)

    def _tick(self) -> None:
        self.rail.tick()
        if self.scene:
            self._draw_heading(self.scene)


def _count(scene: Scene) -> str:
    if not scene.wanted.filter.strip():
        return f"{counted(scene.overview.events, 'event')} "
    return f"{len(scene.rows):,} of {scene.overview.lines:,}{' so far' if scene.searching else ''} "
