"""The gate and the record of calls for loops in other languages, which ask through `pipe.py`."""

import os
import warnings
from concurrent.futures import Future, wait
from functools import cache
from threading import Event, Thread
from typing import NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.conversations.recording import ConversationLog, ConversationName
from rbforge_core.hosts.call_tracker import CallTracker, ReportedCall
from rbforge_core.hosts.ledgers import database_for

# Every host shares the pipe, so a held call is asked about again and again, and never waited for here.
_REPLY_WITHIN_SECONDS = 0.01


class _OpenGate(NamedTuple):
    refusal: Future[str]
    cancel: Event


class PipeConversations:
    def __init__(self) -> None:
        self._trackers: dict[tuple[str, str], CallTracker] = {}
        self._gates: dict[str, _OpenGate] = {}

    def tracker(self, conversation: Json) -> CallTracker:
        """`conversation` has `id`, `memory` and, to show in the list, `host`."""
        if not all(isinstance(conversation.get(key), str) and conversation[key] for key in ("id", "memory")):
            raise InputError("conversation needs an id and the path of a memory file, both as text")
        key = conversation_id, memory = conversation["id"], conversation["memory"]
        if key not in self._trackers:
            name = ConversationName(conversation_id, str(conversation.get("host") or "Node"))
            database = cache(lambda: database_for(memory, conversation_id))
            self._trackers[key] = CallTracker(ConversationLog(database, name, warnings.warn))
        return self._trackers[key]

    def forget(self, conversation: Json) -> None:
        self._trackers.pop((str(conversation.get("id")), str(conversation.get("memory"))), None)

    def gate(self, fields: Json) -> Json:
        """Gives `refusal`, which is empty if the call may run, or else a `ticket` to ask `wait` about."""
        log, call = self.tracker(fields.get("conversation", {})).log, reported_call(fields.get("call"))
        gate, ticket = _OpenGate(Future(), Event()), os.urandom(8).hex()
        longest_wait = (lambda: float(fields["seconds"])) if "seconds" in fields else None

        def ask() -> None:
            try:
                answer = log.gate(
                    call.tool,
                    call.arguments,
                    key=call.key,
                    is_wanted=lambda: not gate.cancel.is_set(),
                    longest_wait=longest_wait,
                )
                gate.refusal.set_result(answer.refusal)
            except Exception as error:
                gate.refusal.set_result(f"the call was denied because the gate failed: {error}")

        self._gates[ticket] = gate
        # A daemon, so that the process still ends with its input. Its held calls then leave the queue.
        Thread(target=ask, name="gate", daemon=True).start()
        return self.wait({"ticket": ticket})

    def wait(self, fields: Json) -> Json:
        """Answers as `gate` does. With `cancel`, the call leaves the queue."""
        ticket = fields.get("ticket", "")
        if not (gate := self._gates.get(ticket)):
            raise InputError("no call waits under that ticket; the process may have been started again")
        if fields.get("cancel"):
            gate.cancel.set()
        if not wait([gate.refusal], _REPLY_WITHIN_SECONDS).done:
            return {"ticket": ticket}
        return {"refusal": self._gates.pop(ticket).refusal.result()}

    def report(self, fields: Json) -> Json:
        self.tracker(fields.get("conversation", {})).finish(reported_call(fields.get("call")))
        return {}


def reported_call(sent: object) -> ReportedCall:
    if not isinstance(sent, dict) or not isinstance(sent.get("tool"), str) or not sent["tool"]:
        raise InputError("a call must be an object whose tool is a name")
    seconds = sent.get("seconds")
    return ReportedCall(
        result=sent.get("result"),
        failed=bool(sent.get("failed")),
        seconds=seconds if type(seconds) in (int, float) else None,
        tool=sent["tool"],
        arguments=sent.get("arguments"),
        key=None if sent.get("id") is None else str(sent["id"]),
    )
