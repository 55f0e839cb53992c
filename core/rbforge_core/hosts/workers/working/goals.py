"""Running a goal's kernel for a submitter, from wherever its events stop."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from rbforge_core.agent.events import Event, Goal
from rbforge_core.agent.interfaces import Model, Warn
from rbforge_core.agent.kernel import Kernel
from rbforge_core.agent.models.choosing import choose_model
from rbforge_core.agent.settings import GoalSettings, Powers
from rbforge_core.agent.state import GoalState
from rbforge_core.agent.tools.goal_tools import GoalTools
from rbforge_core.agent.tools.paths import WorkspacePaths
from rbforge_core.base.data import Json
from rbforge_core.conversations.recording import GateAnswer
from rbforge_core.guardrails import ToolCall
from rbforge_core.hosts.workers.channel import PeerChannel
from rbforge_core.hosts.workers.messages import GoalWork, ModelChoice
from rbforge_core.hosts.workers.permissions import WorkerPermissions
from rbforge_core.hosts.workers.working.runs import execute
from rbforge_core.rbmem import RbmemClient
from rbforge_core.tools.offering.offers import Offer
from rbforge_core.tools.versions.records import NO_ORIGIN, Origin
from rbforge_core.tools.versions.registry import Registry


class _SubmitterTools:
    def __init__(self, channel: PeerChannel, warnings: Callable[[], list[str]]) -> None:
        self._channel, self._warnings = channel, warnings

    def offers(self) -> Mapping[str, Offer]:
        return {offer["name"]: Offer(**offer) for offer in self._channel.ask("offers")}

    def schema_of(self, name: str) -> Json | None:
        schema: Json | None = self._channel.ask("schema_of", name=name)
        return schema

    def call(self, name: str, arguments: Json, origin: Origin) -> Json:
        output: Json = self._channel.ask("call", name=name, arguments=arguments, origin=vars(origin))
        return output

    def warnings(self) -> list[str]:
        return self._warnings()


class _SubmitterStance:
    def __init__(self, channel: PeerChannel, path: str) -> None:
        self._channel, self.path = channel, path

    @property
    def head(self) -> str | None:
        head: str | None = self._channel.ask("head")
        return head

    def paused(self) -> bool:
        return bool(self._channel.ask("paused"))

    def take(self, step: int, outputs: Sequence[Json]) -> Json | None:
        taken: Json | None = self._channel.ask("stance", step=step, outputs=list(outputs))
        return taken


def run_goal(
    channel: PeerChannel,
    permissions: WorkerPermissions,
    work: GoalWork,
    name: str,
    stopping: Callable[[], bool],
) -> None:
    """Once `stopping` is true, the goal is handed back at the end of its step."""
    memory, powers = Path(work.memory), Powers(**work.powers)
    permissions.check_goal(memory, powers)
    goal, settings = Goal(**work.goal), GoalSettings.from_dict(work.settings)
    state = GoalState(_events(channel))
    model = _model(
        ModelChoice(**work.server), settings, goal, state, lambda text: channel.ask("warn", text=text)
    )
    paths = WorkspacePaths(memory, work.strand)
    # Used only for commands and file tools. With no origin, those never open this machine's ledger.
    tools = GoalTools(Registry(memory), RbmemClient(), paths, goal, settings, powers, channel.over)
    channel.handlers = {
        "call_own": partial(tools.call, origin=NO_ORIGIN),
        "execute": partial(execute, channel, permissions),
    }

    def append(event: Event) -> None:
        channel.ask("append", event=event.to_dict())

    def gate(call: ToolCall, step: int) -> GateAnswer:
        return GateAnswer(*channel.ask("gate", name=call.tool, arguments=call.args, key=call.id, step=step))

    def hand_back(event: Event) -> None:
        if stopping() and event.type in ("tool_output", "paused") and not (state.unanswered or state.done):
            channel.close()

    stance = _SubmitterStance(channel, work.strand) if settings.stance and work.strand else None
    start = {"model": model.name, "settings": settings.to_dict(), "powers": vars(powers)}
    Kernel(
        state, model, _SubmitterTools(channel, tools.warnings), gate, stance, append, hand_back, channel.over
    ).run(start | {"resumed": state.last_id > 1, "worker": name})


def _events(channel: PeerChannel) -> Iterator[Event]:
    first = 1
    while page := channel.ask("events", first=first):
        yield from map(Event.from_dict, page)
        first += len(page)


def _model(server: ModelChoice, settings: GoalSettings, goal: Goal, state: GoalState, warn: Warn) -> Model:
    """The server that the goal names, else this worker's, else the submitter's."""
    own = os.environ.get("OPENAI_BASE_URL", "").strip()
    url = server.named or own or server.usual
    settings = settings.changed(model=settings.model or server.model or None)
    real = server.begun_with or ("a key for a real model" if server.expected else None)
    model = choose_model(settings, url, warn, goal=goal.goal, instead_of=None if state.done else real)
    if not url or url.rstrip("/") == own.rstrip("/"):
        return model
    from rbforge_core.agent.models.chat import ChatModel

    # This worker's key goes to no server that a job chooses.
    return ChatModel(model.name, url, "", settings)
