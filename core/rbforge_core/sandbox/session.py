"""The host's side of one child's life: its frames, its output, the clock and the caps."""

import json
import os
import selectors
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from rbforge_core.sandbox import gauges
from rbforge_core.sandbox._inside import wire
from rbforge_core.sandbox._inside.paths import remove_tree
from rbforge_core.sandbox._inside.wire import Policy
from rbforge_core.sandbox.launcher import Child, Exit
from rbforge_core.sandbox.output import Output
from rbforge_core.sandbox.services import HostServices

if TYPE_CHECKING:
    from rbforge_core.sandbox.supervisor import Supervisor

_TICK = 0.02
_START_SECONDS = 60
_CHUNK = 1 << 18
# Room for any frame other than a result.
_SMALL_FRAME = 1 << 18
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Stop(Enum):
    """Why the host stopped listening to a child."""

    RESULT = auto()
    FAILURE = auto()
    REFUSED = auto()
    EXITED = auto()
    GARBLED = auto()
    TIMEOUT = auto()
    CANCELLED = auto()
    OUTPUT = auto()
    SCRATCH = auto()
    TASKS = auto()


class Ready(NamedTuple):
    """What a child says once it is confined."""

    backend: str
    landlock_abi: int
    pid: int
    scratch: str
    supervised: bool


@dataclass(frozen=True)
class Caps:
    """`output` is None where printing too much is cut short instead of ending the run."""

    seconds: float
    result: int
    output: int | None
    tasks: int


class Session:
    """Nothing that a child sends after READY is trusted, and nothing it does can make the host wait."""

    def __init__(
        self, child: Child, policy: Policy, caps: Caps, services: HostServices, stdout: Output, stderr: Output
    ) -> None:
        self.child, self.caps, self.stdout, self.stderr = child, caps, stdout, stderr
        self.on_frame: Callable[[bytes, bytes], None] | None = None
        self.ready: Ready | None = None
        self.stop: Stop | None = None
        self.payload = b""
        self.exit: Exit | None = None
        self.peak_memory = 0
        self.seconds = 0.0
        self.deadline = time.monotonic() + _START_SECONDS
        self._policy, self._services = policy, services
        self._selector: selectors.BaseSelector = _Selector()
        self._streams = {child.stdout: stdout, child.stderr: stderr}
        self._inbox = bytearray()
        self._outbox = deque([memoryview(child.unsent)] if child.unsent else [])
        self._descriptors: list[int] = []
        self._supervisor: Supervisor | None = None
        self._tasks: gauges.TaskCounter | None = None

    @property
    def is_sending(self) -> bool:
        return bool(self._outbox)

    def send(self, *parts: bytes) -> None:
        self._outbox.extend(map(memoryview, parts))
        self._flush()

    def run(self, opening: list[bytes], cancel: threading.Event | None) -> None:
        """Send `opening`, follow the child to its end, and leave nothing of it behind."""
        try:
            self._selector.register(self.child.channel, selectors.EVENT_READ)
            for stream in self._streams:
                self._selector.register(stream, selectors.EVENT_READ)
            self.send(*opening)
            self._follow(cancel)
        finally:
            try:
                self._finish()
            finally:
                self.child.close()

    def _follow(self, cancel: threading.Event | None) -> None:
        next_measure = time.monotonic() + _TICK
        while self.stop is None:
            for key, events in self._selector.select(_TICK):
                self._handle(key.fileobj, events)
            now = time.monotonic()
            if self.stop is None and cancel and cancel.is_set():
                self.stop = Stop.CANCELLED
            elif self.stop is None and now > self.deadline:
                self.stop = Stop.TIMEOUT
            elif self.stop is None and now > next_measure:
                self.stop = self._measure()
                # A large scratch folder is slow to measure, and that must not take over the host.
                next_measure = time.monotonic() + max(_TICK, 4 * (time.monotonic() - now))

    def _handle(self, source: object, events: int) -> None:
        if source is self.child.channel:
            if events & selectors.EVENT_WRITE:
                self._flush()
            if events & selectors.EVENT_READ:
                self._receive()
        elif source is self.child.stdout:
            self._read(self.child.stdout)
        elif source is self.child.stderr:
            self._read(self.child.stderr)
        elif self._supervisor and not self._supervisor.answer():
            self._selector.unregister(self._supervisor.listener)

    def _flush(self) -> None:
        try:
            while self._outbox:
                self._outbox[0] = self._outbox[0][self.child.channel.send(self._outbox[0]) :]
                if not self._outbox[0]:
                    self._outbox.popleft()
        except BlockingIOError:
            pass
        except OSError:
            # The child has gone; what it said before that is still to be read.
            self._outbox.clear()
        events = selectors.EVENT_READ | (selectors.EVENT_WRITE if self._outbox else 0)
        self._selector.modify(self.child.channel, events)

    def _read(self, stream: BinaryIO) -> None:
        if data := stream.read(_CHUNK // 4):
            self._print(self._streams[stream], data)
        else:
            self._selector.unregister(stream)

    def _print(self, output: Output, data: bytes) -> None:
        output.add(data)
        if self.caps.output is not None and self.stdout.size + self.stderr.size > self.caps.output:
            self.stop = Stop.OUTPUT

    def _receive(self) -> None:
        try:
            if self.ready is None and sys.platform == "linux":
                data, descriptors = wire.receive_with(self.child.channel, _CHUNK // 4)
                self._descriptors += descriptors
            else:
                data = self.child.channel.recv(_CHUNK // 4)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        self._inbox += data
        while self.stop is None and len(self._inbox) >= wire.HEADER.size:
            kind, size = wire.HEADER.unpack_from(self._inbox)
            if size > self.caps.result + _SMALL_FRAME:
                self.stop = Stop.GARBLED
            elif len(self._inbox) >= (end := wire.HEADER.size + size):
                payload = bytes(memoryview(self._inbox)[wire.HEADER.size : end])
                del self._inbox[:end]
                self._take(kind, payload)
            else:
                break
        if not data and self.stop is None:
            self.stop = Stop.EXITED

    def _take(self, kind: bytes, payload: bytes) -> None:
        if self.ready is None and kind == wire.READY:
            self._begin(Ready(*json.loads(payload)))
        elif self.ready is None:
            self.stop, self.payload = Stop.REFUSED, payload
        elif kind in (wire.RESULT, wire.FAILURE):
            self.stop, self.payload = Stop.RESULT if kind == wire.RESULT else Stop.FAILURE, payload
        elif kind == wire.PRINTED:
            self._print(self.stdout, payload)
        elif kind == wire.PEAK and payload.isdigit() and len(payload) < 16:
            self.peak_memory = int(payload)
        elif self.on_frame and kind in (wire.EFFECT, wire.REQUEST):
            self.on_frame(kind, payload)
        else:
            self.stop = Stop.GARBLED

    def _begin(self, ready: Ready) -> None:
        self.ready, self.deadline = ready, time.monotonic() + self.caps.seconds
        if self._policy.forks or self._policy.hosts:
            self._tasks = gauges.TaskCounter(ready.pid, self.caps.tasks)
        if ready.supervised:
            writable = (ready.scratch, *self._policy.write)
            self._supervisor = self._services.supervisor(self._descriptors[0], ready.pid, writable)
            self._selector.register(self._supervisor.listener, selectors.EVENT_READ)

    def _measure(self) -> Stop | None:
        if self._tasks and self._tasks.is_over():
            return Stop.TASKS
        full = self.ready and gauges.is_fuller_than(self.ready.scratch, self._policy.file_size)
        return Stop.SCRATCH if full else None

    def _finish(self) -> None:
        if self.ready:
            self.seconds = time.monotonic() - (self.deadline - self.caps.seconds)
        answered = self.stop in (Stop.RESULT, Stop.FAILURE)
        # A lone child that left nothing in scratch can do no more harm, so the reply need not wait for it.
        tidy = answered and not self._policy.granted and self._remove_empty_scratch()
        if answered and not tidy:
            self.stop = self._measure() or self.stop
        for source in [key.fileobj for key in self._selector.get_map().values()]:
            if source not in self._streams:
                self._selector.unregister(source)
        for descriptor in self._descriptors:
            os.close(descriptor)
        if not tidy:
            self.exit = self.child.end()
            if self.exit is None and self.ready:
                _clean_up_for_lost_server(self.ready)
        self._drain()

    def _remove_empty_scratch(self) -> bool:
        if self.ready is None or self.ready.backend == wire.UNCONTAINED:
            return False
        try:
            os.rmdir(self.ready.scratch)
        except OSError:
            return False
        return True

    def _drain(self) -> None:
        """Read what is still in the pipes, but not for ever: something may yet be writing."""
        for _ in range(32):
            if not self._selector.get_map() or not (waiting := self._selector.select(0)):
                return
            for key, events in waiting:
                self._handle(key.fileobj, events)


def _clean_up_for_lost_server(ready: Ready) -> None:
    with suppress(OSError):
        os.killpg(ready.pid, signal.SIGKILL)
    with suppress(OSError):
        remove_tree(ready.scratch)
        os.rmdir(os.path.dirname(ready.scratch))
