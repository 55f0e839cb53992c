"""Undoing a body's content encoding, so that it can be scrubbed or recorded."""

import zlib
from collections.abc import Iterable, Iterator

from rbforge_core.sandbox.gateway.errors import RequestError
from rbforge_core.sandbox.gateway.request import Headers, header

_PIECE = 1 << 18
# Accepts both the gzip and the zlib header.
_EITHER_HEADER = 32 + zlib.MAX_WBITS


def content_encoding(headers: Headers) -> str:
    """Empty if the body is not compressed."""
    encoding = header(headers, b"content-encoding").decode("latin-1").lower()
    return "" if encoding == "identity" else encoding


def decompressed(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """The body in pieces of a bounded size, however well it was compressed."""
    if not encoding:
        yield from chunks
        return
    stream = zlib.decompressobj(_EITHER_HEADER)
    for chunk in chunks:
        if encoding not in ("gzip", "x-gzip", "deflate"):
            raise RequestError("the reply is compressed in a way that cannot be checked for secrets")
        while True:
            try:
                piece = stream.decompress(chunk, _PIECE)
            except zlib.error:
                raise RequestError("the reply's compression is damaged") from None
            yield piece
            if stream.eof:
                chunk, stream = stream.unused_data, zlib.decompressobj(_EITHER_HEADER)
            else:
                chunk = stream.unconsumed_tail
            if not chunk and len(piece) < _PIECE:
                break
