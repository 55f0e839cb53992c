"""The Celery worker that takes jobs."""

import logging
import mmap
import os
import re
import secrets
import socket
import warnings
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import Any

from rbforge_core import sandbox
from rbforge_core.base.errors import InputError, RBForgeError
from rbforge_core.hosts.batch.cores import count_cores
from rbforge_core.hosts.workers import timing
from rbforge_core.hosts.workers.broker import QUEUES, TASK, Broker, BrokerError
from rbforge_core.hosts.workers.messages import WorkerInfo
from rbforge_core.hosts.workers.permissions import WorkerPermissions
from rbforge_core.hosts.workers.working.jobs import JobHandler
from rbforge_core.sandbox.engine import Sandbox

_LONGEST_NAME = 100
_LONGEST_LOG = 500


def work(
    broker: Broker,
    permissions: WorkerPermissions,
    name: str | None,
    concurrency: int | None,
    log: Callable[[str], None],
) -> None:
    """Take jobs until a signal says to stop. Must be called in the main thread."""
    from celery import signals

    name = f"{socket.gethostname()}-{os.getpid()}" if name is None else name
    if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise InputError(f"a worker's name must be 1 to {_LONGEST_NAME} printable characters")
    slots, containment = concurrency or count_cores(), _containment()
    # Shared with the pool's processes, which are forked from this one.
    stopping = mmap.mmap(-1, 1)
    handler = JobHandler(broker, permissions, name, log, lambda: bool(stopping[0]))
    kinds = list(QUEUES) if permissions.takes_goals else ["runs"]
    presence = _Presence(broker, WorkerInfo(name, slots, kinds))
    app = _app(broker, handler)

    def ready(**_: object) -> None:
        presence.start()
        log(f"worker {name} is ready on {broker.address}: {slots} at once, {containment}")
        log(f"tools may be granted: {permissions.grant}")
        log(f"goals may work in: {permissions.goal_folders()}")

    def shutting_down(**_: object) -> None:
        stopping[0] = 1

    signals.setup_logging.connect(lambda **_: _log_through(log, broker), weak=False)
    signals.worker_process_init.connect(lambda **_: sandbox.warm(), weak=False)
    signals.worker_ready.connect(ready, weak=False)
    signals.worker_shutting_down.connect(shutting_down, weak=False)
    # Celery warns against root because of pickle, which we do not accept. Tools are contained anyway.
    warnings.filterwarnings("ignore", "(?s).*superuser privileges")
    quiet = dict.fromkeys(("quiet", "without_gossip", "without_mingle", "without_heartbeat"), True)
    worker = app.Worker(
        hostname=f"rbforge@{os.getpid()}",
        concurrency=slots,
        queues=[QUEUES[kind] for kind in kinds],
        redirect_stdouts=False,
        **quiet,
    )
    try:
        worker.start()
    finally:
        presence.stop()
    if worker.exitcode and not stopping[0]:
        raise RBForgeError("the worker has stopped, for the reason above")


def _app(broker: Broker, handler: JobHandler) -> Any:
    from rbforge_core.hosts.workers.working.transport import patched_transport

    def take(*message: object, **named: object) -> None:
        handler.take(*message, **named)

    app = broker.celery
    app.conf.worker_pool_start_method = "fork"
    app.conf.broker_transport = patched_transport(handler.log)
    app.task(name=TASK, typing=False, shared=False)(take)
    # Celery's built-in tasks would run unsigned.
    for other in [name for name in app.tasks if name != TASK]:
        app.tasks.unregister(other)
    return app


def _containment() -> str:
    # A sandbox of its own, so that no fork server is left in the process that forks the pool.
    trial = Sandbox()
    try:
        found = trial.probe()
    finally:
        trial.close()
    return f"contained by {found.backend}" if found.contained else f"NOT CONTAINED: {found.summary}"


def _log_through(log: Callable[[str], None], broker: Broker) -> None:
    """Celery's warnings quote messages from the broker, and errors that may quote the password."""

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            text = broker.address.scrub(record.getMessage()).strip()
            # Celery writes the transport's class as the URL's scheme.
            text = re.sub(r"<class '\S+'>://\S*/\d+", str(broker.address), text)
            log(text.partition("\n")[0][:_LONGEST_LOG])

    logging.basicConfig(level=logging.WARNING, handlers=[Handler()], force=True)
    # Celery turns these on, whatever the warning filters say.
    logging.getLogger("py.warnings").addFilter(lambda record: "Deprecation" not in record.getMessage())


class _Presence:
    """Lets submitters tell busy workers from none, and size their batches."""

    def __init__(self, broker: Broker, about: WorkerInfo) -> None:
        self._broker, self._about = broker, about
        self._id = secrets.token_hex(8)
        self._seconds = timing.lost_seconds()
        self._stopped = Event()

    def start(self) -> None:
        self._announce(self._seconds)
        Thread(target=self._repeat, name="worker-presence", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._announce(0)

    def _repeat(self) -> None:
        while not self._stopped.wait(self._seconds / 4):
            self._announce(self._seconds)

    def _announce(self, seconds: float) -> None:
        with suppress(BrokerError):
            self._broker.announce(self._id, self._about, seconds)
