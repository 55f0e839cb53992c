"""Getting a proposal's packages ready to run. Every fetch passes the one test of consent that is here."""

from dataclasses import replace

from rbforge_core.base.errors import RefusedError
from rbforge_core.tools.checks.requirements import requirements_of
from rbforge_core.tools.packages import environments, trust
from rbforge_core.tools.packages.environments import Progress
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.proposals.requirements import package_name


class NotFetchedError(RefusedError):
    """A package is neither well known nor trusted, and no person has approved the version."""


def names_of(proposal: Proposal) -> list[str]:
    """The packages that a proposal names, without what they bring."""
    return list(dict.fromkeys(map(package_name, requirements_of(proposal))))


def prepare(proposal: Proposal, *, approved: bool = False, on_progress: Progress | None = None) -> Proposal:
    """The proposal with its lock, which is made and installed if need be."""
    if environments.installed(proposal.lock) or not (requirements := requirements_of(proposal)):
        return proposal
    if not approved and (unknown := trust.unfetchable(names_of(proposal))):
        raise NotFetchedError(
            f"{', '.join(unknown)} {'is' if len(unknown) == 1 else 'are'} not fetched until a person "
            f"approves the tool, or runs `rbforge packages trust {' '.join(unknown)}`"
        )
    from rbforge_core.tools.packages import installing

    lock = proposal.lock or installing.make_lock(requirements, on_progress)
    environments.ensure(lock, on_progress)
    return replace(proposal, lock=lock)


def folder_for(proposal: Proposal, *, approved: bool) -> str:
    """The folder from which a run imports the proposal's packages; empty if it has none."""
    if environment := environments.installed(proposal.lock):
        return environment.folder
    lock = prepare(proposal, approved=approved).lock
    return environments.ensure(lock).folder if lock else ""


def reason_to_wait(proposal: Proposal) -> str:
    """Why its packages keep a proposal from being admitted by rule, if they do."""
    names = names_of(proposal)
    if names and (waiting := trust.untrusted(names)):
        return f"it needs {', '.join(waiting)}, which no person has trusted yet"
    return "its packages are not locked yet" if names and not proposal.lock else ""
