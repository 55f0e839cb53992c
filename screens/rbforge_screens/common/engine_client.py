"""How panes and dialogs reach the app and the engine. Engine calls run on threads, so no key waits."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from textual.screen import Screen
from textual.widget import Widget

from rbforge_core.base.addresses import Address
from rbforge_core.base.errors import RBForgeError, os_cause
from rbforge_widgets import tones
from rbforge_widgets.actions import Actions, key_label
from rbforge_widgets.text import Text

if TYPE_CHECKING:
    from rbforge_core.workspace import Workspace

T = TypeVar("T")
Failed = Callable[[str], object]
_Load = tuple[Callable[[], Any], Callable[[Any], object], Failed | None]

ROUTE = "workbench"
"""What the ledger records as the route of a decision made here."""


class AppServices(Protocol):
    """What a pane or dialog may ask of the app around it."""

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


def cause_of(error: Exception, services: AppServices) -> str:
    """What to tell the user about `error`."""
    if isinstance(error, OSError):
        cause = os_cause(error)
    elif isinstance(error, RBForgeError | sqlite3.Error):
        cause = str(error)
    else:
        services.fault(error)
        cause = f"a fault in the workbench: {type(error).__name__}: {error}"
    # The file's whole path would fill the status row, and the top line names it already.
    return cause.replace(str(services.memory), services.memory.name)


class EngineClient(Widget):
    """The base of panes and dialogs: it calls the engine on threads and reports failures to the user."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.failures: dict[str, str] = {}
        """Why the last load of each group failed."""
        self._latest: dict[str, _Load] = {}
        self._busy: set[str] = set()
        self.fetching = 0
        """How many calls of `fetch` have not ended."""

    @property
    def services(self) -> AppServices:
        return cast(AppServices, self.app)

    @property
    def workspace(self) -> "Workspace":
        """The engine. Call it only inside the `work` of `load` or `act`."""
        return self.services.workspace

    def say(self, text: Text, tone: str = "") -> None:
        self.services.say(text, tone)

    def ask(self, dialog: Screen[T | None], then: Callable[[T], object]) -> None:
        """Show `dialog`, and call `then` with its answer unless it was cancelled."""

        def answered(answer: T | None) -> None:
            if answer is not None:
                then(answer)
            self.services.refresh_keys()

        self.app.push_screen(dialog, answered)

    def ready_for(self, verb: str) -> bool:
        """Hook: False while the data that an action needs is on its way. The key, and all after it, wait.

        `verb` is "" for a key that has no action at present.
        """
        return True

    def key_for(self, actions: Actions, verb: str) -> str:
        """The key to name in a hint, whatever the user's keymap has made it."""
        default = next(action.keys for action in actions.rows if action.verb == verb)
        return key_label(self.services.key_for(actions.scope, verb, default))

    def load(
        self, group: str, work: Callable[[], T], done: Callable[[T], object], failed: Failed | None = None
    ) -> None:
        """Read something. A group runs one call at a time; of the calls made meanwhile, only the last runs.

        A failure leaves the screen as it is, marked stale until the group next succeeds.
        """
        self._latest[group] = (work, done, failed)
        if group not in self._busy:
            self._busy.add(group)
            self._start(partial(self._load, group))

    def act(self, work: Callable[[], T], done: Callable[[T], object], failed: Failed | None = None) -> None:
        """Change something. It is never skipped, and quitting waits for it.

        A refusal goes to `failed`, else to the status row.
        """
        self._once(work, done, failed, read=False)

    def fetch(self, work: Callable[[], T], done: Callable[[T], object], failed: Failed | None = None) -> None:
        """As `act`, for a read that the user asked for: quitting does not wait for it."""
        self.fetching += 1
        self._once(work, done, failed, read=True)

    def retry_failed(self) -> None:
        for group in list(self.failures):
            self.load(group, *self._latest[group])

    def _once(
        self, work: Callable[[], T], done: Callable[[T], object], failed: Failed | None, read: bool
    ) -> None:
        async def finish() -> None:
            try:
                done(await outcome)
            except Exception as error:
                cause = cause_of(error, self.services)
                if failed:
                    failed(cause)
                else:
                    self.say(cause, tones.BAD)
            if read:
                self.fetching -= 1
            self.services.check_now()
            self.services.refresh_keys()

        outcome = _on_thread(work, daemon=read)
        self._start(finish)

    def _start(self, job: Callable[[], Any]) -> None:
        self.run_worker(job, group="engine")

    async def _load(self, group: str) -> None:
        ran = None
        while ran is not self._latest[group]:
            work, done, failed = ran = self._latest[group]
            try:
                result = await _on_thread(work, daemon=True)
                if not self.app.is_running:
                    # The app is closing, so its widgets may be gone.
                    return
                self.failures.pop(group, None)
                done(result)
            except Exception as error:
                self.failures[group] = cause_of(error, self.services)
                if failed:
                    failed(self.failures[group])
            self.services.refresh_keys()
        self._busy.discard(group)


def _on_thread(work: Callable[[], T], *, daemon: bool) -> asyncio.Future[T]:
    # Textual's thread workers share a pool that is joined at exit, so a stuck read would block quitting.
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        # The loop may have closed by the time there is a result.
        with suppress(RuntimeError):
            try:
                result = work()
            except Exception as error:
                future.set_exception(error)
            else:
                future.set_result(result)

    threading.Thread(target=copy_context().run, args=[run], daemon=daemon, name="engine call").start()
    return asyncio.wrap_future(future)
