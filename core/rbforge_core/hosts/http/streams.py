"""Server-sent events. The streams of one goal share one watcher, and none holds a thread while it waits."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from rbforge_core.agent import Goal, Goals
from rbforge_core.base.errors import RBForgeError, error_text
from rbforge_core.hosts.http.responses import encode

_POLL_SECONDS = 0.05
_PAGE = 100
# The second tells nginx not to hold events back.
_HEADERS = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


class _GoalProgress:
    """How far a goal has got. It is polled from the ledger, since its runner may be in any process."""

    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        self.end_reason = ""
        """Why it is watched no longer."""
        self.streams = 0
        self.changed = asyncio.Event()

    def announce(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()


class GoalStreams:
    def __init__(self, goals: Goals, keep_alive: float) -> None:
        self._goals = goals
        self._keep_alive = keep_alive
        self._watches: dict[str, _GoalProgress] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._stopping = False

    def open(self, goal: Goal, after: int) -> StreamingResponse:
        return _EventStream(self._frames(goal, after))

    def stop(self) -> None:
        """End every stream, once it has sent what is stored."""
        self._stopping = True

    async def _frames(self, goal: Goal, sent: int) -> AsyncGenerator[bytes]:
        with self._watching(goal) as watch:
            while True:
                # Progress shared with an earlier stream may be older than `goal`.
                goal = watch.goal if watch.goal.events >= goal.events else goal
                changed = watch.changed
                if sent < goal.events:
                    last = min(goal.events, sent + _PAGE)
                    try:
                        yield await asyncio.to_thread(self._page, goal.goal_id, sent + 1, last)
                    except (RBForgeError, OSError) as error:
                        yield _comment(error_text(error))
                        return
                    sent = last
                elif goal.status == "ended":
                    return
                elif cause := watch.end_reason or (
                    "" if _expects_more_events(goal) else "the goal has no runner"
                ):
                    yield _comment(cause)
                    return
                else:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(self._keep_alive):
                            await changed.wait()
                    if not changed.is_set():
                        yield _comment("keep-alive")

    def _page(self, goal_id: str, first: int, last: int) -> bytes:
        return b"".join(
            b"id: %d\nevent: %s\ndata: %s\n\n" % (event.id, _one_line(event.type), encode(event.to_dict()))
            for event in self._goals.events(goal_id, first, last)
        )

    @contextmanager
    def _watching(self, goal: Goal) -> Iterator[_GoalProgress]:
        watch = self._watches.get(goal.goal_id)
        if watch is None or watch.end_reason:
            watch = self._watches[goal.goal_id] = _GoalProgress(goal)
            task = asyncio.create_task(self._poll(watch))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        watch.streams += 1
        try:
            yield watch
        finally:
            watch.streams -= 1
            if not watch.streams and self._watches.get(goal.goal_id) is watch:
                del self._watches[goal.goal_id]

    async def _poll(self, watch: _GoalProgress) -> None:
        while watch.streams and not watch.end_reason:
            await asyncio.sleep(_POLL_SECONDS)
            before, is_last = watch.goal, self._stopping
            try:
                watch.goal = await asyncio.to_thread(self._goals.get, before.goal_id)
                watch.end_reason = "the server is stopping" if is_last else ""
            except Exception as error:
                watch.end_reason = error_text(error)
            if watch.end_reason or watch.goal != before:
                watch.announce()


class _EventStream(StreamingResponse):
    def __init__(self, frames: AsyncGenerator[bytes]) -> None:
        super().__init__(frames, headers=_HEADERS, media_type="text/event-stream")
        self._frames = frames

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Whatever the ASGI version, a client that leaves ends the stream then, and not at the next write."""
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        try:
            if scope["method"] != "HEAD":
                async with asyncio.TaskGroup() as group:
                    writing = group.create_task(self._write(send))
                    listening = group.create_task(self.listen_for_disconnect(receive))
                    writing.add_done_callback(lambda _: listening.cancel())
                    listening.add_done_callback(lambda _: writing.cancel())
        finally:
            await self._frames.aclose()
        await send({"type": "http.response.body"})

    async def _write(self, send: Send) -> None:
        async for frame in self._frames:
            await send({"type": "http.response.body", "body": frame, "more_body": True})


def _expects_more_events(goal: Goal) -> bool:
    """It runs, or it is new and waits for its runner."""
    return goal.status == "running" or goal.events == 1


def _comment(text: str) -> bytes:
    return b": %s\n\n" % _one_line(text)


def _one_line(text: str) -> bytes:
    return text.encode("unicode_escape")
