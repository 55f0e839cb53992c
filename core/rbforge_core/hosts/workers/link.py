"""The conversation between a submitter and the one worker that it has accepted for a job.

The worker opens it with a fresh random word, which names both mailboxes and so is under every signature.
Messages are numbered. One that the broker repeats is ignored, one that it drops breaks the link, and one
from another conversation does not open. So a job can be replayed, but the leave to start it cannot.
"""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError, RefusedError, os_cause
from rbforge_core.hosts.workers.broker import Broker, BrokerError

POLL_SECONDS = 0.2
_BEATS = 8
# A worker gives up first, so that it has stopped before its job is given to another.
_WORKER_PATIENCE = 0.75


class LostError(RBForgeError):
    """The other side has gone, or cannot be heard."""


class Link:
    """Either side may ask, and answers the other's questions with `handlers` while it waits.

    One thread at a time may ask or serve. `over` is set when the other side cancels or is lost.
    """

    def __init__(self, broker: Broker, inbox: str, outbox: str, peer: str, patience: float) -> None:
        self.peer = peer
        self.handlers: Mapping[str, Callable[..., Any]] = {}
        self.over = Event()
        #: Once this is set, the other side is told to cancel.
        self.cancel: Event | None = None
        self._broker, self._inbox, self._outbox, self._patience = broker, inbox, outbox, patience
        self._arrived: SimpleQueue[Json] = SimpleQueue()
        self._sending = Lock()
        self._sent = self._received = 0
        self._sent_at = time.monotonic()
        self._lost = ""
        self._listener = Thread(target=self._listen, name="worker-link", daemon=True)

    @classmethod
    def to_worker(cls, broker: Broker, job: Json, hello: Json) -> "Link":
        box = f"{job['id']}:{hello['word']}"
        return cls(broker, f"{box}:up", f"{box}:down", hello["worker"], job["lost_seconds"])

    @classmethod
    def to_submitter(cls, broker: Broker, job: Json, word: str) -> "Link":
        box = f"{job['id']}:{word}"
        patience = job["lost_seconds"] * _WORKER_PATIENCE
        return cls(broker, f"{box}:down", f"{box}:up", "the submitter", patience)

    def __enter__(self) -> "Link":
        self._listener.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ask(self, question: str, /, **given: Any) -> Any:
        """What the other side's handler returns. If that fails, its words are raised as a RefusedError."""
        self._send({"kind": "ask", "question": question, "given": given})
        answer = self._serve_until("answer")
        if "error" in answer:
            raise RefusedError(answer["error"])
        return answer["value"]

    def serve_one(self) -> None:
        self._answer(self._serve_until("ask"))

    def close(self) -> None:
        with suppress(LostError):
            self._send({"kind": "bye"})
        self._lose("the link is closed")

    def _serve_until(self, kind: str) -> Json:
        while (message := self._arrived.get())["kind"] != kind:
            if message["kind"] == "lost":
                self._arrived.put(message)
                raise LostError(self._lost)
            self._answer(message)
        return message

    def _answer(self, message: Json) -> None:
        try:
            answer = {"value": self.handlers[message["question"]](**message["given"])}
        except LostError:
            raise
        except Exception as error:
            answer = {"error": _words(error)}
        self._send({"kind": "answer", **answer})

    def _send(self, message: Json) -> None:
        with self._sending:
            if not self._lost:
                self._sent += 1
                self._sent_at = time.monotonic()
                try:
                    self._broker.post(self._outbox, {"number": self._sent, **message})
                    return
                except BrokerError as error:
                    self._lose(str(error))
        raise LostError(self._lost)

    def _listen(self) -> None:
        heard, beat = time.monotonic(), self._patience / _BEATS
        told_to_cancel = False
        try:
            while not self._lost:
                message = self._broker.collect(self._inbox, min(beat, POLL_SECONDS))
                now = time.monotonic()
                # Before the message: after a pause, what waits in the mailbox is stale.
                if now - heard > self._patience:
                    self._lose(f"{self.peer} was silent for {self._patience:g} seconds")
                elif message and message["number"] > self._received:
                    heard = now
                    self._take(message)
                if self.cancel and self.cancel.is_set() and not told_to_cancel:
                    told_to_cancel = True
                    self._send({"kind": "cancel"})
                elif now - self._sent_at > beat:
                    self._send({"kind": "beat"})
            self._broker.discard(self._inbox)
        except Exception as error:
            self._lose(_words(error))

    def _take(self, message: Json) -> None:
        self._received += 1
        if message["number"] != self._received:
            self._lose(f"the broker dropped a message from {self.peer}")
        elif message["kind"] == "bye":
            self._lose(f"{self.peer} left")
        elif message["kind"] == "cancel":
            self.over.set()
        elif message["kind"] != "beat":
            self._arrived.put(message)

    def _lose(self, why: str) -> None:
        if not self._lost:
            self._lost = why
            self._arrived.put({"kind": "lost"})
            self.over.set()


def _words(error: Exception) -> str:
    if isinstance(error, OSError):
        return os_cause(error)
    return str(error) if isinstance(error, RBForgeError) else f"{type(error).__name__}: {error}"
