"""A version's packages as a reviewer is shown them."""

from typing import NamedTuple

from rbforge_core.base.clock import age
from rbforge_core.base.limits import size_text
from rbforge_core.tools.checks.requirements import requirements_of
from rbforge_core.tools.packages import environments, trust, well_known
from rbforge_core.tools.packages.environments import InstalledPackage
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.proposals.requirements import package_name


class ReviewedPackage(NamedTuple):
    name: str
    requirement: str
    """Empty for a package that another one brings."""
    version: str | None
    size: int | None
    """None until it is installed."""
    uploaded: str | None
    brings: tuple[str, ...]
    trusted: bool
    new: bool
    """The approved version does not have this release or, if there is none, nobody has trusted the name."""
    resembles: str
    """A well-known package that it could be taken for."""

    @property
    def title(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.requirement

    def facts(self) -> list[str]:
        if self.size is None:
            known = self.trusted or self.name in well_known.WELL_KNOWN
            return ["not fetched" if known else "not well known, so not fetched"]
        facts = [size_text(self.size), f"{age(self.uploaded)} old" if self.uploaded else "age unknown"]
        return facts + [f"brings {', '.join(self.brings)}"] * bool(self.brings)

    def __str__(self) -> str:
        warning = [f"CLOSE TO {self.resembles}"] * bool(self.resembles)
        standing = ["trusted" if self.trusted else "not trusted"] * bool(self.requirement)
        return f"{'NEW ' * self.new}{self.title}: {'; '.join([*warning, *standing, *self.facts()])}"


def packages_of(proposal: Proposal, approved: Proposal | None = None) -> tuple[ReviewedPackage, ...]:
    """Those that it names, then those that they bring. Fetches nothing."""
    named = {package_name(text): text for text in requirements_of(proposal)}
    if not named:
        return ()
    environment, trusted = environments.installed(proposal.lock), trust.trusted()
    installed = {package.name: package for package in environment.packages} if environment else {}
    versions, before = _versions(proposal), _versions(approved)
    covered = {*trusted, *(one for name in trusted if name in installed for one in installed[name].brings)}
    packages = []
    for name in dict.fromkeys([*named, *installed]):
        found: InstalledPackage | None = installed.get(name)
        is_known = name in before and before[name] == versions.get(name)
        packages.append(
            ReviewedPackage(
                name=name,
                requirement=named.get(name, ""),
                version=versions.get(name),
                size=found.size if found else None,
                uploaded=found.uploaded if found else None,
                brings=found.brings if found else (),
                trusted=name in trusted,
                new=not is_known if approved else name not in covered,
                resembles=well_known.resembled(name) if name in named else "",
            )
        )
    return tuple(packages)


def _versions(proposal: Proposal | None) -> dict[str, str]:
    return {pin.name: pin.version for pin in proposal.lock.pins} if proposal and proposal.lock else {}
