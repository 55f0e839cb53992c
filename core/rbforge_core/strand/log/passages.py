"""The passages that set the security sense off. A strand holds no tool text, so they go in a private file."""

import json
import os
from collections.abc import Sequence

from rbforge_core.base.files import StrPath
from rbforge_core.strand.errors import LogError
from rbforge_core.strand.log.lines import lines_back, open_file, open_without_waiting, sidecar, size_of
from rbforge_core.strand.security import Passage

MOST_PASSAGES = 5
_MOST_CHARACTERS = 400
_SUFFIX = ".passages"
_FIELDS = ("text", "rule", "why")


def keep_passages(strand: StrPath, event_hash: str, passages: Sequence[Passage]) -> None:
    """Keyed by the hash of the event's line, so that they stay with that event and no other."""
    clipped = [
        {field: getattr(passage, field)[:_MOST_CHARACTERS] for field in _FIELDS}
        for passage in passages[:MOST_PASSAGES]
    ]
    line = _opening(event_hash) + json.dumps(clipped, separators=(",", ":")).encode() + b"}\n"
    with open(sidecar(strand, _SUFFIX), "ab+", buffering=0, opener=_open_private) as file:
        file.seek(max(0, file.tell() - 1))
        file.write(line if file.read(1) in (b"", b"\n") else b"\n" + line)


def read_passages(strand: StrPath, event_hash: str) -> tuple[Passage, ...]:
    """What was kept for the event whose line has this hash; nothing if the file is missing or damaged."""
    try:
        with open_file(sidecar(strand, _SUFFIX)) as file:
            for line in lines_back(file, size_of(file), _opening(event_hash)):
                kept = json.loads(line.text)["passages"][:MOST_PASSAGES]
                return tuple(
                    Passage(*(str(item[field])[:_MOST_CHARACTERS] for field in _FIELDS)) for item in kept
                )
    except (LogError, ValueError, TypeError, KeyError, RecursionError):
        pass
    return ()


def _opening(event_hash: str) -> bytes:
    return f'{{"version":1,"event":"{event_hash}","passages":'.encode()


def _open_private(path: str, flags: int) -> int:
    return open_without_waiting(path, flags | getattr(os, "O_NOFOLLOW", 0), 0o600)
