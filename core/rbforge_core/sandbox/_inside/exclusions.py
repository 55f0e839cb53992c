"""The paths inside a grant that it does not give."""

import os
from collections.abc import Iterable


class Exclusions:
    """`excluded` paths and all beneath them, apart from what lies at or beneath a `named` one.

    Letter case is ignored, because some file systems ignore it.
    """

    def __init__(self, excluded: Iterable[str], named: Iterable[str] = ()) -> None:
        self._excluded = {path.casefold() for path in excluded}
        self._named = set(named)
        self._above: set[str] = set()
        for path in self._excluded:
            while (path := os.path.dirname(path)) not in self._above:
                self._above.add(path)

    def lists(self, path: str) -> bool:
        """Whether this very path is excluded."""
        return path.casefold() in self._excluded and path not in self._named

    def covers(self, path: str) -> bool:
        while self._excluded and path not in self._named:
            if path.casefold() in self._excluded:
                return True
            if path == (path := os.path.dirname(path)):
                break
        return False

    def lies_below(self, folder: str) -> bool:
        """Whether an excluded path is somewhere inside `folder`."""
        return folder.casefold() in self._above
