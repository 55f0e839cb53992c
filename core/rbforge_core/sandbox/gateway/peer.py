"""HTTP/1.1 on a blocking socket, for either side of the gateway."""

import selectors
import socket
import ssl
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import h11

from rbforge_core.sandbox.gateway.request import Headers

CHUNK = 1 << 18
_TLS_RECORD = 1 << 14


class HttpReply(NamedTuple):
    """A reply on its way to the tool. Its body is read as it is passed on."""

    status: int
    headers: Headers
    body: Iterable[bytes]
    reason: bytes = b""

    def has_body(self, method: str) -> bool:
        return method != "HEAD" and self.status not in (204, 304)


class HttpPeer:
    """The other end of one connection. `received` is what has already been read from it."""

    def __init__(
        self, sock: socket.socket, role: type[h11.CLIENT] | type[h11.SERVER], received: bytes = b""
    ) -> None:
        self.sock, self.http = sock, h11.Connection(role)
        self._unsent: list[bytes] = []
        if received:
            self.http.receive_data(received)

    def next_event(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(self._receive())
        return event

    def body(self) -> Iterator[bytes]:
        """What is still unread of the message's body."""
        while self.http.their_state is h11.SEND_BODY and isinstance(event := self.next_event(), h11.Data):
            yield bytes(event.data)

    def last_body(self, length: int) -> Iterator[bytes]:
        """A body of a stated length, read without h11 and its copies. No request can follow it."""
        data = self.http.trailing_data[0]
        while len(data) < length:
            yield data
            length -= len(data)
            if not (data := self._receive()):
                raise h11.RemoteProtocolError("the body is shorter than its stated length")
        yield data[:length]

    def send(self, event: h11.Event, *, flush: bool = True) -> None:
        """Without `flush` the bytes wait for the next event's, so that a small message is one packet."""
        self._unsent += self.http.send_with_data_passthrough(event) or ()
        if flush and (data := b"".join(self._unsent)):
            self._unsent.clear()
            self.sock.sendall(data)

    def start_next(self) -> bool:
        """Get ready for another request. Returns False if the connection cannot carry one."""
        if self.http.our_state is h11.DONE and self.http.their_state is h11.DONE:
            self.http.start_next_cycle()
            return True
        return False

    def is_quiet(self) -> bool:
        """Whether the other end has neither closed the connection nor sent anything out of turn."""
        with selectors.PollSelector() as selector:
            selector.register(self.sock, selectors.EVENT_READ)
            return not (self.http.trailing_data[0] or selector.select(0))

    def _receive(self) -> bytes:
        data = self.sock.recv(CHUNK)
        if len(data) < _TLS_RECORD or not isinstance(self.sock, ssl.SSLSocket):
            return data
        # TLS gives one record at a time. Gathering those that have arrived makes a download far cheaper.
        records, timeout = [data], self.sock.gettimeout()
        self.sock.setblocking(False)
        try:
            while len(records) < CHUNK // _TLS_RECORD and (data := self.sock.recv(_TLS_RECORD)):
                records.append(data)
        except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
            pass
        finally:
            self.sock.settimeout(timeout)
        return b"".join(records)
