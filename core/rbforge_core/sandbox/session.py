"""The host's side of one run: reading a child's frames and output, and enforcing its limits."""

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

from rbforge_core.sandbox import usage
from rbforge_core.sandbox._inside import wire
from rbforge_core.sandbox._inside.paths import remove_tree
from rbforge_core.sandbox._inside.wire import Policy
from rbforge_core.sandbox.launcher import ChildProcess, ExitStatus
from rbforge_core.sandbox.output import OutputBuffer
from rbforge_core.sandbox.services import HostServices

if TYPE_CHECKING:
    from rbforge_core.sandbox.file_calls import FileCalls
    from rbforge_core.sandbox.gateway.gateway import Gateway
    from rbforge_core.sandbox.supervisor import Supervisor

_TICK = 0.02
_START_SECONDS = 60
_CHUNK = 1 << 18
# The most that any frame but a result can need.
_SMALL_FRAME = 1 << 18
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class StopReason(Enum):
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
    WRITES = auto()


class ReadyMessage(NamedTuple):
    """What a child reports once it is confined."""

    backend: str
    landlock_abi: int
    pid: int
    scratch: str
    supervised: bool


@dataclass(frozen=True)
class RunLimits:
    """A tool that prints more than `output` bytes is stopped. A command's output loses its middle."""

    seconds: float
    result: int
    output: int
    tasks: int


class ChildSession:
    """Nothing that a child sends after READY is trusted, and nothing it does can make the host wait."""

    def __init__(
        self, child: ChildProcess, policy: Policy, limits: RunLimits, services: HostServices
    ) -> None:
        self.child, self.limits = child, limits
        #: The refusals that started programs printed, each with the folder that its program ran in.
        self.complaints: list[tuple[str, str]] = []
        tail = limits.output if policy.command else 0
        self.stdout, self.stderr = OutputBuffer(limits.output, tail), OutputBuffer(limits.output, tail)
        self.on_frame: Callable[[bytes, bytes], None] | None = None
        self.gateway: Gateway | None = None
        self.ready: ReadyMessage | None = None
        self.stop: StopReason | None = None
        self.payload = b""
        self.passed_limit = ""
        self.exit: ExitStatus | None = None
        self.peak_memory = 0
        self.seconds = 0.0
        self.deadline = time.monotonic() + _START_SECONDS
        self._policy, self._services = policy, services
        self._selector: selectors.BaseSelector = _Selector()
        self._streams = {child.stdout: self.stdout, child.stderr: self.stderr}
        self._inbox = bytearray()
        self._outbox = deque([memoryview(child.unsent)] if child.unsent else [])
        self._descriptors: list[int] = []
        self._supervisor: Supervisor | None = None
        self._files: FileCalls | None = None
        self._tasks: usage.TaskCounter | None = None

    @property
    def backend(self) -> str:
        return self.ready.backend if self.ready else ""

    @property
    def skipped(self) -> set[str]:
        """The hidden paths that the host saw the child list or try."""
        return self._files.skipped if self._files else set()

    @property
    def is_sending(self) -> bool:
        return bool(self._outbox)

    def send(self, *parts: bytes) -> None:
        self._outbox.extend(map(memoryview, parts))
        self._flush()

    def run(self, first_frames: list[bytes], cancel: threading.Event | None) -> None:
        """Send `first_frames`, follow the child to its end, and leave nothing of it behind."""
        try:
            self._selector.register(self.child.channel, selectors.EVENT_READ)
            for stream in self._streams:
                self._selector.register(stream, selectors.EVENT_READ)
            self.send(*first_frames)
            self._follow(cancel)
        finally:
            try:
                self._finish()
            finally:
                self.child.close()

    def _follow(self, cancel: threading.Event | None) -> None:
        next_measure = time.monotonic() + _TICK
        now = time.monotonic()
        while self.stop is None:
            for key, events in self._selector.select(_TICK):
                self._handle(key.fileobj, events)
            before, now = now, time.monotonic()
            if self.gateway and self.gateway.is_holding():
                # The time that a person takes to decide is not the tool's.
                self.deadline += now - before
            if self.stop is None and cancel and cancel.is_set():
                self.stop = StopReason.CANCELLED
            elif self.stop is None and now > self.deadline + self._time_lost():
                self.stop = StopReason.TIMEOUT
            elif self.stop is None and now > next_measure:
                self.stop = self._measure()
                # A large scratch folder is slow to measure, so spend at most a fifth of the time on it.
                next_measure = time.monotonic() + max(_TICK, 4 * (time.monotonic() - now))

    def _time_lost(self) -> float:
        """What the host's work around hidden files has cost the tool. It at most doubles the limit."""
        return min(self._files.seconds, self.limits.seconds) if self._files else 0.0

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
            # The child has gone; what it sent before that can still be read.
            self._outbox.clear()
        events = selectors.EVENT_READ | (selectors.EVENT_WRITE if self._outbox else 0)
        self._selector.modify(self.child.channel, events)

    def _read(self, stream: BinaryIO) -> None:
        if data := stream.read(_CHUNK // 4):
            self._print(self._streams[stream], data)
        else:
            self._selector.unregister(stream)

    def _print(self, output: OutputBuffer, data: bytes) -> None:
        output.add(data)
        if not self._policy.command and self.stdout.size + self.stderr.size > self.limits.output:
            self.stop = StopReason.OUTPUT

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
            if size > self.limits.result + _SMALL_FRAME:
                self.stop = StopReason.GARBLED
            elif len(self._inbox) >= (end := wire.HEADER.size + size):
                payload = bytes(memoryview(self._inbox)[wire.HEADER.size : end])
                del self._inbox[:end]
                self._take(kind, payload)
            else:
                break
        if not data and self.stop is None:
            self.stop = StopReason.EXITED

    def _take(self, kind: bytes, payload: bytes) -> None:
        if self.ready is None and kind == wire.READY:
            self._begin(ReadyMessage(*json.loads(payload)))
        elif self.ready is None:
            self.stop, self.payload = StopReason.REFUSED, payload
        elif kind in (wire.RESULT, wire.FAILURE):
            self.stop = StopReason.RESULT if kind == wire.RESULT else StopReason.FAILURE
            self.payload = payload
        elif kind == wire.PRINTED:
            self._print(self.stdout, payload)
        elif kind == wire.PEAK and payload.isdigit() and len(payload) < 16:
            self.peak_memory = int(payload)
        elif self.on_frame and kind in (wire.EFFECT, wire.PROGRAM, wire.COMPLAINT, wire.REQUEST):
            self.on_frame(kind, payload)
        else:
            self.stop = StopReason.GARBLED

    def _begin(self, ready: ReadyMessage) -> None:
        self.ready, self.deadline = ready, time.monotonic() + self.limits.seconds
        self._tasks = usage.TaskCounter(ready.pid, self.limits.tasks)
        if ready.supervised:
            writable = (ready.scratch, *self._policy.write)
            self._supervisor = self._services.supervisor(self._descriptors[0], ready.pid, writable)
            self._supervisor.sockets = self.gateway.program_sockets if self.gateway else None
            if self._policy.hidden or self._policy.read_only:
                self._files = self._supervisor.serve_files(self._policy, ready.scratch)
            self._selector.register(self._supervisor.listener, selectors.EVENT_READ)

    def _measure(self) -> StopReason | None:
        if self._tasks and self._tasks.is_over():
            return StopReason.TASKS
        if limit := self._services.over_limit():
            self.passed_limit = limit
            return StopReason.WRITES
        full = self.ready and usage.folder_exceeds(self.ready.scratch, self._policy.file_size)
        return StopReason.SCRATCH if full else None

    def _finish(self) -> None:
        if self.ready:
            self.seconds = time.monotonic() - (self.deadline - self.limits.seconds)
        answered = self.stop in (StopReason.RESULT, StopReason.FAILURE)
        # A child that can at most read, and has no scratch folder, is harmless: do not wait for its exit.
        acts = self._policy.write or self._policy.forks or self._policy.hosts
        harmless = answered and not acts and self._remove_empty_scratch()
        if answered and not harmless:
            self.stop = self._measure() or self.stop
        for source in [key.fileobj for key in self._selector.get_map().values()]:
            if source not in self._streams:
                self._selector.unregister(source)
        for descriptor in self._descriptors:
            os.close(descriptor)
        if self._files:
            self._files.close()
        if not harmless:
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
        """Read what is left in the pipes, up to a limit, because a process may still be writing."""
        for _ in range(32):
            if not self._selector.get_map() or not (waiting := self._selector.select(0)):
                return
            for key, events in waiting:
                self._handle(key.fileobj, events)


def _clean_up_for_lost_server(ready: ReadyMessage) -> None:
    with suppress(OSError):
        os.killpg(ready.pid, signal.SIGKILL)
    with suppress(OSError):
        remove_tree(ready.scratch)
        os.rmdir(os.path.dirname(ready.scratch))
