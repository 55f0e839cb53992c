"""Making a lock, and making an environment from one. Package code is never imported here."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.errors import error_text
from rbforge_core.base.state import private_folder
from rbforge_core.tools.packages import environments, uv
from rbforge_core.tools.packages.environments import (
    InstalledPackage,
    PackageEnvironment,
    PackageError,
    Progress,
)
from rbforge_core.tools.packages.uv import Release, UnresolvableError
from rbforge_core.tools.proposals.lock import PackageLock, Pin
from rbforge_core.tools.proposals.requirements import package_name

# A release that has been tampered with is usually found and withdrawn within days.
_LEAST_AGE = "7 days"


def make_lock(requirements: Sequence[str], on_progress: Progress | None = None) -> PackageLock:
    """The caller has made sure that these names may be fetched."""
    with _step("lock", requirements, on_progress) as tool:
        try:
            cutoff = os.environ.get("UV_EXCLUDE_NEWER", _LEAST_AGE)
            # A private index with no upload times must not lose its package to a public one that has them.
            here = tool.resolve(requirements, (), f"--exclude-newer={cutoff}", "--index-strategy=first-index")
        except UnresolvableError:
            # The index gives no upload times, or only a newer release fits.
            here = tool.resolve(requirements)
        pins = [release.pin for release in here]
        # With the files and the further packages that other platforms need, if they have wheels.
        with suppress(UnresolvableError):
            pins = [release.pin for release in tool.resolve(requirements, pins, "--universal")]
    return PackageLock(tuple(requirements), tuple(sorted(pins)))


def install(lock: PackageLock, on_progress: Progress | None = None) -> PackageEnvironment:
    with _step("install", lock.requirements, on_progress) as tool:
        # A lock may come from anyone, so the index is asked what the requirements really bring.
        # A name that was slipped into the lock is then never fetched.
        releases = tool.resolve(lock.requirements, lock.pins)
        pins = _needed_pins(lock, releases)
        key = hashlib.sha256(json.dumps([environments.platform_tag(), pins]).encode()).hexdigest()[:32]
        folder = private_folder("packages", "environments") / key
        if not folder.is_dir():
            target = tool.install(pins)
            try:
                target.rename(folder)
            except OSError:
                # Another process has installed the same files meanwhile.
                if not folder.is_dir():
                    raise
        environment = PackageEnvironment(key, _describe(folder, releases))
        private_folder("packages", "locks")
        write_atomic(environments.receipt_path(lock), environment.to_json().encode())
    return environment


@contextmanager
def _step(verb: str, requirements: Sequence[str], on_progress: Progress | None) -> Iterator[uv.Uv]:
    names = ", ".join(requirements)
    if on_progress:
        on_progress(f"{verb.capitalize()}ing {names}")
    try:
        with uv.working() as tool:
            yield tool
    except (PackageError, OSError) as error:
        raise PackageError(f"could not {verb} {names}: {error_text(error)}") from None


def _needed_pins(lock: PackageLock, releases: Sequence[Release]) -> list[Pin]:
    locked = {pin.name: pin for pin in lock.pins}
    names = sorted(release.pin.name for release in releases)
    if absent := [name for name in names if name not in locked]:
        raise PackageError(
            f"the lock lacks {', '.join(absent)}, which this machine needs; forge a new version here"
        )
    return [locked[name] for name in names]


def _describe(folder: Path, releases: Sequence[Release]) -> tuple[InstalledPackage, ...]:
    # Only the folders that uv installed count, since a wheel may also ship a stray `.egg-info`.
    found = {
        package_name(path.name.partition("-")[0]): metadata.Distribution.at(path)
        for path in folder.glob("*.dist-info")
    }
    needs = {name: _required_names(one) & found.keys() for name, one in found.items()}
    packages = []
    for (name, version, _), uploaded in releases:
        brings: set[str] = set()
        pending = [name]
        while pending:
            more = needs.get(pending.pop(), set()) - brings
            brings |= more
            pending += more
        files = (found[name].files or ()) if name in found else ()
        size = sum(file.size or 0 for file in files)
        packages.append(InstalledPackage(name, version, size, uploaded, tuple(sorted(brings - {name}))))
    return tuple(packages)


def _required_names(distribution: metadata.Distribution) -> set[str]:
    return {package_name(text) for text in distribution.requires or () if not re.search(r"\bextra *==", text)}
