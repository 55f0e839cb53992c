"""A thread that notices changes in the workspace, whichever process made them."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.message import Message

if TYPE_CHECKING:
    from rbforge_core.conversations.records import Conversation
    from rbforge_core.workspace import Workspace

_EVERY_SECONDS = 0.25


@dataclass
class WorkspaceChanged(Message):
    queued: dict[str, str] | Exception
    """The tools that wait in Review, as names by digest, or the error that reading them raised."""
    held: frozenset[str] = frozenset()
    """The ids of the calls that wait there."""
    alerted: "Sequence[Conversation]" = ()
    """The conversations with an alert that nobody has dismissed, the latest first."""


class WorkspaceWatcher:
    """Posts nothing while nothing changes, so an idle app does not even repaint."""

    def __init__(self, post: Callable[[Message], object]) -> None:
        self._post = post
        self._wake = threading.Event()
        self._stopped = False

    def start(self, opened: Callable[[], "Workspace"]) -> None:
        threading.Thread(target=self._watch, args=[opened], daemon=True, name="workspace watcher").start()

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()

    def _watch(self, opened: Callable[[], "Workspace"]) -> None:
        seen: object = None
        while not self._stopped:
            try:
                workspace = opened()
                if (token := workspace.change_token()) != seen:
                    queued = {version.digest: version.name for version in workspace.queue()}
                    held = frozenset(workspace.held_calls.ids())
                    self._post(WorkspaceChanged(queued, held, workspace.conversations.with_alerts()))
                    seen = token
            except Exception as error:
                if repr(error) != seen:
                    seen = repr(error)
                    self._post(WorkspaceChanged(error))
            self._wake.wait(_EVERY_SECONDS)
            self._wake.clear()
