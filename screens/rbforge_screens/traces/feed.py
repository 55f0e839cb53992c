"""The thread that has the open trace. It obeys orders in turn, so keys typed ahead act on the right step."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import TypeVar

from textual.message import Message

from rbforge_core.base.errors import RBForgeError
from rbforge_core.traces import Player, Traces
from rbforge_screens.traces.scene import Scene
from rbforge_screens.traces.staging import Stage

T = TypeVar("T")
Order = Callable[[Player], object]

_POLL_SECONDS = 0.2
_PROGRESS_SECONDS = 0.5
# After a key, reading stands back for this long, so that the paint has the interpreter to itself.
_COURTESY_SECONDS = 0.2
_SLICE_SECONDS = 0.0015
_BREATH_SECONDS = 0.0005
_AFTER_FAILURE_SECONDS = 1.0
_PATIENCE_SECONDS = 10.0


@dataclass
class Staged(Message):
    scene: Scene


@dataclass
class FeedFailed(Message):
    error: Exception
    lasting: bool
    """Whether the open trace cannot be read. Otherwise one order has failed."""


class Feed:
    """It posts nothing while nothing changes, and does not even poll unless it is in front."""

    def __init__(self, post: Callable[[Message], object]) -> None:
        self.span = 0
        self.opening = 0
        """How many times `open` has been called."""
        self._post = post
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._stage: Stage | None = None
        self._opened = 0
        self._in_front = self._changed = self._progressed = False
        self._poll_at = self._work_at = self._progress_at = self._beat_at = 0.0

    def start(self, traces: Callable[[], Traces]) -> None:
        self._traces = traces
        threading.Thread(target=self._run, daemon=True, name="trace feed").start()

    def stop(self) -> None:
        self._jobs.put(None)

    def set_in_front(self, in_front: bool) -> None:
        self._in_front = in_front
        self.tell(lambda player: player.pause() if player.mode == "playing" and not in_front else None)

    def open(self, target: str, then: Order = lambda _player: None) -> None:
        """A trace that is open already stays as it is."""

        def job() -> None:
            self._opened = opening
            trace, before = self._traces().open(target), self._stage and self._stage.player
            if before and before.trace.overview().target == trace.overview().target:
                before.poll()
            else:
                self._stage = Stage(Player(trace))
                self._stage.player.speed = before.speed if before else 1
            assert self._stage
            then(self._stage.player)

        self.opening = opening = self.opening + 1
        self._jobs.put(job)

    def tell(self, order: Order) -> None:
        self._jobs.put(lambda: order(self._stage.player) if self._stage else None)

    def redraw(self) -> None:
        self._jobs.put(lambda: self._stage.forget() if self._stage else None)

    def promise(self, question: Callable[[Player], T]) -> Future[T | None]:
        """The answer once all earlier orders have been obeyed; None if no trace is open."""
        answer: Future[T | None] = Future()
        answer.set_running_or_notify_cancel()

        def job() -> None:
            try:
                answer.set_result(question(self._stage.player) if self._stage else None)
            except Exception as error:
                answer.set_exception(error)

        self._jobs.put(job)
        return answer

    async def ask(self, question: Callable[[Player], T]) -> T | None:
        try:
            return await asyncio.wait_for(asyncio.wrap_future(self.promise(question)), _PATIENCE_SECONDS)
        except TimeoutError:
            raise RBForgeError("the trace is not answering; another process may hold its ledger") from None

    def _run(self) -> None:
        pause: float | None = None
        failure = ""
        while self._obey(pause):
            try:
                pause = self._serve(self._stage) if self._stage and self._in_front else None
                failure = ""
            except Exception as error:
                if repr(error) != failure:
                    self._post(FeedFailed(error, lasting=True))
                failure, pause, self._changed = repr(error), _AFTER_FAILURE_SECONDS, True

    def _obey(self, pause: float | None) -> bool:
        """Wait up to `pause` for an order, then carry out all that wait. False when told to stop."""
        with suppress(Empty):
            while job := self._jobs.get(timeout=pause):
                try:
                    job()
                except Exception as error:
                    self._post(FeedFailed(error, lasting=False))
                pause, self._changed, self._work_at = 0, True, time.monotonic() + _COURTESY_SECONDS
            return False
        return True

    def _serve(self, stage: Stage) -> float:
        """Take one step, and say how long the next can wait."""
        player, now = stage.player, time.monotonic()
        if now >= self._poll_at:
            self._poll_at = now + _POLL_SECONDS
            self._changed |= player.poll()
        beat = self._beat(player, now)
        if self._changed or stage.behind or (self._progressed and now >= self._progress_at):
            self._post(Staged(stage.scene(self._opened, self.span)))
            self._changed = self._progressed = False
            self._progress_at = time.monotonic() + _PROGRESS_SECONDS
        if stage.behind or ((now >= self._work_at or player.seeking) and self._work(player)):
            return _BREATH_SECONDS
        return max(0, min(beat, self._poll_at - time.monotonic()))

    def _beat(self, player: Player, now: float) -> float:
        """Advance playback if that is due, and say how long it is until it next is."""
        if player.mode != "playing":
            self._beat_at = 0
            return _POLL_SECONDS
        if not self._beat_at:
            self._beat_at = now
        elif now >= self._beat_at + 1 / player.speed:
            player.advance()
            self._beat_at, self._changed = now, True
        return self._beat_at + 1 / player.speed - now

    def _work(self, player: Player) -> bool:
        deadline, seeking, worked = time.monotonic() + _SLICE_SECONDS, player.seeking, False
        while (not worked or time.monotonic() < deadline) and player.work():
            worked = self._progressed = True
        self._changed |= seeking != player.seeking
        return worked
