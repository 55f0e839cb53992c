"""Collecting what a child prints, within a cap."""

import codecs
from collections.abc import Callable


class OutputBuffer:
    """One stream. Past `most` bytes it keeps the last `tail` bytes as well, and drops what lies between."""

    def __init__(self, most: int, tail: int) -> None:
        self.size = 0
        self.on_text: Callable[[str], None] | None = None
        self._most, self._tail_size = most, tail
        self._head, self._tail = bytearray(), b""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    @property
    def dropped(self) -> int:
        return self.size - len(self._head) - len(self._tail)

    def add(self, data: bytes) -> None:
        room = max(0, self._most - self.size)
        self.size += len(data)
        self._head += data[:room]
        if self._tail_size:
            self._tail = (self._tail + data[room:])[-self._tail_size :]
        if self.on_text and (text := self._decoder.decode(data[:room])):
            self.on_text(text)

    def text(self) -> str:
        gap = f"\n[{self.dropped:,} bytes cut]\n".encode() if self.dropped else b""
        return (self._head + gap + self._tail).decode(errors="replace")
