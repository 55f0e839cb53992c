"""The Traces pane's layout, kept in step with the feed."""

from collections.abc import Callable, Sequence

from textual.app import ComposeResult
from textual.content import Content

from rbforge_core.traces import Player, TraceOverview
from rbforge_screens.common.actions import PANE
from rbforge_screens.common.calls import cause_of
from rbforge_screens.common.pane import Pane
from rbforge_screens.traces import empty, words
from rbforge_screens.traces.actions import TRACES
from rbforge_screens.traces.feed import Feed, FeedFailed, Order, Staged
from rbforge_screens.traces.heading import Heading
from rbforge_screens.traces.rail import Rail, RailTitle
from rbforge_screens.traces.scene import Scene
from rbforge_screens.traces.sheet import Summary
from rbforge_screens.traces.steps import StepList
from rbforge_widgets import tones
from rbforge_widgets.field import FilterField
from rbforge_widgets.line_widget import Rule
from rbforge_widgets.rows import RowList
from rbforge_widgets.split import Side, Split
from rbforge_widgets.text import counted, styled
from rbforge_widgets.viewer import TextView

_LISTED = 200
# The ledger announces its own changes. This is for files.
_LIST_SECONDS = 1.5
_SUMMARY_SHARE = 3
_SUMMARY_MOST = 12
_LONGEST_NAMED = 40


class Theatre(Pane):
    """Keys become orders to the feed, which answers with a scene; only that is drawn."""

    DEFAULT_CSS = "Theatre FilterField { background: $surface; }"

    def __init__(self) -> None:
        super().__init__()
        self.scene: Scene | None = None
        self.feed = Feed(self.post_message)
        self.heading, self.summary, self.rail = Heading(self.hint), Summary(), Rail()
        self.field = FilterField("filter: intervention, rescued, tool:NAME, any text")
        self.steps, self.detail = StepList(self.feed.tell), TextView()
        self._step_title, self._rail_title = Rule(), RailTitle()
        listing = Side(self.field, self.steps, self.summary, self._rail_title, self.rail)
        self.split = Split(listing, Side(self._step_title, self.detail), share=0.48, most=84)
        self._once_open: Callable[[], object] | None = None

    def compose(self) -> ComposeResult:
        yield from (self.heading, self.split)

    def on_mount(self) -> None:
        self.field.display = self.summary.display = False
        self.split.set_alone(True)
        self.feed.span = self.app.size.height
        shell = self.shell
        self.feed.start(lambda: shell.workspace.traces)
        self._clock = self.set_interval(_LIST_SECONDS, self._list, pause=True)

    def on_unmount(self) -> None:
        self.feed.stop()

    def on_resize(self) -> None:
        if self.feed.span != self.app.size.height:
            self.feed.span = self.app.size.height
            self.feed.redraw()
        self.summary.styles.height = min(_SUMMARY_MOST, self.app.size.height // _SUMMARY_SHARE)
        self.rail.fit_height()
        if self.rail.in_focus and not self.rail.display:
            self.enter()
        self._rail_title.show(self.rail, self.hint)
        self.on_split_arranged()

    def on_split_arranged(self) -> None:
        self.summary.display = bool(self.scene and self.scene.sheet) and not self.split.second.display

    def enter(self) -> None:
        self.split.show_list()

    def shown(self) -> None:
        self.feed.set_in_front(True)
        self._clock.resume()

    def hidden(self) -> None:
        self.feed.set_in_front(False)
        self._clock.pause()

    def reload(self) -> None:
        self.feed.redraw()
        self._list()

    def filter_changed(self, text: str) -> None:
        self.feed.tell(lambda player: player.filter(text))

    def hint(self, verb: str, label: str) -> Content:
        return styled((self.key_for(TRACES, verb), tones.KEY), f" {label}")

    def watch_trace(
        self,
        target: str,
        then: Order = lambda _player: None,
        *,
        filtered: str = "",
        once_open: Callable[[], object] | None = None,
    ) -> None:
        def order(player: Player) -> None:
            player.filter(filtered)
            then(player)

        self.field.value, self.field.display, self._once_open = filtered, True, once_open
        # The trace that is open stays up if the other cannot be opened.
        self.filter_changed(filtered)
        self.feed.open(target, order)

    def clear_filter(self) -> None:
        self.field.value = ""
        self.filter_changed("")

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        if event.rows is self.rail and event.by_user and self.rail.selected:
            self.watch_trace(self.rail.selected.target)

    def on_feed_failed(self, event: FeedFailed) -> None:
        cause = cause_of(event.error, self.shell)
        if event.lasting:
            self.failures["feed"] = cause
            self.shell.refresh_keys()
        else:
            self.say(cause, tones.BAD)
            if not self.scene:
                self.steps.show((), empty=empty.not_opened(cause))

    def on_staged(self, event: Staged) -> None:
        scene, before = event.scene, self.scene
        if scene.notice:
            self.say(scene.notice)
        if scene.opening != self.feed.opening:
            return
        self.failures.pop("feed", None)
        self.scene = scene
        self.heading.show(scene)
        self.steps.stage(scene, [] if scene.count else empty.no_rows(scene))
        self.field.note(_count(scene))
        self._draw_step(scene, before)
        self.rail.opened(scene.overview)
        self._rail_title.show(self.rail, self.hint)
        if once_open := self._once_open:
            self._once_open = None
            once_open()
        self.shell.refresh_keys()

    def _draw_step(self, scene: Scene, before: Scene | None) -> None:
        sheet, shown = scene.sheet, before.sheet if before else None
        if sheet is not shown:
            same_trace = before and before.overview.target == scene.overview.target
            same_step = bool(same_trace and sheet and shown and sheet.row == shown.row)
            self.detail.show(sheet.lines if sheet else (), keep_place=same_step)
            self._step_title.show(sheet.title if sheet else "")
            self.summary.show(sheet, self.key_for(PANE, "open"))
        if not sheet and self.split.in_detail and self.display:
            self.split.show_list()
        self.split.set_alone(not scene.marks)
        self.on_split_arranged()

    def _list(self) -> None:
        self.load("list", lambda: self.workspace.traces.recent(_LISTED), self._listed, self._not_listed)

    def _listed(self, traces: Sequence[TraceOverview]) -> None:
        first, arrived = not self.rail.listed, self.rail.found(traces)
        self._rail_title.show(self.rail, self.hint)
        if not self.feed.opening:
            if traces:
                self.watch_trace(next((one for one in traces if one.state == "running"), traces[0]).target)
            else:
                self.steps.show((), empty=empty.no_traces(self.shell.memory.parent, self.hint))
        elif arrived and not first and self.scene and self.scene.opening == self.feed.opening:
            name = words.title(arrived[0])[:_LONGEST_NAMED]
            self.say(f"New trace: {name}. {self.key_for(TRACES, 'choose')} opens it.")

    def _not_listed(self, cause: str) -> None:
        if not self.scene:
            self.steps.show((), empty=empty.not_listed(cause))


def _count(scene: Scene) -> str:
    if not scene.filtered:
        return f"{counted(scene.overview.steps or 0, 'step')} "
    return f"{scene.count:,} of {len(scene.marks):,}{' so far' if scene.searching else ''} "
