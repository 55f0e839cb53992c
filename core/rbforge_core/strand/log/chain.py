"""What can be checked without an engine: form, the hash chain, numbering, controls and checkpoints."""

import re
from datetime import date
from typing import Any, NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.base.limits import Limit
from rbforge_core.strand.canonical import canon, digest, parse, sha256, without
from rbforge_core.strand.engine.events import source_kind
from rbforge_core.strand.errors import DivergenceError

# The status that each control needs (None: any but retired), and the one that it leaves (None: the same).
CONTROLS = {
    "pause": ("active", "paused"),
    "resume": ("paused", "active"),
    "retire": (None, "retired"),
    "erase": (None, None),
}
CHECKPOINT_OPENING = b'{"checkpoint":'
_KEYS = {
    "checkpoint": frozenset({"checkpoint", "prev", "stance", "state"}),
    "control": frozenset({"at", "by", "control", "prev", "reason"}),
    "event": frozenset({"inputs", "n", "prev", "stance", "state"}),
}
_TIME = r"[0-9]{4}(-[0-9]{2}){2}T([01][0-9]|2[0-3]):[0-5][0-9]:([0-5][0-9]|60)(\.[0-9]{1,9})?(Z|\+00:00)"


class Position(NamedTuple):
    """A strand's head, event count and status after a line. `digests` is an event's stance and state."""

    head: str
    events: int = 0
    status: str = "active"
    digests: tuple[Any, Any] | None = None


class CheckedLine(NamedTuple):
    """A line after the header. `unknown` names a key or a kind of line that a newer engine wrote."""

    kind: str
    record: Json
    position: Position
    unknown: str | None = None


def kind_of(record: Json) -> str:
    if "inputs" in record and "n" in record:
        return "event"
    return "checkpoint" if "checkpoint" in record else "control" if "control" in record else "unknown"


def read_json(text: bytes, fault: str = "not JSON") -> Any:
    try:
        # Looking the limit up costs more than most lines take to parse.
        if len(text) > 1024:
            Limit.LOG_LINE.check(len(text), "the line")
        return parse(text)
    except ValueError as error:
        raise DivergenceError(f"{fault}: {error}") from None


def read_record(text: bytes) -> Json:
    record = read_json(text)
    if not isinstance(record, dict):
        raise DivergenceError("not JSON: a line must be an object")
    if canon(record).encode() != text:
        raise DivergenceError("not canonical JSON")
    return record


def check_prev(record: Json, head: str) -> None:
    if record.get("prev") != head:
        raise DivergenceError(f"prev is not the sha256 of the line before ({head})")


def after_event(text: bytes, record: Json) -> Position:
    """The position after an event, which needs no earlier line."""
    if type(record["n"]) is not int or record["n"] < 1:
        raise DivergenceError("n is not a count")
    return Position(sha256(text), record["n"], "active", (record.get("stance"), record.get("state")))


def check_line(position: Position, text: bytes) -> CheckedLine:
    """The line that follows `position`. DivergenceError says why it cannot."""
    record = read_record(text)
    check_prev(record, position.head)
    kind = kind_of(record)
    unknown = None if record.keys() == _KEYS.get(kind) else _unknown_key(kind, record)
    if kind == "event":
        if type(record["n"]) is not int or record["n"] != position.events + 1:
            raise DivergenceError(f"n is not {position.events + 1}")
        if position.status != "active":
            raise DivergenceError(f"an event while the strand is {position.status}")
        return CheckedLine(kind, record, after_event(text, record), unknown)
    status = position.status
    if kind == "checkpoint":
        _check_checkpoint(position, record)
    elif kind == "control":
        if fault := control_fault(record) or transition_fault(status, record["control"]):
            raise DivergenceError(f"control line: {fault}")
        status = CONTROLS[record["control"]][1] or status
    return CheckedLine(kind, record, Position(sha256(text), position.events, status), unknown)


def control_fault(record: Json) -> str | None:
    control, reason, at = record.get("control"), record.get("reason"), record.get("at")
    if not isinstance(control, str) or control not in CONTROLS:
        return f"the control must be one of {', '.join(CONTROLS)}"
    if source_kind(record.get("by")) not in ("human", "env"):
        return "by must be human[:id] or env[:id]"
    if not isinstance(reason, str) or not 1 <= len(reason) <= 500:
        return "the reason must have 1 to 500 characters"
    if not isinstance(at, str) or not _is_time(at):
        return "at must be a UTC time such as 2026-01-31T09:30:00Z"
    return None


def _is_time(text: str) -> bool:
    try:
        date.fromisoformat(text[:10])
    except ValueError:
        return False
    return bool(re.fullmatch(_TIME, text))


def transition_fault(status: str, control: str) -> str | None:
    if status == "retired" or CONTROLS[control][0] not in (None, status):
        return f"cannot {control} a strand that is {status}"
    return None


def _unknown_key(kind: str, record: Json) -> str:
    """The key that makes a line unsupported. A line that is merely damaged diverges instead."""
    if any(_is_misspelt(record, keys) for keys in _KEYS.values()):
        raise DivergenceError("the line differs: a key is misspelt")
    extra = sorted(record.keys() - _KEYS.get(kind, _KEYS["event"]))
    if not extra:
        raise DivergenceError("the line differs: a key is missing")
    return extra[0]


def _is_misspelt(record: Json, keys: frozenset[str]) -> bool:
    extra, missing = record.keys() - keys, keys - record.keys()
    if len(extra) != 1 or len(missing) != 1:
        return False
    found, wanted = extra.pop(), min(missing)
    return len(found) == len(wanted) and sum(map(str.__ne__, found, wanted)) == 1


def _check_checkpoint(position: Position, record: Json) -> None:
    if (
        not position.digests
        or type(record["checkpoint"]) is not int
        or record["checkpoint"] != position.events
    ):
        raise DivergenceError("a checkpoint must directly follow its event")
    stance, state = record.get("stance"), record.get("state")
    if not (
        isinstance(stance, dict)
        and isinstance(state, dict)
        and digest(without(stance, "deviation", "glyph", "glyph_why")) == position.digests[0]
        and digest(without(state, "digest")) == state.get("digest") == position.digests[1]
    ):
        raise DivergenceError("the checkpoint's state or stance differs from the replay")
