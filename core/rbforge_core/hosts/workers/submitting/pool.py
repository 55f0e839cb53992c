"""Offering a job until a worker takes it."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Lock

from rbforge_core.base.errors import RBForgeError
from rbforge_core.hosts.workers import timing
from rbforge_core.hosts.workers.broker import Broker, BrokerError
from rbforge_core.hosts.workers.channel import POLL_SECONDS, PeerChannel
from rbforge_core.hosts.workers.messages import GoalWork, JobReply, QueuedJob, RunsWork, WorkerInfo
from rbforge_core.hosts.workers.signing import KEY

#: How many workers in a row may be lost over one job, with nothing gained, before it counts as the cause.
MOST_LOSSES = 5
_LOOK_SECONDS = 1.0
# More than one, since a look may fall between a worker's fetching a job and replying.
_UNQUEUED_LOOKS = 3


class WorkerPool:
    """The workers on one broker. Thread-safe. `note` is told of waits and losses."""

    def __init__(self, broker: Broker, note: Callable[[str], None] = lambda _text: None) -> None:
        self.broker, self._note = broker, note
        self._lost = timing.lost_seconds()
        # How long a job waits with no worker or no broker, and how long its signature is valid.
        self._wait = timing.seconds_from("RBFORGE_WORKER_WAIT_SECONDS", 30)
        self._life = timing.seconds_from("RBFORGE_WORKER_JOB_SECONDS", 600)
        self._lock = Lock()
        self._looked_at = -_LOOK_SECONDS
        self._present: list[WorkerInfo] = []
        self._trouble = ""
        self._noted: dict[str, float] = {}
        # Celery makes this at its first use, which must not happen in several threads at once.
        broker.celery.amqp.producer_pool  # noqa: B018

    def slots(self, kind: str = "runs") -> int:
        """How many jobs of that kind the workers can have in hand at once."""
        with self._lock:
            if time.monotonic() - self._looked_at >= _LOOK_SECONDS:
                self._present, self._trouble = self._look()
                self._looked_at = time.monotonic()
            return sum(worker.slots for worker in self._present if kind in worker.kinds)

    def note(self, text: str) -> None:
        """Repeats are dropped, since every chunk in flight reports the same trouble."""
        now = time.monotonic()
        with self._lock:
            self._noted = {said: at for said, at in self._noted.items() if now - at < self._wait}
            if text not in self._noted:
                self._noted[text] = now
                self._note(text)

    def assign(self, kind: str, work: RunsWork | GoalWork, stop: Event) -> PeerChannel | None:
        """A channel to the first worker that replies, or None if `stop` came first."""
        available_at = time.monotonic()
        job: QueuedJob | None = None
        unqueued, resend_after = 0, _UNQUEUED_LOOKS
        try:
            while not stop.is_set():
                try:
                    if not job or time.time() >= job.expires:
                        self._withdraw(job)
                        job = self._submit(kind, work)
                    reply = self._await_reply(job, stop)
                    if reply and not reply.refusal:
                        return PeerChannel.to_worker(self.broker, job, reply)
                    if reply and time.time() < job.expires - self._life / 2:
                        raise RBForgeError(f"worker {reply.worker} refused the job: {reply.refusal}")
                    unqueued = unqueued + 1 if self.broker.queue_is_empty(kind) else 0
                    if reply:
                        job = job._replace(expires=0)
                    elif unqueued >= resend_after:
                        # It left the queue unanswered, so it may be lost. The copy keeps its id, so a late
                        # reply still counts, and the wait doubles, so copies of a slow job do not pile up.
                        unqueued, resend_after = 0, 2 * resend_after
                        self.broker.send(job)
                    trouble = "" if self.slots(kind) else self._trouble
                except BrokerError as error:
                    trouble, job = str(error), None
                    stop.wait(POLL_SECONDS)
                if not trouble:
                    available_at = time.monotonic()
                elif time.monotonic() - available_at > self._wait:
                    raise RBForgeError(f"gave up after {self._wait:g} seconds: {trouble}")
                else:
                    self.note(f"waiting: {trouble}")
            return None
        finally:
            with suppress(BrokerError):
                self._withdraw(job)

    def _submit(self, kind: str, work: RunsWork | GoalWork) -> QueuedJob:
        job = QueuedJob(kind, secrets.token_hex(16), time.time() + self._life, self._lost, work._asdict())
        self.broker.want(job.id, self._lost)
        self.broker.send(job)
        return job

    def _await_reply(self, job: QueuedJob, stop: Event) -> JobReply | None:
        """Waits a second at most."""
        until = time.monotonic() + min(_LOOK_SECONDS, self._lost / 4)
        while time.monotonic() < until and not stop.is_set():
            if reply := self.broker.collect(job.id, POLL_SECONDS):
                return JobReply(**reply)
        self.broker.want(job.id, self._lost)
        return None

    def _withdraw(self, job: QueuedJob | None) -> None:
        if job:
            self.broker.want(job.id, 0)

    def _look(self) -> tuple[list[WorkerInfo], str]:
        """The workers, and what to say if none of them will do."""
        try:
            ours, strangers = self.broker.workers()
        except BrokerError as error:
            return [], str(error)
        trouble = f"no worker is on {self.broker.address}; `rbforge worker` starts one"
        if ours:
            trouble = f"every worker on {self.broker.address} was started with --no-goals"
        elif strangers:
            trouble = f"the workers on {self.broker.address} have another {KEY}, or another release"
        return ours, trouble
