"""The calls of a conversation that lives in this process, until a strand event has read their results."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from threading import Lock
from typing import NamedTuple

from rbforge_core.conversations.recording import ConversationLog
from rbforge_core.strand.host import StanceHost
from rbforge_core.strand.security import Passage, scan

# A host that takes no stances never asks for these.
_MOST_UNREAD = 1000


class ReportedCall(NamedTuple):
    """What one tool call gave the model. `key` is the host's id for it. Without `tool`, it is not listed."""

    result: object
    failed: bool | None = None
    seconds: float | None = None
    tool: str = ""
    arguments: object = None
    key: str | None = None


class _UnreadCall(NamedTuple):
    number: int | None
    tool: str
    key: str | None
    alerted: bool


class CallTracker:
    """A framework may report a call when it ends, with the next model call, or both. It is recorded once."""

    def __init__(self, log: ConversationLog) -> None:
        self.log = log
        self._unread: deque[_UnreadCall] = deque(maxlen=_MOST_UNREAD)
        self._lock = Lock()

    def finish(self, call: ReportedCall, number: int | None = None) -> None:
        number = number or self.log.number_of(call.tool, call.arguments, call.key)
        passage = next(iter(scan([call.result])), None)
        self.log.finish(number, call.result, failed=call.failed, seconds=call.seconds, passage=passage)
        with self._lock:
            self._unread.append(_UnreadCall(number, call.tool, call.key, passage is not None))

    def raise_alert(self, passages: Sequence[Passage]) -> None:
        """For text that was scanned apart from any call. An alert that names its call is left in place."""
        with self._lock:
            alerted = any(one.alerted for one in self._unread)
        if passages and not alerted:
            self.log.raise_alert(passages[0])

    def before_model_call(self, results: Iterable[ReportedCall]) -> Callable[[StanceHost], None]:
        """Record those of `results` that are new. Call what this returns once the host has taken its turn."""
        with self._lock:
            known = list(self._unread)
        for call in results:
            same = (one for one in known if one.tool == call.tool and one.key in (call.key, None))
            if found := next(same, None):
                known.remove(found)
            elif call.tool:
                self.finish(call)
        with self._lock:
            read = list(self._unread)
            self._unread.clear()
        numbers, alerted = [one.number for one in read], any(one.alerted for one in read)
        return lambda host: self.log.note_turn(host, numbers, alerted=alerted)
