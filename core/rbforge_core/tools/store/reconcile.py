"""Bringing what others did to the memory file into the ledger. Nothing here gives a version power."""

from contextlib import suppress
from functools import cached_property

from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import InputError
from rbforge_core.ledger import Ledger, LedgerError
from rbforge_core.ledger.tools import RECORD_UNWRITTEN, ToolRow
from rbforge_core.rbmem import MemoryFile, Snapshot
from rbforge_core.tools.store import shapes
from rbforge_core.tools.store.backups import keep_copy
from rbforge_core.tools.versions import admissions

STAMP = "memory stamp"
DAMAGE = "memory damage"


def reconcile(ledger: Ledger, memory: MemoryFile) -> None:
    """Compare the file with the ledger, unless it is still the file that was last compared."""
    if memory.stamp() == (ledger.meta(STAMP) or ""):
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
        known = {tool.name: tool for tool in self._ledger.tools.all()}
        for name in shapes.names_under(self._snapshot, shapes.RECORDS):
            tool, seen = known.pop(name, None), shapes.checksum(self._snapshot, name)
            if tool and (tool.unwritten == RECORD_UNWRITTEN or tool.seen == seen):
                continue
            found = shapes.read_record(self._snapshot, name)
            if found.fault and self._snapshot.damage:
                self._mark_missing(tool)
            elif tool:
                self._compare(tool, found, seen)
            else:
                self._adopt(found, seen)
        for tool in known.values():
            self._mark_missing(tool)
        for name in shapes.names_under(self._snapshot, shapes.QUEUE):
            with suppress(InputError):
                self._adopt_successor(name)

    def _mark_missing(self, tool: ToolRow | None) -> None:
        if tool and tool.unwritten != RECORD_UNWRITTEN:
            self._ledger.tools.set(tool.name, missing=bool(tool.stored_id), outside_id=None, seen=None)

    def _compare(self, tool: ToolRow, found: shapes.FileRecord, seen: str) -> None:
        version_id = admissions.enter(self._ledger, found.proposal)
        outside = None if version_id == tool.stored_id else version_id
        if outside and outside != tool.outside_id:
            self._ledger.versions.set_queued_at(outside, timestamp())
        if found.fault:
            admissions.fail(self._ledger, version_id, found.fault)
        self._ledger.tools.set(tool.name, outside_id=outside, missing=False, seen=seen)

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
        if found.fault or found.record.get("status") == "sandbox_failed":
            admissions.fail(self._ledger, version_id, found.fault or "its test failed where it was forged")
        elif reasons := self._reasons_to_wait(found):
            admissions.enqueue(self._ledger, name, version_id, "; ".join(reasons))
        else:
            admissions.check_at_first_use(self._ledger, version_id)

    def _reasons_to_wait(self, found: shapes.FileRecord) -> list[str]:
        proposal = found.proposal
        if reasons := admissions.review_reasons(proposal):
            return reasons
        if shapes.QUEUE + proposal.name in self._snapshot:
            return ["the memory file lists it for review"]
        if found.record.get("status") != shapes.VALIDATED:
            return ["the memory file does not report it as validated"]
        if proposal.digest in self._turned_down:
            return ["it was revoked or rejected in an earlier file at this path"]
        return []

    @cached_property
    def _turned_down(self) -> set[str]:
        # Without these, deleting the file, and then restoring an old one, would undo a revocation.
        digests: set[str] = set()
        for retired in self._ledger.retired():
            with suppress(LedgerError):
                digests.update(retired.versions.turned_down())
            retired.db.close()
        return digests

    def _adopt_successor(self, name: str) -> None:
        candidate = shapes.read_object(self._snapshot, shapes.QUEUE + name).get("candidate")
        if not isinstance(candidate, dict) or not self._ledger.tools.shown(name):
            return
        proposal = shapes.proposal_in(candidate, name)
        if not self._ledger.versions.find(name, proposal.digest):
            version_id = admissions.enter(self._ledger, proposal)
            admissions.enqueue(self._ledger, name, version_id, "the memory file lists it for review")
