"""The progress of a run or a fuzz run. The run's thread writes it, and the pane's timer reads it."""

import time
from threading import Event

from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.versions.records import Version

_TAIL = 30_000


class RunProgress:
    def __init__(self, version: Version, *, planned: int = 0) -> None:
        """`planned` is how many calls a fuzz run means to make."""
        self.title = f"{version.name} v{version.number}"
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
        return Control(on_output=self._printed, cancel=self.cancel, observe=True, on_hold=self._held)

    def count(self, tried: int) -> None:
        self.tried = tried

    def _held(self) -> None:
        self._printed("\nThis call is held. Allow it or deny it in Review.\n")

    def _printed(self, text: str) -> None:
        self.output = (self.output + text)[-_TAIL:]
