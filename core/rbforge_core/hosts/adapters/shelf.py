"""Which forged tools one conversation is offered, since a model call has room for only a few."""

from collections.abc import Iterable
from threading import Lock

from rbforge_core.tools.offering.offers import Offer
from rbforge_core.tools.offering.toolbox import Toolbox


class Shelf:
    """What the conversation forged, found or called comes first, then what suits its request best."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._lock = Lock()
        self._wanted: list[str] = []
        self._suited: list[str] = []
        self._suited_for: object = None

    def want(self, names: Iterable[str]) -> None:
        with self._lock:
            self._wanted = list(dict.fromkeys((*names, *self._wanted)))[: self._room]

    def offers(self, toolbox: Toolbox, request: str) -> list[Offer]:
        """By name, so that the same tools make the same prompt."""
        with self._lock:
            # Every forge and decision rewrites the memory file, so one stat says whether to rank again.
            situation = (toolbox.registry.memory.stamp(), request, toolbox.reserved)
            if situation != self._suited_for:
                self._suited = [offer.name for offer in toolbox.forged(request, self._room)]
                self._suited_for = situation
            names = dict.fromkeys((*self._wanted, *self._suited))
        # The ledger is asked each time all the same, because an approval can expire.
        active = list(filter(None, map(toolbox.offer, names)))
        return sorted(active[: self._room], key=lambda offer: offer.name)
