"""Which forged tools one conversation is offered, since a model call has room for only a few."""

from collections.abc import Iterable
from threading import Lock

from rbforge_core.tools.offering.offers import Offer
from rbforge_core.tools.offering.toolbox import Toolbox


class ToolSelection:
    """What the conversation forged, found or called comes first, then what suits its request best."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._lock = Lock()
        self._preferred: list[str] = []
        self._ranked: list[str] = []
        self._ranked_for: object = None

    def prefer(self, names: Iterable[str]) -> None:
        with self._lock:
            self._preferred = list(dict.fromkeys((*names, *self._preferred)))[: self._limit]

    def offers(self, toolbox: Toolbox, request: str) -> list[Offer]:
        """Sorted by name, so that the same tools make the same prompt."""
        with self._lock:
            # Every forge and decision rewrites the memory file, so one stat says whether to rank again.
            situation = (toolbox.registry.memory.stamp(), request, toolbox.reserved)
            if situation != self._ranked_for:
                self._ranked = [offer.name for offer in toolbox.forged(request, self._limit)]
                self._ranked_for = situation
            names = dict.fromkeys((*self._preferred, *self._ranked))
        # The ledger is still asked each time, because an approval can expire.
        active = list(filter(None, map(toolbox.offer, names)))
        return sorted(active[: self._limit], key=lambda offer: offer.name)
