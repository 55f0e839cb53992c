"""Writing into the memory file whatever the ledger has committed and the file still lacks."""

from collections.abc import Callable

from rbforge_core.ledger import Ledger
from rbforge_core.ledger.tools import ABSENT, METRICS_UNWRITTEN, RECORD_UNWRITTEN, ToolRow
from rbforge_core.rbmem import Edit, MemoryFile
from rbforge_core.tools.proposals.lock import LOCK_KEY
from rbforge_core.tools.store import revocations, shapes
from rbforge_core.tools.store.backups import keep_copy
from rbforge_core.tools.store.reconcile import STAMP
from rbforge_core.tools.versions.admissions import load_version
from rbforge_core.tools.versions.records import Status, Version

_REPORT_KEYS = ("metrics", "status", "validation", "review_required", shapes.LISTED_IN)


def publish(ledger: Ledger, memory: MemoryFile, also: Callable[[Edit], None] | None = None) -> None:
    """One atomic write, which is safe to repeat after a crash. The caller holds the file's lock.

    `also` makes the caller's own changes in the same write.
    """
    # Git may have put back a file from before a revocation, so every write checks for all of them.
    revoked = [each for each in ledger.revocations.all() if ledger.versions.find(each.name, each.digest)]
    rows = (ledger.tools.get(name) for name in {revocation.name for revocation in revoked})
    lagging = ledger.tools.unwritten(METRICS_UNWRITTEN) + [row for row in rows if row and not row.unwritten]
    matching: dict[str, bool] = {}
    started_from = ""

    def apply(edit: Edit) -> None:
        nonlocal started_from
        started_from = edit.snapshot.stamp
        if also:
            also(edit)
        revocations.write(edit, revoked)
        for tool in lagging:
            matching[tool.name] = _write_tool(ledger, edit, tool)
        registered = [shapes.registry_entry(row) for row in ledger.tools.registered()]
        if registered or shapes.REGISTRY in edit.snapshot:
            edit.put_json(shapes.REGISTRY, *shapes.registry_section(registered))

    written = memory.change(apply)
    with ledger.db.transaction():
        for tool in lagging:
            seen = shapes.checksum(written, tool.name) if matching[tool.name] else None
            ledger.tools.mark_written(tool.name, tool.usage_count, seen)
        # A program that ignores the lock may have written just before us. The old stamp then stays, so
        # that the next refresh compares its changes with the ledger.
        compared = ledger.meta(STAMP) in (started_from, written.stamp)
        if compared:
            ledger.set_meta(STAMP, written.stamp)
    if compared:
        keep_copy(ledger, written)


def _write_tool(ledger: Ledger, edit: Edit, tool: ToolRow) -> bool:
    """Returns whether the tool's record now holds its stored version."""
    name = tool.name
    if tool.unwritten == RECORD_UNWRITTEN and tool.missing != ABSENT:
        if tool.queued_id:
            edit.put_json(shapes.QUEUE + name, *shapes.queue_item(load_version(ledger, tool.queued_id), tool))
        else:
            edit.delete(shapes.QUEUE + name)
        if not tool.stored_id:
            edit.delete(shapes.RECORDS + name)
            edit.delete(shapes.CASES + name)
    if not tool.stored_id or tool.outside_id or tool.missing:
        return False
    return _write_record(edit, load_version(ledger, tool.stored_id), tool)


def _write_record(edit: Edit, version: Version, tool: ToolRow) -> bool:
    record = shapes.record_of(version, tool)
    found = shapes.read_record(edit.snapshot, version.name)
    same_version = not found.fault and found.proposal.digest == version.digest
    if tool.unwritten != RECORD_UNWRITTEN and not same_version:
        return False
    reports_status = tool.unwritten == RECORD_UNWRITTEN or version.status is Status.REVOKED
    status_changed = not same_version or (
        reports_status
        and any(found.record.get(key) != record.get(key) for key in ("status", shapes.LISTED_IN))
    )
    if same_version:
        # Keys that other programs added stay.
        report: tuple[str, ...] = _REPORT_KEYS if status_changed else ("metrics",)
        if reports_status and LOCK_KEY in record:
            report = (*report, LOCK_KEY)
        kept = {key: value for key, value in found.record.items() if key not in report}
        record = kept | {key: record[key] for key in report if key in record}
    if record != found.record or not same_version:
        graph = (
            shapes.record_graph(version.proposal, version.status is Status.ADMITTED)
            if status_changed
            else None
        )
        edit.put_json(shapes.RECORDS + version.name, record, graph)
    return True
