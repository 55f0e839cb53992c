"""What a rehearsal read, so that its changes are not applied once they rest on something out of date."""

import os
import stat
import time
from contextlib import suppress

from rbforge_core.sandbox import Execution, Grant
from rbforge_core.sandbox._inside.paths import beneath, outermost
from rbforge_core.sandbox._inside.wire import MOST_REPORTED
from rbforge_core.sandbox.changes import file_state
from rbforge_core.tools.runs.sections import section_text
from rbforge_core.tools.undo.snapshot import walk
from rbforge_core.tools.versions.registry import Registry


class ReadFiles:
    """Make it before the rehearsal, and `note` the execution as soon as that ends."""

    def __init__(self, registry: Registry, grant: Grant) -> None:
        self._registry = registry
        self._granted = outermost(map(os.path.normpath, (*grant.read, *grant.write)))
        self._memory = registry.memory.read() if grant.sections else None
        self._started = time.time_ns()
        self._states: dict[str, object] = {}
        self._sections: list[str] = []
        self._changed_meanwhile: list[str] = []

    def note(self, execution: Execution) -> None:
        allowed = [effect for effect in execution.effects if effect.allowed]
        self._sections = [effect.target for effect in allowed if effect.key == "sections"]
        if len(allowed) >= MOST_REPORTED or any(effect.key in ("exec", "native") for effect in allowed):
            # What a program reads is not reported, nor is a very long list, so all that it could read counts.
            memory_file = os.path.realpath(self._registry.path)
            paths = set(walk(self._granted).statuses) - {memory_file}
            self._states = {path: _state(path, hashed=False) for path in paths}
        else:
            # A file that is opened for writing may be read as well.
            named = {
                os.path.normpath(effect.target)
                for effect in allowed
                if effect.key == "read" or (effect.key == "write" and not os.path.isdir(effect.target))
            }
            self._states = {path: _state(path, hashed=True) for path in named if beneath(path, self._granted)}
        self._changed_meanwhile = [path for path in self._states if self._is_newer(path)]

    def changed(self) -> list[str]:
        """The files and memory sections that are no longer as the rehearsal found them."""
        changed = {path for path, state in self._states.items() if not _has_state(path, state)}
        if before := self._memory:
            now = self._registry.memory.read()
            changed |= {
                f"section:{path}"
                for path in self._sections
                if section_text(before.get(path)) != section_text(now.get(path))
            }
        return sorted(changed.union(self._changed_meanwhile))

    def _is_newer(self, path: str) -> bool:
        with suppress(OSError):
            status = os.lstat(path)
            return not stat.S_ISDIR(status.st_mode) and status.st_ctime_ns > self._started
        return False


def _state(path: str, *, hashed: bool) -> object:
    """A folder's names, or a file's hash. Where there may be very many files, a file's status instead."""
    try:
        status = os.lstat(path)
        if stat.S_ISDIR(status.st_mode):
            return frozenset(os.listdir(path))
        return file_state(path) if hashed else (status.st_ino, status.st_size, status.st_ctime_ns)
    except OSError:
        return None


def _has_state(path: str, state: object) -> bool:
    return _state(path, hashed=not isinstance(state, tuple)) == state
