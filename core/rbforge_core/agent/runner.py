"""Running a goal in this process: building its kernel, and watching for a cancel."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from threading import Event as Signal
from threading import Thread
from typing import TypeVar

from rbforge_core.agent.conversation import GoalConversation
from rbforge_core.agent.events import Event, Goal
from rbforge_core.agent.interfaces import Gate, Model, Observer, Warn
from rbforge_core.agent.kernel import Kernel, termination
from rbforge_core.agent.ledger_store import LedgerStore
from rbforge_core.agent.models.choosing import choose_model
from rbforge_core.agent.models.mock import MOCK
from rbforge_core.agent.settings import GoalSettings, Powers
from rbforge_core.agent.stance import StrandStance
from rbforge_core.agent.state import GoalState
from rbforge_core.agent.stores import GoalStore
from rbforge_core.agent.tools.goal_tools import GoalTools
from rbforge_core.agent.tools.paths import WorkspacePaths
from rbforge_core.agent.tools.sensitive_files import changed_since
from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import RBForgeError, RefusedError, error_text
from rbforge_core.base.state import state_folder
from rbforge_core.conversations.recording import GateAnswer
from rbforge_core.guardrails import ToolCall
from rbforge_core.rbmem import RbmemClient
from rbforge_core.tools.versions.registry import Registry

_WATCH_SECONDS = 0.1

T = TypeVar("T", bound=GoalTools)


def check_setup(registry: Registry, settings: GoalSettings) -> None:
    """Refuse a workspace or a persona that no goal could run with."""
    folder, state = registry.folder, state_folder()
    if state.is_relative_to(folder) or folder.is_relative_to(state):
        raise RefusedError(
            f"the workspace {folder} overlaps the state folder {state}, so the agent could approve its own "
            "tools; work in a folder of its own, or move RBFORGE_HOME"
        )
    if settings.stance:
        StrandStance(folder, "goal", settings)


def end_idle(registry: Registry, store: GoalStore, goal: Goal) -> None:
    """Cancel a goal that has no runner. The caller holds its claim."""
    if goal.status != "ended":
        warnings = changed_since(registry.folder, goal.created_at) if goal.steps else []
        payload = termination(("cancelled", "stopped while it had no runner"), goal.steps, warnings)
        store.append(Event(goal.goal_id, goal.events + 1, goal.steps, timestamp(), "termination", payload))


def _no_gate(_call: ToolCall, _step: int) -> GateAnswer:
    return GateAnswer(None)


@dataclass(frozen=True)
class GoalRunner:
    """One run of a goal whose claim is held."""

    registry: Registry
    rbmem: RbmemClient
    store: GoalStore
    goal: Goal
    settings: GoalSettings
    powers: Powers
    warn: Warn

    def run(
        self,
        state: GoalState,
        model: Model | None,
        base_url: str | None,
        observers: Sequence[Observer],
        cancel: Signal,
    ) -> None:
        goal, settings = self.goal, self.settings
        check_setup(self.registry, settings)
        model = model or self._model(base_url, needed=state.done is None)
        stance = self._stance()
        strand = stance.path if stance else goal.strand
        tools, gate, observe = self._prepare(GoalTools, strand, observers, cancel)
        start = {"model": model.name, "settings": settings.to_dict(), "powers": vars(self.powers)}
        with self._watching_for(cancel):
            kernel = Kernel(state, model, tools, gate, stance, self.store.append, observe, cancel)
            kernel.run(start | {"resumed": goal.events > 1})

    def _prepare(
        self, kind: type[T], strand: str | None, observers: Sequence[Observer], cancel: Signal
    ) -> tuple[T, Gate, Observer]:
        """The goal's tools, its gate, and one observer for all. A new goal's first event is told now."""
        paths = WorkspacePaths(self.registry.path, strand)
        tools = kind(self.registry, self.rbmem, paths, self.goal, self.settings, self.powers, cancel)
        for problem in tools.problems():
            self.warn(problem)
        gate: Gate = _no_gate
        # A goal that is kept only in memory leaves no record, so nobody could see it to steer it.
        if isinstance(self.store, LedgerStore):
            conversation = GoalConversation(self.registry.ledger, self.goal.goal_id, self.warn)
            gate = partial(conversation.gate, is_wanted=tools.is_wanted)
            observers = [conversation.observe, *observers]
        observe = partial(self._tell, observers, warned=set())
        if self.goal.events == 1:
            observe(self.store.load(self.goal.goal_id, 1, 1)[0])
        return tools, gate, observe

    def _model(self, base_url: str | None, needed: bool) -> Model:
        # The mock must not resume a real model's goal.
        begun_with = self.goal.model if needed and self.goal.model != MOCK else None
        return choose_model(self.settings, base_url, self.warn, goal=self.goal.goal, instead_of=begun_with)

    def _stance(self) -> StrandStance | None:
        if not self.settings.stance:
            return None
        stance = StrandStance(self.registry.folder, self.goal.goal_id, self.settings)
        if stance.has_lost(self.goal):
            self.warn(
                f"the strand {stance.path} was cut or replaced: it lacks this goal's head {self.goal.head}"
            )
        return stance

    def _tell(self, observers: Sequence[Observer], event: Event, warned: set[str]) -> None:
        for observer in observers:
            try:
                observer(event)
            except Exception as error:
                if (warning := error_text(error)) not in warned:
                    warned.add(warning)
                    self.warn(warning)

    @contextmanager
    def _watching_for(self, cancel: Signal) -> Iterator[None]:
        """Set `cancel` when another process asks for that through the store."""
        over = Signal()

        def look() -> None:
            with suppress(RBForgeError):
                if self.store.cancel_asked(self.goal.goal_id):
                    cancel.set()

        def watch() -> None:
            while not over.wait(_WATCH_SECONDS):
                look()

        look()
        watcher = Thread(target=watch, name="goal-cancel", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()
