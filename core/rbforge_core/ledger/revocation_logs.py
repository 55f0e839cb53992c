"""Logs in the state folder, through which a project's worktrees, clones and moved copies share revocations.

Each of those has a ledger of its own. There is a log for each mark that they may have in common.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rbforge_core.base.state import private_folder, state_folder
from rbforge_core.ledger.identity import KnownIdentities
from rbforge_core.ledger.revocations import Revocation

_FOLDER = "revocations"
_VERSION = 1


class RevocationLog:
    """JSON lines that are only ever appended to, so writers need no lock."""

    def __init__(self, mark: str) -> None:
        name = hashlib.sha256(os.fsencode(mark)).hexdigest()[:24]
        self.path = state_folder() / _FOLDER / f"{name}.jsonl"

    @classmethod
    def all_of(cls, memory_file: Path, known: KnownIdentities) -> list["RevocationLog"]:
        real = memory_file.resolve()
        marks = [
            f"path {real}",
            *(f"file {mark}" for mark in known.files),
            *(f"repository {mark} {real.name}" for mark in known.repositories),
        ]
        return [cls(mark) for mark in marks]

    def stamp(self) -> str:
        try:
            status = os.stat(self.path)
        except FileNotFoundError:
            return ""
        return f"{status.st_size}-{status.st_mtime_ns}"

    def read(self) -> list[Revocation]:
        found = []
        with suppress(FileNotFoundError):
            for line in self.path.read_bytes().split(b"\n"):
                # A line that was cut off is appended again by the ledger that it came from.
                with suppress(ValueError):
                    entry = json.loads(line)
                    if isinstance(entry, dict) and (revocation := Revocation.parse(entry)):
                        found.append(revocation)
        return found

    def include(self, revocations: Iterable[Revocation]) -> None:
        """Append those that the log lacks."""
        present = {revocation.key for revocation in self.read()}
        entries = [{"version": _VERSION, **each._asdict()} for each in revocations if each.key not in present]
        if entries:
            private_folder(_FOLDER)
            with self.path.open("ab") as log:
                log.write("".join(f"\n{json.dumps(entry)}" for entry in entries).encode())
                log.flush()
                os.fsync(log.fileno())
