"""What the ledger allows a call to do."""

from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from rbforge_core.base.errors import InputError, NotFoundError
from rbforge_core.sandbox import Grant
from rbforge_core.tools.packages import admission
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.runs.records import RunKind
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.records import State, Status, Version, state_of
from rbforge_core.tools.versions.registry import FILE_GONE, Registry

_REFUSING = ("rejected", "revoked")


@dataclass(frozen=True)
class Permit:
    """Permission to call one version with one grant or, if `refusal` is set, why there is none."""

    proposal: Proposal
    kind: RunKind
    number: int | None = None
    grant: Grant = field(default_factory=Grant)
    decision_id: int | None = None
    refusal: str = ""
    notice: str = ""
    ask: bool = False
    """Each call waits for a person."""
    expires: bool = False

    @property
    def can_write_or_send(self) -> bool:
        """For real, that is. A rehearsal cannot."""
        grant = self.grant
        return self.kind is RunKind.RUN and bool(grant.write or grant.sections or grant.hosts)


@dataclass(frozen=True)
class PermitCheck:
    """Asks the ledger whether a permit that was given earlier still holds."""

    registry: Registry
    first: Permit

    def now(self) -> Permit:
        """The permit as it stands, always for the version that `first` names."""
        first, name = self.first, self.first.proposal.name
        if not first.kind.needs_admission:
            return self._refuse(f"{name} has been {how}") if (how := self._withdrawal()) else first
        try:
            permit = current_permit(self.registry, name)
        except NotFoundError as error:
            return self._refuse(str(error))
        if permit.proposal.digest != first.proposal.digest:
            return self._refuse(
                f"version {first.number} of {name} has been replaced by version {permit.number}"
            )
        return permit

    def _withdrawal(self) -> str:
        """A person may try a turned-down version, but a later decision withdraws a grant lent for that."""
        first, name = self.first, self.first.proposal.name
        if first.kind is RunKind.EVAL:
            self.registry.refresh()
            known = self.registry.ledger.versions.find(name, first.proposal.digest)
            return known.status if known and known.status == Status.REVOKED else ""
        if first.decision_id is None:
            return ""
        later = (one for one in self.registry.decisions(name) if one.id > first.decision_id)
        return next((one.kind for one in later if one.number == first.number and one.kind in _REFUSING), "")

    def _refuse(self, refusal: str) -> Permit:
        return replace(self.first, grant=Grant(), decision_id=None, refusal=refusal)


_last_permits: WeakKeyDictionary[Registry, tuple[object, str, Permit]] = WeakKeyDictionary()


def current_permit(registry: Registry, name: str) -> Permit:
    """`run_permit`, reusing the last answer if nothing that it depends on has changed since."""
    # Taken first, so that a change made while the permit is worked out shows the next time.
    token = registry.standing_token()
    if (last := _last_permits.get(registry)) and last[:2] == (token, name):
        return last[2]
    permit = run_permit(registry, name)
    if not (permit.refusal or permit.expires or registry.is_behind()):
        _last_permits[registry] = (token, name, permit)
    return permit


def run_permit(registry: Registry, name: str) -> Permit:
    """What the ledger allows for a run of `name` at this moment."""
    row = registry.row(name)
    version = admissions.load_version(registry.ledger, row.version_id)
    objection = registry.objection(name)
    permit = Permit(version.proposal, RunKind.RUN, version.number)
    if refusal := _refusal(registry, state_of(row), version):
        if objection and objection != version.decision:
            refusal += f" ({objection})"
        if state_of(row) in (State.QUEUED, State.CHANGED) and (hint := registry.moved_hint()):
            refusal += f". Note that {hint}"
        return replace(permit, refusal=f"{name} {refusal}")
    decision_id = version.decision.id if version.decision else None
    return replace(
        permit,
        grant=version.grant,
        decision_id=decision_id,
        notice=str(objection or ""),
        ask=version.ask,
        expires=bool(row.expires_at),
    )


def trial_permit(version: Version, kind: RunKind = RunKind.TRIAL) -> Permit:
    """Any version that passes the checks may be called with no grant."""
    permit = Permit(version.proposal, kind, version.number)
    try:
        admissions.check(version.proposal)
    except InputError as error:
        return replace(permit, refusal=f"{version.name} fails the checks: {error}")
    return permit


def _refusal(registry: Registry, state: State, version: Version) -> str:
    match state:
        case State.ACTIVE:
            reason = admission.lost_trust(registry.ledger, version)
            return reason and f"cannot run: {reason}"
        case State.CHANGED:
            return "is CHANGED: its record was changed from outside, so it waits for review"
        case State.MISSING if not registry.memory.stamp():
            return f"cannot run, as {registry.path} does not exist. {FILE_GONE}"
        case State.MISSING:
            damage = registry.damage()
            cause = (
                f"cannot be read: the memory file is damaged at {damage}"
                if damage
                else "has vanished from the memory file"
            )
            return f"{cause}; `rbforge doctor --repair` restores it"
        case State.FAILED:
            return f"failed when it was forged, so mend it and forge it again: {version.reason}"
        case State.REJECTED | State.REVOKED:
            return f"cannot run: {version.decision}"
        case State.EXPIRED if version.decision:
            return f"cannot run: its approval expired at {version.decision.expires_at}"
        case _:
            return f"is queued for review, and cannot run until a person approves it: {version.reason}"
