"""Reading the text files that users bring, however they were saved."""

import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from rbforge_core.base.errors import InputError, os_cause
from rbforge_core.base.limits import Limit

StrPath = str | os.PathLike[str]


def encoding_of(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, as the standard library reads it from the first four bytes."""
    # A log that was truncated under its writer starts with NULs, which would pass for UTF-32.
    return json.detect_encoding(data[:4].removeprefix(bytes(4)))


def decode_text(data: bytes, name: str, *, lenient: bool = False) -> str:
    """Text without a byte-order mark and with LF line ends.

    Bytes that do not decode are refused, since their code page would be a guess. `lenient` is for
    logs, where a stray byte should cost one character and not the file.
    """
    encoding = encoding_of(data)
    try:
        text = data.decode(encoding, "replace" if lenient else "strict")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(_undecodable(f"{name}, line {line}", encoding)) from None
    text = text.replace("\r\n", "\n")
    return text if "\n" in text else text.replace("\r", "\n")


def read_text(path: StrPath, limit: Limit = Limit.DOCUMENT, *, lenient: bool = False) -> str:
    """A whole file, or standard input for `-`, as `decode_text` gives it."""
    with _opened(path) as file:
        data = file.read(limit.get() + 1)
    limit.check(len(data), label(path))
    return decode_text(data, label(path), lenient=lenient)


def read_lines(path: StrPath, limit: Limit = Limit.LOG_LINE) -> Iterator[tuple[int, str | InputError]]:
    """Stream a file's non-blank lines with their numbers. A bad line comes as an error at its place."""
    most = limit.get()
    with _opened(path) as raw:
        buffered = raw if isinstance(raw, io.BufferedReader) else io.BufferedReader(raw)  # type: ignore[type-var]
        encoding = encoding_of(buffered.peek(4))
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        file = io.TextIOWrapper(buffered, encoding, errors)
        try:
            for number, line in enumerate(iter(lambda: file.readline(most + 1), ""), 1):
                if len(line) > most and not line.endswith("\n"):
                    while (rest := file.readline(most)) and not rest.endswith("\n"):
                        pass
                    yield number, limit.refusal(f"line {number}")
                # Files joined with `cat` have a byte-order mark where each one begins.
                elif (line := line.rstrip("\n").lstrip("\ufeff")).strip():
                    yield number, _decoded_line(line, number, encoding)
        finally:
            file.detach()


def label(path: StrPath) -> str:
    """What a message calls `path`."""
    return "standard input" if path == "-" else os.fspath(path)


def paste_hint(line: str) -> str:
    """The end of an error's message, if `line` looks as if it was pasted from a chat or a document."""
    if line.lstrip().startswith("```"):
        return "; remove the Markdown fence around it"
    if line.startswith(tuple("\u201c\u201d\u2018\u2019")):
        return "; use straight quotes"
    return "; it has a no-break space where a plain one belongs" if "\xa0" in line else ""


def _decoded_line(line: str, number: int, encoding: str) -> str | InputError:
    try:
        line.encode()
    except UnicodeEncodeError:
        return InputError(_undecodable(f"line {number}", encoding))
    return line


def _undecodable(place: str, encoding: str) -> str:
    return f"{place}: not {encoding.removesuffix('-sig').upper()} text; save the file as UTF-8"


@contextmanager
def _opened(path: StrPath) -> Iterator[BinaryIO]:
    try:
        if path == "-":
            yield sys.stdin.buffer
        else:
            with open(path, "rb") as file:
                yield file
    except OSError as error:
        raise InputError(f"cannot read {os_cause(error)}") from None
