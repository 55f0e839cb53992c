"""An MCP client as a conversation."""

import logging
import re
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count
from threading import Lock

from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError
from rbforge_core.base.listed_names import listed_name
from rbforge_core.base.visible import visible
from rbforge_core.conversations.held import try_lock
from rbforge_core.conversations.recording import ConversationLog, ConversationName
from rbforge_core.conversations.records import MCP_HOST, CallOutcome
from rbforge_core.hosts.call_tracker import CallTracker, ReportedCall
from rbforge_core.tools.versions.records import Origin
from rbforge_core.tools.versions.registry import Registry

_log = logging.getLogger(__name__)

Answer = tuple[Json, bool]
"""What a call gave, and whether that is a failure."""


class ClientConversation:
    """Blocking and thread-safe."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._tracker: CallTracker | None = None
        self._claim = ExitStack()
        self._lock = Lock()

    def call(
        self, client: str, call: ReportedCall, is_wanted: Callable[[], bool], run: Callable[[Origin], Answer]
    ) -> Answer:
        """Pass `call` through the gate, `run` it, and record its answer."""
        try:
            if origin := self._gated_by_hook(call):
                return run(origin)
            tracker = self._tracker_for(client)
        except (RBForgeError, OSError) as error:
            return {"ok": False, "error": str(error)}, True
        number, refusal = tracker.log.gate(call.tool, call.arguments, is_wanted=is_wanted)
        if refusal:
            return {"ok": False, "error": refusal}, True
        answer, failed = run(Origin(conversation=tracker.log.conversation_id, call=number))
        tracker.finish(call._replace(result=answer, failed=not answer.get("ok", not failed)), number)
        return answer, failed

    def _gated_by_hook(self, call: ReportedCall) -> Origin | None:
        """Claude Code tells its hook and its servers the same id, so its calls stay in one conversation."""
        row = self._registry.ledger.conversations.call_with_key(call.key, None) if call.key else None
        if (
            row
            and row.outcome == CallOutcome.RUNNING
            and row.tool.endswith(f"__{listed_name(call.tool)}")
            and not row.run_id
        ):
            return Origin(conversation=row.conversation_id, call=row.number)
        return None

    def _tracker_for(self, client: str) -> CallTracker:
        with self._lock:
            if not self._tracker:
                name = ConversationName(self._claim_id(client), MCP_HOST, client)
                log = ConversationLog(lambda: self._registry.ledger.db, name, _warn)
                log.begin_turn()
                self._tracker = CallTracker(log)
            return self._tracker

    def _claim_id(self, client: str) -> str:
        """The first id for this client that no live server has. So a pause outlasts a restart."""
        stem = "mcp-" + (re.sub(r"[^a-z0-9]+", "-", client.lower())[:40].strip("-") or "client")
        locks = self._registry.ledger.path.with_name("clients")
        ids = (stem if number == 1 else f"{stem}.{number}" for number in count(1))
        return next(one for one in ids if self._claim.enter_context(try_lock(locks / f"{one}.lock")))


def _warn(problem: str) -> None:
    _log.warning("%s", visible(problem, width=600))
