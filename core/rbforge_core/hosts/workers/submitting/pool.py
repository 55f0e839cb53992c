"""Offering a job until a worker takes it."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Lock

from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError
from rbforge_core.hosts.workers import timing
from rbforge_core.hosts.workers.broker import Broker, BrokerError
from rbforge_core.hosts.workers.link import POLL_SECONDS, Link
from rbforge_core.hosts.workers.seal import KEY

#: How many workers in a row may be lost over one job, with nothing gained, before it counts as the cause.
MOST_LOSSES = 5
_LOOK_SECONDS = 1.0
_UNQUEUED_LOOKS = 3


class _Vigil:
    """Decides when a job that has left the queue, and has no answer, may be lost and is sent again."""

    def __init__(self) -> None:
        # More than one, since a look may fall between a worker's fetching it and answering.
        self._looks, self._most = 0, _UNQUEUED_LOOKS

    def is_over(self, unqueued: bool) -> bool:
        self._looks = self._looks + 1 if unqueued else 0
        if self._looks < self._most:
            return False
        # Longer each time, or copies would pile up behind a job that is only slow to arrive.
        self._looks, self._most = 0, 2 * self._most
        return True


class Workers:
    """Whichever workers are on a broker. Thread-safe. `note` is told of waits and losses."""

    def __init__(self, broker: Broker, note: Callable[[str], None] = lambda _text: None) -> None:
        self.broker, self._note = broker, note
        self._lost, self._wait, self._life = (
            timing.lost_seconds(),
            timing.wait_seconds(),
            timing.job_seconds(),
        )
        self._lock = Lock()
        self._looked_at = -_LOOK_SECONDS
        self._present: list[Json] = []
        self._trouble = ""
        self._noted: dict[str, float] = {}
        # Here, and not in several threads at once.
        broker.celery.amqp.producer_pool  # noqa: B018

    def slots(self, kind: str = "runs") -> int:
        """How many jobs of that kind the workers can have in hand at once."""
        with self._lock:
            if time.monotonic() - self._looked_at >= _LOOK_SECONDS:
                self._present, self._trouble = self._look()
                self._looked_at = time.monotonic()
            return sum(worker["slots"] for worker in self._present if kind in worker["kinds"])

    def note(self, text: str) -> None:
        """Once, though every chunk in flight has the same to say."""
        now = time.monotonic()
        with self._lock:
            self._noted = {said: at for said, at in self._noted.items() if now - at < self._wait}
            if text not in self._noted:
                self._noted[text] = now
                self._note(text)

    def engage(self, work: Json, stop: Event) -> Link | None:
        """A link to the first worker that answers, or None if `stop` came first."""
        hopeful_at = time.monotonic()
        job: Json = {}
        vigil = _Vigil()
        try:
            while not stop.is_set():
                try:
                    if not job or time.time() >= job["expires"]:
                        job = self._renewed(job, work)
                    hello = self._await_hello(job, stop)
                    if hello and "refusal" not in hello:
                        return Link.to_worker(self.broker, job, hello)
                    if hello and time.time() < job["expires"] - self._life / 2:
                        raise RBForgeError(f"worker {hello['worker']} refused the job: {hello['refusal']}")
                    if hello:
                        job["expires"] = 0
                    elif vigil.is_over(self.broker.queue_is_empty(job["kind"])):
                        # The same job, so that a late answer to the first copy still counts.
                        self.broker.send(job)
                    trouble = "" if self.slots(work["kind"]) else self._trouble
                except BrokerError as error:
                    trouble, job = str(error), {}
                    stop.wait(POLL_SECONDS)
                hopeful_at = self._bear(trouble, hopeful_at)
            return None
        finally:
            with suppress(BrokerError):
                self._withdraw(job)

    def _renewed(self, old: Json, work: Json) -> Json:
        self._withdraw(old)
        job_id = secrets.token_hex(16)
        job = work | {"id": job_id, "expires": time.time() + self._life, "lost_seconds": self._lost}
        self.broker.want(job_id, self._lost)
        self.broker.send(job)
        return job

    def _await_hello(self, job: Json, stop: Event) -> Json | None:
        """Wait for a while."""
        until = time.monotonic() + min(_LOOK_SECONDS, self._lost / 4)
        while time.monotonic() < until and not stop.is_set():
            if hello := self.broker.collect(job["id"], POLL_SECONDS):
                return hello
        self.broker.want(job["id"], self._lost)
        return None

    def _withdraw(self, job: Json) -> None:
        if job:
            self.broker.want(job["id"], 0)

    def _bear(self, trouble: str, hopeful_at: float) -> float:
        """When there was last a worker to wait for. Raises once that is too long ago."""
        now = time.monotonic()
        if not trouble:
            return now
        if now - hopeful_at > self._wait:
            raise RBForgeError(f"gave up after {self._wait:g} seconds: {trouble}")
        self.note(f"waiting: {trouble}")
        return hopeful_at

    def _look(self) -> tuple[list[Json], str]:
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
