"""What each operation does. Whatever can block is done on a thread."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event as Signal
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from rbforge_core.agent import Goal
from rbforge_core.agent.interfaces import Warn
from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError
from rbforge_core.hosts.http.contract import LAST_EVENT_ID
from rbforge_core.hosts.http.openapi import document
from rbforge_core.hosts.http.options import ServerOptions
from rbforge_core.hosts.http.responses import answer, stopping
from rbforge_core.hosts.http.runners import GoalThreads
from rbforge_core.hosts.http.schemas import FORGE_STATUSES
from rbforge_core.hosts.http.streams import GoalStreams
from rbforge_core.sandbox import Outcome
from rbforge_core.tools.forge import forging
from rbforge_core.tools.offering.offers import FORGE, REVIEW_STATUS, Offer
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.versions.records import State
from rbforge_core.workspace import Workspace

_RUN_STATUSES: dict[str, int] = {Outcome.BAD_ARGUMENTS: 422, Outcome.NOT_ADMITTED: 403, Outcome.REFUSED: 403}


class Routes:
    """Each public coroutine but `stop` is an operation. It gets the request, and what `read` found in it."""

    def __init__(self, workspace: Workspace, options: ServerOptions, warn: Warn) -> None:
        self.runners = GoalThreads(workspace, options, warn)
        self._workspace = workspace
        self._toolbox = workspace.toolbox("http")
        self._goals = workspace.goals
        self._streams = GoalStreams(workspace.goals, options.keep_alive)
        # Calls have threads of their own, so that many at once cannot block a listing or a stream.
        self._callers = ThreadPoolExecutor(options.max_runs, "call")
        self._free_slots = asyncio.Semaphore(options.max_runs)
        self._cancel = Signal()
        self._stopping = False
        self._offers: dict[str, Offer] = {}

    async def stop(self) -> list[str]:
        """Start nothing more, and end the goals and then their streams. Gives the ids of those goals."""
        self._stopping = True
        stopped = await self.runners.stop()
        self._streams.stop()
        return stopped

    def cancel_calls(self) -> None:
        self._cancel.set()

    async def health(self, _request: Request, _given: Json) -> Response:
        return answer({"ok": True})

    async def openapi(self, _request: Request, _given: Json) -> Response:
        return answer(document())

    async def list_tools(self, _request: Request, _given: Json) -> Response:
        return await asyncio.to_thread(lambda: answer(self._active_tools()))

    async def get_tool(self, request: Request, _given: Json) -> Response:
        return answer(await asyncio.to_thread(self._tool, request.path_params["name"]))

    async def forge_tool(self, request: Request, given: Json) -> Response:
        def forge(control: Control) -> Response:
            result = self._toolbox.call(FORGE.name, given, control)
            place = {"Location": f"/tools/{result['name']}"} if result["ok"] else None
            return answer(result, FORGE_STATUSES[result.get("status", forging.NOT_STORED)], place)

        return await self._run_queued(request, forge)

    async def run_tool(self, request: Request, given: Json) -> Response:
        def run(control: Control) -> Response:
            done = self._workspace.run(request.path_params["name"], given.get("arguments", {}), control)
            return answer(done.to_dict(), _RUN_STATUSES.get(done.outcome, 200))

        return await self._run_queued(request, run)

    async def list_goals(self, _request: Request, given: Json) -> Response:
        return await asyncio.to_thread(
            lambda: answer([goal.to_dict() for goal in self._goals.recent(given.get("limit"))])
        )

    async def start_goal(self, _request: Request, given: Json) -> Response:
        goal = await self.runners.start(given["goal"], given.get("settings", {}))
        return answer(goal.to_dict(), 201, {"Location": f"/goals/{goal.goal_id}"})

    async def resume_goal(self, request: Request, given: Json) -> Response:
        return answer((await self.runners.resume(request.path_params["goal_id"], given)).to_dict(), 202)

    async def get_goal(self, request: Request, _given: Json) -> Response:
        return answer((await self._goal(request)).to_dict())

    async def cancel_goal(self, request: Request, _given: Json) -> Response:
        goal = await asyncio.to_thread(self._goals.cancel, request.path_params["goal_id"])
        return answer(goal.to_dict(), 200 if goal.status == "ended" else 202)

    async def follow_goal(self, request: Request, given: Json) -> Response:
        goal = await self._goal(request)
        after: int = given[LAST_EVENT_ID] if LAST_EVENT_ID in given else given.get("after", 0)
        if goal.status == "ended" and after >= goal.events:
            # Only a 204 stops an EventSource from reconnecting.
            return Response(status_code=204)
        return self._streams.open(goal, after)

    async def _goal(self, request: Request) -> Goal:
        return await asyncio.to_thread(self._goals.get, request.path_params["goal_id"])

    async def _run_queued(self, request: Request, work: Callable[[Control], Response]) -> Response:
        """A call that has begun is finished even if its client leaves, since half a run may be worse."""
        waits = self._free_slots.locked()
        async with self._free_slots:
            if self._stopping:
                raise stopping()
            if waits and await request.is_disconnected():
                raise ClientDisconnect
            return await asyncio.wrap_future(self._callers.submit(work, Control(cancel=self._cancel)))

    def _active_tools(self) -> list[dict[str, Any]]:
        # A digest covers the description and the schema, so each is loaded only once.
        known, offers, listed = self._offers, {}, []
        for tool in self._workspace.registry.tools(checked=True):
            if tool.state is not State.ACTIVE:
                continue
            if (offer := known.get(tool.digest)) is None:
                proposal = self._workspace.version(tool.name, tool.number).proposal
                offer = Offer(tool.name, proposal.description, proposal.schema)
            offers[tool.digest] = offer
            listed.append({**_described(offer), "version": tool.number, "digest": tool.digest})
        self._offers = offers
        return listed

    def _tool(self, name: str) -> dict[str, Any]:
        """As a model is told of it: the text of a version that nobody has approved is left out."""
        self._workspace.tool(name)
        status = self._toolbox.call(REVIEW_STATUS.name, {"name": name})
        if not status.pop("ok"):
            raise RBForgeError(status["error"])
        offer = self._toolbox.offer(name)
        return status | (_described(offer) if offer else {})


def _described(offer: Offer) -> Json:
    return {"name": offer.name, "description": offer.description, "schema": offer.schema}
