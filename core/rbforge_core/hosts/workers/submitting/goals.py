"""A goal on a worker, as its submitter sees it.

The submitter holds the goal's claim and keeps every record: events, tools and the strand. A worker waits
until its last event has been stored, so a worker that the submitter has given up on can start nothing.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from threading import Event as Signal
from typing import Any

from rbforge_core.agent.events import Event, Goal
from rbforge_core.agent.interfaces import Gate, Model, Observer
from rbforge_core.agent.models.choosing import is_web_address
from rbforge_core.agent.models.mock import MOCK
from rbforge_core.agent.runner import GoalRunner, check_setup, end_idle
from rbforge_core.agent.stance import StrandStance
from rbforge_core.agent.state import GoalState
from rbforge_core.agent.tools.goal_tools import GoalTools
from rbforge_core.agent.tools.new_tools import queueing_new_tools
from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError, RBForgeError, RefusedError
from rbforge_core.guardrails import ToolCall
from rbforge_core.hosts.workers.channel import PeerChannel, PeerLostError
from rbforge_core.hosts.workers.messages import GoalWork, ModelChoice, tool_to_dict
from rbforge_core.hosts.workers.submitting.pool import MOST_LOSSES, WorkerPool
from rbforge_core.hosts.workers.submitting.runs import section_handlers
from rbforge_core.sandbox import Execution, Outcome
from rbforge_core.tools.runs.records import NOT_STARTED
from rbforge_core.tools.runs.running import RunGroup
from rbforge_core.tools.versions.records import Origin

_PAGE = 100


def goal_runner(workers: WorkerPool, base_url: str | None = None) -> Callable[..., GoalRunner]:
    """For `Goals.run`. The worker makes the model, for `base_url` if that is given."""
    usual = os.environ.get("OPENAI_BASE_URL", "").strip()
    if (url := base_url or usual) and not is_web_address(url):
        raise InputError(f"the base URL must be like http://localhost:8080/v1, not {url!r:.100}")
    has_key = bool(os.environ.get("OPENAI_API_KEY", "").strip())
    server = ModelChoice(base_url, usual, os.environ.get("OPENAI_MODEL", "").strip(), has_key)
    return partial(_WorkerGoalRunner, workers=workers, server=server)


class _WorkerGoalTools(GoalTools):
    """Forges and records here, where the ledger is. Commands, file tools and tool code run on the worker."""

    channel: PeerChannel
    #: The group of the run that the worker is executing.
    executing: RunGroup | None = None

    def call_for_worker(self, name: str, arguments: Json, origin: Json) -> Json:
        return self.call(name, arguments, replace(Origin(**origin), worker=self.channel.peer), self._execute)

    def is_wanted(self) -> bool:
        return super().is_wanted() and not self.channel.over.is_set()

    def _call_own(self, name: str, given: Json, origin: Origin) -> Json:
        with queueing_new_tools(self._registry, origin) if name == "exec" else nullcontext():
            output: Json = self.channel.ask("call_own", name=name, arguments=given)
        return output

    def _execute(self, group: RunGroup) -> None:
        worker, [(run_id, job)] = self.channel.peer, group.jobs.items()
        if not group.start([run_id], worker):
            return
        self.executing, self.channel.stop_run = group, group.stop_signal(None)
        try:
            tool = tool_to_dict(group.permit.proposal, job)
            execution = Execution.from_dict(self.channel.ask("execute", tool=tool, arguments=job.arguments))
        except PeerLostError:
            why = f"worker {worker} was lost while it ran"
            group.lose(why)
            group.end(Outcome.UNKNOWN, f"outcome unknown: {why}")
            # Otherwise a forge would store the loss as the tool's own failure.
            raise
        except RefusedError as refusal:
            error = f"worker {worker} refused the run: {refusal}"
            execution = Execution(Outcome.REFUSED, error=error, containment=NOT_STARTED, returncode=1)
        finally:
            self.executing = self.channel.stop_run = None
        group.finish([(run_id, execution)])


@dataclass(frozen=True)
class _WorkerGoalRunner(GoalRunner):
    workers: WorkerPool
    server: ModelChoice

    def run(
        self,
        state: GoalState,
        model: Model | None,
        base_url: str | None,
        observers: Sequence[Observer],
        cancel: Signal,
    ) -> None:
        if model or base_url:
            raise InputError("a worker makes its own model; give the server to goal_runner")
        check_setup(self.registry, self.settings)
        stance = self._stance()
        strand = stance.path if stance else self.goal.strand
        tools, gate, observe = self._prepare(_WorkerGoalTools, strand, observers, cancel)
        handlers = self._handlers(tools, gate, stance, observe)
        losses = 0
        with self._watching_for(cancel):
            while channel := self._assign(strand, cancel):
                before = self._now().steps
                tools.channel, channel.handlers, channel.cancel = channel, handlers, cancel
                if self._run_on(channel):
                    return
                losses = losses + 1 if self._now().steps == before else 0
                if losses == MOST_LOSSES:
                    raise RBForgeError(
                        f"gave up: {losses} workers in a row were lost; {self._how_to_resume()}"
                    )
        end_idle(self.registry, self.store, self._now())

    def _assign(self, strand: str | None, cancel: Signal) -> PeerChannel | None:
        try:
            return self.workers.assign("goal", self._work(strand), cancel)
        except RBForgeError as error:
            raise RBForgeError(f"{error}\n{self._how_to_resume()}") from None

    def _run_on(self, channel: PeerChannel) -> bool:
        """Whether the goal reached its end on this worker."""
        before = self._now().events
        try:
            with channel:
                channel.ask("begin")
        except PeerLostError as loss:
            goal = self._now()
            if goal.status != "ended" or goal.events == before:
                self.workers.note(f"worker {channel.peer} is lost ({loss}); the goal goes to another")
                return False
        except RefusedError as refusal:
            raise RefusedError(
                f"worker {channel.peer} refused the goal: {refusal}\n{self._how_to_resume()}"
            ) from None
        return True

    def _work(self, strand: str | None) -> GoalWork:
        goal = self._now()
        begun_with = goal.model if goal.model != MOCK else None
        return GoalWork(
            goal=goal.to_dict(),
            memory=str(self.registry.folder / self.registry.path.name),
            settings=self.settings.to_dict(),
            powers=vars(self.powers),
            strand=strand,
            server=self.server._replace(begun_with=begun_with)._asdict(),
        )

    def _handlers(
        self, tools: _WorkerGoalTools, gate: Gate, stance: StrandStance | None, observe: Observer
    ) -> dict[str, Callable[..., Any]]:
        goal_id = self.goal.goal_id

        def append(event: Json) -> None:
            stored = Event.from_dict(event)
            if (stored.goal_id, stored.id) != (goal_id, self._now().events + 1):
                raise RefusedError(f"event {stored.id} does not come next in {goal_id}")
            self.store.append(stored)
            observe(stored)

        def events(first: int) -> list[Json]:
            return [event.to_dict() for event in self.store.load(goal_id, first, first + _PAGE - 1)]

        handlers: dict[str, Callable[..., Any]] = {
            **section_handlers(lambda: tools.executing),
            "append": append,
            "events": events,
            "offers": lambda: [vars(offer) for offer in tools.offers().values()],
            "schema_of": lambda name: tools.schema_of(name),
            "gate": lambda name, arguments, key, step: list(gate(ToolCall(name, arguments, id=key), step)),
            "call": tools.call_for_worker,
            "warn": lambda text: self.warn(text),
        }
        if stance:
            handlers |= {"paused": stance.paused, "stance": stance.take, "head": lambda: stance.head}
        return handlers

    def _now(self) -> Goal:
        return self.store.get(self.goal.goal_id) or self.goal

    def _how_to_resume(self) -> str:
        return f"to carry on: rbforge agent --resume {self.goal.goal_id} --broker URL"
