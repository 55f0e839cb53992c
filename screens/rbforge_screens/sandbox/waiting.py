"""Reads that a key typed ahead must wait for, so that `ctrl+r` never runs on a form that is half loaded."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from rbforge_screens.common.calls import EngineClient
from rbforge_widgets import tones

T = TypeVar("T")

_PATIENCE = 10.0


class Pending:
    def __init__(self, owner: EngineClient) -> None:
        self._owner = owner
        self._count = 0
        self._none_left = asyncio.Event()
        self._none_left.set()

    def read(
        self, work: Callable[[], T], done: Callable[[T], object], failed: Callable[[], object] = lambda: None
    ) -> None:
        """Start `work` on a thread. The cause of a failure goes to the status row."""

        def finish(result: T) -> None:
            done(result)
            self._ended()

        def fail(cause: str) -> None:
            failed()
            self._owner.say(cause, tones.BAD)
            self._ended()

        self._count += 1
        self._none_left.clear()
        self._owner.fetch(work, finish, fail)

    async def finished(self) -> bool:
        """Wait for the reads under way. False, with a word to the user, if they take too long."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._none_left.wait(), _PATIENCE)
        if self._count:
            self._owner.say("Still reading. Try again in a moment.", tones.WARN)
        return not self._count

    def _ended(self) -> None:
        self._count -= 1
        if not self._count:
            self._none_left.set()
