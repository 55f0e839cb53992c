"""Keeping an adapter's failures out of its host's turn."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rbforge_core.base.errors import error_text
from rbforge_core.base.visible import visible


class FailureReporter:
    """Prints each kind of failure on stderr once, however often it happens."""

    def __init__(self) -> None:
        self._said: dict[tuple[str, type], object] = {}

    @contextmanager
    def suppress(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            mine = object()
            if self._said.setdefault((consequence, type(error)), mine) is mine:
                with suppress(OSError, ValueError):
                    print(f"rbforge: {consequence}: {visible(error_text(error), width=600)}", file=sys.stderr)
