"""The workbench app: the frame around the panes, and what they may ask of it."""

import inspect
import threading
import traceback
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual import events
from textual.app import App, ComposeResult
from textual.content import Content
from textual.dom import DOMNode
from textual.filter import LineFilter

from rbforge_core.base.addresses import Address
from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import RBForgeError
from rbforge_core.base.visible import visible
from rbforge_screens.common.actions import PANE
from rbforge_screens.common.calls import Caller, cause_of
from rbforge_screens.common.dialog import Dialog
from rbforge_screens.common.dialogs import Reader
from rbforge_screens.common.foot import Foot, Status
from rbforge_tui import keys, settings
from rbforge_tui.actions import APP, PANES
from rbforge_tui.deck import Deck, pane_for
from rbforge_tui.jump import Jump
from rbforge_tui.palette import Palette
from rbforge_tui.readers import call_lines, help_lines, message_lines
from rbforge_tui.themes import themes
from rbforge_tui.top_line import TopLine
from rbforge_tui.watcher import Polled, PollFailed, Watcher
from rbforge_widgets import tones
from rbforge_widgets.actions import Offer, offers
from rbforge_widgets.field import key_of
from rbforge_widgets.filters import TerminalFilter
from rbforge_widgets.text import Text, counted, safe, styled, use_ascii

if TYPE_CHECKING:
    from rbforge_core.workspace import Workspace

_MESSAGES_KEPT = 50
_LONGEST_MESSAGE = 4000


class Workbench(App[None]):
    """Implements `rbforge_screens.common.shell.Shell`."""

    ACTIONS = APP
    AUTO_FOCUS = ""
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Screen { overflow: hidden; }
    #engine { display: none; }
    * { scrollbar-size-vertical: 1; scrollbar-color: $rule; scrollbar-background: $background; }
    """

    def __init__(self, memory: Path, *, address: Address | None = None, rbmem_cli: str | None = None) -> None:
        super().__init__()
        self.memory = memory
        self.faults: list[str] = []
        """Tracebacks of errors that are bugs."""
        self.messages: deque[tuple[str, Content]] = deque(maxlen=_MESSAGES_KEPT)
        self.settings = settings.Settings()
        self.keymap: settings.Keymap = {}
        self.deck, self.top, self.foot = Deck(), TopLine(memory.name), Foot()
        self._engine = Caller(id="engine")
        self._first, self._rbmem_cli = address, rbmem_cli
        self._workspace: Workspace | None = None
        self._opening = threading.Lock()
        self._watcher = Watcher(lambda: self.workspace, self.post_message)
        self._queued: frozenset[str] | None = None
        self._message = Content("")
        self._alert = ""
        self._terminal_filter = TerminalFilter(ascii_only=False)
        for theme in themes():
            self.register_theme(theme)
        self._read_preferences()

    def compose(self) -> ComposeResult:
        yield from (self.top, self.deck, self.foot, self._engine)

    async def on_mount(self) -> None:
        await (self._go(self._first, None) if self._first else self.show_pane(PANES[0]))
        self.call_after_refresh(self._after_first_frame)

    def on_unmount(self) -> None:
        self._watcher.stop()

    # What panes may ask.

    @property
    def workspace(self) -> "Workspace":
        with self._opening:
            if self._workspace is None:
                from rbforge_core.workspace import Workspace

                self._workspace = Workspace(self.memory, rbmem_cli=self._rbmem_cli)
            return self._workspace

    def go(self, address: Address, arguments: dict[str, Any] | None = None) -> None:
        self.call_next(self._go, address, arguments)

    def say(self, text: Text, tone: str = "") -> None:
        self._message = safe(text, tone, limit=_LONGEST_MESSAGE)
        self.messages.appendleft((timestamp(), self._message))
        self.refresh_keys()

    def fault(self, error: Exception) -> None:
        self.faults.append("".join(traceback.format_exception(error)))

    def key_for(self, scope: str, verb: str, default: str) -> str:
        return next(iter(self.keymap.get(f"{scope}.{verb}", default.split())), "the palette")

    def refresh_keys(self) -> None:
        if self.screen_stack and not isinstance(self.screen, Jump):
            foot = self.screen.foot if isinstance(self.screen, Dialog) else self.foot
            foot.show(self._status(), keys.hints(self._offers()))

    def check_now(self) -> None:
        self._watcher.wake()

    def alert(self, text: str) -> None:
        self._alert = text
        self._set_title()
        if self.settings.bell:
            self.bell()

    # Keys.

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded and await self._took(event):
            return
        await super().on_event(event)

    async def _took(self, event: events.Key) -> bool:
        """Run the key's action to its end before the next key is looked at, so typing ahead is safe."""
        if isinstance(self.screen, Jump):
            self.screen.take(event)
            return True
        if isinstance(self.screen, Dialog):
            await self.screen.ready.wait()
        await keys.settle(self._chain())
        key = key_of(event)
        offer = next((offer for offer in self._offers() if key in offer.keys), None)
        self._message = Content("")
        if self._alert:
            self._alert = ""
            self._set_title()
        if offer:
            await self._run(offer)
        self.call_later(self.refresh_keys)
        return offer is not None

    async def _run(self, offer: Offer) -> None:
        if why_not := offer.why_not():
            self.say(f"Cannot {offer.action.label.rstrip('…')}: {why_not}.", tones.WARN)
        elif inspect.isawaitable(running := offer.run()):
            await running

    def _chain(self) -> Sequence[DOMNode]:
        inner = self.screen.focused or (self.screen if self.screen.is_modal else self.deck.pane)
        return (inner or self.screen).ancestors_with_self

    def _offers(self) -> list[Offer]:
        return list(offers(self._chain(), self.keymap))

    def offers(self, verb: str) -> bool:
        if isinstance(self.screen, Reader):
            return False
        return not self.screen.is_modal or verb in ("help", "focus_next", "focus_previous")

    def why_not(self, verb: str) -> str | None:
        if (verb == "go_back" and not self.deck.behind) or (verb == "go_forward" and not self.deck.ahead):
            return "no place lies that way"
        return "NO_COLOR is set" if verb.startswith("theme_") and self.no_color else None

    def on_descendant_focus(self) -> None:
        self.refresh_keys()

    def on_split_arranged(self) -> None:
        self.refresh_keys()

    def _status(self) -> Status:
        failures = {} if self.deck.pane is None or self.screen.is_modal else self.deck.pane.failures
        read_all = Content("") if self.screen.is_modal else self._hint(APP, "messages", "read all")
        if self._message or not failures:
            return Status(self._message, if_cut=read_all)
        stale = styled(("STALE ", tones.ALARM), safe(next(iter(failures.values())), limit=_LONGEST_MESSAGE))
        if all(text != stale for _, text in self.messages):
            self.messages.appendleft((timestamp(), stale))
        return Status(stale, self._hint(PANE, "retry", "retry"), read_all)

    def _hint(self, actions: Any, verb: str, label: str) -> Content:
        return styled((self._engine.key_for(actions, verb), tones.KEY), f" {label}")

    # Places.

    async def show_pane(self, name: str) -> None:
        if name != self.deck.front:
            await self.deck.visit(name)
            self._arrived()

    async def _go(self, address: Address, arguments: dict[str, Any] | None) -> None:
        pane = await self.deck.visit(pane_for(address))
        pane.open(address) if arguments is None else pane.open_with(address, arguments)
        self._arrived()

    def _arrived(self) -> None:
        self.top.pane = self.deck.front
        self.top.refresh()
        self.refresh_keys()

    async def on_top_line_clicked(self, event: TopLine.Clicked) -> None:
        await self.show_pane(event.pane)

    async def action_registry(self) -> None:
        await self.show_pane("registry")

    async def action_review(self) -> None:
        await self.show_pane("review")

    async def action_sandbox(self) -> None:
        await self.show_pane("sandbox")

    async def action_traces(self) -> None:
        await self.show_pane("traces")

    async def action_strand(self) -> None:
        await self.show_pane("strand")

    async def action_go_back(self) -> None:
        await self.deck.travel(self.deck.behind, self.deck.ahead)
        self._arrived()

    async def action_go_forward(self) -> None:
        await self.deck.travel(self.deck.ahead, self.deck.behind)
        self._arrived()

    # Dialogs.

    def action_palette(self) -> None:
        async def take(chosen: Offer | Address | None) -> None:
            if isinstance(chosen, Offer):
                await self._run(chosen)
            elif chosen:
                await self._go(chosen, None)

        self.push_screen(Palette(self._offers()), take)

    def action_jump(self) -> None:
        self.push_screen(Jump(self.screen, self.show_pane), lambda target: target and target())

    def action_help(self) -> None:
        self.push_screen(Reader("Keys", help_lines(self._offers())))

    def action_calls(self) -> None:
        self.push_screen(
            Reader("rbmem calls", call_lines(self._workspace.rbmem.calls if self._workspace else ()))
        )

    def action_messages(self) -> None:
        self.push_screen(Reader("Messages", message_lines(self.messages)))

    # Settings.

    def action_theme_dark(self) -> None:
        self._change(theme="dark")

    def action_theme_light(self) -> None:
        self._change(theme="light")

    def action_theme_terminal(self) -> None:
        self._change(theme="terminal")

    def action_switch_ascii(self) -> None:
        self._change(ascii=not self.settings.ascii)
        self.deck.workspace_changed()

    def action_switch_bell(self) -> None:
        self._change(bell=not self.settings.bell)
        self.say(f"The bell is {'on' if self.settings.bell else 'off'}.")

    def _change(self, **values: Any) -> None:
        self.settings = changed = replace(self.settings, **values)
        self._apply_settings()
        self.refresh_css(animate=False)
        self._engine.act(lambda: settings.save_settings(changed), lambda _: None)

    def _read_preferences(self) -> None:
        try:
            self.keymap = settings.read_keymap()
        except (RBForgeError, OSError) as error:
            self.say(f"{cause_of(error, self)}. The usual keys apply.", tones.BAD)
        try:
            self.settings = settings.read_settings()
        except (RBForgeError, OSError) as error:
            self.say(f"{cause_of(error, self)}. The usual settings apply.", tones.BAD)
        self._apply_settings()

    def _apply_settings(self) -> None:
        self.theme = "terminal" if self.no_color else self.settings.theme
        use_ascii(self.settings.ascii)
        self._terminal_filter = TerminalFilter(ascii_only=self.settings.ascii)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), self._terminal_filter]

    # The workspace.

    def _after_first_frame(self) -> None:
        def probed(containment: Any) -> None:
            self.top.containment = (containment.contained, containment.summary)
            self.top.refresh()

        def bad_keymap(cause: str) -> None:
            self.keymap = {}
            self.say(f"{cause}. The usual keys apply.", tones.BAD)

        self._set_title()
        self._watcher.start()
        self._engine.load("probe", lambda: self.workspace.containment(), probed)
        if self.keymap:
            self._engine.load(
                "keymap", lambda: settings.check_keymap(self.keymap), lambda _: None, bad_keymap
            )

    def on_polled(self, event: Polled) -> None:
        arrived = event.queued - self._queued if self._queued is not None else ()
        self._queued, self.top.queued = event.queued, len(event.queued)
        self.top.refresh()
        self.deck.workspace_changed()
        self.alert(f"{counted(len(arrived), 'new tool')} to review") if arrived else self._set_title()

    def on_poll_failed(self, event: PollFailed) -> None:
        cause_of(event.error, self)
        self.deck.workspace_changed()

    def _set_title(self) -> None:
        waiting = f"({self.top.queued}) " if self.top.queued else ""
        alert = f"! {self._alert[:80]} - " if self._alert else ""
        title = visible(f"{alert}{waiting}{self.memory.name} - RBForge")
        if title != self.title and self._driver:
            self._driver.write(f"\x1b]2;{title}\a")
        self.title = title


def launch(memory: Path | str, *, address: Address | None = None, rbmem_cli: str | None = None) -> None:
    """Run the workbench on `memory` until the user quits."""
    Workbench(Path(memory), address=address, rbmem_cli=rbmem_cli).run()
