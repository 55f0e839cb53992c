"""The base of every dialog: a sheet at the bottom of the screen, so that what it is about stays in view."""

from collections.abc import Iterable
from typing import TypeVar

from textual.app import ComposeResult
from textual.message import Message
from textual.screen import ModalScreen
from textual.widget import Widget

from rbforge_screens.common.actions import DIALOG
from rbforge_screens.common.engine_client import EngineClient
from rbforge_screens.common.status_bar import StatusBar
from rbforge_widgets import tones
from rbforge_widgets.line_widget import Rule
from rbforge_widgets.split import Side
from rbforge_widgets.text import Text, safe

T = TypeVar("T")


class Dialog(ModalScreen[T | None], EngineClient):
    """Subclasses yield their rows from `body` and end with `dismiss(value)`; `esc` gives None."""

    ACTIONS = DIALOG
    CONFIRMING: tuple[str, ...] = ()
    """The actions that count only if their key was typed after `mark_painted`."""
    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    Dialog, Dialog:ansi { background: transparent; align-vertical: bottom; }
    Dialog > #sheet { height: auto; max-height: 100%; background: $surface; }
    Dialog > #sheet.tall { height: 100%; margin-top: 1; }
    """

    def __init__(self, title: Text, *, tall: bool = False, verb: str = "") -> None:
        """A `tall` dialog fills the screen under the top line. `verb` labels the accept key."""
        super().__init__()
        self._verb = verb
        self.painted_at: float | None = None
        self.heading = Rule(safe(title, tones.STRONG))
        self.status_bar = StatusBar()
        self._sheet = Side(id="sheet", classes="tall" if tall else "")

    def body(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with self._sheet:
            yield self.heading
            yield from self.body()
            yield self.status_bar

    def on_mount(self) -> None:
        if self.focused is None:
            self._sheet.enter()
        self.services.refresh_keys()

    def mark_painted(self) -> None:
        """Call this once the dialog holds all that a person must read before confirming."""

        def painted() -> None:
            # Key events are stamped by the same clock.
            self.painted_at = self.painted_at or Message().time

        self.call_after_refresh(painted)

    def why_too_early(self, verb: str, typed_at: float) -> str | None:
        if verb in self.CONFIRMING and (self.painted_at is None or typed_at < self.painted_at):
            return "That key was typed before this was on screen. Read it, then press again."
        return None

    def label_of(self, verb: str) -> str:
        return self._verb if verb == "accept" else ""

    def action_cancel(self) -> None:
        self.dismiss(None)
