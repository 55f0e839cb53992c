"""Following one of a tool's connections: finding out what it speaks, and answering each request on it."""

import json
import re
import socket
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import TYPE_CHECKING

import h11

from rbforge_core.sandbox.gateway import tunnel
from rbforge_core.sandbox.gateway.errors import BlockedError, RequestError
from rbforge_core.sandbox.gateway.forwarding import Forwarder
from rbforge_core.sandbox.gateway.peer import CHUNK, HttpPeer, HttpReply
from rbforge_core.sandbox.gateway.recording import Exchange
from rbforge_core.sandbox.gateway.request import Destination, ToolRequest, header
from rbforge_core.sandbox.host_rules import DEFAULT_PORTS

if TYPE_CHECKING:
    from rbforge_core.sandbox.gateway.gateway import Gateway

_TLS_HANDSHAKE = b"\x16"
_PARTIAL_REQUEST_LINE = re.compile(rb"[A-Za-z-]*(?: [^\0\r\n]*\r?)?")
_REQUEST_LINE = re.compile(rb"[^\r\n]* HTTP/1")
_LONGEST_LINE = 1 << 16
# In protocols such as SMTP the server speaks first, so the client's silence has to count as an answer.
_SILENCE_SECONDS = 3
_KEEP_WAITING_SECONDS = 0.5
_LARGEST_HELD_BODY = 1 << 28


class ToolConnection:
    """Runs in a thread of its own, and ends when the tool closes the connection."""

    def __init__(self, gateway: "Gateway", sock: socket.socket) -> None:
        self._gateway, self._sock = gateway, sock
        self._open = ExitStack()
        self._forwarder = self._open.enter_context(closing(Forwarder(gateway)))

    def serve(self, destination: Destination | None, server: socket.socket | None = None) -> None:
        """With no destination the client speaks as to a proxy. `server` is a tunnel's other end."""
        with self._open:
            try:
                if destination is None:
                    self._serve_http(None)
                else:
                    self._serve_host(destination, server)
            except RequestError as error:
                self._gateway.note(error)
            except (OSError, h11.ProtocolError):
                # The tool has closed the connection or broken off a message, so nobody is left to tell.
                return

    def _serve_host(self, destination: Destination, server: socket.socket | None) -> None:
        gateway = self._gateway
        if server or not gateway.intercepts(destination):
            self._tunnel(destination, server)
            return
        first = self._receive(destination, 1, socket.MSG_PEEK)
        if is_tls := first == _TLS_HANDSHAKE:
            self._end_tls(destination)
        start = self._first_line(destination) if first else first
        if start == b"":
            gateway.log.add_connection(destination, keep_bytes=False).error = "the tool sent nothing"
        elif start and _REQUEST_LINE.match(start):
            self._serve_http(destination._replace(scheme="https" if is_tls else "http"), start)
        else:
            self._serve_other_protocol(destination, start or b"", is_tls)

    def _first_line(self, destination: Destination) -> bytes | None:
        """Enough bytes to tell whether they start an HTTP request."""
        start = b""
        while len(start) < _LONGEST_LINE and _PARTIAL_REQUEST_LINE.fullmatch(start):
            if not (data := self._receive(destination, CHUNK)):
                return start or data
            start += data
        return start

    def _receive(self, destination: Destination, size: int, flags: int = 0) -> bytes | None:
        """None if the client stays silent, and empty if it has closed the connection."""
        self._sock.settimeout(None if destination.port in DEFAULT_PORTS.values() else _SILENCE_SECONDS)
        try:
            return self._sock.recv(size, flags)
        except TimeoutError:
            return None
        finally:
            self._sock.settimeout(None)

    def _end_tls(self, destination: Destination) -> None:
        context = self._gateway.authority.context_for(destination.name)
        try:
            self._sock = self._open.enter_context(context.wrap_socket(self._sock, server_side=True))
        except OSError:
            exchange = self._gateway.log.add_connection(destination, keep_bytes=False)
            exchange.error = (
                f"the client broke off TLS with {destination.host}; "
                "it must trust the certificates in SSL_CERT_FILE, and cannot pin its own"
            )
            raise RequestError(exchange.error) from None

    def _serve_other_protocol(self, destination: Destination, start: bytes, is_tls: bool) -> None:
        gateway = self._gateway
        exchange = gateway.log.add_connection(destination, keep_bytes=True)
        exchange.body.add(start)
        try:
            gateway.judge.check_other_protocol(destination)
            if gateway.settings.stand_in:
                raise RequestError(
                    f"a rehearsal answers only HTTP, so it closed the connection to {destination.host}"
                )
            # Only holding brings a real run here, and it cannot tell what this protocol would change.
            if is_tls:
                raise BlockedError(
                    f"only HTTP can be held inside TLS, and {destination.host} was sent something else"
                )
            gateway.hold(exchange, lambda: True)
        except RequestError as error:
            exchange.error = str(error)
            raise
        gateway.log.discard(exchange)
        self._tunnel(destination, self._dial(destination), start)

    def _tunnel(self, destination: Destination, server: socket.socket | None, start: bytes = b"") -> None:
        gateway = self._gateway
        if server is None:
            # Only TLS goes through the user's proxy, so with one the first byte decides the way.
            has_proxy = gateway.dialler.proxy_for(destination)
            if has_proxy and self._receive(destination, 1, socket.MSG_PEEK) == _TLS_HANDSHAKE:
                destination = destination._replace(scheme="https")
            server = self._dial(destination)
        with gateway.watching(server), closing(tunnel.TunnelRecorder(gateway.log, destination)) as recorder:
            if start:
                recorder.sent(start)
                server.sendall(start)
            tunnel.relay(self._sock, server, recorder)

    def _dial(self, destination: Destination) -> socket.socket:
        try:
            return self._gateway.dial(destination)
        except OSError as error:
            raise self._gateway.dialler.explain(error, destination) from None

    def _serve_http(self, destination: Destination | None, start: bytes = b"") -> None:
        client = HttpPeer(self._sock, h11.SERVER, start)
        while True:
            try:
                if not isinstance(head := client.next_event(), h11.Request):
                    return
                if destination is None and head.method == b"CONNECT":
                    self._serve_connect(client, head)
                    return
                request = ToolRequest.parse(head, destination)
                self._serve_request(client, request, self._gateway.log.add_request(request))
            except h11.RemoteProtocolError as error:
                self._refuse(client, RequestError(f"the request is malformed: {str(error)[:200]}", 400))
                return
            except RequestError as error:
                self._refuse(client, error)
                return
            if not client.start_next():
                return

    def _serve_connect(self, client: HttpPeer, head: h11.Request) -> None:
        gateway, destination = self._gateway, Destination.parse(head.target.decode("latin-1"))
        gateway.check_connection(destination)
        if any(client.body()) or client.http.trailing_data[0]:
            raise RequestError("the request is malformed: bytes follow CONNECT before its answer", 400)
        server = self._dial(destination) if gateway.dials_at_once(destination) else None
        if server:
            self._open.enter_context(server)
        client.send(h11.Response(status_code=200, headers=[], reason=b"Connection established"))
        self._serve_host(destination, server)

    def _serve_request(self, client: HttpPeer, request: ToolRequest, exchange: Exchange) -> None:
        body = exchange.body.following(_request_body(client))
        try:
            with ExitStack() as held:
                reply = self._answer(client, request, body, exchange, held)
                _drain(body)
            exchange.status, exchange.reply_headers = reply.status, reply.headers if exchange.sent else None
            _send_reply(client, reply._replace(body=exchange.reply.following(reply.body)), request.method)
        except RequestError as error:
            exchange.error = str(error)
            self._forwarder.close()
            self._gateway.note(error)
            # Read the rest, so that it is recorded and the client gets the error and not a reset.
            _drain(body)
            if client.http.our_state is h11.SEND_RESPONSE:
                exchange.status, exchange.reply_headers = error.status, None
                _send_reply(client, _error_reply(error), request.method)
        except (OSError, h11.RemoteProtocolError):
            exchange.error = "the tool broke off the request, or did not wait for the whole reply"
            raise

    def _answer(
        self,
        client: HttpPeer,
        request: ToolRequest,
        body: Iterable[bytes],
        exchange: Exchange,
        held: ExitStack,
    ) -> HttpReply:
        gateway, settings = self._gateway, self._gateway.settings
        if header(request.headers, b"content-length") and header(request.headers, b"transfer-encoding"):
            raise RequestError(
                "the request is malformed: it has both Content-Length and Transfer-Encoding", 400
            )
        gateway.secrets.note_use(request.headers)
        allowed = gateway.judge.check_request(request)
        if settings.stand_in and not (settings.live_reads and request.only_reads):
            return gateway.stand_in.answer(request)
        if settings.hold and (settings.hold_reads or not request.only_reads):
            body = _spooled(body, held)
            gateway.hold(exchange, _KeepWaiting(client))
        try:
            return self._forwarder.forward(allowed, body, exchange)
        except BlockedError as error:
            # Granting the private address as a bare host would be a way round the name's rules.
            if error.needs and gateway.judge.inspects(request.destination):
                path = allowed.target.partition("?")[0]
                error.needs = error.needs._replace(method=request.method, path=path)
            raise

    def _refuse(self, client: HttpPeer, error: RequestError) -> None:
        self._gateway.note(error)
        if client.http.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            _send_reply(client, _error_reply(error), "")


class _KeepWaiting:
    """Tells whether a client is still there. Clients skip `100 Continue`, and it restarts their timeouts."""

    def __init__(self, client: HttpPeer) -> None:
        self._client, self._last = client, time.monotonic()

    def __call__(self) -> bool:
        if (
            time.monotonic() - self._last > _KEEP_WAITING_SECONDS
            and self._client.http.their_http_version == b"1.1"
        ):
            self._last = time.monotonic()
            with suppress(OSError):
                self._client.send(_CONTINUE)
        return self._client.is_quiet()


_CONTINUE = h11.InformationalResponse(status_code=100, headers=[], reason=b"Continue")


def _request_body(client: HttpPeer) -> Iterator[bytes]:
    if client.http.they_are_waiting_for_100_continue:
        client.send(_CONTINUE)
    yield from client.body()


def _drain(body: Iterable[bytes]) -> None:
    for _ in body:
        pass


def _spooled(body: Iterable[bytes], held: ExitStack) -> Iterable[bytes]:
    """Read a whole body now, so that what is sent later is what the person was asked about."""
    file = held.enter_context(tempfile.SpooledTemporaryFile(CHUNK))  # noqa: SIM115
    for chunk in body:
        file.write(chunk)
        if file.tell() > _LARGEST_HELD_BODY:
            raise RequestError(f"a request of more than {_LARGEST_HELD_BODY >> 20} MB cannot be held", 413)
    file.seek(0)
    return iter(partial(file.read, CHUNK), b"")


def _error_reply(error: RequestError) -> HttpReply:
    message = f"RBForge gateway: {error}"
    body = json.dumps({"error": message}).encode()
    headers = [(b"Content-Type", b"application/json"), (b"Content-Length", b"%d" % len(body))]
    # Clients put the reason phrase in their exceptions, so that is where the tool's author will see it.
    return HttpReply(error.status, headers, [body], re.sub(r"[^ -~]", "?", message).encode())


def _send_reply(client: HttpPeer, reply: HttpReply, method: str) -> None:
    head = h11.Response(status_code=reply.status, headers=reply.headers, reason=reply.reason)
    # With no stated length the body may be slow to start, as a stream of events is.
    client.send(head, flush=not header(reply.headers, b"content-length"))
    has_body = reply.has_body(method)
    for chunk in reply.body:
        if chunk and has_body:
            client.send(h11.Data(data=chunk))
    client.send(h11.EndOfMessage())
