"""A person's decisions on versions. Nothing that is offered to an agent may call this module."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from rbforge_core.base.clock import parse_moment, timestamp
from rbforge_core.base.errors import InputError, NotFoundError, RefusedError
from rbforge_core.base.state import user_name
from rbforge_core.ledger.revocations import Revocation
from rbforge_core.ledger.tools import ABSENT
from rbforge_core.rbmem import RbmemError
from rbforge_core.sandbox import Grant
from rbforge_core.tools.packages import preparing
from rbforge_core.tools.packages.environments import Progress
from rbforge_core.tools.rehearsal.rehearsing import StagedExecutor
from rbforge_core.tools.review.diff import Diff, diff
from rbforge_core.tools.runs import running
from rbforge_core.tools.runs.permits import Permit, trial_permit
from rbforge_core.tools.runs.records import Run, RunKind
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.records import Decision, Status, Version
from rbforge_core.tools.versions.registry import Registry


class StaleError(RefusedError):
    """The version on the reviewer's screen is no longer the one to decide on."""

    def __init__(self, message: str, diffs: tuple[Diff, ...] = ()) -> None:
        super().__init__(message)
        self.diffs = diffs


def standing(registry: Registry, name: str) -> str:
    """A token that changes when another version starts to wait, or anyone decides on the tool."""
    row, decision = registry.row(name), registry.ledger.versions.last_decision(name)
    return f"{row.stored_id}/{row.queued_id}/{row.outside_id}/{decision.id if decision else 0}"


def parse_expiry(text: str) -> str | None:
    """A time to store, from a span such as `12h` or `7d`, or an ISO date or local time. Blank is never."""
    text = text.strip()
    if text.lower() in ("", "never"):
        return None
    moment = parse_moment(text, "an expiry")
    if moment <= timestamp():
        raise InputError(f"the expiry {text} has already passed")
    return moment


class Review:
    """Pass the evidence's `standing` as `seen`, and a decision is refused if the tool has changed since."""

    def __init__(self, registry: Registry, route: str) -> None:
        self._registry = registry
        self._route = route

    def approve(
        self,
        name: str,
        digest: str,
        *,
        grant: Grant | None = None,
        expires: str = "",
        ask: bool = False,
        reason: str = "",
        seen: str | None = None,
        on_progress: Progress | None = None,
    ) -> Decision:
        """Make a version active with `grant`, by default the one it asks for. Runs nothing.

        Its packages are locked and installed first. If that fails, nothing is approved.
        """
        expires_at = parse_expiry(expires)
        self._registry.require_whole()
        version = self._unless_stale(name, digest, seen)
        try:
            admissions.check(version.proposal)
        except InputError as error:
            raise RefusedError(f"{name} cannot be approved, as it fails the checks: {error}") from None
        resolved = self._registry.resolve(version.proposal.asks if grant is None else grant)
        lock = preparing.prepare(version.proposal, approved=True, on_progress=on_progress).lock
        with self._registry.changing():
            # Looked at again, because an install can take minutes.
            version = self._unless_stale(name, digest, seen)
            if lock:
                self._registry.ledger.versions.set_body(
                    version.id, proposal=replace(version.proposal, lock=lock).stored()
                )
            decision = self._decide(
                version, "approved", reason=reason, grant=resolved, expires_at=expires_at, ask=ask
            )
            admissions.activate(self._registry.ledger, name, version.id, decision.id)
            self._registry.ledger.tools.set(name, reviewed=True)
        return decision

    def reject(
        self, name: str, reason: str, *, digest: str | None = None, seen: str | None = None
    ) -> Decision:
        """Turn down the version that waits. For a CHANGED tool, this puts the stored version back."""
        if not reason.strip():
            raise InputError("a rejection needs a reason: it is returned to the agent that forged the tool")
        with self._registry.changing():
            version = self._unless_stale(name, digest, seen) if digest else self._registry.newest(name)
            row = self._registry.row(name)
            if version.id not in (row.queued_id, row.outside_id):
                raise RefusedError(
                    f"version {version.number} of {name} is not waiting; "
                    f"`rbforge review revoke {name}` stops an active version"
                )
            decision = self._turn_down(version, Status.REJECTED, reason)
            ledger = self._registry.ledger
            admissions.touch(ledger, name)
            if version.id == row.outside_id:
                admissions.store(ledger, name, row.stored_id)
            elif row.status == Status.UNDECIDED and row.stored_id:
                # The rejected version had taken the stored one's place in the queue.
                admissions.enqueue(ledger, name, row.stored_id, "no version of it has been approved here")
        return decision

    def revoke(self, name: str, reason: str = "", *, digest: str | None = None) -> Decision:
        """Stop the active version from running, in every checkout of the project.

        This works even when the memory file cannot be written, or is on a branch without the tool.
        """
        decision = None
        with suppress(RbmemError, OSError), self._registry.changing():
            decision = self._revoke(name, reason, digest)
            admissions.touch(self._registry.ledger, name)
        if decision is None:
            self._registry.refresh()
            with self._registry.ledger.db.transaction(durable=True):
                decision = self._revoke(name, reason, digest)
            self._registry.refresh()
        return decision

    def _revoke(self, name: str, reason: str, digest: str | None) -> Decision:
        ledger = self._registry.ledger
        tool = ledger.tools.get(name)
        if tool and tool.stored_id and tool.missing == ABSENT:
            version = admissions.load_version(ledger, tool.stored_id)
        else:
            version = self._registry.version(name)
        if version.status is not Status.ADMITTED:
            raise RefusedError(
                f"{name} has no active version to revoke: it is {version.status}; "
                f"see `rbforge tools history {name}`"
            )
        if digest and digest != version.digest and self._by_digest(name, digest).id != version.id:
            raise StaleError(f"the active version of {name} is now {version.number} ({version.digest[:12]})")
        decision = self._turn_down(version, Status.REVOKED, reason)
        ledger.revocations.add(Revocation(name, version.digest, decision.at, decision.who, reason))
        return decision

    def rollback(self, name: str, which: int | str | None = None) -> Decision:
        """Go back to an admitted version, by default the one before, on the terms that it had."""
        with self._registry.changing():
            version = self._previous(name) if which is None else self._registry.version(name, which)
            if not (version.in_force and (earlier := version.decision)):
                raise RefusedError(
                    f"version {version.number} of {name} holds no approval; approve it to bring it back, "
                    f"starting from `rbforge review show {name} --version {version.number}`"
                )
            decision = self._decide(
                version, "rolled_back", grant=earlier.grant, expires_at=earlier.expires_at, ask=version.ask
            )
            admissions.activate(self._registry.ledger, name, version.id, decision.id)
        return decision

    def remove(self, name: str) -> Decision:
        """Take a tool and its cases out of the memory file, and free its name. Its history stays."""
        with self._registry.changing():
            decision = self._decide(self._registry.version(name), "removed")
            admissions.remove(self._registry.ledger, name)
        return decision

    def retry(
        self,
        name: str,
        digest: str,
        grant: Grant,
        arguments: object,
        control: running.Control = running.UNWATCHED,
    ) -> Run:
        """One rehearsal under a grant that has not been committed, recorded as this person's act."""
        version = self._by_digest(name, digest)
        if refusal := trial_permit(version).refusal:
            raise RefusedError(refusal)
        resolved = self._registry.resolve(grant)
        with self._registry.ledger.db.transaction(durable=True):
            decision = self._decide(version, "retried", grant=resolved)
        permit = Permit(version.proposal, RunKind.REHEARSAL, version.number, resolved, decision.id)
        return running.call(self._registry, permit, arguments, replace(control, executor=StagedExecutor()))

    def _unless_stale(self, name: str, digest: str, seen: str | None) -> Version:
        version, row = self._by_digest(name, digest), self._registry.row(name)
        if seen is None:
            overtaken = version.status is Status.UNDECIDED or row.outside_id
            stale = overtaken and version.id != row.outside_id
        else:
            stale = seen != standing(self._registry, name)
        if not stale:
            return version
        newest = self._registry.newest(name)
        if newest.id == version.id or not row.waiting:
            raise StaleError(f"the decision is stale: meanwhile {self._registry.decisions(name)[0]}")
        raise StaleError(
            f"the digest is stale: {name} has changed since, and version {newest.number} "
            f"({newest.digest[:12]}) waits now. Read that one first: `rbforge review show {name}`",
            diff(version.proposal, newest.proposal),
        )

    def _by_digest(self, name: str, digest: str) -> Version:
        self._registry.row(name)
        try:
            return self._registry.version(name, digest)
        except NotFoundError:
            raise StaleError(
                f"the digest is stale or wrong: no version of {name} has it; "
                f"`rbforge review show {name}` gives it"
            ) from None

    def _previous(self, name: str) -> Version:
        current = self._registry.version(name)
        for version in reversed(self._registry.versions(name)):
            if version.number < current.number and version.status is Status.ADMITTED:
                return version
        raise RefusedError(
            f"{name} has no earlier version that was active; see `rbforge tools history {name}`"
        )

    def _turn_down(self, version: Version, status: Status, reason: str) -> Decision:
        decision = self._decide(version, str(status), reason=reason)
        admissions.turn_down(self._registry.ledger, version.name, version.id, status, decision.id)
        return decision

    def _decide(self, version: Version, kind: str, **terms: Any) -> Decision:
        ledger, route = self._registry.ledger, self._route
        return admissions.decide(
            ledger, version.name, version.id, kind, route=route, who=user_name(), **terms
        )
