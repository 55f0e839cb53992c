"""Warning about start-up files in the workspace that changed during a goal."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import rbforge_core
from rbforge_core.base.startup_files import GIT_SETTINGS, IN_GIT, KIND_BY_NAME

_DEPTH = 4
_NAMED = 3
# File times come from a clock that can be this far behind.
_TICK_SECONDS = 0.02


def wait_for_file_clock(stamp: str) -> None:
    """Return once any file that is changed will show a later time than `stamp`."""
    time.sleep(min(_TICK_SECONDS, max(0.0, _seconds(stamp) + _TICK_SECONDS - time.time())))


def changed_since(folder: Path, stamp: str) -> list[str]:
    """A warning for each such place changed since `stamp`. It uses ctime, which a command cannot fake."""
    warnings = []
    for root, kind in dict([*_own_code(folder), *_places(folder, _DEPTH)]).items():
        if changed := [str(path.relative_to(folder)) for path in _changed(root, _seconds(stamp))]:
            more = f" and {len(changed) - _NAMED:,} more" if len(changed) > _NAMED else ""
            warnings.append(
                f"{', '.join(changed[:_NAMED])}{more} changed during this goal. As {kind}, this can later "
                "run outside the sandbox: look before you use it"
            )
    return warnings


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def _own_code(folder: Path) -> Iterator[tuple[Path, str]]:
    for place in (Path(sys.prefix).resolve(), Path(rbforge_core.__file__).parent.resolve()):
        if place.is_relative_to(folder):
            yield place, "the code that rbforge itself runs"


def _places(folder: Path, depth: int) -> Iterator[tuple[Path, str]]:
    for entry in _entries(folder):
        path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
        if entry.name == ".git":
            parts = [path / name for name in IN_GIT] if is_folder else [path]
            yield from ((part, GIT_SETTINGS) for part in parts)
        elif entry.name in KIND_BY_NAME:
            yield path, KIND_BY_NAME[entry.name]
        elif is_folder and os.path.exists(path / "pyvenv.cfg"):
            yield path, "a virtual environment"
        elif entry.name == "node_modules":
            yield path / ".bin", "installed programs"
        elif is_folder and depth > 1:
            yield from _places(path, depth - 1)


def _changed(root: Path, since: float) -> list[Path]:
    """The changed files under `root`; a folder itself only if it lost an entry and gained none."""
    found: list[Path] = []
    emptied: list[Path] = []
    pending = [str(root)]
    while pending:
        path = pending.pop()
        with suppress(OSError):
            is_folder = os.path.isdir(path) and (path == str(root) or not os.path.islink(path))
            if os.lstat(path).st_ctime > since:
                (emptied if is_folder else found).append(Path(path))
            if is_folder:
                pending += [entry.path for entry in _entries(path)]
    return sorted(found or emptied)


def _entries(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []
