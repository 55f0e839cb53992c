"""Which tools the server offers, a page at a time, and whether that has changed."""

import logging
import time
from threading import Lock
from typing import Any

from mcp import types

from rbforge_core.base.errors import RBForgeError, error_text
from rbforge_core.base.listed_names import listed_name
from rbforge_core.base.visible import visible
from rbforge_core.hosts.mcp import stances
from rbforge_core.hosts.mcp.annotations import annotations_of
from rbforge_core.hosts.mcp.results import LARGEST_MESSAGE, message_size
from rbforge_core.sandbox import Grant
from rbforge_core.tools.offering.offers import BUILT_INS, Offer
from rbforge_core.tools.offering.portable import portable
from rbforge_core.tools.offering.toolbox import Toolbox
from rbforge_core.tools.versions.records import State, Tool

# Large, because some clients read only the first page.
PAGE = 1000
# Every run changes the ledger, so rescanning it is limited to this share of the time.
_LOOKING_SHARE = 0.02

OWN_OFFERS = {offer.name: offer for offer in (*BUILT_INS, *stances.OFFERS)}
_log = logging.getLogger(__name__)


class ToolCatalog:
    """Blocking and thread-safe."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self._registry = toolbox.registry
        self._lock = Lock()
        self._last_seen: set[tuple[str, str, int | None]] = set()
        self._token: object = None
        self._stamp: str | None = None
        self._rest_until = 0.0
        self._trouble = ""

    def page(self, after: str | None) -> types.ListToolsResult:
        """The cursor is a name, so a tool forged or revoked between pages displaces no other."""
        tools = [] if after else [_listed(offer, Grant()) for offer in OWN_OFFERS.values()]
        room, cursor = LARGEST_MESSAGE - sum(map(message_size, tools)), None
        try:
            names = [tool.name for tool in self._offered() if tool.name > (after or "")]
            for index, name in enumerate(names):
                entry = [_listed(*found)] if (found := self._toolbox.offer_and_grant(name)) else []
                room -= sum(map(message_size, entry))
                if index == PAGE or (index and room < 0):
                    cursor = names[index - 1]
                    break
                tools += entry
        except (RBForgeError, OSError) as error:
            # The built-ins stay listed, and a call to one gives the cause.
            self._report(error)
        return types.ListToolsResult(tools=tools, next_cursor=cursor)

    def document(self) -> dict[str, Any]:
        """The registry resource. Text that nobody has approved is not put before a model."""
        shown = ("name", "version", "digest", "category", "description")
        active = (tool.to_dict() for tool in self._offered(checked=True))
        return {"version": 1, "tools": [{key: tool[key] for key in shown} for tool in active]}

    def changed(self) -> bool:
        """Whether the list differs from the last time that this was asked. Cheap when it does not."""
        with self._lock:
            try:
                return self._look()
            except (RBForgeError, OSError) as error:
                self._report(error)
                return False

    def _look(self) -> bool:
        start, stamp, token = time.monotonic(), self._registry.memory.stamp(), self._registry.change_token()
        if token == self._token or (stamp == self._stamp and start < self._rest_until):
            return False
        before = self._last_seen
        # A new decision may change the grant, and with it the tool's annotations.
        self._last_seen = {(tool.name, tool.digest, tool.decision_id) for tool in self._offered()}
        self._token, self._stamp = token, stamp
        self._rest_until = start + min((time.monotonic() - start) / _LOOKING_SHARE, 5)
        return self._last_seen != before

    def _offered(self, *, checked: bool = False) -> list[Tool]:
        return [
            tool
            for tool in self._registry.tools(checked=checked)
            if tool.state in (State.ACTIVE, State.UNCHECKED) and tool.name not in OWN_OFFERS
        ]

    def _report(self, error: Exception) -> None:
        if str(error) != self._trouble:
            self._trouble = str(error)
            _log.warning("rbforge mcp: the registry cannot be read: %s", visible(error_text(error)))


def _listed(offer: Offer, grant: Grant) -> types.Tool:
    name, plain = listed_name(offer.name), portable(offer)
    note = "" if name == offer.name else f"\n\nIts full name is {offer.name}."
    return types.Tool(
        name=name,
        description=plain.description + note,
        input_schema=plain.schema,
        annotations=annotations_of(offer, grant),
    )
