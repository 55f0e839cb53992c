"""Bringing what others did to the memory file into the ledger.

The file chooses among the versions that the ledger admits, and it can revoke. It gives no version power.
"""

from collections.abc import Iterable
from functools import cached_property

from rbforge_core.base.clock import timestamp
from rbforge_core.ledger import Ledger
from rbforge_core.ledger.revocations import Revocation
from rbforge_core.ledger.tools import ABSENT, LOST, RECORD_UNWRITTEN, ToolRow
from rbforge_core.rbmem import MemoryFile, Snapshot
from rbforge_core.tools.packages import preparing
from rbforge_core.tools.store import revocations, shapes
from rbforge_core.tools.store.backups import is_cut_off, keep_copy
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.records import Status

STAMP = "memory stamp"
DAMAGE = "memory damage"

_LISTED = "the memory file lists it for review"


def reconcile(ledger: Ledger, memory: MemoryFile) -> None:
    """Compare the file with the ledger, unless it is still the file that was last compared."""
    if memory.stamp() == ledger.meta(STAMP):
        return
    memory.read()  # Parsed and cached now, so that the ledger is not locked for that time.
    # A writer clears `unwritten` only after its file is in place. So in a snapshot taken inside the
    # transaction, every tool is either up to date or still marked as unwritten.
    with ledger.db.transaction():
        snapshot = memory.read()
        _Comparison(ledger, snapshot).run()
        ledger.set_meta(STAMP, snapshot.stamp)
        ledger.set_meta(DAMAGE, str(snapshot.damage or ""))
    keep_copy(ledger, snapshot)


class _Comparison:
    def __init__(self, ledger: Ledger, snapshot: Snapshot) -> None:
        self._ledger = ledger
        self._snapshot = snapshot

    def run(self) -> None:
        snapshot = self._snapshot
        self._honour(
            revocations.in_damaged(snapshot) if snapshot.damage else revocations.all_listed(snapshot)
        )
        known = {tool.name: tool for tool in self._ledger.tools.all()}
        for name in shapes.names_under(snapshot, shapes.RECORDS):
            tool, seen = known.pop(name, None), shapes.checksum(snapshot, name)
            if tool and tool.seen == seen:
                continue
            if tool and tool.unwritten == RECORD_UNWRITTEN:
                continue
            found = shapes.read_record(snapshot, name)
            self._honour_status(found)
            if found.fault and snapshot.damage:
                self._mark_missing(tool)
            elif tool:
                self._compare(tool, found, seen)
            else:
                self._adopt(found, seen)
        for tool in known.values():
            self._mark_missing(tool)
        for name in shapes.names_under(snapshot, shapes.QUEUE):
            self._adopt_successors(name)

    def _honour(self, found: Iterable[Revocation]) -> None:
        for revocation in found:
            admissions.honour(self._ledger, revocation, route="memory file")

    def _honour_status(self, found: shapes.FileRecord) -> None:
        for revocation in revocations.by_status(self._snapshot, found):
            # Release 0.1.0 reported this ledger's own revocations in the same way.
            known = self._ledger.versions.with_digest(revocation.digest)
            if not known or known.status != Status.REVOKED:
                self._honour([revocation])

    def _mark_missing(self, tool: ToolRow | None) -> None:
        if tool and tool.unwritten != RECORD_UNWRITTEN:
            missing = self._why_missing(tool) if tool.stored_id else 0
            self._ledger.tools.set(tool.name, missing=missing, outside_id=None, seen=None)

    def _why_missing(self, tool: ToolRow) -> int:
        """A removal leaves a whole file that says nothing of the tool. Anything else is damage."""
        if self._is_incomplete:
            return tool.missing or LOST
        is_mentioned = tool.name in self._registered or shapes.QUEUE + tool.name in self._snapshot
        return LOST if is_mentioned else ABSENT

    @cached_property
    def _is_incomplete(self) -> bool:
        snapshot = self._snapshot
        return bool(snapshot.damage) or snapshot.is_blank or is_cut_off(self._ledger, snapshot)

    @cached_property
    def _registered(self) -> set[str]:
        return set(shapes.registry_entries(self._snapshot))

    def _compare(self, tool: ToolRow, found: shapes.FileRecord, seen: str) -> None:
        ledger, name = self._ledger, tool.name
        version_id = admissions.enter(ledger, found.proposal)
        if found.fault:
            admissions.fail(ledger, version_id, found.fault)
        elif found.record.get("status") == shapes.VALIDATED:
            admissions.reinstate(ledger, name, version_id)
        status = ledger.versions.get(version_id).status
        may_run = status in (Status.ADMITTED, Status.UNCHECKED)
        if not may_run and (own := self._admitted_candidate(name)):
            # After a merge the file holds two versions, and the one admitted here goes on running.
            ledger.tools.set(name, stored_id=own, outside_id=None, missing=False, seen=seen)
            if status == Status.UNDECIDED:
                admissions.enqueue(ledger, name, version_id, _LISTED)
        elif may_run or status == Status.REVOKED or version_id == tool.stored_id:
            ledger.tools.set(name, stored_id=version_id, outside_id=None, missing=False, seen=seen)
        else:
            if version_id != tool.outside_id:
                ledger.versions.set_queued_at(version_id, timestamp())
            ledger.tools.set(name, outside_id=version_id, missing=False, seen=seen)

    def _admitted_candidate(self, name: str) -> int | None:
        candidates = shapes.candidates_in(self._snapshot, name)
        rows = (self._ledger.versions.find(name, each.proposal.digest) for each in candidates)
        return next((row.id for row in rows if row and row.status == Status.ADMITTED), None)

    def _adopt(self, found: shapes.FileRecord, seen: str) -> None:
        name, created = found.proposal.name, found.record.get("registered_at")
        version_id = admissions.enter(
            self._ledger,
            found.proposal,
            first_number=shapes.number_in(found.record),
            created_at=created[:40] if isinstance(created, str) else None,
        )
        self._ledger.tools.set(
            name, stored_id=version_id, seen=seen, **shapes.metrics_in(found.record)._asdict()
        )
        if self._ledger.revocations.latest(found.proposal.digest):
            return
        if found.fault or found.record.get("status") == "sandbox_failed":
            admissions.fail(self._ledger, version_id, found.fault or "its test failed where it was forged")
        elif reasons := self._reasons_to_wait(found):
            admissions.enqueue(self._ledger, name, version_id, "; ".join(reasons))
        elif found.proposal.lock and (reason := preparing.reason_to_wait(found.proposal)):
            admissions.enqueue(self._ledger, name, version_id, reason, for_packages=True)
        else:
            admissions.check_at_first_use(self._ledger, version_id)

    def _reasons_to_wait(self, found: shapes.FileRecord) -> list[str]:
        proposal = found.proposal
        if reasons := admissions.review_reasons(proposal):
            return reasons
        if shapes.QUEUE + proposal.name in self._snapshot:
            return [_LISTED]
        if found.record.get("status") != shapes.VALIDATED:
            return ["the memory file does not report it as validated"]
        return []

    def _adopt_successors(self, name: str) -> None:
        """One version of a name waits at a time, so of several the first is taken last."""
        ledger = self._ledger
        for candidate in reversed(shapes.candidates_in(self._snapshot, name)):
            if not (tool := ledger.tools.shown(name)):
                return
            is_new = not ledger.versions.find(name, candidate.proposal.digest)
            version = ledger.versions.get(admissions.enter(ledger, candidate.proposal))
            if version.status == Status.UNDECIDED and (is_new or not tool.queued_id):
                admissions.enqueue(ledger, name, version.id, _LISTED)
