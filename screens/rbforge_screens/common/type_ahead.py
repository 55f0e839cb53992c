"""Keys typed ahead of the screen: each waits until what it acts on is there.

The app handles one key at a time, and calls `wait_for_screen` before each. A pane or dialog only answers
`ready_for(verb)`; it keeps no events, timeouts or queue of its own.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from textual.widget import Widget

from rbforge_screens.common.calls import EngineClient

# Longer than the trial that an imported record gets when it is first read.
_READY_TIMEOUT_SECONDS = 15.0
_MESSAGES_TIMEOUT_SECONDS = 2.0
_POLL_SECONDS = 0.003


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
        await asyncio.sleep(_POLL_SECONDS)
    return False


async def wait_until(condition: Callable[[], object]) -> bool:
    """Hold back later keys from the middle of an action. False if `condition` takes too long to hold."""
    deadline = time.monotonic() + _READY_TIMEOUT_SECONDS
    while not condition() and time.monotonic() < deadline:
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
