"""The agent's side of a strand: one event before each model call."""

import os
from collections.abc import Sequence
from pathlib import Path

from rbforge_core.agent.events import Goal
from rbforge_core.agent.payloads import OutputPayload, read_as
from rbforge_core.agent.settings import GoalSettings
from rbforge_core.base.addresses import Address
from rbforge_core.base.data import Json
from rbforge_core.base.errors import RefusedError
from rbforge_core.base.git_ignore import STRANDS
from rbforge_core.strand import HaltedError, LogError, StanceHost, standing
from rbforge_core.strand.log.verify import has_line

_LABEL_LENGTH = 64


def own_strand(folder: Path, goal_id: str) -> Path:
    """Where a goal's strand goes unless its settings name one."""
    return folder / STRANDS / "agent" / f"{goal_id}.strand"


class StrandStance:
    """Creating one checks the persona and the seed, but does not read or write the strand."""

    def __init__(self, folder: Path, goal_id: str, settings: GoalSettings) -> None:
        self._goal_id = goal_id
        own = own_strand(folder, goal_id)
        self.path = os.path.realpath(settings.strand) if settings.strand else str(own)
        # A shared strand outlives the goal, so only the goal's own is labelled with it.
        labels = {} if settings.strand else {"agent": "rbforge", "goal": goal_id[:_LABEL_LENGTH]}
        self._host = StanceHost(settings.persona, seed=settings.seed, strand=self.path, labels=labels)

    @property
    def head(self) -> str | None:
        return self._host.head

    def paused(self) -> bool:
        self._refuse_links()
        status = self._host.status()
        if status == "retired":
            raise RefusedError(
                f"the strand {self.path} is retired; resume with another --strand or --no-stance"
            )
        return status == "paused"

    def take(self, step: int, outputs: Sequence[Json]) -> Json | None:
        ran = [answer for each in outputs if not (answer := read_as(OutputPayload, each)).interrupted]
        try:
            block = self._host.turn(
                [answer.output for answer in ran],
                tool_fail=any(answer.failed for answer in ran) if ran else None,
                tool_latency=max(answer.duration_ms or 0 for answer in ran) / 1000 if ran else None,
                link=Address("trace", self._goal_id, step),
            )
        except HaltedError:
            return None
        host = self._host
        assert host.last
        return {
            "strand": self.path,
            "event": host.events,
            "head": host.head,
            "block": block,
            "habits": list(host.last["habits"]["active"]),
            "security": bool(host.passages),
        }

    def has_lost(self, goal: Goal) -> bool:
        """Whether the strand has lost the line whose hash the ledger kept. A cut strand still replays."""
        if goal.strand != self.path or not goal.head:
            return False
        return not _holds(self.path, goal.head)

    def _refuse_links(self) -> None:
        # A command could replace the strand with a link, which we would follow outside the sandbox.
        if os.path.realpath(self.path) != self.path:
            raise RefusedError(f"the strand {self.path} is reached through a link, so it is not written")


def _holds(path: str, head: str) -> bool:
    try:
        return standing(path).head == head or has_line(path, head)
    except (LogError, OSError):
        return False
