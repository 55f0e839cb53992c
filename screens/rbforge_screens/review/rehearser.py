"""Rehearses the version on screen in the background, and stops when the reviewer moves on."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Event

from rbforge_core.tools.rehearsal.records import Rehearsals
from rbforge_core.tools.versions.records import Version
from rbforge_screens.common.engine_client import EngineClient


@dataclass(frozen=True)
class RehearsalProgress:
    """What the rehearsals of one version have shown so far, and how far they were allowed to reach."""

    found: Rehearsals | None = None
    ended: bool = False
    failure: str = ""
    outside: bool = False
    live_reads: bool = False

    @property
    def has_first(self) -> bool:
        """Whether the first rehearsal has ended, or it is known that there will be none."""
        return self.ended or bool(self.found and self.found.items)

    @property
    def is_blind(self) -> bool:
        """Whether the rehearsals have ended without showing what the tool does with a grant."""
        runs = [each.run for each in self.found.items] if self.found else []
        return self.ended and all(run.staging in ("", "none") for run in runs)

    @property
    def problem(self) -> str:
        return self.failure or (self.found.problem if self.found else "")


class Rehearser:
    def __init__(self, pane: EngineClient, on_change: Callable[[], object]) -> None:
        self.progress = RehearsalProgress()
        self._pane, self._on_change = pane, on_change
        self._version: Version | None = None
        self._cancel = Event()

    def follow(self, version: Version) -> None:
        """Rehearse `version` inside the workspace, unless that has been started already."""
        if not self._version or self._version.id != version.id:
            self.start(version)

    def start(self, version: Version, *, outside: bool = False, live_reads: bool = False) -> None:
        self.forget()
        self._version, self._cancel = version, (cancel := Event())
        self.progress = begun = RehearsalProgress(outside=outside, live_reads=live_reads)
        loop = asyncio.get_running_loop()

        def report(progress: RehearsalProgress) -> None:
            if not cancel.is_set():
                self.progress = progress
                self._on_change()

        def report_from_thread(found: Rehearsals) -> None:
            loop.call_soon_threadsafe(report, replace(begun, found=found))

        def work() -> Rehearsals:
            return self._pane.workspace.rehearsals(
                version.name,
                version.number,
                outside=outside,
                live_reads=live_reads,
                cancel=cancel,
                on_progress=report_from_thread,
            )

        # Quitting waits for an `act`, so the staged files are removed.
        self._pane.act(
            work,
            lambda found: report(replace(begun, found=found, ended=True)),
            lambda cause: report(replace(self.progress, failure=cause, ended=True)),
        )

    def interrupt(self) -> None:
        """Stop rehearsals that have not ended, so that `follow` starts them afresh."""
        if not self.progress.ended:
            self.forget()

    def forget(self) -> None:
        self._cancel.set()
        self._version, self.progress = None, RehearsalProgress()
