"""Stopping a running call when its tool is revoked, by this process or any other."""

import time
from contextlib import suppress
from threading import Event

from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import RBForgeError
from rbforge_core.tools.runs.permits import Permit
from rbforge_core.tools.versions.records import Decision
from rbforge_core.tools.versions.registry import Registry

_LOOK_SECONDS = 0.2


class RevocationWatch:
    """Looks in the ledger when it is asked, but not so often that a short run would pay for it."""

    def __init__(self, registry: Registry, permit: Permit) -> None:
        self.found: Decision | None = None
        self._registry, self._permit = registry, permit
        self._since = timestamp()
        self._looked = time.monotonic()

    def is_revoked(self) -> bool:
        if not self.found and time.monotonic() - self._looked > _LOOK_SECONDS:
            # A ledger that cannot be read at this moment is tried again at the next look.
            with suppress(RBForgeError, OSError):
                self._registry.refresh()
            with suppress(RBForgeError, OSError):
                decisions = self._registry.decisions(self._permit.proposal.name)
                self.found = next(filter(self._stops_the_call, decisions), None)
            self._looked = time.monotonic()
        return self.found is not None

    def _stops_the_call(self, decision: Decision) -> bool:
        permit = self._permit
        if decision.kind not in ("revoked", "removed", "suspended"):
            return False
        if decision.kind == "suspended" and decision.number != permit.number:
            return False
        if permit.kind.needs_admission and permit.decision_id is not None:
            # Of any version: the call may have outlasted its own, and the person means the tool.
            if decision.number != permit.number:
                return decision.id > permit.decision_id and decision.at >= self._since
        elif decision.number != permit.number:
            return False
        return decision.at >= self._since if permit.decision_id is None else decision.id > permit.decision_id


class StopSignal(Event):
    """Set once the caller cancels or the tool is revoked. Poll `is_set`, since `wait` sees neither."""

    def __init__(self, watch: RevocationWatch, cancel: Event | None) -> None:
        super().__init__()
        self._watch, self._cancel = watch, cancel

    def is_set(self) -> bool:
        return super().is_set() or bool(self._cancel and self._cancel.is_set()) or self._watch.is_revoked()
