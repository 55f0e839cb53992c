"""Goals as every transport sees them: create one, run it, follow its events, cancel it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from threading import Event as Signal
from typing import TYPE_CHECKING, Any

from rbforge_core.agent.events import Event, Goal, goal_ids
from rbforge_core.agent.interfaces import DONE, Model, Observer, Warn
from rbforge_core.agent.ledger_store import LedgerStore
from rbforge_core.agent.settings import GoalSettings, Powers
from rbforge_core.agent.state import GoalState
from rbforge_core.agent.stores import BusyError, GoalStore
from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import InputError, NotFoundError
from rbforge_core.base.limits import Limit
from rbforge_core.guardrails import Guardrails
from rbforge_core.rbmem import RbmemClient
from rbforge_core.tools.versions.registry import Registry

if TYPE_CHECKING:
    from rbforge_core.agent.runner import GoalRunner

_PAGE = 200
_POLL_SECONDS = 0.05
_NO_POWERS = Powers()


class Goals:
    """One workspace's goals, by default in its ledger. Safe to share between threads."""

    def __init__(self, registry: Registry, rbmem: RbmemClient, store: GoalStore | None = None) -> None:
        self._registry = registry
        self._rbmem = rbmem
        self._given_store = store

    @cached_property
    def _store(self) -> GoalStore:
        return self._given_store or LedgerStore(self._registry.ledger)

    def create(self, text: str, settings: GoalSettings | Mapping[str, Any] | None = None) -> Goal:
        """Record a goal, so that its id exists before it runs. Bad settings are refused here."""
        from rbforge_core.agent.runner import check_setup

        if not isinstance(text, str) or not text.strip():
            raise InputError("a goal needs some words")
        Limit.DOCUMENT.check(len(text), "the goal")
        if not isinstance(settings, GoalSettings):
            settings = GoalSettings.from_dict(settings or {})
        settings = _with_absolute_paths(settings)
        guardrails = Guardrails((), DONE, **settings.guardrails).settings()
        check_setup(self._registry, settings)
        # A worker knows by the memory file that it shares this workspace.
        self._registry.ensure_if_new()
        for goal_id in goal_ids(text):
            payload = {
                "goal": text,
                "goal_id": goal_id,
                "settings": settings.to_dict(),
                "guardrails": guardrails,
            }
            if self._store.add(Event(goal_id, 1, 0, timestamp(), "goal", payload)):
                break
        return self.get(goal_id)

    def run(
        self,
        goal_id: str,
        model: Model | None = None,
        *,
        resume: bool = False,
        changes: Mapping[str, Any] | None = None,
        observers: Iterable[Observer] = (),
        cancel: Signal | None = None,
        powers: Powers = _NO_POWERS,
        base_url: str | None = None,
        warn: Warn | None = None,
        runner: "Callable[..., GoalRunner] | None" = None,
    ) -> Goal:
        """Run a goal from where its events stop. One that has ended runs only with `resume`, unless done.

        `changes` alter its settings from here on. Without `model`, one is chosen by the settings, `base_url`
        and the environment. `cancel` must be this run's own, since a cancel from elsewhere sets it too.
        `runner` takes the place of `GoalRunner`: a transport gives one that runs the goal elsewhere.
        """
        from rbforge_core.agent.runner import GoalRunner

        self.get(goal_id)
        with self._store.claim(goal_id):
            goal = self.get(goal_id)
            if goal.reason == "done" or (goal.status == "ended" and not resume):
                return goal
            if resume:
                self._store.ask_cancel(goal_id, False)
            state = GoalState(self.events(goal_id))
            settings = _with_absolute_paths(state.settings.changed(**(changes or {})))
            if settings.guardrails != state.settings.guardrails:
                raise InputError("a goal keeps the guardrail settings that it was created with")
            make_runner, warn = runner or GoalRunner, warn or (lambda _warning: None)
            built = make_runner(self._registry, self._rbmem, self._store, goal, settings, powers, warn)
            built.run(state, model, base_url, tuple(observers), cancel or Signal())
            return self.get(goal_id)

    def cancel(self, goal_id: str) -> Goal:
        """Ask the goal's runner, in whichever process, to stop. A goal without one ends at once."""
        from rbforge_core.agent.runner import end_idle

        if self.get(goal_id).status != "ended":
            self._store.ask_cancel(goal_id, True)
            try:
                with self._store.claim(goal_id):
                    end_idle(self._registry, self._store, self.get(goal_id))
            except BusyError:
                pass
        return self.get(goal_id)

    def get(self, goal_id: str) -> Goal:
        if goal := self._store.get(goal_id):
            return goal
        raise NotFoundError(f"no goal has the id {goal_id!r:.100}; see `rbforge agent --list`")

    def recent(self, limit: int | None = None) -> list[Goal]:
        """Newest first."""
        return self._store.recent(limit)

    def events(self, goal_id: str, first: int = 1, last: int | None = None) -> Iterator[Event]:
        """The events with those sequence numbers, both included, read a page at a time."""
        end = self.get(goal_id).events
        return self._pages(goal_id, max(1, first), end if last is None else min(end, last))

    def steps(self, goal_id: str, first: int, last: int) -> list[Event]:
        """The events of those steps, both included. Step 0 is all that came before the first."""
        return self._store.steps(goal_id, first, last)

    def interventions(self, goal_id: str, after: int = 0) -> list[tuple[int, str]]:
        """The step and action of each verdict that kept a reply from running."""
        return self._store.interventions(goal_id, after)

    def follow(self, goal_id: str, first: int = 1, stop: Signal | None = None) -> Iterator[Event]:
        """Stored events and then live ones, until the goal ends, its runner dies or `stop` is set."""
        stop, first = stop or Signal(), max(1, first)
        while True:
            goal = self.get(goal_id)
            yield from self._pages(goal_id, first, goal.events)
            first = max(first, goal.events + 1)
            awaits_runner = goal.status == "unfinished" and goal.events == 1
            if not (goal.status == "running" or awaits_runner) or stop.wait(_POLL_SECONDS):
                return

    def _pages(self, goal_id: str, first: int, last: int) -> Iterator[Event]:
        for start in range(first, last + 1, _PAGE):
            yield from self._store.load(goal_id, start, min(last, start + _PAGE - 1))


def _with_absolute_paths(settings: GoalSettings) -> GoalSettings:
    """The goal may be resumed from another folder."""
    paths = {"persona": settings.persona, "strand": settings.strand}
    return settings.changed(**{key: os.path.realpath(os.path.expanduser(v)) for key, v in paths.items() if v})
