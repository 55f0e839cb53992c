"""What a pane or dialog may ask of the app around it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from rbforge_core.base.addresses import Address
from rbforge_widgets.text import Text

if TYPE_CHECKING:
    from rbforge_core.workspace import Workspace

ROUTE = "workbench"
"""What the ledger records as the route of a decision made here."""


class Shell(Protocol):
    memory: Path
    """The memory file's absolute path."""

    @property
    def workspace(self) -> "Workspace": ...

    def go(self, address: Address, arguments: dict[str, Any] | None = None) -> None:
        """Show `address` in its pane; `[` comes back. `arguments` fill the Sandbox pane's form."""

    def say(self, text: Text, tone: str = "") -> None:
        """Put a message in the status row."""

    def fault(self, error: Exception) -> None:
        """Keep the traceback of an error that no message was written for."""

    def key_for(self, scope: str, verb: str, default: str) -> str:
        """The key for an action under the user's keymap."""

    def refresh_keys(self) -> None:
        """Draw the footer and the status row again."""

    def check_now(self) -> None:
        """Look for changes in the workspace without waiting for the next poll."""

    def alert(self, text: str) -> None:
        """Put `text` in the terminal's title until the next key, and ring the bell if that is switched on."""
