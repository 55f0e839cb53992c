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
    if snapshot.damage or snapshot.is_blank or ledger.tools.lost():
        return
    folder = ledger.path.with_name(_FOLDER)
    # The change itself is safely stored by now; a full state folder must not make it look failed.
    with suppress(OSError):
        folder.mkdir(mode=0o700, exist_ok=True)
        write_atomic(folder / f"{_next_number(ledger)}.rbmem", snapshot.data, mode=0o600, durable=False)
        for old in _copies(ledger)[_KEPT:]:
            old.unlink(missing_ok=True)
        for leftover in folder.glob(".*.tmp"):
            if time.time() - leftover.stat().st_mtime > _ABANDONED_SECONDS:
                leftover.unlink()


def set_copy_aside(ledger: Ledger) -> None:
    """Keep the last copy of a file that is gone where the copies of a new file will not push it out."""
    with suppress(OSError):
        for copy in _copies(ledger)[:1]:
            copy.replace(ledger.path.with_name(f"replaced-{copy.name}"))
        for old in sorted(ledger.path.parent.glob("replaced-*.rbmem"), reverse=True)[_KEPT:]:
            old.unlink()


def drop_older_copies(ledger: Ledger) -> None:
    """Keep only the copy that a repair would use. Older ones can hold text that the file no longer has."""
    for copy in _copies(ledger)[1:]:
        copy.unlink(missing_ok=True)


def latest_copy(ledger: Ledger) -> Snapshot | None:
    snapshots = (Snapshot.parse(copy.read_bytes()) for copy in _copies(ledger))
    return next((snapshot for snapshot in snapshots if not (snapshot.is_blank or snapshot.damage)), None)


def is_cut_off(ledger: Ledger, snapshot: Snapshot) -> bool:
    """Whether the file is the start of a copy. An older file is not, since every write changes the top."""
    for copy in _copies(ledger):
        with suppress(FileNotFoundError):
            if copy.stat().st_size > len(snapshot.data) and copy.read_bytes().startswith(snapshot.data):
                return True
    return False


def _next_number(ledger: Ledger) -> int:
    """The time, unless the clock was set back: the newest copy has to sort last."""
    later = [int(copy.stem) + 1 for copy in _copies(ledger) if copy.stem.isdecimal()]
    return max([time.time_ns(), *later])


def _copies(ledger: Ledger) -> list[Path]:
    return sorted(ledger.path.with_name(_FOLDER).glob("*.rbmem"), reverse=True)
