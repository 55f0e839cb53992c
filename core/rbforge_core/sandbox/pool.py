"""Where children come from: one fork server for each setup, and a few confined spares."""

import os
from collections.abc import Sequence
from contextlib import suppress

from rbforge_core.sandbox._inside.wire import Policy, ServerSetup
from rbforge_core.sandbox.launcher import ChildProcess, ForkedChild, ForkServerClient, fork_lock

_MOST_SPARES = 3
_Paths = tuple[tuple[str, ...], tuple[str, ...]]


class ChildPool:
    """Thread-safe. After a fork it starts afresh, since the server belongs to the parent."""

    def __init__(self, *, fork: bool) -> None:
        self._forks = fork and hasattr(os, "fork")
        self._owner = os.getpid()
        self._servers: dict[ServerSetup, ForkServerClient] = {}
        # By the paths that they are granted, the least recently made first.
        self._spares: dict[_Paths, tuple[ServerSetup, Policy, ForkedChild]] = {}
        self._taken = 0

    def take(self, setup: ServerSetup, policy: Policy, unnamed: Sequence[int] = ()) -> ChildProcess:
        if not self._forks:
            from rbforge_core.sandbox.piped import PipedChild

            return PipedChild(setup, policy)
        with fork_lock:
            self._check_owner()
            self._taken += 1
            if self._has_spare(setup, policy):
                child = self._spares.pop((policy.read, policy.write))[2]
                if child.is_alive():
                    return child
                child.close()
            try:
                return self._server(setup).start_child(policy, unnamed)
            except ConnectionError:
                self._servers.pop(setup).close()
                return self._server(setup).start_child(policy, unnamed)

    def start(self, setup: ServerSetup) -> None:
        """Start the server only. If that fails, the first call tries again and reports it."""
        with fork_lock, suppress(OSError):
            self._check_owner()
            if self._forks:
                self._server(setup)

    def refill(self, setup: ServerSetup, policy: Policy, *, eager: bool = False) -> None:
        """Start a spare without waiting for it. Unless `eager`, only a second call makes that worthwhile."""
        with fork_lock:
            self._check_owner()
            wanted = self._forks and (eager or self._taken > 1)
            if wanted and not self._has_spare(setup, policy):
                self._drop_spare(paths := (policy.read, policy.write))
                if len(self._spares) == _MOST_SPARES:
                    self._drop_spare(next(iter(self._spares)))
                # If the server has gone, the next call starts another and reports any failure.
                with suppress(OSError):
                    self._spares[paths] = (setup, policy, self._server(setup).start_child(policy, spare=True))

    def close(self) -> None:
        """End every child, and wait until the scratch folders are gone."""
        with fork_lock:
            self._check_owner()
            for paths in list(self._spares):
                self._drop_spare(paths)
            while self._servers:
                self._servers.popitem()[1].close()

    def _server(self, setup: ServerSetup) -> ForkServerClient:
        if setup not in self._servers:
            self._servers[setup] = ForkServerClient(setup)
        return self._servers[setup]

    def _has_spare(self, setup: ServerSetup, policy: Policy) -> bool:
        spare = self._spares.get((policy.read, policy.write))
        return spare is not None and spare[:2] == (setup, policy)

    def _drop_spare(self, paths: _Paths) -> None:
        if spare := self._spares.pop(paths, None):
            spare[2].close()

    def _check_owner(self) -> None:
        if self._owner != os.getpid():
            self._owner, self._servers, self._spares, self._taken = os.getpid(), {}, {}, 0
