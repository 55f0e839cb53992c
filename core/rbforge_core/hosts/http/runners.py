"""The goals that this server runs, each on a thread of its own, and no more than its flags allow."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event as Signal
from threading import Thread
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from rbforge_core.agent import Event, Goal, GoalSettings, Model, choose_model, configured_settings
from rbforge_core.agent.interfaces import DONE, Warn
from rbforge_core.agent.stores import BusyError
from rbforge_core.base.errors import InputError, RBForgeError, RefusedError, error_text
from rbforge_core.hosts.http.options import ServerOptions
from rbforge_core.hosts.http.responses import stopping
from rbforge_core.workspace import Workspace

_RETRY_SECONDS = 5
_STOP_SECONDS = 10


class _GoalThread(NamedTuple):
    thread: Thread
    cancel: Signal


class GoalThreads:
    def __init__(self, workspace: Workspace, options: ServerOptions, warn: Warn) -> None:
        self._folder = workspace.folder
        self._goals = workspace.goals
        self._options = options
        self._warn = warn
        # All that follows is touched by this one thread, so two requests cannot both take the last place.
        self._control_thread = ThreadPoolExecutor(1, "goal-control")
        self._running: dict[str, _GoalThread] = {}
        self._stopped = False

    def check_model(self) -> None:
        """Say at the start what the first goal would find. Tools are served even if no goal can be."""
        try:
            choose_model(GoalSettings(), self._options.base_url, self._warn)
        except InputError:
            raise
        except RBForgeError as error:
            self._warn(f"no goal can start: {error}")

    async def start(self, text: str, asked: dict[str, Any]) -> Goal:
        return await self._on_control_thread(lambda: self._start(text, asked))

    async def resume(self, goal_id: str, changes: dict[str, Any]) -> Goal:
        return await self._on_control_thread(lambda: self._resume(goal_id, changes))

    async def stop(self) -> list[str]:
        """Cancel every goal, which leaves it resumable, and give their ids."""
        return await asyncio.wrap_future(self._control_thread.submit(self._stop))

    async def _on_control_thread(self, work: Callable[[], Goal]) -> Goal:
        return await asyncio.wrap_future(self._control_thread.submit(work))

    def _start(self, text: str, asked: dict[str, Any]) -> Goal:
        settings = self._settings(asked)
        self._require_room()
        # First, so that a missing extra leaves no goal behind.
        model = choose_model(settings, self._options.base_url, goal=text)
        goal_id = self._goals.create(text, settings).goal_id
        try:
            return self._launch(goal_id, model, None)
        except Exception:
            # Otherwise the goal and its streams would wait for a runner for ever.
            self._goals.cancel(goal_id)
            raise

    def _resume(self, goal_id: str, changes: dict[str, Any]) -> Goal:
        goal = self._goals.get(goal_id)
        if goal.status == "running":
            raise BusyError(goal_id)
        if goal.reason == DONE:
            raise HTTPException(409, f"the goal {goal_id} is done, and stays so")
        if last := self._running.get(goal_id):
            # A goal's thread keeps its claim for a moment after the last event.
            last.thread.join(_STOP_SECONDS)
        self._require_room()
        return self._launch(goal_id, None, changes | self._fixed_model())

    def _settings(self, asked: dict[str, Any]) -> GoalSettings:
        """The config's settings with the client's on top, where those give the goal no more tools."""
        GoalSettings.from_client(asked)
        config, fixed = configured_settings(self._folder, self._warn), self._options.model
        if fixed and asked.get("model", fixed) != fixed:
            raise RefusedError(f"this server was started with --model {fixed}, and uses no other")
        for name in map(str.strip, asked.get("tools", ())):
            if name != DONE and config.tools is not None and name not in config.tools:
                raise RefusedError(f"the workspace's config does not enable the tool {name!r:.80}")
        disabled = [*config.disabled_tools, *asked.get("disabled_tools", ())]
        return config.changed(**asked | self._fixed_model() | {"disabled_tools": disabled})

    def _fixed_model(self) -> dict[str, Any]:
        return {"model": self._options.model} if self._options.model else {}

    def _require_room(self) -> None:
        most = self._options.max_goals
        if self._stopped:
            raise stopping()
        if not most:
            raise RefusedError("this server was started with --max-goals 0, and runs no goals")
        self._running = {key: runner for key, runner in self._running.items() if runner.thread.is_alive()}
        # Counted from the ledger, so that a client that has seen a goal end can start another at once.
        if sum(self._goals.get(goal_id).status == "running" for goal_id in self._running) >= most:
            cause = (
                f"too many goals at once: this server runs {most} (--max-goals); wait for one, or cancel one"
            )
            raise HTTPException(429, cause, {"Retry-After": str(_RETRY_SECONDS)})

    def _launch(self, goal_id: str, model: Model | None, changes: dict[str, Any] | None) -> Goal:
        """Returns once the goal has started, or raises what kept it from that. `changes` make it a resume."""
        started: Future[None] = Future()
        cancel = Signal()

        def observe(event: Event) -> None:
            if event.type == "start":
                started.set_result(None)

        def run() -> None:
            try:
                self._goals.run(
                    goal_id,
                    model,
                    resume=changes is not None,
                    changes=changes,
                    observers=[observe],
                    cancel=cancel,
                    powers=self._options.powers,
                    base_url=self._options.base_url,
                    warn=lambda text: self._warn(f"{goal_id}: {text}"),
                )
            except Exception as error:
                if started.done():
                    self._warn(f"{goal_id} is left unfinished: {error_text(error)}")
                else:
                    started.set_exception(error)
            finally:
                if not started.done():
                    started.set_result(None)

        thread = Thread(target=run, name="goal", daemon=True)
        thread.start()
        self._running[goal_id] = _GoalThread(thread, cancel)
        started.result()
        return self._goals.get(goal_id)

    def _stop(self) -> list[str]:
        self._stopped = True
        live = {goal_id: runner for goal_id, runner in self._running.items() if runner.thread.is_alive()}
        for runner in live.values():
            runner.cancel.set()
        deadline = time.monotonic() + _STOP_SECONDS
        for runner in live.values():
            runner.thread.join(max(0, deadline - time.monotonic()))
        return list(live)
