"""StanceHosts behind JSON lines, for loops in other languages: one request a line, one reply a line."""

import re
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from rbforge_core.base.data import Json, parse_json
from rbforge_core.base.errors import InputError, RBForgeError, os_cause
from rbforge_core.base.files import read_lines
from rbforge_core.base.limits import Limit
from rbforge_core.hosts import alerts
from rbforge_core.hosts.call_tracker import CallTracker
from rbforge_core.hosts.pipe_calls import PipeConversations, reported_call
from rbforge_core.strand.errors import LogError, error_object
from rbforge_core.strand.host import StanceHost
from rbforge_core.strand.security import Passage, scan

PROTOCOL = 1
_KINDS: dict[str, tuple[type | tuple[type, ...], str]] = {
    **dict.fromkeys(("footer", "tool_fail", "cancel"), (bool, "true or false")),
    **dict.fromkeys(("tool_latency", "elapsed_hours", "seconds"), ((int, float), "a number")),
    **dict.fromkeys(("seed", "checkpoint_every"), (int, "a whole number")),
    **dict.fromkeys(("inputs", "senses", "host", "labels", "conversation", "call"), (dict, "an object")),
    **dict.fromkeys(
        ("src", "link", "head", "project", "key", "strand", "state", "name", "clock", "ticket"), (str, "text")
    ),
    **dict.fromkeys(("tool_texts", "calls"), (list, "a list")),
    "persona": ((str, dict), "a path or an object"),
}
_PATHS = ("project", "persona", "strand", "state")
_NO_PATH = re.compile("[\\x00\\ud800-\\udfff]")
_SETTINGS = ("key", "persona", "seed", "strand", "state", "name", "clock", "labels", "checkpoint_every")
_EVENT_FIELDS = ("host", "inputs", "senses", "src", "elapsed_hours", "link", "footer")
_NOT_INPUTS = frozenset({"self", "tool_texts", "footer", "tool_fail", "tool_latency", "senses", "link"})


def replies(host: StanceHost) -> Iterator[Json]:
    """One reply for each request on standard input, in order. A bad request costs only its own reply."""
    hosts = _StanceHosts(host)
    for number, line in read_lines("-", Limit.ARGUMENTS):
        request: Any = None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                if isinstance(line, InputError):
                    raise line
                request = parse_json(line, f"line {number}")
                reply: Json = {"result": _answer(hosts, request)}
            except RBForgeError as error:
                reply = error_object(error)
            except OSError as error:
                reply = error_object(LogError(os_cause(error)))
        if caught:
            reply["warnings"] = [str(warning.message) for warning in caught]
        yield {"protocol": PROTOCOL, "id": request.get("id") if isinstance(request, dict) else None, **reply}


class _StanceHosts:
    """The command line's host, and one for each key that requests have named."""

    def __init__(self, default: StanceHost) -> None:
        self._default = default
        self._named: dict[str, StanceHost] = {}
        self.conversations = PipeConversations()

    def take(self, fields: Json) -> StanceHost:
        """Removes `host` from `fields`. It carries its settings each time, so a new process can go on."""
        if "host" not in fields:
            return self._default
        settings = _checked(fields.pop("host"), "host", _SETTINGS)
        if (key := settings.pop("key", None)) is None:
            raise InputError("host needs a key, which names it in later requests")
        if key not in self._named:
            self._named[key] = StanceHost(**settings)
        return self._named[key]

    def close(self, fields: Json) -> Json:
        self.conversations.forget(fields.get("conversation", {}))
        return {"closed": self._named.pop(fields.get("key", ""), None) is not None}


def _answer(hosts: _StanceHosts, request: object) -> Json:
    if not isinstance(request, dict) or not isinstance(op := request.get("op"), str) or op not in _OPERATIONS:
        raise InputError(f"a request must be an object whose op is one of {', '.join(_OPERATIONS)}")
    operation, known = _OPERATIONS[op]
    return operation(hosts, _checked(request | {"op": None, "id": None}, op, known))


def _checked(given: Json, owner: str, known: Collection[str]) -> Json:
    fields = {key: value for key, value in given.items() if value is not None}
    for key, value in fields.items():
        if key not in known:
            raise InputError(f"{owner} takes no {key!r:.60}; it takes {', '.join(known)}")
        if not isinstance(value, _KINDS[key][0]):
            raise InputError(f"{key} must be {_KINDS[key][1]}")
        # Standard input holds the requests, so "-" cannot stand for it.
        if key in _PATHS and isinstance(value, str) and (value in ("", "-") or _NO_PATH.search(value)):
            raise InputError(f"{key} must be a path, not {value!r:.60}")
    return fields


def _turn(hosts: _StanceHosts, fields: Json) -> Json:
    project, inputs = fields.pop("project", None), fields.pop("inputs", {})
    conversation, calls = fields.pop("conversation", None), fields.pop("calls", [])
    tracker = hosts.conversations.tracker(conversation) if conversation else None
    note_turn = tracker.before_model_call(map(reported_call, calls)) if tracker else None
    try:
        if taken := inputs.keys() & _NOT_INPUTS:
            raise InputError(f"turn cannot send an input named {min(taken)}; use the event op")
        host = hosts.take(fields)
        host.mask = tracker.log.mask if tracker else str
        block = host.turn(**inputs | fields)
    except (RBForgeError, OSError):
        # Review must not depend on the strand: it lies in the workspace, where the agent can break it.
        _scan_and_alert(fields, project, tracker)
        raise
    _raise_alert(project, host.passages, host.strand, host.events if host.strand else None)
    if note_turn:
        note_turn(host)
    return _turn_result(host, block)


def _event(hosts: _StanceHosts, fields: Json) -> Json:
    host, footer = hosts.take(fields), fields.pop("footer", False)
    return _turn_result(host, host.block(host.event(**fields), footer=footer))


def _scan_and_alert(fields: Json, project: str | None, tracker: CallTracker | None) -> list[Passage]:
    mask = tracker.log.mask if tracker else str
    passages = [passage._replace(text=mask(passage.text)) for passage in scan(fields.get("tool_texts"))]
    _raise_alert(project, passages)
    if tracker:
        tracker.raise_alert(passages)
    return passages


def _scan(hosts: _StanceHosts, fields: Json) -> Json:
    conversation = fields.get("conversation")
    tracker = hosts.conversations.tracker(conversation) if conversation else None
    return {"passages": _passages_json(_scan_and_alert(fields, fields.get("project"), tracker))}


def _status(hosts: _StanceHosts, fields: Json) -> Json:
    host = hosts.take(fields)
    return {"status": host.status(), "event": host.events, "head": host.head}


def _raise_alert(
    project: str | None, passages: Sequence[Passage], strand: str | None = None, event: int | None = None
) -> None:
    if project and passages:
        alerts.record_or_warn(project, alerts.Alert(passages[0].text, strand, event))


def _turn_result(host: StanceHost, block: str) -> Json:
    return {
        "block": block,
        "stance": host.last,
        "event": host.events,
        "head": host.head,
        "passages": _passages_json(host.passages),
    }


def _passages_json(passages: Sequence[Passage]) -> list[Json]:
    return [{"text": of.text, "rule": of.rule, "why": of.why} for of in passages]


_OPERATIONS: dict[str, tuple[Callable[[_StanceHosts, Json], Json], tuple[str, ...]]] = {
    "turn": (
        _turn,
        ("tool_texts", "tool_fail", "tool_latency", "project", "conversation", "calls", *_EVENT_FIELDS),
    ),
    "event": (_event, _EVENT_FIELDS),
    "scan": (_scan, ("tool_texts", "project", "conversation")),
    "gate": (lambda hosts, fields: hosts.conversations.gate(fields), ("conversation", "call", "seconds")),
    "wait": (lambda hosts, fields: hosts.conversations.wait(fields), ("ticket", "cancel")),
    "report": (lambda hosts, fields: hosts.conversations.report(fields), ("conversation", "call")),
    "status": (_status, ("host",)),
    "verify": (lambda hosts, fields: hosts.take(fields).verify(**fields), ("host", "head")),
    "receipts": (lambda hosts, fields: hosts.take(fields).receipts(), ("host",)),
    "close": (_StanceHosts.close, ("key", "conversation")),
}
