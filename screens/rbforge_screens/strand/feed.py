"""The thread that does all of the pane's reading. It posts nothing while nothing changes."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from textual.message import Message

from rbforge_core.strand.monitor import StrandFile, find_strands
from rbforge_screens.strand.scene import Scene, Wanted
from rbforge_screens.strand.watch import Watch

_POLL_SECONDS = 0.1
_PROGRESS_SECONDS = 0.2
# After a key, verifying stands back for this long, so that the next key has the interpreter to itself.
_COURTESY_SECONDS = 0.25
_BREATH_SECONDS = 0.0005
_RAIL_SECONDS = 1.0
# The most of a core that looking for strands may take, however many there are.
_RAIL_SHARE = 0.005
_AFTER_FAILURE_SECONDS = 1.0


@dataclass
class Staged(Message):
    scene: Scene


@dataclass
class Listed(Message):
    strands: list[StrandFile]


@dataclass
class FeedFailed(Message):
    error: Exception


class Feed:
    """While not `in_front` it still looks for alerts, but neither verifies nor searches."""

    def __init__(self, post: Callable[[Message], object]) -> None:
        self.in_front = False
        self.span = 0
        self._post = post
        self._wake = threading.Event()
        self._stopped = False
        self._wanted: Wanted | None = None
        self._served: tuple[Wanted, int] | None = None
        self._watch: Watch | None = None
        self._strands: list[StrandFile] | None = None
        self._progressed = False
        self._poll_at = self._list_at = self._work_at = self._progress_at = 0.0

    def start(self, folder: Path) -> None:
        threading.Thread(target=self._run, args=[folder], daemon=True, name="strand feed").start()

    def want(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._wake.set()

    def list_now(self) -> None:
        self._list_at = 0
        self._wake.set()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()

    def _run(self, folder: Path) -> None:
        failure = ""
        while not self._stopped:
            self._wake.clear()
            try:
                busy = self._serve()
                self._list(folder)
            except Exception as error:
                if repr(error) != failure:
                    self._post(FeedFailed(error))
                failure, self._served = repr(error), None
                self._wake.wait(_AFTER_FAILURE_SECONDS)
            else:
                failure = ""
                self._wake.wait(_BREATH_SECONDS if busy else _POLL_SECONDS)

    def _serve(self) -> bool:
        """Take one step. True if another should follow at once."""
        if not (wanted := self._wanted):
            return False
        served, asked = self._served, (wanted, self.span)
        if (
            not self._watch
            or not served
            or (served[0].path, served[0].reading) != (wanted.path, wanted.reading)
        ):
            self._watch = Watch(wanted.path)
        watch, now, changed = self._watch, time.monotonic(), False
        if now >= self._poll_at:
            changed = watch.poll()
            self._poll_at = now + _POLL_SECONDS
        if changed or asked != served or watch.behind or (self._progressed and now >= self._progress_at):
            self._post(Staged(watch.scene(*asked)))
            now = time.monotonic()
            self._served, self._progressed, self._progress_at = asked, False, now + _PROGRESS_SECONDS
            if served and served[0].row != wanted.row:
                self._work_at = now + _COURTESY_SECONDS
        busy = now >= self._work_at and (watch.seek_alerts() or (self.in_front and watch.work()))
        self._progressed |= busy
        return busy or watch.behind

    def _list(self, folder: Path) -> None:
        if self.in_front and time.monotonic() >= self._list_at:
            began = time.thread_time()
            if (strands := find_strands(folder)) != self._strands:
                self._strands = strands
                self._post(Listed(strands))
            self._list_at = time.monotonic() + max(_RAIL_SECONDS, (time.thread_time() - began) / _RAIL_SHARE)
