"""What both log panes do in the same way: run the feed, list the logs, and choose one."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar, cast

from textual.app import ComposeResult
from textual.content import Content

from rbforge_core.base.addresses import Address, parse_address
from rbforge_screens.common.dialogs import Choice, Pick, Prompt
from rbforge_screens.common.engine_client import cause_of
from rbforge_screens.common.pane import Pane
from rbforge_screens.log_viewer.feed import Feed, FeedFailed, FeedUpdated, LogWatcher
from rbforge_screens.log_viewer.viewer import LogViewer
from rbforge_widgets import tones
from rbforge_widgets.rows import RowList
from rbforge_widgets.text import styled

T = TypeVar("T")
W = TypeVar("W", bound=LogWatcher)
S = TypeVar("S")
LogChoice = Choice[Callable[[], None]]


class LogPane(Pane, Generic[T, W, S]):
    """`T` is a log as the rail lists it, `W` watches the open one, and `S` is that watcher's snapshot."""

    TICK_SECONDS: float
    viewer: LogViewer[T]

    def __init__(self) -> None:
        super().__init__()
        self.feed: Feed[W] = Feed(self.post_message)
        self.after_open: Callable[[], object] | None = None
        """Called once, when the log that was last opened has been drawn."""
        self._commands_done = 0

    @property
    def opening(self) -> bool:
        return self._commands_done < self.feed.last_open

    @property
    def up_to_date(self) -> bool:
        """Whether every command has been answered, or a failure means that none will be."""
        return self._commands_done == self.feed.commands_sent or "feed" in self.failures

    def show_snapshot(self, snapshot: S) -> None:
        raise NotImplementedError

    def open_log(self, log: T) -> None:
        raise NotImplementedError

    def list_logs(self) -> None:
        """Look for the workspace's logs, and pass them to `show_listing`."""
        raise NotImplementedError

    def rail_hints(self) -> Sequence[Content]:
        raise NotImplementedError

    def tick(self) -> None:
        """Called every `TICK_SECONDS` while the pane is in front."""
        self.list_logs()

    def compose(self) -> ComposeResult:
        yield self.viewer

    def on_mount(self) -> None:
        self.feed.set_span(self.app.size.height)
        self.feed.start()
        self._timer = self.set_interval(self.TICK_SECONDS, self.tick, pause=True)

    def on_unmount(self) -> None:
        self.feed.stop()

    def on_resize(self) -> None:
        self.feed.set_span(self.app.size.height)
        rail = self.viewer.rail
        rail.fit_height()
        if rail.in_focus and not rail.display:
            self.enter()
        self.viewer.show_rail_title(self.rail_hints())

    def enter(self) -> None:
        self.viewer.split.show_list()

    def shown(self) -> None:
        self.feed.set_in_front(True)
        self._timer.resume()

    def hidden(self) -> None:
        self.feed.set_in_front(False)
        self._timer.pause()

    def retry_failed(self) -> None:
        # The feed retries by itself.
        self.list_logs()

    def offers(self, verb: str) -> bool:
        if verb in ("open", "leave") and self.viewer.rail.in_focus:
            return True
        # A log that is still being opened may turn out to have a detail.
        if verb in ("open", "zoom") and not (self.viewer.has_detail or self.opening):
            return False
        return super().offers(verb)

    def label_of(self, verb: str) -> str:
        return "detail" if verb == "open" and not self.viewer.rail.in_focus else ""

    def why_not(self, verb: str) -> str | None:
        rail = self.viewer.rail
        noun = rail.format.noun
        if verb in (f"next_{noun}", f"previous_{noun}") and len(rail.items) < 2:
            return f"there is no other {rail.format.listed_as or noun}"
        return None if verb == "links" else super().why_not(verb)

    def action_open(self) -> None:
        if self.viewer.rail.in_focus:
            self.enter()
        else:
            super().action_open()

    def action_leave(self) -> None:
        if self.viewer.rail.in_focus:
            self.enter()
        else:
            super().action_leave()

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        if event.rows is self.viewer.rail and event.by_user and self.viewer.rail.selected:
            self.open_log(self.viewer.rail.selected)

    def on_feed_updated(self, event: FeedUpdated) -> None:
        self._commands_done = event.commands_done
        if event.snapshot is None:
            return
        self.show_snapshot(cast(S, event.snapshot))
        if not self.opening and (after_open := self.after_open):
            self.after_open = None
            after_open()
        self.services.refresh_keys()

    def on_feed_failed(self, event: FeedFailed) -> None:
        cause = cause_of(event.error, self.services)
        if event.lasting:
            self.failures["feed"] = cause
            self.services.refresh_keys()
        else:
            self.say(cause, tones.BAD)
            self.viewer.show_failure(f"The {self.viewer.rail.format.noun} cannot be opened", cause)

    def hint(self, verb: str, label: str) -> Content:
        return styled((self.key_for(self.ACTIONS, verb), tones.KEY), f" {label}")

    def show_listing(self, logs: Sequence[T]) -> list[T]:
        """Returns the logs that have appeared since the last listing."""
        new = self.viewer.rail.set_found(logs)
        self.viewer.rail.refresh_ages()
        self.viewer.show_rail_title(self.rail_hints())
        return new

    def show_open_log(self, log: T) -> None:
        self.failures.pop("feed", None)
        self.viewer.rail.set_open(log)
        self.viewer.show_rail_title(self.rail_hints())

    def step_rail(self, by: int) -> None:
        rail = self.viewer.rail
        rail.select_index((rail.index + by) % len(rail.items))
        self.open_log(rail.items[rail.index])

    def choose_log(self, logs: Sequence[LogChoice], placeholder: str, *extras: LogChoice) -> None:
        """Offer `logs`, a path to type and `extras`. With no logs, ask for the path straight away."""
        noun = self.viewer.rail.format.noun

        def address(text: str) -> Address | None:
            return parse_address(f"{noun}:{text.strip().removeprefix(f'{noun}:')}")

        def ask_path() -> None:
            prompt = Prompt(
                f"Open a {noun}",
                placeholder=placeholder,
                verb="open",
                check=lambda text: None if address(text) else "Type a path.",
            )
            self.ask(prompt, lambda text: self.open(address(text) or Address(noun, text)))

        if logs:
            choices = [*logs, Choice("Another, by its path…", ask_path), *extras]
            self.ask(Pick(f"Open a {noun}", choices), lambda take: take())
        else:
            ask_path()
