"""The folders of installed packages. One appears whole or not at all, and tools can only read it."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from rbforge_core.base.errors import RBForgeError
from rbforge_core.base.state import state_setting
from rbforge_core.sandbox.system import fast_realpath
from rbforge_core.tools.proposals.lock import PackageLock

Progress = Callable[[str], None]

_FORMAT = "rbforge.installed_lock.v1"


class PackageError(RBForgeError):
    """Packages could not be locked or installed."""


class InstalledPackage(NamedTuple):
    name: str
    version: str
    size: int
    uploaded: str | None
    brings: tuple[str, ...]
    """The other packages that it needs, directly or not."""


@dataclass(frozen=True)
class PackageEnvironment:
    """What a lock comes to on this machine."""

    key: str
    packages: tuple[InstalledPackage, ...]

    @property
    def folder(self) -> str:
        return os.path.join(packages_folder(), "environments", self.key)

    def to_json(self) -> str:
        packages = [package._asdict() for package in self.packages]
        return json.dumps({"schema": _FORMAT, "environment": self.key, "packages": packages})


def packages_folder() -> str:
    return os.path.join(fast_realpath(state_setting()), "packages")


def platform_tag() -> str:
    """Machines and Pythons may share a state folder, but not compiled packages."""
    from importlib.machinery import EXTENSION_SUFFIXES

    return EXTENSION_SUFFIXES[0].removeprefix(".").rpartition(".")[0]


def receipt_path(lock: PackageLock) -> str:
    return os.path.join(packages_folder(), "locks", f"{lock.key}.{platform_tag()}.json")


def read_receipt(path: str) -> PackageEnvironment | None:
    """None if it is lost or damaged, or its folder has gone: installing again mends that."""
    try:
        with open(path, "rb") as file:
            stored = json.load(file)
        packages = (InstalledPackage(**one | {"brings": tuple(one["brings"])}) for one in stored["packages"])
        found = PackageEnvironment(stored["environment"], tuple(packages))
        return found if stored["schema"] == _FORMAT and os.path.isdir(found.folder) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def installed(lock: PackageLock | None) -> PackageEnvironment | None:
    return read_receipt(receipt_path(lock)) if lock else None


def ensure(lock: PackageLock, on_progress: Progress | None = None) -> PackageEnvironment:
    """Install the lock if need be. The caller has made sure that its requirements may be fetched."""
    if found := installed(lock):
        return found
    from rbforge_core.tools.packages import installing

    return installing.install(lock, on_progress)
