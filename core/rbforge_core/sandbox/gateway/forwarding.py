"""Sending an allowed request to its server, with the secrets in it, and scrubbing the reply."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import h11

from rbforge_core.base.limits import MB
from rbforge_core.sandbox.gateway.compression import content_encoding, decompressed
from rbforge_core.sandbox.gateway.errors import RequestError
from rbforge_core.sandbox.gateway.onward import RUN_ENDED
from rbforge_core.sandbox.gateway.peer import HttpPeer, HttpReply
from rbforge_core.sandbox.gateway.recording import Exchange
from rbforge_core.sandbox.gateway.request import Destination, Headers, ToolRequest, header, without

if TYPE_CHECKING:
    from rbforge_core.sandbox.gateway.gateway import Gateway

# These are about one connection, and the gateway has two.
_HOP_BY_HOP = (
    b"connection",
    b"keep-alive",
    b"proxy-connection",
    b"proxy-authorization",
    b"te",
    b"trailer",
    b"upgrade",
    b"expect",
)
_LARGEST_BUFFERED = MB
# From this size, copying a body costs more than opening a new connection after it.
_LARGE_DOWNLOAD = 16 * MB


class Forwarder:
    """Keeps one onward connection open for as long as the tool's requests go to the same server."""

    def __init__(self, gateway: "Gateway") -> None:
        self._gateway = gateway
        self._open = ExitStack()
        self._server: tuple[Destination, HttpPeer] | None = None

    def close(self) -> None:
        self._server = None
        self._open.close()

    def forward(self, request: ToolRequest, body: Iterable[bytes], exchange: Exchange) -> HttpReply:
        """Raises RequestError for the server's faults, and so does the reply's body."""
        gateway, destination = self._gateway, request.destination
        head = h11.Request(method=request.method, target=request.target, headers=self._headers(request))
        server = self._connect(destination)
        if gateway.ended.is_set():
            raise RequestError(RUN_ENDED)
        exchange.sent = True
        _send(server, head, body)
        try:
            while isinstance(event := server.next_event(), h11.InformationalResponse):
                pass
            if not isinstance(event, h11.Response):
                raise h11.RemoteProtocolError("no reply")
        except (OSError, h11.RemoteProtocolError) as error:
            raise gateway.dialler.explain(error, destination) from None
        headers = without(event.headers.raw_items(), *_HOP_BY_HOP)
        reply = HttpReply(event.status_code, headers, (), event.reason)
        length = _stated_length(headers) if reply.has_body(request.method) else None
        chunks = server.last_body(length) if length and length >= _LARGE_DOWNLOAD else server.body()
        reply = reply._replace(body=self._explaining(chunks, destination))
        return self._scrubbed(reply, request) if gateway.secrets else reply

    def _headers(self, request: ToolRequest) -> Headers:
        secrets, destination = self._gateway.secrets, request.destination
        host = header(request.headers, b"host") or destination.short_host.encode()
        headers = without(request.headers, b"host", *_HOP_BY_HOP)
        if secrets:
            headers = secrets.swap(without(headers, b"accept-encoding"), destination)
            headers.append((b"Accept-Encoding", b"identity"))
        has_body = header(headers, b"transfer-encoding") or header(headers, b"content-length").strip(b"0")
        if has_body and request.method not in ("POST", "PUT", "PATCH"):
            # A server that expects no body would read this one as the next request, which nobody judged.
            headers.append((b"Connection", b"close"))
        return [(b"Host", host), *headers]

    def _connect(self, destination: Destination) -> HttpPeer:
        if self._server:
            previous, server = self._server
            if previous == destination and server.start_next() and server.is_quiet():
                return server
        self.close()
        dialler = self._gateway.dialler
        try:
            sock = self._open.enter_context(self._gateway.watching(dialler.dial(destination)))
            if destination.scheme == "https":
                sock = self._open.enter_context(dialler.secure(sock, destination))
        except OSError as error:
            raise dialler.explain(error, destination) from None
        self._server = (destination, HttpPeer(sock, h11.CLIENT))
        return self._server[1]

    def _explaining(self, chunks: Iterable[bytes], destination: Destination) -> Iterator[bytes]:
        try:
            yield from chunks
        except (OSError, h11.RemoteProtocolError) as error:
            raise self._gateway.dialler.explain(error, destination) from None

    def _scrubbed(self, reply: HttpReply, request: ToolRequest) -> HttpReply:
        scrub = self._gateway.secrets.scrub
        headers = [(name, scrub(value)) for name, value in reply.headers if scrub(name) == name]
        reply = reply._replace(headers=headers, reason=scrub(reply.reason))
        if not reply.has_body(request.method):
            return reply
        encoding, length = content_encoding(headers), _stated_length(headers)
        headers = without(headers, b"content-length", b"transfer-encoding", b"content-encoding")
        body = self._scrubbed_body(decompressed(reply.body, encoding))
        if encoding or length is None or length > _LARGEST_BUFFERED:
            return reply._replace(headers=headers, body=body)
        # Scrubbing can change the length, so only a reply that is read whole can still state one.
        whole = b"".join(body)
        return reply._replace(headers=[*headers, (b"Content-Length", b"%d" % len(whole))], body=[whole])

    def _scrubbed_body(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        scrubber = self._gateway.secrets.scrubber()
        yield from map(scrubber.feed, chunks)
        yield scrubber.feed(b"", last=True)


def _stated_length(headers: Headers) -> int | None:
    length = header(headers, b"content-length")
    return int(length) if length.isdigit() and not header(headers, b"transfer-encoding") else None


def _send(server: HttpPeer, head: h11.Request, body: Iterable[bytes]) -> None:
    """A server may answer and stop reading before the body ends, so a failed write is not yet an error."""

    def deliver(event: h11.Event) -> bool:
        try:
            server.send(event)
        except OSError:
            server.http.send_failed()
            return False
        return True

    server.send(head, flush=False)
    if all(deliver(h11.Data(data=chunk)) for chunk in body):
        deliver(h11.EndOfMessage())
