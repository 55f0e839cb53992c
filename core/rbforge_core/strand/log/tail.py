"""The end of a strand, read without replaying it: its status and head, and appending to it."""

import os
from typing import BinaryIO, NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.base.files import StrPath
from rbforge_core.strand.canonical import canon, plain, sha256
from rbforge_core.strand.errors import DivergenceError, HaltedError, LogError
from rbforge_core.strand.log import chain
from rbforge_core.strand.log.chain import Position
from rbforge_core.strand.log.lines import RawLine, line_at, lines_back, lines_from, open_file, size_of
from rbforge_core.strand.log.lock import StrandLock, now_text


class Standing(NamedTuple):
    """`status` is active, paused or retired. `by` and `reason` are from the control line that halted it."""

    status: str
    events: int
    head: str
    by: str = ""
    reason: str = ""


def standing(path: StrPath) -> Standing:
    """A strand's status, read from its last lines. It takes no lock and verifies nothing before them."""
    with open_file(path) as file:
        try:
            line, position = last_event(file)
            by = reason = ""
            for later in lines_from(file, line.end):
                if later.finished:
                    entry = chain.check_line(position, later.text)
                    if entry.position.status != position.status:
                        by, reason = entry.record["by"], entry.record["reason"]
                    position = entry.position
        except DivergenceError as error:
            raise damaged(path, error) from None
    if position.status == "active":
        by = reason = ""
    return Standing(position.status, position.events, position.head, by, reason)


def control(path: StrPath, action: str, *, by: str, reason: str, at: str | None = None) -> Standing:
    """Pause, resume, retire or erase. It needs no persona, so it works on strands that cannot be replayed."""
    record: Json = plain(
        {"control": action, "by": by, "reason": reason, "at": at or now_text()}, "the control"
    )
    if fault := chain.control_fault(record):
        raise InputError(fault)
    open_file(path).close()
    lock = StrandLock(os.fspath(path))
    with lock.held():
        with open_file(path) as file:
            refuse_unfinished(file, path)
        before = standing(path)
        if fault := chain.transition_fault(before.status, action):
            raise RefusedError(fault) if before.status == "active" else HaltedError(fault, before.status)
        lock.check()
        append(path, [canon(record | {"prev": before.head}).encode()], durable=True)
        return standing(path)


def last_event(file: BinaryIO) -> tuple[RawLine, Position]:
    """The last whole event, else the header, and the position after it."""
    for line in lines_back(file, size_of(file)):
        if line.start and line.finished and chain.kind_of(record := chain.read_record(line.text)) == "event":
            return line, chain.after_event(line.text, record)
    first = line_at(file, 0)
    if not first.finished or not first.text.startswith(b'{"probbit_strand":1,'):
        raise DivergenceError("not a probbit strand (format 1)")
    return first, Position(sha256(first.text))


def refuse_unfinished(file: BinaryIO, path: StrPath) -> None:
    last = next(lines_back(file, size_of(file)), None)
    if not last or last.finished:
        return
    # Cutting is advised only where it loses no whole line.
    if b"\0" in line_at(file, 0, give_up=True).text[:4]:
        raise LogError(f"cannot use {os.fspath(path)}: it is not UTF-8 text")
    try:
        chain.read_json(last.text)
        remedy = "add the newline that its last line lacks"
    except DivergenceError:
        remedy = f"cut it to its first {last.start} bytes"
    raise LogError(
        f"{os.fspath(path)} ends in an unfinished line, so it cannot be continued. "
        f"If it is a strand whose writer has stopped, {remedy}"
    )


def damaged(path: StrPath, error: DivergenceError) -> LogError:
    return LogError(f"cannot use {os.fspath(path)}: {error}. `rbforge strand verify` gives the line")


def append(path: StrPath, lines: list[bytes], *, durable: bool = False) -> int:
    """Add whole lines, or on a failure such as a full disk, nothing. Returns the new size."""
    data = memoryview(b"\n".join(lines) + b"\n")
    with open(path, "ab", buffering=0) as file:
        size = file.tell()
        try:
            while data:
                data = data[file.write(data) :]
            if durable:
                os.fsync(file.fileno())
        except BaseException:
            file.truncate(size)
            raise
        return file.tell()
