"""The thread that reads the open log, so that no key waits for a file."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from textual.message import Message

W = TypeVar("W", bound="LogWatcher")

# Background work pauses for this long after a key, so that it does not slow the repaint or the next key.
_AFTER_KEY_SECONDS = 0.2
_BETWEEN_SLICES_SECONDS = 0.0005
_RETRY_SECONDS = 1.0


class LogWatcher(ABC):
    """One open log. Only the feed's thread may use it."""

    POLL_SECONDS: float
    PROGRESS_SECONDS: float
    """How often the progress of background work is shown."""
    POLLS_WHEN_HIDDEN = False

    incomplete = False
    """Whether the last snapshot ran out of time before it had all of its rows."""
    urgent = False
    """Whether the user is waiting for the background work, which then does not pause after a key."""
    next_tick = math.inf
    """The monotonic time at which `tick` next has something to do."""

    @abstractmethod
    def poll(self) -> bool:
        """Whether the log has changed."""

    @abstractmethod
    def work(self, in_front: bool) -> bool:
        """Do a short slice of background work. False if there is none."""

    @abstractmethod
    def snapshot(self, span: int) -> object:
        """What to draw, with the rows up to `span` either side of the selection."""

    def tick(self, now: float) -> bool:
        """Whether the view has moved without a key, as it does in playback."""
        return False


@dataclass
class FeedUpdated(Message):
    snapshot: object
    """None if no log is open."""
    commands_done: int


@dataclass
class FeedFailed(Message):
    error: Exception
    lasting: bool
    """Whether the open log cannot be read. Otherwise one command has failed."""


class Feed(Generic[W]):
    """Runs commands in the order given, and posts a snapshot whenever something has changed."""

    def __init__(self, post: Callable[[Message], object]) -> None:
        self.commands_sent = 0
        self.last_open = 0
        """The number of the latest command that opens a log."""
        self._post = post
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._watcher: W | None = None
        self._done = self._span = 0
        self._in_front = self._changed = self._progressed = False
        self._poll_at = self._work_at = self._progress_at = 0.0

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True, name="log feed").start()

    def stop(self) -> None:
        self._jobs.put(None)

    def set_in_front(self, in_front: bool) -> None:
        self._in_front = in_front
        self.redraw()

    def set_span(self, span: int) -> None:
        if span != self._span:
            self._span = span
            self.redraw()

    def redraw(self) -> None:
        self.tell(lambda _watcher: None)

    def open(self, opener: Callable[[W | None], W]) -> None:
        """`opener` is given the current watcher and may return it. If it fails, that watcher stays."""

        def job() -> None:
            self._watcher = opener(self._watcher)

        self._send(job)
        self.last_open = self.commands_sent

    def tell(self, command: Callable[[W], object]) -> None:
        self._send(lambda: self._watcher and command(self._watcher))

    def _send(self, job: Callable[[], object]) -> None:
        self.commands_sent += 1
        self._jobs.put(job)

    def _run(self) -> None:
        pause: float | None = None
        failure = ""
        while self._run_jobs(pause):
            try:
                pause, failure = self._step(), ""
            except Exception as error:
                if repr(error) != failure:
                    self._post(FeedFailed(error, lasting=True))
                failure, pause, self._changed = repr(error), _RETRY_SECONDS, True

    def _run_jobs(self, pause: float | None) -> bool:
        """Wait up to `pause` for a job, then run all that are queued. False when told to stop."""
        with suppress(Empty):
            while job := self._jobs.get(timeout=pause):
                self._done += 1
                try:
                    job()
                except Exception as error:
                    self._post(FeedFailed(error, lasting=False))
                pause, self._changed, self._work_at = 0, True, time.monotonic() + _AFTER_KEY_SECONDS
            return False
        return True

    def _step(self) -> float | None:
        """Poll, post and work as needed. Returns how long the next step can wait, or None for no limit."""
        watcher, now = self._watcher, time.monotonic()
        if not watcher:
            self._post(FeedUpdated(None, self._done))
        if not watcher or not (self._in_front or watcher.POLLS_WHEN_HIDDEN):
            return None
        if now >= self._poll_at:
            self._poll_at = now + watcher.POLL_SECONDS
            self._changed |= watcher.poll()
        self._changed |= watcher.tick(now)
        if self._changed or watcher.incomplete or (self._progressed and now >= self._progress_at):
            self._post(FeedUpdated(watcher.snapshot(self._span), self._done))
            self._changed = self._progressed = False
            self._progress_at = time.monotonic() + watcher.PROGRESS_SECONDS
        if watcher.incomplete:
            return _BETWEEN_SLICES_SECONDS
        if (now >= self._work_at or watcher.urgent) and watcher.work(self._in_front):
            self._progressed = True
            return _BETWEEN_SLICES_SECONDS
        return max(0, min(watcher.next_tick, self._poll_at) - time.monotonic())
