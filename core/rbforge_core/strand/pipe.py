"""A StanceHost behind JSON lines, for loops in other languages: one request a line, one reply a line."""

from collections.abc import Callable, Iterator
from typing import Any

from rbforge_core.base.data import parse_json
from rbforge_core.base.errors import InputError, RBForgeError, os_cause
from rbforge_core.base.files import read_lines
from rbforge_core.base.limits import Limit
from rbforge_core.strand.canonical import Json
from rbforge_core.strand.errors import LogError, error_object
from rbforge_core.strand.host import StanceHost

PROTOCOL = 1
_KINDS: dict[str, tuple[type | tuple[type, ...], str]] = {
    "tool_texts": (list, "a list"),
    "footer": (bool, "true or false"),
    "tool_fail": (bool, "true or false"),
    "tool_latency": ((int, float), "a number"),
    "elapsed_hours": ((int, float), "a number"),
    "inputs": (dict, "an object"),
    "senses": (dict, "an object"),
    "src": (str, "text"),
    "link": (str, "text"),
    "head": (str, "text"),
}


def replies(host: StanceHost) -> Iterator[Json]:
    """One reply for each request on standard input, in order. A bad request costs only its own reply."""
    for number, line in read_lines("-", Limit.ARGUMENTS):
        request: Any = None
        try:
            if isinstance(line, InputError):
                raise line
            request = parse_json(line, f"line {number}")
            reply = {"result": _answer(host, request)}
        except RBForgeError as error:
            reply = error_object(error)
        except OSError as error:
            reply = error_object(LogError(os_cause(error)))
        yield {"protocol": PROTOCOL, "id": request.get("id") if isinstance(request, dict) else None, **reply}


def _answer(host: StanceHost, request: object) -> Json:
    if not isinstance(request, dict) or not isinstance(op := request.get("op"), str) or op not in _OPERATIONS:
        raise InputError(f"a request must be an object whose op is one of {', '.join(_OPERATIONS)}")
    operation, known = _OPERATIONS[op]
    fields = {key: value for key, value in request.items() if key not in ("op", "id") and value is not None}
    for key, value in fields.items():
        if key not in known:
            raise InputError(f"{op} takes no {key!r:.60}; it takes {', '.join(known) or 'nothing'}")
        if not isinstance(value, _KINDS[key][0]):
            raise InputError(f"{key} must be {_KINDS[key][1]}")
    return operation(host, fields)


def _turn(host: StanceHost, fields: Json) -> Json:
    inputs = fields.pop("inputs", {})
    if taken := inputs.keys() & {
        "self",
        "tool_texts",
        "footer",
        "tool_fail",
        "tool_latency",
        "senses",
        "link",
    }:
        raise InputError(f"turn cannot send an input named {min(taken)}; use the event op")
    return _taken(host, host.turn(**inputs | fields))


def _event(host: StanceHost, fields: Json) -> Json:
    footer = fields.pop("footer", False)
    return _taken(host, host.block(host.event(**fields), footer=footer))


def _taken(host: StanceHost, block: str) -> Json:
    passages = [{"text": of.text, "rule": of.rule, "why": of.why} for of in host.passages]
    return {
        "block": block,
        "stance": host.last,
        "event": host.events,
        "head": host.head,
        "passages": passages,
    }


def _status(host: StanceHost, _fields: Json) -> Json:
    return {"status": host.status(), "event": host.events, "head": host.head}


_EVENT_FIELDS = ("inputs", "senses", "src", "elapsed_hours", "link", "footer")
_OPERATIONS: dict[str, tuple[Callable[[StanceHost, Json], Json], tuple[str, ...]]] = {
    "turn": (_turn, ("tool_texts", "tool_fail", "tool_latency", *_EVENT_FIELDS)),
    "event": (_event, _EVENT_FIELDS),
    "status": (_status, ()),
    "verify": (lambda host, fields: host.verify(**fields), ("head",)),
    "receipts": (lambda host, _fields: host.receipts(), ()),
}
