"""Answering a rehearsal's requests without sending them."""

import base64
import threading
from collections.abc import Iterable
from http import HTTPStatus

import h11

from rbforge_core.sandbox.gateway.errors import RequestError
from rbforge_core.sandbox.gateway.peer import HttpReply
from rbforge_core.sandbox.gateway.request import ToolRequest, without
from rbforge_core.sandbox.records import RecordedReply, RecordedRequest

_EMPTY = RecordedReply({"Content-Type": "application/json"}, "{}")
_REASONS = {status.value: status.phrase.encode() for status in HTTPStatus}


class StandIn:
    """Gives the replies recorded for the same method and URL, in order, and repeats the last of them."""

    def __init__(self, recorded: Iterable[RecordedRequest]) -> None:
        self._replies: dict[tuple[str, str], list[tuple[int, RecordedReply]]] = {}
        self._lock = threading.Lock()
        #: The URLs that were answered with a reply of which only the start had been kept.
        self.clipped: list[str] = []
        for request in recorded:
            if request.status and request.reply:
                self._replies.setdefault((request.method, request.url), []).append(
                    (request.status, request.reply)
                )

    def answer(self, request: ToolRequest) -> HttpReply:
        with self._lock:
            waiting = self._replies.get((request.method, request.url), [(200, _EMPTY)])
            status, reply = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        if reply.clipped:
            self.clipped.append(request.url)
        # A saved case comes from the memory file, where anything may have edited it.
        try:
            body = base64.b64decode(reply.body) if reply.binary else reply.body.encode()
            headers = [(name.encode(), value.encode("latin-1")) for name, value in reply.headers.items()]
            headers = without(headers, b"content-length", b"transfer-encoding")
            h11.Response(status_code=status, headers=headers)
        except (ValueError, TypeError, AttributeError, h11.LocalProtocolError):
            raise RequestError(f"the saved reply for {request.url[:200]} is damaged") from None
        headers.append((b"Content-Length", b"%d" % len(body)))
        return HttpReply(status, headers, [body], _REASONS.get(status, b""))
