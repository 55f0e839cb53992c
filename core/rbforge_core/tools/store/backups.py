"""The last few whole copies of a memory file, kept beside its ledger for repair."""

import time
from contextlib import suppress
from pathlib import Path

from rbforge_core.base.atomic import write_atomic
from rbforge_core.ledger import Ledger
from rbforge_core.rbmem import Snapshot

_FOLDER = "copies"
_KEPT = 4
_ABANDONED_SECONDS = 600


def keep_copy(ledger: Ledger, snapshot: Snapshot) -> None:
    """Keep `snapshot` if it is whole: a file that has lost tools has probably lost other sections too."""
    if snapshot.damage or not snapshot.paths() or ledger.tools.missing():
        return
    folder = ledger.path.with_name(_FOLDER)
    # The change itself is safely stored by now; a full state folder must not make it look failed.
    with suppress(OSError):
        folder.mkdir(mode=0o700, exist_ok=True)
        write_atomic(folder / f"{time.time_ns()}.rbmem", snapshot.data, mode=0o600, durable=False)
        for old in _copies(ledger)[_KEPT:]:
            old.unlink(missing_ok=True)
        for leftover in folder.glob(".*.tmp"):
            if time.time() - leftover.stat().st_mtime > _ABANDONED_SECONDS:
                leftover.unlink()


def set_copy_aside(ledger: Ledger, path: Path) -> None:
    """Move the latest copy to `path`, where the copies of a new file will not push it out."""
    for copy in _copies(ledger)[:1]:
        copy.replace(path)


def latest_copy(ledger: Ledger) -> Snapshot | None:
    snapshots = (Snapshot.parse(copy.read_bytes()) for copy in _copies(ledger))
    return next((snapshot for snapshot in snapshots if snapshot.paths() and not snapshot.damage), None)


def _copies(ledger: Ledger) -> list[Path]:
    return sorted(ledger.path.with_name(_FOLDER).glob("*.rbmem"), reverse=True)
