"""Every change of a version's status: no other module writes one. Callers hold a transaction."""

import json
from dataclasses import replace

from rbforge_core.base.clock import timestamp
from rbforge_core.ledger import Ledger
from rbforge_core.ledger.revocations import Revocation
from rbforge_core.ledger.tools import RECORD_UNWRITTEN
from rbforge_core.ledger.versions import VersionRow
from rbforge_core.sandbox import Grant
from rbforge_core.tools import checks
from rbforge_core.tools.proposals.lock import PackageLock
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.schema import check_schema
from rbforge_core.tools.versions.records import NO_ORIGIN, Decision, Origin, Status, Version
from rbforge_core.tools.versions.trial import Trial

_SUMMARY_LENGTH = 300
_ADMITTING = ("admitted", "approved", "rolled_back")


def review_reasons(proposal: Proposal) -> list[str]:
    """The reasons for review that follow from the proposal alone."""
    extra = proposal.limits.past_defaults()
    reasons = {
        f"the category {proposal.category} is high-impact": proposal.high_impact,
        "it asks for a grant": proposal.asks,
        f"it asks for {extra}": any(extra),
        "review was requested": proposal.review_required,
    }
    return [reason for reason, holds in reasons.items() if holds]


def check(proposal: Proposal) -> None:
    """Raise InputError unless the schema and the source pass. Runs nothing."""
    check_schema(proposal.schema)
    checks.check_source(proposal)


def version_from(ledger: Ledger, row: VersionRow) -> Version:
    decision = Decision.from_row(ledger.versions.decision(row.decision_id)) if row.decision_id else None
    return Version(
        id=row.id,
        number=row.number,
        proposal=Proposal.from_trusted(json.loads(row.proposal)),
        status=Status(row.status),
        reason=row.reason,
        decision=decision,
        trial=Trial.from_dict(json.loads(row.trial)) if row.trial else None,
        created_at=row.created_at,
        queued_at=row.queued_at,
        origin=Origin.from_json(row.origin),
    )


def load_version(ledger: Ledger, version_id: int) -> Version:
    return version_from(ledger, ledger.versions.get(version_id))


def enter(
    ledger: Ledger,
    proposal: Proposal,
    origin: Origin = NO_ORIGIN,
    *,
    first_number: int = 1,
    created_at: str | None = None,
) -> int:
    """The id of the proposal's version, which is added if its digest is new: as undecided, or as revoked."""
    if known := ledger.versions.find(proposal.name, proposal.digest):
        if proposal.lock:
            set_lock(ledger, known.id, proposal.lock)
        return known.id
    version_id = ledger.versions.add(
        proposal.name,
        proposal.stored(),
        first_number,
        digest=proposal.digest,
        status=Status.UNDECIDED,
        created_at=created_at or timestamp(),
        category=proposal.category,
        summary=proposal.description[:_SUMMARY_LENGTH],
        dependencies=json.dumps(proposal.dependencies),
        **origin.columns(),
    )
    if revocation := ledger.revocations.latest(proposal.digest):
        apply_revocation(ledger, revocation, route="an earlier revocation")
    return version_id


def set_lock(ledger: Ledger, version_id: int, lock: PackageLock) -> None:
    """A version gets its lock once, and not after a decision on it: what runs is what was approved."""
    version = load_version(ledger, version_id)
    if not version.proposal.lock and not ledger.versions.last_verdict(version.name, version_id):
        ledger.versions.set_body(version_id, proposal=replace(version.proposal, lock=lock).stored())


def decide(
    ledger: Ledger,
    name: str,
    version_id: int,
    kind: str,
    *,
    route: str,
    who: str = "rule",
    reason: str = "",
    grant: Grant | None = None,
    expires_at: str | None = None,
    ask: bool = False,
) -> Decision:
    decision_id = ledger.versions.add_decision(
        name=name,
        version_id=version_id,
        kind=kind,
        at=timestamp(),
        who=who,
        route=route,
        reason=reason,
        granted=json.dumps(grant.to_dict() if grant else {}),
        expires_at=expires_at,
        ask=ask,
    )
    return Decision.from_row(ledger.versions.decision(decision_id))


def admit_by_rule(ledger: Ledger, name: str, version_id: int, route: str) -> None:
    decision = decide(ledger, name, version_id, "admitted", route=route)
    ledger.versions.set_status(version_id, Status.ADMITTED, decision_id=decision.id, reason="")
    _leave_queue(ledger, name, version_id)


def activate(ledger: Ledger, name: str, version_id: int, decision_id: int) -> None:
    """Make a version the one that runs, by a person's decision."""
    ledger.versions.set_status(version_id, Status.ADMITTED, decision_id=decision_id)
    _leave_queue(ledger, name, version_id)
    store(ledger, name, version_id)


def reinstate(ledger: Ledger, name: str, version_id: int) -> None:
    """Put back in force the admission of a version that was removed, or forged again, on another branch."""
    if ledger.versions.get(version_id).status not in (Status.UNDECIDED, Status.QUEUED):
        return
    verdict = ledger.versions.last_verdict(name, version_id)
    if verdict and verdict.kind in _ADMITTING:
        ledger.versions.set_status(version_id, Status.ADMITTED, decision_id=verdict.id)
        _leave_queue(ledger, name, version_id)
        if verdict.kind == "approved":
            ledger.tools.set(name, reviewed=True)


def enqueue(ledger: Ledger, name: str, version_id: int, reason: str, *, for_packages: bool = False) -> None:
    """Put a version in Review, in place of any that waits there under that name.

    One that waits only `for_packages` leaves its name unmarked, so that trusting them can admit it.
    """
    tool = ledger.tools.get(name)
    if tool and tool.queued_id:
        ledger.versions.set_status(tool.queued_id, Status.UNDECIDED)
    ledger.versions.set_status(
        version_id, Status.QUEUED, reason=reason, queued_at=timestamp(), decision_id=None
    )
    ledger.tools.set(name, queued_id=version_id, reviewed=not for_packages or bool(tool and tool.reviewed))


def suspend(ledger: Ledger, version: Version, reason: str) -> None:
    """End an admission by rule. The version waits in Review, unless a newer one does."""
    name, tool = version.name, ledger.tools.get(version.name)
    decide(ledger, name, version.id, "suspended", route="untrusted packages", reason=reason)
    if tool and tool.stored_id == version.id and not tool.queued_id:
        enqueue(ledger, name, version.id, reason, for_packages=True)
    else:
        ledger.versions.set_status(version.id, Status.UNDECIDED, decision_id=None, reason=reason)
    if tool and tool.stored_id == version.id:
        touch(ledger, name)


def fail(ledger: Ledger, version_id: int, reason: str) -> None:
    ledger.versions.set_status(version_id, Status.FAILED, reason=reason)


def check_at_first_use(ledger: Ledger, version_id: int) -> None:
    ledger.versions.set_status(version_id, Status.UNCHECKED)


def turn_down(ledger: Ledger, name: str, version_id: int, status: Status, decision_id: int) -> None:
    """Reject or revoke a version. Later versions of that name then need review."""
    ledger.versions.set_status(version_id, status, decision_id=decision_id)
    _leave_queue(ledger, name, version_id)
    ledger.tools.set(name, reviewed=True)


def honour(ledger: Ledger, revocation: Revocation, *, route: str) -> None:
    """Take in a revocation. It acts once, so that a person who has seen it can approve the version again."""
    if ledger.revocations.add(revocation):
        apply_revocation(ledger, revocation, route=route)


def apply_revocation(ledger: Ledger, revocation: Revocation, *, route: str) -> None:
    version = ledger.versions.with_digest(revocation.digest)
    if version and version.status != Status.REVOKED:
        who, reason = revocation.who or "someone else", revocation.reason
        decision = decide(ledger, version.name, version.id, "revoked", route=route, who=who, reason=reason)
        turn_down(ledger, version.name, version.id, Status.REVOKED, decision.id)


def remove(ledger: Ledger, name: str) -> None:
    """Free a tool's name. Its versions stay in the history, and only revocations stay in force."""
    for version in ledger.versions.of(name):
        if version.status != Status.REVOKED:
            ledger.versions.set_status(version.id, Status.UNDECIDED, decision_id=None)
    ledger.tools.set(name, queued_id=None, reviewed=False, usage_count=0, success_count=0, last_used_at=None)
    store(ledger, name, None)


def store(ledger: Ledger, name: str, version_id: int | None) -> None:
    """Have the next write put this version in the memory file, or with None delete the tool's record."""
    ledger.tools.set(name, stored_id=version_id, outside_id=None, missing=False, unwritten=RECORD_UNWRITTEN)


def touch(ledger: Ledger, name: str) -> None:
    """Have the next write update the tool's status and queue item in the memory file."""
    ledger.tools.set(name, unwritten=RECORD_UNWRITTEN)


def _leave_queue(ledger: Ledger, name: str, version_id: int) -> None:
    tool = ledger.tools.get(name)
    if tool and tool.queued_id == version_id:
        ledger.tools.set(name, queued_id=None)
