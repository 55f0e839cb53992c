"""The workbench app: it turns keys into actions, and gives panes the services of their `AppServices`."""

import asyncio
import gc
import inspect
import os
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual import events
from textual.app import App
from textual.content import Content
from textual.dom import DOMNode
from textual.filter import LineFilter
from textual.message import Message

from rbforge_core.base.addresses import Address
from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import RBForgeError
from rbforge_screens.common.actions import PANE
from rbforge_screens.common.dialog import Dialog
from rbforge_screens.common.dialogs import TextDialog
from rbforge_screens.common.engine_client import EngineClient, cause_of
from rbforge_screens.common.status_bar import StatusMessage
from rbforge_screens.common.type_ahead import TypedKeys, wait_for_screen
from rbforge_tui.actions import APP, MAIN_SCREEN, PANES
from rbforge_tui.dialog_text import help_lines
from rbforge_tui.jump import JumpOverlay
from rbforge_tui.main_screen import MainScreen
from rbforge_tui.settings import Keymap, Settings, read_keymap, read_settings
from rbforge_tui.themes import themes
from rbforge_widgets import tones
from rbforge_widgets.actions import Actions, BoundAction, bound_actions
from rbforge_widgets.field import key_of
from rbforge_widgets.filters import TerminalFilter
from rbforge_widgets.text import Text, safe, styled, use_ascii

if TYPE_CHECKING:
    from rbforge_core.workspace import Workspace
    from rbforge_tui.tour import Tour

_MESSAGES_KEPT = 50
_LONGEST_MESSAGE = 4000
_START_TICKS, _TICK_SECONDS = 25, 0.02
# A slow read must not stop the user from leaving the pane or asking for help.
_NEVER_WAIT = {f"app.{verb}" for verb in (*PANES, "quit", "help", "messages", "calls")}
_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"


class Workbench(App[None]):
    """Implements `rbforge_screens.common.engine_client.AppServices`."""

    ACTIONS = APP
    ENABLE_COMMAND_PALETTE = False
    CSS = "* { scrollbar-size-vertical: 1; scrollbar-color: $rule; scrollbar-background: $background; }"

    def __init__(self, memory: Path, *, address: Address | None = None, rbmem_cli: str | None = None) -> None:
        self._typed = TypedKeys(self._never_waits, lambda key: self._action_of(key) is not None)
        # Without native colours, Textual's NO_COLOR turns the terminal's defaults into black on black.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.memory = Path(os.path.expanduser(memory)).absolute()
        self.faults: list[str] = []
        """Tracebacks of errors that are bugs."""
        self.messages: deque[tuple[str, Content]] = deque(maxlen=_MESSAGES_KEPT)
        self.keymap: Keymap = {}
        self.main_screen = MainScreen(memory.name)
        self.switcher = self.main_screen.switcher
        self._first, self._rbmem_cli = address, rbmem_cli
        self._workspace: Workspace | None = None
        self._opening = threading.Lock()
        self._message = Content("")
        self._tour: Tour | None = None
        for theme in themes():
            self.register_theme(theme)
        self._read_preferences()

    def show_tour(self) -> None:
        """Guide the reader through the demo, in the status row and in the help."""
        from rbforge_tui.tour import Tour

        self._tour = Tour(self.main_screen.key_for)

    def update_tour(self, queued: Collection[str], *, held: bool, alerted: bool) -> None:
        if self._tour:
            self._tour.update(queued, held=held, alerted=alerted)
            self.refresh_keys()

    def get_default_screen(self) -> MainScreen:
        return self.main_screen

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), self._terminal_filter]

    async def on_mount(self) -> None:
        await self.main_screen.ready.wait()
        if self._first:
            await self.switcher.go(self._first)
        else:
            await self.switcher.show(PANES[0])
        self.run_worker(self._finish_starting())

    async def _finish_starting(self) -> None:
        # The first pane's data is read and drawn before anything competes with it.
        for _ in range(_START_TICKS):
            if not any(worker.group == "engine" for worker in self.workers):
                break
            await asyncio.sleep(_TICK_SECONDS)
        self.call_after_refresh(self.main_screen.start)
        self.call_after_refresh(_resume_collecting)

    def use(self, settings: Settings) -> None:
        self.settings = settings
        self.theme = "terminal" if self.no_color else settings.theme
        # Textual draws on standard error.
        ascii_only = settings.ascii or getattr(sys.__stderr__, "encoding", "utf-8") != "utf-8"
        self._terminal_filter = TerminalFilter(ascii_only=ascii_only)
        use_ascii(ascii_only)

    def set_terminal_title(self, title: str) -> None:
        # Textual's `title` reaches only its Header widget, and it has no public way to write a sequence.
        if title != self.title and self._driver:
            self._driver.write(f"\x1b]2;{title}\a")
        self.title = title

    def _read_preferences(self) -> None:
        settings = Settings()
        try:
            self.keymap = read_keymap()
        except (RBForgeError, OSError) as error:
            self.say(f"{cause_of(error, self)}. The usual keys apply.", tones.BAD)
        try:
            settings = read_settings()
        except (RBForgeError, OSError) as error:
            self.say(f"{cause_of(error, self)}. The usual settings apply.", tones.BAD)
        self.use(settings)

    # The AppServices protocol.

    @property
    def workspace(self) -> "Workspace":
        with self._opening:
            if self._workspace is None:
                from rbforge_core.workspace import Workspace

                self._workspace = Workspace(self.memory, rbmem_cli=self._rbmem_cli)
            return self._workspace

    def go(self, address: Address, arguments: dict[str, Any] | None = None) -> None:
        self.call_next(self.switcher.go, address, arguments)

    def say(self, text: Text, tone: str = "") -> None:
        self._message = safe(text, tone, limit=_LONGEST_MESSAGE)
        if self._message:
            self.messages.appendleft((timestamp(), self._message))
        self.refresh_keys()

    def fault(self, error: Exception) -> None:
        self.faults.append("".join(traceback.format_exception(error)))

    def key_for(self, scope: str, verb: str, default: str) -> str:
        return next(iter(self.keymap.get(f"{scope}.{verb}", default.split())), "(no key)")

    def refresh_keys(self) -> None:
        if self.is_running and self.screen_stack and isinstance(self.screen, MainScreen | Dialog):
            self.screen.status_bar.show(self._status(), self.reachable())

    def check_now(self) -> None:
        self.main_screen.watcher.wake()

    def alert(self, text: str) -> None:
        self.main_screen.show_alert(text)
        if self.settings.bell:
            self.bell()

    # Keys.

    def post_message(self, message: Message) -> bool:
        # Keys are handled one at a time, so this is the only place to see those behind one that waits.
        if isinstance(message, events.Key) and not message.is_forwarded:
            self._typed.add(message)
        return super().post_message(message)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            with self._typed.handling(event):
                if await self._handle_key(event):
                    return
        await super().on_event(event)

    def reachable(self) -> list[BoundAction]:
        """The actions that can be reached from the focus."""
        return list(bound_actions(self._chain(), self.keymap))

    def offers(self, verb: str) -> bool:
        return not isinstance(self.screen, TextDialog)

    def action_help(self) -> None:
        tour = self._tour.help_lines() if self._tour and self.screen is self.main_screen else []
        self.push_screen(TextDialog("Keys and words", [*tour, *help_lines(self.reachable())]))

    def on_descendant_focus(self) -> None:
        self.refresh_keys()

    def on_split_arranged(self) -> None:
        self.refresh_keys()

    async def run_when_ready(self, find: Callable[[], BoundAction | None], typed_at: float = 0.0) -> bool:
        """Run the action that `find` gives once the screen is ready for it. False if there is none."""
        typed_at = typed_at or Message().time

        def verb() -> str | None:
            bound = find()
            if bound and bound.name in _NEVER_WAIT:
                return None
            return bound.action.verb if bound else ""

        if not await wait_for_screen(self._front, verb):
            self._typed.drop_all()
            self.say("Still reading. Try again in a moment.", tones.WARN)
            return True
        self._message = Content("")
        self.main_screen.show_alert("")
        bound = find()
        if (
            bound
            and isinstance(self.screen, Dialog)
            and (why := self.screen.why_too_early(bound.action.verb, typed_at))
        ):
            self._typed.drop_all()
            self.say(why, tones.WARN)
        elif bound:
            await self._perform(bound)
        self.call_later(self.refresh_keys)
        return bound is not None

    async def _handle_key(self, event: events.Key) -> bool:
        """Run the key's action to its end before the next key is read. False if the key has no action."""
        if isinstance(self.screen, JumpOverlay):
            self.screen.take(event)
            return True
        if self._typed.is_dropped(event):
            return True
        return await self.run_when_ready(lambda: self._action_of(event), event.time)

    def _action_of(self, event: events.Key) -> BoundAction | None:
        key = key_of(event)
        return next((one for one in self.reachable() if key in one.keys), None)

    def _never_waits(self, event: events.Key) -> bool:
        return (bound := self._action_of(event)) is not None and bound.name in _NEVER_WAIT

    async def _perform(self, bound: BoundAction) -> None:
        if why_not := bound.why_not():
            self.say(f"Cannot {bound.label.rstrip('….')}: {why_not}.", tones.WARN)
            return
        try:
            if inspect.isawaitable(running := bound.run()):
                await running
        except Exception as error:
            # One action's failure must not cost the user the drafts in other panes.
            self.say(cause_of(error, self), tones.BAD)

    def _front(self) -> EngineClient:
        if isinstance(self.screen, Dialog):
            return self.screen
        return self.switcher.pane or self.main_screen

    def _chain(self) -> Sequence[DOMNode]:
        inner = self.screen.focused or (self.switcher.pane if self.screen is self.main_screen else None)
        return (inner or self.screen).ancestors_with_self

    def _status(self) -> StatusMessage:
        if self.screen is not self.main_screen:
            return StatusMessage(self._message)
        read_all = self._hint(MAIN_SCREEN, "messages", "read all")
        if self._message or not (self.switcher.pane and self.switcher.pane.failures):
            if self._tour and not self._message:
                return StatusMessage(self._tour.hint(self.switcher.front))
            return StatusMessage(self._message, if_cut=read_all)
        cause = next(iter(self.switcher.pane.failures.values()))
        stale = styled(("STALE ", tones.ALARM), safe(cause, limit=_LONGEST_MESSAGE))
        if all(text != stale for _, text in self.messages):
            self.messages.appendleft((timestamp(), stale))
        return StatusMessage(stale, self._hint(PANE, "retry", "retry"), read_all)

    def _hint(self, actions: Actions, verb: str, label: str) -> Content:
        return styled((self.main_screen.key_for(actions, verb), tones.KEY), f" {label}")


def _resume_collecting() -> None:
    if not gc.isenabled():
        gc.freeze()
        gc.enable()


def launch(
    memory: Path | str, *, address: Address | None = None, rbmem_cli: str | None = None, tour: bool = False
) -> None:
    """Run the workbench on `memory` until the user quits."""
    # Starting makes many objects and no garbage; collecting meanwhile costs a sixth of the time.
    gc.disable()
    app = Workbench(Path(memory), address=address, rbmem_cli=rbmem_cli)
    if tour:
        app.show_tour()
    print(_SAVE_TITLE, end="", flush=True)
    try:
        app.run()
    finally:
        gc.enable()
        print(_RESTORE_TITLE, end="", flush=True)
    if app.faults:
        from rbforge_tui.cli.output import warn

        warn(f"The workbench met a fault of its own and carried on. Please report this:\n{app.faults[0]}")
    if app.return_code:
        sys.exit(app.return_code)
