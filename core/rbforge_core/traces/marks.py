"""A step's verdict and flags packed into one byte, so that a long trace's marks fit in memory."""

from collections.abc import Callable

from rbforge_core.agent.payloads import (
    EndPayload,
    OutputPayload,
    VerdictPayload,
    object_of,
)
from rbforge_core.traces.records import RecordedCalls, TraceRecord, repairs_of

# The low three bits hold the verdict; a step without one has NONE.
NONE, EXECUTE, RETRY, TOOL_ERROR, BLOCKED, FATAL, BAD_LINE = range(7)
VERDICT = 7
RESCUED, FAILED, ALERT, FORGED, DONE = 8, 16, 32, 64, 128

OF_ACTION = {
    "execute": EXECUTE,
    "retry": RETRY,
    "tool_error": TOOL_ERROR,
    "step_blocked": BLOCKED,
    "fatal": FATAL,
}
_OF_FORGE_ROW = {
    "rejected": BLOCKED,
    "failed": FAILED,
    "registered": FORGED,
    "tool_registered": FORGED,
    "review_queued": FORGED,
}


def is_intervention(mark: int) -> bool:
    """A reply was kept from running, the security sense fired, or a line cannot be read."""
    return mark & VERDICT > EXECUTE or bool(mark & ALERT)


def is_problem(mark: int) -> bool:
    """The step was kept from running, or it ran and failed."""
    return mark & VERDICT > EXECUTE or bool(mark & FAILED)


def _verdict(code: int) -> Callable[[int], bool]:
    return lambda mark: mark & VERDICT == code


def _flag(bit: int) -> Callable[[int], bool]:
    return lambda mark: bool(mark & bit)


WORDS: dict[str, Callable[[int], bool]] = {
    "intervention": is_intervention,
    "execute": _verdict(EXECUTE),
    "retry": _verdict(RETRY),
    "tool_error": _verdict(TOOL_ERROR),
    "blocked": _verdict(BLOCKED),
    "fatal": _verdict(FATAL),
    "bad": _verdict(BAD_LINE),
    "rescued": _flag(RESCUED),
    "failed": _flag(FAILED),
    "alert": _flag(ALERT),
    "forged": _flag(FORGED),
    "done": _flag(DONE),
}
"""The words that a filter takes for marks."""

INTERVENTIONS = bytes(map(is_intervention, range(256)))
"""For `bytes.translate`: 1 where a mark is an intervention."""


def mark_of(record: TraceRecord) -> int:
    """What one record adds to its step's mark."""
    if record.kind == "forge":
        failed = object_of(record.body.get("payload")).get("ok") is False
        return _OF_FORGE_ROW.get(record.type, NONE) | (FAILED if failed else 0)
    match data := record.data:
        case VerdictPayload():
            rescued = repairs_of(data) or any(name != "native" for name in data.syntaxes)
            return OF_ACTION.get(data.action, NONE) | (RESCUED if rescued else 0)
        case OutputPayload():
            flags = (FAILED if not data.ok else 0) | (ALERT if data.alert else 0)
            return flags | (FORGED if data.ok and data.name == "forge_tool" else 0)
        case EndPayload(reason="done") | RecordedCalls(done=True):
            return DONE
    return 0
