"""The trace file: one JSON object a line, appended by any number of conversations."""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rbforge_core.base.clock import timestamp
from rbforge_core.base.data import parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath, read_lines
from rbforge_core.base.git_ignore import keep_out_of_git
from rbforge_core.base.limits import Limit
from rbforge_core.guardrails.replies import brief

TRACE_FORMAT = "rbforge-guardrails"
_VERSION = 1
_CLIPPED_CHARACTERS = 1000
_CLIPPED_CALLS = 20


class TraceWriter:
    """Appends one conversation's entries. A failure warns once; later entries are still tried."""

    def __init__(self, path: StrPath) -> None:
        self._path = Path(os.path.abspath(os.path.expanduser(path)))
        self._conversation = os.urandom(6).hex()
        self._sequence = 0
        self._warned = False

    def write(self, kind: str, fields: dict[str, Any]) -> None:
        self._sequence += 1
        entry = {
            "format": TRACE_FORMAT,
            "version": _VERSION,
            "conversation": self._conversation,
            "seq": self._sequence,
            "at": timestamp(),
            "type": kind,
            **fields,
        }
        try:
            line = json.dumps(entry)
            if len(line) > Limit.LOG_LINE.get():
                line = json.dumps(_clipped(entry))
            self._append(f"{line}\n".encode())
        except (OSError, TypeError, ValueError) as error:
            self._warn(error)

    def _append(self, line: bytes) -> None:
        # Opened for each entry, so that there is nothing to close and a rotated file is followed.
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if self._sequence == 1:
            keep_out_of_git(self._path)
        with open(self._path, "a+b", buffering=0, opener=_open_private) as file:
            if file.seekable() and file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":  # a writer was killed in mid-line
                    line = b"\n" + line
            # One write, so that the lines of different writers do not mix.
            if file.write(line) != len(line):
                raise OSError("only part of an entry was written")

    def _warn(self, error: Exception) -> None:
        if not self._warned:
            self._warned = True
            cause = getattr(error, "strerror", None) or error
            with suppress(RuntimeWarning):  # raised under `-W error`
                warnings.warn(f"cannot write the trace {self._path}: {cause}", RuntimeWarning, stacklevel=5)


def _open_private(path: str, flags: int) -> int:
    # Without O_NONBLOCK, a pipe that nobody reads would stall the loop.
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0), 0o600)


def _clipped(entry: dict[str, Any]) -> dict[str, Any]:
    """`entry` without its bulk, so that a reader's limit on a line does not cost the verdict too."""
    short = {**entry, "clipped": True}
    if "calls" in entry:
        short["calls"] = _clipped_calls(entry["calls"])
    match entry:
        case {"reply": {"text": text}}:
            short["reply"] = {"text": text[:_CLIPPED_CHARACTERS]}
        case {"reply": {"calls": calls}}:
            short["reply"] = {"calls": _clipped_calls(calls)}
        case {"settings": settings}:
            short["settings"] = {**settings, "schemas": {}}
        case {"schemas": _}:
            short["schemas"] = {}
    return short


def _clipped_calls(calls: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        {"tool": str(call["tool"])[:_CLIPPED_CHARACTERS], "args": None} for call in calls[:_CLIPPED_CALLS]
    ]


def read_trace(path: StrPath) -> Iterator[tuple[int, dict[str, Any] | InputError]]:
    """Stream a trace's entries with their line numbers. A torn or foreign line comes as an error."""
    for number, line in read_lines(path):
        place = f"line {number}"
        try:
            yield number, checked_entry(parse_json(line, place), place) if isinstance(line, str) else line
        except InputError as error:
            yield number, error


def checked_entry(entry: object, place: str) -> dict[str, Any]:
    if not isinstance(entry, dict) or entry.get("format") != TRACE_FORMAT:
        raise InputError(f"{place} is not an entry of a guardrail trace")
    if entry.get("version") != _VERSION:
        raise InputError(f"{place} has trace version {brief(entry.get('version'))}; upgrade rbforge-tui")
    if not all(isinstance(entry.get(key), str) for key in ("conversation", "type")):
        raise InputError(f"{place} lacks its conversation or type")
    return entry
