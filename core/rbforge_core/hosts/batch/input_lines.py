"""A batch's input, read a little ahead of its use."""

import hashlib
import os
import sys
from collections import deque
from collections.abc import Iterator
from threading import Condition, Thread
from typing import NamedTuple, cast

from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath, read_lines
from rbforge_core.base.limits import MB, Limit

_LINES_AHEAD = 500
_CHUNK_SIZE = MB


class InputLine(NamedTuple):
    """`place` counts the lines that are not blank, and `number` all of them."""

    place: int
    number: int
    text: str | InputError

    @property
    def size(self) -> int:
        return len(self.text) if isinstance(self.text, str) else 0

    @property
    def checksum(self) -> str:
        digest = hashlib.blake2b(str(self.text).encode(errors="surrogatepass"), digest_size=12)
        return f"{self.number}:{digest.hexdigest()}"


def lines_of(path: StrPath) -> Iterator[InputLine]:
    # Not through sys.stdin: a thread that is still waiting on it makes the interpreter abort at exit.
    source = cast(StrPath, os.dup(sys.stdin.fileno())) if path == "-" else path
    for place, (number, text) in enumerate(read_lines(source, Limit.ARGUMENTS), 1):
        yield InputLine(place, number, text)


class InputReader:
    """Reads in a thread of its own, so that a slow pipe holds back no line that has already arrived.

    Callers must hold the lock of `changed`, which is notified when lines arrive and at the end.
    """

    def __init__(self, lines: Iterator[InputLine], changed: Condition) -> None:
        self.failure: Exception | None = None
        self._lines, self._changed = lines, changed
        self._ahead: deque[InputLine] = deque()
        self._size = 0
        self._ended = False
        Thread(target=self._read, name="batch-input", daemon=True).start()

    @property
    def waiting(self) -> bool:
        return bool(self._ahead)

    @property
    def exhausted(self) -> bool:
        return self._ended and not self._ahead

    def take(self, most: int) -> list[InputLine]:
        """Up to `most` of the lines that have arrived, and no more once they fill a chunk."""
        taken: list[InputLine] = []
        size = 0
        while self._ahead and len(taken) < most and size < _CHUNK_SIZE:
            taken.append(self._ahead.popleft())
            size += taken[-1].size
        self._size -= size
        if taken:
            self._changed.notify_all()
        return taken

    def close(self) -> None:
        self._ended = True
        self._changed.notify_all()

    def _read(self) -> None:
        try:
            for line in self._lines:
                with self._changed:
                    self._ahead.append(line)
                    self._size += line.size
                    if len(self._ahead) == 1:
                        self._changed.notify_all()
                    self._changed.wait_for(self._wants_more)
                    if self._ended:
                        return
        except Exception as error:
            self.failure = error
        finally:
            with self._changed:
                self.close()

    def _wants_more(self) -> bool:
        return self._ended or (len(self._ahead) < _LINES_AHEAD and self._size < _CHUNK_SIZE)
