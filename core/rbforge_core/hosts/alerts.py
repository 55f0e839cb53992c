"""When the security sense last fired in each place, for whichever process forges there next.

A place is a Claude Code project, or the strand of an adapter's conversation. The record is kept in the state
folder, because an agent can edit anything in its project.
"""

import hashlib
import json
import math
import os
import time
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.errors import InputError, os_cause
from rbforge_core.base.state import private_folder, state_folder

_FOLDER = "alerts"
_VERSION = 1
_WINDOW_VARIABLE = "RBFORGE_ALERT_MINUTES"
_WINDOW_MINUTES = 60


class Alert(NamedTuple):
    """The passage that fired, and its strand and event if it could be logged."""

    passage: str
    strand: str | None = None
    event: int | None = None


def record(place: str, alert: Alert) -> None:
    """The file's modification time is the time of the alert."""
    text = json.dumps({"version": _VERSION, "place": place, **alert._asdict()})
    path = private_folder(_FOLDER) / _file_name(Path(os.path.realpath(place)))
    write_atomic(path, text.encode(), mode=0o600, durable=False)


def record_or_warn(place: str, alert: Alert) -> None:
    """For a host that must still send its stance block, which matters most just after an alert."""
    try:
        record(place, alert)
    except OSError as error:
        warnings.warn(f"the alert was not recorded: {os_cause(error)}", stacklevel=1)


def erase_passages(places: Iterable[str]) -> None:
    """Erase the text of these places' alerts. The alerts themselves stand, with their times."""
    for place in places:
        if alert := ever(place):
            path = state_folder() / _FOLDER / _file_name(Path(os.path.realpath(place)))
            before = path.stat()
            record(place, alert._replace(passage="(the passage was erased)"))
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def window() -> float:
    """For how many seconds an alert sends new tools to Review."""
    setting = os.environ.get(_WINDOW_VARIABLE, "").strip()
    try:
        minutes = float(setting or _WINDOW_MINUTES)
    except ValueError:
        minutes = math.nan
    if not 0 < minutes < math.inf:
        raise InputError(f"{_WINDOW_VARIABLE} must be a positive number of minutes, not {setting!r}")
    return minutes * 60


def recent(places: Iterable[Path], seconds: float) -> Alert | None:
    """The newest alert of the last `seconds` in any project that holds one of `places`."""
    real = [Path(os.path.realpath(place)) for place in places]
    folder, found = state_folder() / _FOLDER, []
    for project in {project for place in real for project in (place, *place.parents)}:
        path = folder / _file_name(project)
        try:
            found.append((path.stat().st_mtime, path))
        except (FileNotFoundError, NotADirectoryError):
            continue
    if not found or time.time() - max(found)[0] > seconds:
        return None
    return _read(max(found)[1])


def ever(place: str) -> Alert | None:
    """The alert of exactly this place, however old."""
    path = state_folder() / _FOLDER / _file_name(Path(os.path.realpath(place)))
    return _read(path) if path.exists() else None


def _read(path: Path) -> Alert:
    try:
        kept = json.loads(path.read_bytes())
        return Alert(str(kept["passage"]), kept["strand"], kept["event"])
    except (OSError, ValueError, LookupError, TypeError):
        # The file exists, so there was an alert, even if its text is lost.
        return Alert("(the record of the passage cannot be read)")


def _file_name(place: Path) -> str:
    return f"{hashlib.sha256(os.fsencode(os.path.normcase(place))).hexdigest()[:32]}.json"
