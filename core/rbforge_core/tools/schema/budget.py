"""A bound on the processor time that a schema may cost. It uses no signal, so it holds in any thread."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from threading import local
from time import thread_time

from rbforge_core.base.errors import LimitError
from rbforge_core.base.limits import Limit

_BASE_SECONDS = 1.0
_SECONDS_PER_CHARACTER = 1e-5


class _TimeBudget:
    def __init__(self, subject: object) -> None:
        self._subject = subject
        self._start = thread_time()
        self._seconds = _BASE_SECONDS

    def check(self) -> None:
        if thread_time() - self._start <= self._seconds:
            return
        if self._subject is None:
            raise LimitError(
                f"the schema needs over {self._seconds:.0f} s of checking; "
                "simplify its patterns, unions and $ref chains"
            )
        # Large arguments get more time. They are measured only once the base time has run out.
        extra = len(json.dumps(self._subject, default=repr)) * _SECONDS_PER_CHARACTER
        self._seconds = min(_BASE_SECONDS + extra, Limit.RUN_SECONDS.get())
        self._subject = None


# Kept per thread, like the clock that it reads, because jsonschema passes no state to its keywords.
_thread = local()


@contextmanager
def budget(subject: object = None) -> Iterator[None]:
    """Within this, `tick` raises `LimitError` once the time for `subject` is spent."""
    outer, _thread.budget = getattr(_thread, "budget", None), _TimeBudget(subject)
    try:
        yield
    finally:
        _thread.budget = outer


def tick() -> None:
    """Called wherever a small schema can multiply the work."""
    _thread.budget.check()
