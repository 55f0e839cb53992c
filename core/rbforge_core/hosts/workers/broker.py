"""The broker's client: the job queue through Celery, and mailboxes and workers' presence through Redis."""

import os
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError, RefusedError
from rbforge_core.base.extras import require_extra
from rbforge_core.hosts.workers.address import BrokerAddress
from rbforge_core.hosts.workers.messages import QueuedJob, WorkerInfo
from rbforge_core.hosts.workers.signing import MessageSigner

TASK = "rbforge.job"
QUEUE = "rbforge:jobs"
#: By the kind of job. Goals have a queue of their own, so that a worker can take runs only.
QUEUES = {"runs": QUEUE, "goal": "rbforge:goals"}
_WORKERS = "rbforge:workers"
_ANSWER_SECONDS = 4
_MAIL_SECONDS = 120
# A job that a dead worker had fetched and not yet answered goes back to the queue after this long.
_FETCHED_SECONDS = 5


class BrokerError(RBForgeError):
    """The broker cannot be used."""


class Broker:
    """Thread-safe, and usable after a fork."""

    def __init__(self, address: BrokerAddress, signer: MessageSigner) -> None:
        from redis import Redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        self.address, self.signer = address, signer
        self._redis: Any = Redis(
            address.host,
            address.port,
            address.database,
            address.password or None,
            username=address.user or None,
            ssl=address.tls,
            socket_timeout=_ANSWER_SECONDS,
            socket_connect_timeout=_ANSWER_SECONDS,
            retry=Retry(NoBackoff(), 0),
            max_connections=2**16,
            protocol=2,
        )

    @classmethod
    def connect(cls, url: str, warn: Callable[[str], None]) -> "Broker":
        """With the key from the environment. Fails within seconds if the broker does not answer."""
        address = BrokerAddress.parse(url)
        require_extra("worker", "celery", "redis")
        broker = cls(address, MessageSigner.from_environment(warn))
        with broker._as_broker_error():
            broker._redis.ping()
        return broker

    @cached_property
    def celery(self) -> Any:
        from celery import Celery

        # Celery lets these override its settings, and they may be meant for another program.
        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]
        app = Celery("rbforge", set_as_current=False, fixups=[])
        checked = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
        app.conf.update(
            broker_url=self.address.url(),
            broker_use_ssl=checked if self.address.tls else None,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_transport_options={
                "visibility_timeout": _FETCHED_SECONDS,
                "unacked_restore_interval": 1,
                "unacked_restore_throttle": 1,
                # Celery's own names are shared by every program on the server.
                "unacked_key": "rbforge:fetched",
                "unacked_index_key": "rbforge:fetched-at",
                "unacked_mutex_key": "rbforge:fetched-lock",
                "unacked_mutex_expire": _FETCHED_SECONDS,
                "socket_timeout": _ANSWER_SECONDS,
                "socket_connect_timeout": _ANSWER_SECONDS,
                "max_retries": 0,
            },
            accept_content=["json"],
            task_serializer="json",
            task_default_queue=QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            task_acks_late=True,
            worker_prefetch_multiplier=1,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            # Remote commands, such as shutdown, are not signed.
            worker_enable_remote_control=False,
        )
        return app

    # Jobs

    def send(self, job: QueuedJob) -> None:
        signed = self.signer.sign(QUEUE, job.to_dict()).decode()
        with self._as_broker_error():
            self.celery.send_task(TASK, [signed], queue=QUEUES[job.kind], argsrepr="...")

    def queue_is_empty(self, kind: str) -> bool:
        with self._as_broker_error():
            return not self._redis.llen(QUEUES[kind])

    def want(self, job_id: str, seconds: float) -> None:
        """Say for how much longer a job is worth answering. It only saves time: nothing relies on it."""
        with self._as_broker_error():
            if seconds:
                self._redis.set(f"rbforge:wanted:{job_id}", "", px=int(seconds * 1000))
            else:
                self._redis.delete(f"rbforge:wanted:{job_id}")

    def is_wanted(self, job_id: str) -> bool:
        with self._as_broker_error():
            return bool(self._redis.exists(f"rbforge:wanted:{job_id}"))

    # Mailboxes

    def post(self, box: str, message: Json) -> None:
        key = f"rbforge:mail:{box}"
        with self._as_broker_error():
            both = self._redis.pipeline(transaction=False)
            both.rpush(key, self.signer.sign(key, message)).expire(key, _MAIL_SECONDS).execute()

    def collect(self, box: str, seconds: float) -> Json | None:
        """The next message, or None if none came or the next was not signed for this box."""
        key = f"rbforge:mail:{box}"
        with self._as_broker_error():
            found = self._redis.blpop([key], seconds)
        with suppress(RefusedError):
            return self.signer.verify(key, found[1]) if found else None
        return None

    def discard(self, box: str) -> None:
        with self._as_broker_error():
            self._redis.delete(f"rbforge:mail:{box}")

    # Presence

    def announce(self, worker_id: str, about: WorkerInfo, seconds: float) -> None:
        key = f"rbforge:worker:{worker_id}"
        with self._as_broker_error():
            self._redis.set(key, self.signer.sign(_WORKERS, about._asdict()), px=max(1, int(seconds * 1000)))
            self._redis.sadd(_WORKERS, key)

    def workers(self) -> tuple[list[WorkerInfo], int]:
        """What the workers that share our key say of themselves, and how many others there are."""
        ours, strangers = [], 0
        with self._as_broker_error():
            keys = list(self._redis.smembers(_WORKERS))
            for key, signed in zip(keys, self._redis.mget(keys) if keys else [], strict=True):
                if signed is None:
                    self._redis.srem(_WORKERS, key)
                    continue
                try:
                    ours.append(WorkerInfo(**self.signer.verify(_WORKERS, signed)))
                except RefusedError:
                    strangers += 1
        return ours, strangers

    @contextmanager
    def _as_broker_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # Whatever is at that address can make a client raise nearly anything.
            cause = self.address.scrub(str(error) or type(error).__name__)[:300]
            raise BrokerError(f"cannot reach the broker {self.address}: {cause}") from None
