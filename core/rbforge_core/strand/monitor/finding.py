"""Finding a workspace's strands."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rbforge_core.strand.errors import LogError
from rbforge_core.strand.log.labels import read_labels
from rbforge_core.strand.log.lines import open_file

_PERSONA_NAME = re.compile(rb'"persona":\{"name":"([A-Za-z0-9 _.-]{1,64})"')


@dataclass(frozen=True)
class StrandFile:
    """`name` is the `agent` label, else the persona's name, else the file's."""

    path: Path
    name: str
    labels: dict[str, str]
    modified: float
    size: int


def find_strands(workspace: Path) -> list[StrandFile]:
    """The strands in `workspace` itself and anywhere under its `.probbit`, newest first."""
    found = []
    for path in _candidates(workspace):
        with suppress(LogError, OSError), open_file(path) as file:
            status, persona = os.fstat(file.fileno()), _PERSONA_NAME.search(file.read(512))
            labels = read_labels(path)
            name = labels.get("agent") or (persona[1].decode() if persona else path.stem)
            found.append(StrandFile(path, name, labels, status.st_mtime, status.st_size))
    return sorted(found, key=lambda strand: (-strand.modified, strand.path))


def _candidates(workspace: Path) -> Iterator[Path]:
    with suppress(OSError):
        yield from (workspace / name for name in os.listdir(workspace) if name.endswith(".strand"))
    for folder, _, names in os.walk(workspace / ".probbit"):
        yield from (Path(folder, name) for name in names if name.endswith(".strand"))
