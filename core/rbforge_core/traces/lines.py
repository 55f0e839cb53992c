"""A growing text file as lines with their places, in any encoding that `base.files` reads."""

from pathlib import Path
from typing import BinaryIO, NamedTuple

from rbforge_core.base.errors import InputError
from rbforge_core.base.files import encoding_of
from rbforge_core.base.limits import Limit
from rbforge_core.strand.errors import LogError
from rbforge_core.strand.log.lines import open_file
from rbforge_core.strand.monitor.following import Change, LineIndex

_SLICE_LINES = 50
_SLICE_BYTES = 256 * 1024


class LineSpan(NamedTuple):
    """A line's number and bytes, with its line end."""

    number: int
    start: int
    end: int


class TraceLines:
    """The index finds every LF byte. In UTF-16 and UTF-32 only some of those end a line."""

    _looked: int
    _start: int
    _number: int

    def __init__(self, path: Path) -> None:
        self.index = LineIndex(path)
        self._begin()

    @property
    def size(self) -> int:
        return self.index.status.st_size if self.index.status else 0

    @property
    def progress(self) -> float:
        return self._looked / len(self.index) if len(self.index) else 1.0

    @property
    def rest(self) -> LineSpan | None:
        """What follows the last line end, once all whole lines have been taken."""
        if self._looked < len(self.index) or self._start >= self.size:
            return None
        return LineSpan(self._number, self._start, self.size)

    def poll(self) -> Change:
        change = self.index.poll()
        if change not in (Change.NONE, Change.GREW):
            self._begin()
        if change and not self._start:
            self._detect_encoding()
        return change

    def take(self) -> list[tuple[LineSpan, str | InputError]] | None:
        """The next few whole lines that are not blank. None if there are no more for now."""
        offsets, first, lines = self.index.offsets, self._looked, []
        if first >= len(self.index):
            return None
        stop, began, unit = min(first + _SLICE_LINES, len(self.index)), self._start, len(self._newline)
        most = Limit.LOG_LINE.get()
        try:
            with open_file(self.index.path) as file:
                while self._looked < stop and self._start - began < _SLICE_BYTES:
                    at = offsets[self._looked + 1] - 1 - self._newline.index(b"\n")
                    if at + unit > self.size:
                        break
                    self._looked += 1
                    if unit == 1 or (at % unit == 0 and _read(file, at, at + unit) == self._newline):
                        span = LineSpan(self._number, self._start, at + unit)
                        self._number, self._start = span.number + 1, span.end
                        if text := self._text(file, span.start, span.end, most):
                            lines.append((span, text))
        except (OSError, LogError):
            # It has gone since the last poll, and the next will say so.
            pass
        return lines if self._looked > first else None

    def take_rest(self) -> None:
        """Count `rest` as a line, though it has no line end."""
        self._start = self.size

    def text(self, start: int, end: int) -> str | InputError:
        try:
            with open_file(self.index.path) as file:
                return self._text(file, start, end, Limit.LOG_LINE.get())
        except (OSError, LogError) as error:
            return InputError(str(error))

    def beginning(self, start: int, end: int, size: int) -> str:
        """Up to `size` bytes of a line, whatever is wrong with it."""
        return self._decode(self._bytes(start, min(end, start + size)), "replace")

    def _bytes(self, start: int, end: int) -> bytes:
        try:
            with open_file(self.index.path) as file:
                return _read(file, start, end)
        except (OSError, LogError):
            return b""

    def _text(self, file: BinaryIO, start: int, end: int, most: int) -> str | InputError:
        if (end - start) // len(self._newline) > most + 2:
            return Limit.LOG_LINE.refusal("the line")
        try:
            return self._decode(_read(file, start, end))
        except UnicodeDecodeError:
            return InputError(f"the line is not {self._encoding.upper()} text")

    def _decode(self, line: bytes, errors: str = "strict") -> str:
        return (self._mark + line).decode(self._encoding, errors).lstrip("\ufeff").strip(" \t\r\n")

    def _begin(self) -> None:
        self._encoding, self._mark, self._newline = "utf-8", b"", b"\n"
        self._looked, self._start, self._number = 0, 0, 1

    def _detect_encoding(self) -> None:
        head = self._bytes(0, 4)
        self._encoding = encoding_of(head).removesuffix("-sig")
        # Only the first line has the mark that gives the byte order, so it is put in front of the others.
        native_mark = "".encode(self._encoding)
        self._mark = head[: len(native_mark)]
        newline = "\n".encode(self._encoding).removeprefix(native_mark)
        self._newline = newline if self._mark == native_mark else newline[::-1]


def _read(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)
