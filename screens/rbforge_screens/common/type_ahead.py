"""Keys typed ahead of the screen: each waits until what it acts on is there.

The app handles one key at a time, and calls `wait_for_screen` before each. A pane or dialog only answers
`ready_for(verb)`; it keeps no events, timeouts or queue of its own.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from textual.events import Key
from textual.message import Message
from textual.widget import Widget

from rbforge_screens.common.engine_client import EngineClient

# Longer than the trial that an imported record gets when it is first read.
_READY_TIMEOUT_SECONDS = 15.0
_MESSAGES_TIMEOUT_SECONDS = 2.0
_POLL_SECONDS = 0.003
# A key that comes this long after the one before was typed by someone who has seen that nothing happens.
_PAUSE_SECONDS = 1.0
_BURST_WAIT_SECONDS = 2.0

_is_abandoned: ContextVar[Callable[[], bool]] = ContextVar("is_abandoned", default=lambda: False)


class TypedKeys:
    """The keys that have been typed and not yet handled. One that leaves the pane ends the others' wait.

    `leaves` says whether a key's action needs no data, and `has_action` whether it has an action at all.
    """

    def __init__(self, leaves: Callable[[Key], bool], has_action: Callable[[Key], bool]) -> None:
        self._leaves, self._has_action = leaves, has_action
        self._keys: deque[Key] = deque()
        self._dropped_before = 0.0

    def add(self, key: Key) -> None:
        self._keys.append(key)

    def drop_all(self) -> None:
        """The keys typed behind one that was dropped could act on the wrong tool, so they go too."""
        self._dropped_before = Message().time

    def is_dropped(self, key: Key) -> bool:
        return key.time < self._dropped_before and not self._leaves(key)

    @contextmanager
    def handling(self, key: Key) -> Iterator[None]:
        token = _is_abandoned.set(self._drop_if_overtaken)
        try:
            yield
        finally:
            _is_abandoned.reset(token)
            while key in self._keys:
                self._keys.popleft()

    def _drop_if_overtaken(self) -> bool:
        if len(self._keys) < 2 or not self._leaves(last := self._keys[-1]):
            return False
        after_pause = last.time - self._keys[-2].time > _PAUSE_SECONDS
        # In a burst, `q` or `1` may be text for a field that is still to come.
        if after_pause or (
            Message().time - last.time > _BURST_WAIT_SECONDS and all(map(self._has_action, self._keys))
        ):
            self.drop_all()
            return True
        return False


async def wait_for_screen(front: Callable[[], EngineClient], verb: Callable[[], str | None]) -> bool:
    """Wait until the pane or dialog in front is ready for a key. False if that takes too long.

    `verb` gives the key's action, "" if it has none, or None if it need not wait for data. Both arguments
    are asked again after each wait, because arriving data can move the focus or close a dialog.
    """
    deadline = time.monotonic() + _READY_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        if (target := front()).is_mounted:
            await _drain_messages(target)
            if target is front() and ((name := verb()) is None or target.ready_for(name)):
                return True
        if _is_abandoned.get()():
            break
        await asyncio.sleep(_POLL_SECONDS)
    return False


async def wait_until(condition: Callable[[], object]) -> bool:
    """Hold back later keys from the middle of an action. False if `condition` takes too long to hold."""
    deadline = time.monotonic() + _READY_TIMEOUT_SECONDS
    while not condition() and time.monotonic() < deadline and not _is_abandoned.get()():
        await asyncio.sleep(_POLL_SECONDS)
    return bool(condition())


async def _drain_messages(front: Widget) -> None:
    """Let every part of `front` handle its pending messages, children first, as messages bubble."""
    for node in (*front.walk_children(Widget, reverse=True), *front.ancestors_with_self):
        if isinstance(node, Widget) and node.message_queue_size:
            handled = asyncio.Event()
            if node.call_later(handled.set):
                with suppress(TimeoutError):
                    await asyncio.wait_for(handled.wait(), _MESSAGES_TIMEOUT_SECONDS)
