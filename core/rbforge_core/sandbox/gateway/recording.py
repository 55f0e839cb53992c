"""The record of a run's requests, kept within a bounded size."""

import base64
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress

from rbforge_core.base.limits import KB, MB, Limit
from rbforge_core.sandbox.gateway.compression import content_encoding, decompressed
from rbforge_core.sandbox.gateway.errors import BlockedError, RequestError
from rbforge_core.sandbox.gateway.request import Destination, Headers, ToolRequest
from rbforge_core.sandbox.records import RecordedReply, RecordedRequest

_BODY_KEPT = 16 * KB
_REPLY_KEPT = 256 * KB
_URL_KEPT = 2 * KB
# For one run. Replies have their own allowance, so that downloads cannot push out what the tool sent.
_ALL_REQUESTS_KEPT = _ALL_REPLIES_KEPT = MB
# Replies end up in saved cases, which are shared, so cookies and the like are left out.
_REPLY_HEADERS_KEPT = (b"content-type", b"location", b"link", b"etag", b"last-modified")


class _Allowance:
    def __init__(self, size: int) -> None:
        self._left = size

    def take(self, wanted: int) -> int:
        given = max(0, min(wanted, self._left))
        self._left -= given
        return given


class BodySample:
    """A body's size and its first bytes."""

    def __init__(self, most: int, allowance: _Allowance) -> None:
        self.size, self.start = 0, bytearray()
        self._most, self._allowance = most, allowance

    def add(self, data: bytes) -> None:
        if self.size == len(self.start) < self._most:
            self.start += data[: self._allowance.take(min(len(data), self._most - self.size))]
        self.size += len(data)

    def following(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.add(chunk)
            yield chunk

    def contents(self, headers: Headers) -> tuple[bytes, bool]:
        """What was kept, uncompressed, and whether that is the whole body."""
        data = b""
        with suppress(RequestError):
            pieces = decompressed([bytes(self.start)] if self.start else [], content_encoding(headers))
            for piece in pieces:
                data += piece
                if len(data) > self._most:
                    break
            else:
                return data, self.size == len(self.start)
        return data[: self._most], False


class Exchange:
    """One request, or one tunnel, while it happens."""

    def __init__(self, method: str, url: str, headers: Headers, body: BodySample, reply: BodySample) -> None:
        self.method, self.url, self.headers = method, url, headers
        self.body, self.reply = body, reply
        self.reply_headers: Headers | None = None
        self.status: int | None = None
        self.sent = False
        self.error = ""

    def record(self) -> RecordedRequest:
        return RecordedRequest(
            method=self.method,
            url=self.url,
            headers=_as_text(self.headers),
            body=(self.body.contents(self.headers)[0] or self.body.start).decode(errors="backslashreplace"),
            status=self.status,
            sent=self.sent,
            error=self.error,
            bytes_sent=self.body.size,
            bytes_received=self.reply.size,
            reply=None if self.reply_headers is None else self._recorded_reply(self.reply_headers),
        )

    def _recorded_reply(self, headers: Headers) -> RecordedReply:
        data, whole = self.reply.contents(headers)
        kept = _as_text([item for item in headers if item[0].lower() in _REPLY_HEADERS_KEPT])
        clipped = not whole or bool(self.error)
        try:
            return RecordedReply(kept, data.decode(), clipped=clipped)
        except UnicodeDecodeError:
            return RecordedReply(kept, base64.b64encode(data).decode(), binary=True, clipped=clipped)


class RequestLog:
    """Nothing is sent without an entry here, so a run that fills the log can send no more."""

    def __init__(self) -> None:
        self._most = Limit.REQUESTS.get()
        self._exchanges: list[Exchange] = []
        self._requests, self._replies = _Allowance(_ALL_REQUESTS_KEPT), _Allowance(_ALL_REPLIES_KEPT)
        self._lock = threading.Lock()

    def add_request(self, request: ToolRequest) -> Exchange:
        return self._add(request.method, request.url, request.headers, _BODY_KEPT, _REPLY_KEPT)

    def add_connection(self, destination: Destination, *, keep_bytes: bool) -> Exchange:
        return self._add("CONNECT", destination.host, [], KB if keep_bytes else 0, 0)

    def discard(self, exchange: Exchange) -> None:
        with self._lock:
            self._exchanges.remove(exchange)

    def records(self) -> tuple[RecordedRequest, ...]:
        with self._lock:
            return tuple(exchange.record() for exchange in self._exchanges)

    def _add(self, method: str, url: str, headers: Headers, body_kept: int, reply_kept: int) -> Exchange:
        with self._lock:
            if len(self._exchanges) >= self._most:
                raise BlockedError(f"the run went over {Limit.REQUESTS.describe()}")
            size = sum(len(name) + len(value) for name, value in headers)
            exchange = Exchange(
                method[:40],
                url[: _URL_KEPT + self._requests.take(len(url) - _URL_KEPT)],
                headers if self._requests.take(size) == size else [],
                BodySample(body_kept, self._requests),
                BodySample(reply_kept, self._replies),
            )
            self._exchanges.append(exchange)
            return exchange


def _as_text(headers: Headers) -> dict[str, str]:
    texts: dict[str, str] = {}
    for raw_name, raw_value in headers:
        name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1")
        texts[name] = f"{texts[name]}, {value}" if name in texts else value
    return texts
