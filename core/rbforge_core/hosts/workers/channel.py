"""The conversation between a submitter and the one worker that it has accepted for a job.

The worker picks a nonce, which is in the names of both mailboxes and so is covered by every signature.
Messages are numbered: a repeated one is ignored, and a missing one breaks the channel. So whoever replays
a job cannot also replay the permission to start it.

A large message travels in parts. Each part shows that its sender is alive, and no one request to the broker
takes long, so both sides time out on silence and never on size.
"""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import Any

from rbforge_core.base.errors import RBForgeError, RefusedError, error_text
from rbforge_core.hosts.workers.broker import Broker, BrokerError
from rbforge_core.hosts.workers.messages import (
    PART_SIZE,
    ChannelMessage,
    JobReply,
    QueuedJob,
    message_to_dict,
)

POLL_SECONDS = 0.2
_BEATS = 8
# A worker gives up first, so that it has stopped before its job is given to another.
_WORKER_TIMEOUT_SHARE = 0.75


class PeerLostError(RBForgeError):
    """The other side has gone, or cannot be heard."""


class PeerChannel:
    """Either side may ask, and answers the other's questions with `handlers` while it waits.

    One thread at a time may ask or serve. `over` is set when the other side cancels or is lost.
    """

    def __init__(self, broker: Broker, inbox: str, outbox: str, peer: str, timeout: float) -> None:
        self.peer = peer
        self.handlers: Mapping[str, Callable[..., Any]] = {}
        self.over = Event()
        #: Once this is set, the other side is told to cancel.
        self.cancel: Event | None = None
        #: Once this is set, the other side is told to stop the run that it is executing, and no more.
        self.stop_run: Event | None = None
        #: Set when the other side stops the current run, and whenever `over` is.
        self.run_over = Event()
        self._broker, self._inbox, self._outbox, self._timeout = broker, inbox, outbox, timeout
        self._arrived: SimpleQueue[ChannelMessage] = SimpleQueue()
        self._parts: list[str] = []
        self._sending = Lock()
        self._sent = self._received = 0
        self._sent_at = time.monotonic()
        self._lost = ""
        self._listener = Thread(target=self._listen, name="worker-channel", daemon=True)

    @classmethod
    def to_worker(cls, broker: Broker, job: QueuedJob, reply: JobReply) -> "PeerChannel":
        box = f"{job.id}:{reply.word}"
        return cls(broker, f"{box}:up", f"{box}:down", reply.worker, job.lost_seconds)

    @classmethod
    def to_submitter(cls, broker: Broker, job: QueuedJob, nonce: str) -> "PeerChannel":
        box = f"{job.id}:{nonce}"
        timeout = job.lost_seconds * _WORKER_TIMEOUT_SHARE
        return cls(broker, f"{box}:down", f"{box}:up", "the submitter", timeout)

    def __enter__(self) -> "PeerChannel":
        self._listener.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ask(self, question: str, /, **given: Any) -> Any:
        """What the other side's handler returns. If it fails, its error is raised as a RefusedError."""
        self._send(ChannelMessage("ask", question=question, given=given))
        answer = self._serve_until("answer")
        if answer.error:
            raise RefusedError(answer.error)
        return answer.value

    def serve_one(self) -> None:
        self._answer(self._serve_until("ask"))

    def close(self) -> None:
        with suppress(PeerLostError):
            self._send(ChannelMessage("bye"))
        self._lose("the channel is closed")

    def _serve_until(self, kind: str) -> ChannelMessage:
        while (message := self._arrived.get()).kind != kind:
            if message.kind == "lost":
                self._arrived.put(message)
                raise PeerLostError(self._lost)
            self._answer(message)
        return message

    def _answer(self, message: ChannelMessage) -> None:
        try:
            answer = ChannelMessage("answer", value=self.handlers[message.question](**message.given or {}))
        except PeerLostError:
            raise
        except Exception as error:
            answer = ChannelMessage("answer", error=error_text(error) or "it failed")
        self._send(answer)

    def _send(self, message: ChannelMessage) -> None:
        text = json.dumps(message_to_dict(message))
        if len(text) <= PART_SIZE:
            self._post(message)
            return
        for start in range(0, len(text), PART_SIZE):
            kind = "part" if start + PART_SIZE < len(text) else "last_part"
            self._post(ChannelMessage(kind, value=text[start : start + PART_SIZE]))

    def _post(self, message: ChannelMessage) -> None:
        with self._sending:
            if not self._lost:
                self._sent += 1
                self._sent_at = time.monotonic()
                try:
                    self._broker.post(self._outbox, message_to_dict(message._replace(number=self._sent)))
                    return
                except BrokerError as error:
                    self._lose(str(error))
        raise PeerLostError(self._lost)

    def _listen(self) -> None:
        heard, beat = time.monotonic(), self._timeout / _BEATS
        told_to_cancel = False
        try:
            while not self._lost:
                found = self._broker.collect(self._inbox, min(beat, POLL_SECONDS))
                now = time.monotonic()
                # Checked first: if this process was suspended, the waiting messages are stale.
                if now - heard > self._timeout:
                    self._lose(f"{self.peer} was silent for {self._timeout:g} seconds")
                elif found and (message := ChannelMessage(**found)).number > self._received:
                    heard = now
                    self._take(message)
                if self.cancel and self.cancel.is_set() and not told_to_cancel:
                    told_to_cancel = True
                    self._send(ChannelMessage("cancel"))
                elif (stop_run := self.stop_run) and stop_run.is_set():
                    self._send(ChannelMessage("stop_run"))
                elif now - self._sent_at > beat:
                    self._send(ChannelMessage("beat"))
            self._broker.discard(self._inbox)
        except Exception as error:
            self._lose(error_text(error))

    def _take(self, message: ChannelMessage) -> None:
        self._received += 1
        if message.number != self._received:
            self._lose(f"the broker dropped a message from {self.peer}")
        elif message.kind == "bye":
            self._lose(f"{self.peer} left")
        elif message.kind == "cancel":
            self.over.set()
            self.run_over.set()
        elif message.kind == "stop_run":
            self.run_over.set()
        elif message.kind == "part":
            self._parts.append(message.value)
        elif message.kind == "last_part":
            text, self._parts = "".join([*self._parts, message.value]), []
            self._deliver(ChannelMessage(**json.loads(text)))
        elif message.kind != "beat":
            self._deliver(message)

    def _deliver(self, message: ChannelMessage) -> None:
        if message.kind == "ask" and not self.over.is_set():
            self.run_over.clear()
        self._arrived.put(message)

    def _lose(self, why: str) -> None:
        if not self._lost:
            self._lost = why
            self._arrived.put(ChannelMessage("lost"))
            self.over.set()
            self.run_over.set()
