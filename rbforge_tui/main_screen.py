"""The main screen: the top line, the panes and the status bar, with the actions that belong to no pane."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partialmethod
from typing import TYPE_CHECKING, Any, cast

from textual.app import ComposeResult
from textual.screen import Screen

from rbforge_core.base.addresses import Address
from rbforge_core.base.visible import visible
from rbforge_screens.common.dialogs import TextDialog
from rbforge_screens.common.engine_client import EngineClient, cause_of
from rbforge_screens.common.status_bar import StatusBar
from rbforge_tui import settings
from rbforge_tui.actions import MAIN_SCREEN
from rbforge_tui.dialog_text import call_lines, message_lines
from rbforge_tui.jump import JumpOverlay
from rbforge_tui.palette import Palette
from rbforge_tui.pane_switcher import PaneSwitcher
from rbforge_tui.top_line import TopLine
from rbforge_tui.watcher import WorkspaceChanged, WorkspaceWatcher
from rbforge_widgets import tones
from rbforge_widgets.actions import BoundAction
from rbforge_widgets.text import counted

if TYPE_CHECKING:
    from rbforge_core.conversations.records import Conversation
    from rbforge_core.sandbox import Containment
    from rbforge_tui.app import Workbench

_LONGEST_ALERT = 80


class MainScreen(Screen[None], EngineClient):
    ACTIONS = MAIN_SCREEN
    AUTO_FOCUS = ""
    DEFAULT_CSS = "MainScreen { overflow: hidden; }"

    def __init__(self, file_name: str) -> None:
        super().__init__()
        self.switcher = PaneSwitcher(self._pane_switched)
        self.top, self.status_bar = TopLine(file_name, self.switcher.show), StatusBar()
        self.ready = asyncio.Event()
        self.watcher = WorkspaceWatcher(self.post_message)
        self._file_name = file_name
        self._queued: dict[str, str] | None = None
        self._held: frozenset[str] = frozenset()
        self._alert = ""
        self._alerts: list[Address] = []
        self._alert_times: set[str] = set()
        self._visited_alert: Address | None = None

    @property
    def _app(self) -> "Workbench":
        return cast("Workbench", self.app)

    def compose(self) -> ComposeResult:
        yield from (self.top, self.switcher, self.status_bar)

    def on_mount(self) -> None:
        self.ready.set()

    def start(self) -> None:
        """Start the background work, once the first frame is drawn."""
        app = self._app
        self.show_alert("")
        self.watcher.start(lambda: app.workspace)
        self.load("probe", lambda: self.workspace.containment(), self._probed, self._not_probed)
        if app.keymap:
            self.load("keymap", lambda: settings.check_keymap(app.keymap), lambda _: None, self._bad_keymap)

    def on_unmount(self) -> None:
        self.watcher.stop()

    def show_alert(self, text: str) -> None:
        """Set the terminal's title, with `text` at its start."""
        self._alert = text
        alert = f"! {text[:_LONGEST_ALERT]} - " if text else ""
        waiting = f"({self.top.queued}) " if self.top.queued else ""
        self._app.set_terminal_title(visible(f"{alert}{waiting}{self._file_name} - RBForge"))

    def on_workspace_changed(self, event: WorkspaceChanged) -> None:
        self.switcher.workspace_changed()
        if isinstance(event.queued, Exception):
            # This only records a bug. The pane meets the same error when it reloads, and shows it.
            cause_of(event.queued, self.services)
            return
        is_new_alert = self._take_alerts(event.alerted) and self._queued is not None
        arrived = event.queued.keys() - self._queued.keys() if self._queued is not None else ()
        newly_held, self._held = event.held - self._held, event.held
        self._queued, self.top.queued = event.queued, len(event.queued) + len(event.held)
        self.top.refresh()
        self._app.update_tour(event.queued.values(), held=bool(event.held), alerted=bool(self._alerts))
        if is_new_alert:
            self.services.alert(f"alert from {event.alerted[0].name}")
        elif newly_held:
            self.services.alert(f"{counted(len(event.held), 'call')} waiting for you")
        elif arrived:
            self.services.alert(f"{counted(len(arrived), 'new tool')} to review")
        else:
            self.show_alert(self._alert)

    def _take_alerts(self, alerted: "Sequence[Conversation]") -> bool:
        """Show them in the top line. True if one of them is new."""
        alerts = {one.conversation_id: one.alert for one in alerted if one.alert}
        known, self._alert_times = self._alert_times, {alert.at for alert in alerts.values()}
        self._alerts = [Address("conversation", name, alert.call) for name, alert in alerts.items()]
        self.top.alerted = [one.name for one in alerted]
        self.top.alert_key = self.key_for(MAIN_SCREEN, "alert")
        if is_new := bool(self._alert_times - known):
            self._visited_alert = None
        return is_new

    async def action_alert(self) -> None:
        alerts, visited = self._alerts, self._visited_alert
        place = alerts.index(visited) + 1 if visited in alerts and self.switcher.front == "strand" else 0
        self._visited_alert = alerts[place % len(alerts)]
        await self.switcher.go(self._visited_alert)

    def why_not(self, verb: str) -> str | None:
        if verb == "alert" and not self._alerts:
            return "no agent has one"
        return "NO_COLOR is set" if verb.startswith("theme_") and self.app.no_color else None

    def action_palette(self) -> None:
        async def take(chosen: BoundAction | Address | None) -> None:
            if isinstance(chosen, BoundAction):
                await self._app.run_when_ready(lambda: chosen)
            elif chosen:
                await self.switcher.go(chosen)
            self.services.refresh_keys()

        self.app.push_screen(Palette(self._app.reachable()), take)

    def action_jump(self) -> None:
        self.app.push_screen(JumpOverlay(self, self.switcher.show), lambda target: target and target())

    def action_calls(self) -> None:
        self.app.push_screen(TextDialog("rbmem calls", call_lines(self.workspace.rbmem.calls)))

    def action_messages(self) -> None:
        self.app.push_screen(TextDialog("Messages", message_lines(self._app.messages)))

    def action_quit(self) -> None:
        self.app.exit()

    def action_switch_ascii(self) -> None:
        self._change(ascii=not self._app.settings.ascii)
        self.switcher.workspace_changed()

    def action_switch_bell(self) -> None:
        self._change(bell=not self._app.settings.bell)
        self.say(f"The bell is {'on' if self._app.settings.bell else 'off'}.")

    def _change(self, **values: Any) -> None:
        self._app.use(changed := replace(self._app.settings, **values))
        self.app.refresh_css(animate=False)
        self.act(lambda: settings.save_settings(changed), lambda _: None)

    action_theme_dark = partialmethod(_change, theme="dark")
    action_theme_light = partialmethod(_change, theme="light")
    action_theme_terminal = partialmethod(_change, theme="terminal")

    def _pane_switched(self) -> None:
        self.top.pane = self.switcher.front
        self.top.refresh()
        self.services.refresh_keys()

    def _probed(self, containment: "Containment") -> None:
        self.top.containment = (containment.contained, containment.summary)
        self.top.refresh()

    def _not_probed(self, cause: str) -> None:
        self.top.containment = (False, "")
        self.top.refresh()
        self.say(f"The sandbox could not be probed: {cause}", tones.BAD)

    def _bad_keymap(self, cause: str) -> None:
        self._app.keymap = {}
        self.say(f"{cause}. The usual keys apply.", tones.BAD)
