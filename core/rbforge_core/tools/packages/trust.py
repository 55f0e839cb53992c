"""The packages that the user trusts. All of their workspaces share the list."""

import json
import os
from collections.abc import Iterable
from typing import NamedTuple

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import RBForgeError
from rbforge_core.base.state import private_folder, state_setting
from rbforge_core.tools.packages.well_known import WELL_KNOWN

_FORMAT = "rbforge.trusted_packages.v1"


class TrustChange(NamedTuple):
    """The last decision on a package."""

    trusted: bool
    at: str
    who: str


def stamp() -> str:
    """Differs after every change. Empty if no package was ever trusted."""
    try:
        found = os.stat(_path())
    except OSError:
        return ""
    return f"{found.st_ino}/{found.st_mtime_ns}/{found.st_size}"


def trusted() -> dict[str, TrustChange]:
    return {name: change for name, change in _read().items() if change.trusted}


def untrusted(names: Iterable[str]) -> list[str]:
    known = trusted()
    return [name for name in names if name not in known]


def unfetchable(names: Iterable[str]) -> list[str]:
    """The names that must not reach an index until a person says so."""
    return untrusted(name for name in names if name not in WELL_KNOWN)


def record(names: Iterable[str], *, is_trusted: bool, who: str) -> None:
    from filelock import FileLock

    with FileLock(private_folder("packages") / "trusted.lock"):
        changes = _read() | dict.fromkeys(names, TrustChange(is_trusted, timestamp(), who))
        stored = {"schema": _FORMAT, "packages": {name: one._asdict() for name, one in changes.items()}}
        write_atomic(_path(), json.dumps(stored, indent=2).encode(), mode=0o600)


def _path() -> str:
    return os.path.join(state_setting(), "packages", "trusted.json")


def _read() -> dict[str, TrustChange]:
    try:
        with open(_path(), "rb") as file:
            stored = json.load(file)
        if stored["schema"] == _FORMAT:
            return {name: TrustChange(**one) for name, one in stored["packages"].items()}
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise RBForgeError(f"{_path()} is not in the format {_FORMAT}; delete it, and trust the packages again")
