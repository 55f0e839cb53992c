"""Passing a connection's bytes on untouched, and recording what can be seen of them."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

import h11

from rbforge_core.sandbox.gateway.errors import RequestError
from rbforge_core.sandbox.gateway.peer import CHUNK
from rbforge_core.sandbox.gateway.recording import Exchange, RequestLog
from rbforge_core.sandbox.gateway.request import Destination, ToolRequest


def relay(client: socket.socket, server: socket.socket, recorder: "TunnelRecorder") -> None:
    """Returns when both directions have ended."""
    client.settimeout(None)
    server.settimeout(None)
    replies = threading.Thread(
        target=_copy, args=(server, client, recorder.received), name="rbforge-gateway", daemon=True
    )
    replies.start()
    try:
        _copy(client, server, recorder.sent)
    finally:
        replies.join()


def _copy(source: socket.socket, sink: socket.socket, observe: Callable[[bytes], None]) -> None:
    try:
        with suppress(OSError):
            while data := source.recv(CHUNK):
                observe(data)
                sink.sendall(data)
    finally:
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)


class TunnelRecorder:
    """Records a tunnel as CONNECT with byte counts or, while all of it is plain HTTP, as its requests.

    It reads a copy of the bytes, so a mistake here cannot change what either side gets.
    """

    def __init__(self, log: RequestLog, destination: Destination) -> None:
        self._log, self._destination = log, destination._replace(scheme="http")
        self._tunnel = log.add_connection(destination, keep_bytes=False)
        self._tunnel.sent = True
        self._lock = threading.Lock()
        self._requests, self._replies = h11.Connection(h11.SERVER), h11.Connection(h11.CLIENT)
        self._latest: Exchange | None = None
        self._is_http = True

    def sent(self, data: bytes) -> None:
        self._tunnel.body.size += len(data)
        self._follow(self._requests, data)

    def received(self, data: bytes) -> None:
        self._tunnel.reply.size += len(data)
        self._follow(self._replies, data)

    def close(self) -> None:
        """Drop the CONNECT entry if the requests account for every byte that the tool sent."""
        if self._is_http and self._latest and not self._requests.trailing_data[0]:
            self._log.discard(self._tunnel)

    def _follow(self, side: h11.Connection, data: bytes) -> None:
        with self._lock:
            if not self._is_http:
                return
            try:
                side.receive_data(data)
                while (event := side.next_event()) is not h11.NEED_DATA:
                    self._take(side, event)
            except (h11.ProtocolError, RequestError):
                self._is_http = False

    def _take(self, side: h11.Connection, event: object) -> None:
        """Each parser is also told what the other read, since a reply's framing depends on its request."""
        if not isinstance(event, h11.Event):
            raise RequestError("the connection has changed protocol, or sends requests ahead of replies")
        is_request = side is self._requests
        (self._replies if is_request else self._requests).send_with_data_passthrough(_as_http11(event))
        if isinstance(event, h11.Request):
            self._latest = self._log.add_request(ToolRequest.parse(event, self._destination))
            self._latest.sent = True
        elif self._latest is None:
            raise RequestError("the server spoke first")
        elif isinstance(event, h11.Response):
            self._latest.status = event.status_code
            self._latest.reply_headers = event.headers.raw_items()
        elif isinstance(event, h11.Data):
            (self._latest.body if is_request else self._latest.reply).add(event.data)
        elif all(each.our_state is each.their_state is h11.DONE for each in (self._requests, self._replies)):
            self._requests.start_next_cycle()
            self._replies.start_next_cycle()


def _as_http11(event: h11.Event) -> h11.Event:
    """h11 reads HTTP/1.0 replies, but refuses to be told that it sent one."""
    if isinstance(event, h11.Response):
        return h11.Response(status_code=event.status_code, headers=event.headers)
    return event
