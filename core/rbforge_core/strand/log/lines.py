"""A strand's bytes as lines, read from either end. Only LF ends a line; a CR before it is not part of it."""

import os
import stat
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from rbforge_core.base.errors import os_cause
from rbforge_core.base.files import StrPath
from rbforge_core.base.limits import Limit
from rbforge_core.strand.errors import LogError

BLOCK = 64 * 1024


class RawLine(NamedTuple):
    """`end` is the offset past the line's end. `text` is cut just past the log line limit."""

    text: bytes
    start: int
    end: int
    finished: bool = True


def open_file(path: StrPath) -> BinaryIO:
    """Open a regular file for reading. A pipe left under a strand's name must not hang its reader."""
    try:
        file = open(path, "rb", opener=open_without_waiting)  # noqa: SIM115
    except OSError as error:
        raise LogError(f"cannot read {os_cause(error)}") from None
    except ValueError as error:
        raise LogError(f"cannot read {path!r}: {error}") from None
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise LogError(f"cannot read {os.fspath(path)}: not a regular file")
    return file


def open_without_waiting(path: StrPath, flags: int, mode: int = 0o666) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0), mode)


def sidecar(strand: StrPath, suffix: str) -> str:
    """The path of a file kept beside `strand`."""
    return os.path.splitext(os.fspath(strand))[0] + suffix


def lines_from(file: BinaryIO, start: int = 0, *, give_up: bool = False) -> Iterator[RawLine]:
    """Nothing else may move `file` while this is being read.

    With `give_up`, a line over the limit is the last, and its end is not looked for.
    """
    most = Limit.LOG_LINE.get() + 2
    file.seek(start)
    while raw := file.readline(most):
        end, rest = start + len(raw), raw
        while len(rest) == most and not rest.endswith(b"\n") and not give_up:
            rest = file.readline(most)
            end += len(rest)
        text = raw[:-1].removesuffix(b"\r") if raw.endswith(b"\n") else raw
        finished = rest.endswith(b"\n")
        yield RawLine(text if start else text.removeprefix(BOM_UTF8), start, end, finished)
        if not finished:
            return
        start = end


def line_at(file: BinaryIO, start: int, *, give_up: bool = False) -> RawLine:
    return next(lines_from(file, start, give_up=give_up), RawLine(b"", start, start, False))


def lines_back(file: BinaryIO, end: int, opening: bytes = b"", since: int = 0) -> Iterator[RawLine]:
    """The lines that start with `opening`, after offset `since` and before `end`, last first."""
    needle = b"\n" + opening
    stop = end - 1
    while stop > since:
        start = max(since, stop - BLOCK)
        file.seek(start)
        block = file.read(stop - start + len(opening))
        at = len(block)
        while (at := block.rfind(needle, 0, at)) >= 0:
            yield line_at(file, start + at + 1)
        stop = start
    if end and not since and (first := line_at(file, 0)).text.startswith(opening):
        yield first


def line_number(file: BinaryIO, offset: int) -> int:
    """The number of the line that starts at `offset`."""
    file.seek(0)
    return 1 + sum(file.read(min(BLOCK, offset - at)).count(b"\n") for at in range(0, offset, BLOCK))


def size_of(file: BinaryIO) -> int:
    return file.seek(0, os.SEEK_END)
