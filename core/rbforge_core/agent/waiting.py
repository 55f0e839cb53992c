"""Giving up on a blocking call that offers no way to stop it."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Event, Thread
from typing import TypeVar

from rbforge_core.base.errors import RBForgeError

_POLL_SECONDS = 0.05

T = TypeVar("T")


def call_cancellably(work: Callable[[], T], cancel: Event, seconds: float | None = None) -> T:
    """The result of `work`. On `cancel` or at the time limit, raise and leave its thread running."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    began = time.monotonic()
    # A daemon thread, because an executor's thread would keep the process from exiting.
    Thread(target=run, name="goal-request", daemon=True).start()
    while not wait([future], _POLL_SECONDS).done:
        if cancel.is_set():
            raise RBForgeError("cancelled while waiting for an answer")
        if seconds is not None and time.monotonic() - began > seconds:
            raise RBForgeError(f"no whole answer came within {seconds:g} seconds")
    return future.result()
