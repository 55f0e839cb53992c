"""Keeping the versions that are admitted by rule in step with the packages that the user trusts."""

from rbforge_core.base.errors import InputError
from rbforge_core.ledger import Ledger
from rbforge_core.tools.packages import preparing, trust
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.records import Status, Version

_STAMP = "package trust stamp"


def is_approved(ledger: Ledger, version: Version) -> bool:
    """Whether a person's approval admits it. That covers its packages, trusted or not."""
    if version.status is not Status.ADMITTED or not version.decision:
        return False
    if version.decision.kind != "rolled_back":
        return version.decision.kind == "approved"
    own = (one.kind for one in ledger.versions.decisions_on(version.name) if one.number == version.number)
    return next((kind for kind in own if kind in ("approved", "admitted")), "") == "approved"


def lost_trust(ledger: Ledger, version: Version) -> str:
    """Why an admitted version may no longer run, if it was admitted through a trust that has ended."""
    if not version.proposal.lock or is_approved(ledger, version):
        return ""
    return preparing.reason_to_wait(version.proposal)


def waiting_for_trust(ledger: Ledger) -> list[Version]:
    """The versions that wait only because of their packages. Any other reason marks a name as reviewed."""
    tools = ledger.tools.all()
    return [
        admissions.load_version(ledger, tool.queued_id)
        for tool in tools
        if tool.queued_id and not (tool.reviewed or tool.outside_id or tool.missing)
    ]


def catch_up(ledger: Ledger) -> None:
    """Follow what was trusted or untrusted since the last time, in this workspace or another."""
    stamp = trust.stamp()
    if stamp != (ledger.meta(_STAMP) or ""):
        with ledger.db.transaction(durable=True):
            suspend_untrusted(ledger)
            admit_trusted(ledger)
            ledger.set_meta(_STAMP, stamp)


def suspend_untrusted(ledger: Ledger) -> None:
    for row in ledger.versions.with_packages():
        version = admissions.version_from(ledger, row)
        if version.status is Status.ADMITTED and (reason := lost_trust(ledger, version)):
            admissions.suspend(ledger, version, reason)


def admit_trusted(ledger: Ledger) -> None:
    for version in waiting_for_trust(ledger):
        if _is_ready(version):
            admissions.admit_by_rule(ledger, version.name, version.id, route="trusted packages")
            admissions.store(ledger, version.name, version.id)


def _is_ready(version: Version) -> bool:
    proposal, trial = version.proposal, version.trial
    if not proposal.lock or preparing.reason_to_wait(proposal) or admissions.review_reasons(proposal):
        return False
    # As ever, a record from elsewhere needs to pass only the checks.
    if trial and trial.objection:
        return False
    try:
        admissions.check(proposal)
    except InputError:
        return False
    return True
