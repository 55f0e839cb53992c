"""Keeping an adapter's failures out of its host's turn."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rbforge_core.base.errors import error_text
from rbforge_core.base.visible import visible


class FailureReporter:
    """Prints each kind of failure on stderr once, however often it happens."""

    def __init__(self) -> None:
        self._said: dict[object, object] = {}

    @contextmanager
    def suppress(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.warn(f"{consequence}: {error_text(error)}", (consequence, type(error)))

    def warn(self, problem: str, kind: object = None) -> None:
        """`problem` is a consequence, a colon and a cause. One cause is told once, whatever it leads to."""
        mine, cause = object(), problem.partition(": ")[2]
        if all(self._said.setdefault(key, mine) is mine for key in (kind or problem, cause)):
            with suppress(OSError, ValueError):
                print(f"rbforge: {visible(problem, width=600)}", file=sys.stderr)
