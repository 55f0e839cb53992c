"""What a person does with packages. Nothing that is offered to an agent may call this module."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rbforge_core.base.errors import InputError, NotFoundError, RBForgeError
from rbforge_core.base.state import private_folder, user_name
from rbforge_core.ledger import Ledger
from rbforge_core.ledger.folders import LedgerFolder
from rbforge_core.tools.forge import trials
from rbforge_core.tools.packages import admission, environments, preparing, trust, uv
from rbforge_core.tools.packages.environments import Progress
from rbforge_core.tools.proposals.requirements import normal_requirement, package_name
from rbforge_core.tools.runs.running import UNWATCHED
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.records import Status, Version
from rbforge_core.tools.versions.registry import Registry


class PackageSummary(NamedTuple):
    name: str
    trusted: bool
    trusted_at: str | None
    trusted_by: str | None
    versions: list[str]
    tools: list[str]
    """The active and waiting tools of this workspace that name it."""


class TrustOutcome(NamedTuple):
    """What trusting did to this workspace's tools."""

    admitted: list[str]
    problems: dict[str, str]
    """By tool: why one that waited only for these packages could not be admitted."""


class UntrustOutcome(NamedTuple):
    stopped: list[str]
    still_approved: list[str]


class PrunedPackages(NamedTuple):
    environments: int
    size: int


class Packages:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def summaries(self) -> list[PackageSummary]:
        """The trusted packages, and those that this workspace's tools name."""
        trusted = trust.trusted()
        tools: dict[str, set[str]] = defaultdict(set)
        versions: dict[str, set[str]] = defaultdict(set)
        for version in self._in_use():
            pins = version.proposal.lock.pins if version.proposal.lock else ()
            for name in preparing.names_of(version.proposal):
                tools[name].add(version.name)
                versions[name].update(pin.version for pin in pins if pin.name == name)
        summaries = []
        for name in sorted({*trusted, *tools}):
            _, at, who = trusted.get(name, (False, None, None))
            summaries.append(
                PackageSummary(name, name in trusted, at, who, sorted(versions[name]), sorted(tools[name]))
            )
        return summaries

    def trust(self, names: Sequence[str], on_progress: Progress | None = None) -> TrustOutcome:
        """Trust them in every workspace. Here, also install and test the tools that waited for them."""
        registry, names = self._registry, _plain_names(names)
        waiting = admission.waiting_for_trust(registry.ledger) if self._has_tools() else []
        trust.record(names, is_trusted=True, who=user_name())
        ready = [one for one in waiting if not trust.untrusted(preparing.names_of(one.proposal))]
        if not ready:
            return TrustOutcome([], {})
        problems = {version.name: self._install_and_test(version, on_progress) for version in ready}
        with registry.changing():
            admission.admit_trusted(registry.ledger)
        admitted = [one.name for one in ready if registry.version(one.name, one.number).in_force]
        return TrustOutcome(admitted, {name: why for name, why in problems.items() if why})

    def untrust(self, names: Sequence[str]) -> UntrustOutcome:
        names = _plain_names(names)
        if unknown := trust.untrusted(names):
            raise NotFoundError(f"{unknown[0]} is not trusted; `rbforge packages list` shows those that are")
        active = [
            one
            for one in self._in_use()
            if one.in_force and set(names) & set(preparing.names_of(one.proposal))
        ]
        trust.record(names, is_trusted=False, who=user_name())
        approved = {one.name for one in active if admission.is_approved(self._registry.ledger, one)}
        self._has_tools()
        return UntrustOutcome(sorted({one.name for one in active} - approved), sorted(approved))

    def prune(self) -> PrunedPackages:
        """Delete uv's cache, and the environments that no workspace's active or waiting version uses."""
        self._has_tools()
        uv.remove_leftovers()
        before = _disk_use(root := private_folder("packages"))
        used = {environments.installed(version.proposal.lock) for version in _versions_everywhere()}
        keys = {environment.key for environment in used if environment}
        unused = [one for one in private_folder("packages", "environments").iterdir() if one.name not in keys]
        with uv.working() as tool:
            for folder in unused:
                # Moved first, so that a kill cannot leave half of an environment under its name.
                folder.rename(tool.folder / folder.name)
            tool.clean_cache()
        for receipt in private_folder("packages", "locks").glob("*.json"):
            if not environments.read_receipt(str(receipt)):
                receipt.unlink(missing_ok=True)
        return PrunedPackages(len(unused), max(0, before - _disk_use(root)))

    def _has_tools(self) -> bool:
        """Also catches up. These commands work in a folder with no memory file, and make no ledger for it."""
        if exists := bool(self._registry.memory.stamp()):
            self._registry.refresh()
        return exists

    def _in_use(self) -> list[Version]:
        if not self._has_tools():
            return []
        ledger = self._registry.ledger
        ids = {
            one
            for tool in ledger.tools.all()
            if not tool.missing
            for one in (tool.stored_id, tool.queued_id)
            if one
        }
        versions = (admissions.load_version(ledger, one) for one in ids)
        return [
            one
            for one in versions
            if one.status in _USED and (one.proposal.lock or one.status is Status.QUEUED)
        ]

    def _install_and_test(self, version: Version, on_progress: Progress | None) -> str:
        """Why the version cannot be admitted, if it cannot."""
        registry = self._registry
        try:
            admissions.check(version.proposal)
            version = trials.with_packages(registry, version, on_progress)
            if version.trial and version.trial.was_not_run:
                trial = trials.take_test(
                    registry, version.proposal, trials.sample_for(version.proposal), UNWATCHED
                )
                registry.ledger.versions.set_body(version.id, trial=json.dumps(trial.to_dict()))
                return trial.objection
        except RBForgeError as error:
            return str(error)
        return version.trial.objection if version.trial else ""


_USED = (Status.ADMITTED, Status.QUEUED, Status.UNCHECKED)


def _versions_everywhere() -> Iterator[Version]:
    for ledger in (Ledger(folder.ledger) for folder in LedgerFolder.all()):
        versions = (admissions.version_from(ledger, row) for row in ledger.versions.with_packages())
        yield from (version for version in versions if version.status in _USED)


def _plain_names(names: Sequence[str]) -> list[str]:
    plain = [normal_requirement(name, "packages") for name in names]
    if bounded := [text for text in plain if text != package_name(text)]:
        raise InputError(f"trust covers every version of a package, so give only the name in {bounded[0]}")
    return list(dict.fromkeys(plain))


def _disk_use(root: Path) -> int:
    """Counts a file once, however many hard links it has."""
    sizes = {}
    for folder, _, names in os.walk(root):
        for name in names:
            with suppress(OSError):
                found = os.lstat(os.path.join(folder, name))
                sizes[found.st_ino] = found.st_size
    return sum(sizes.values())
