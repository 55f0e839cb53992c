"""A run or a fuzz run under way: written by its thread, and read by the pane's timer."""

import time
from threading import Event

from rbforge_core.tools.runs.running import Control

_TAIL = 30_000


class Job:
    def __init__(self, title: str, *, planned: int = 0) -> None:
        """`planned` is how many calls a fuzz run means to make."""
        self.title = title
        self.planned = planned
        self.tried = 0
        self.output = ""
        """The end of what has been printed."""
        self.cancel = Event()
        self._start = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def control(self) -> Control:
        return Control(on_output=self._printed, cancel=self.cancel, observe=True)

    def count(self, tried: int) -> None:
        self.tried = tried

    def _printed(self, text: str) -> None:
        self.output = (self.output + text)[-_TAIL:]
