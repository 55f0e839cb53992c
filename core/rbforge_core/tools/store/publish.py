"""Writing into the memory file whatever the ledger has committed and the file still lacks."""

from rbforge_core.ledger import Ledger
from rbforge_core.ledger.tools import METRICS_UNWRITTEN, RECORD_UNWRITTEN, ToolRow
from rbforge_core.rbmem import Edit, MemoryFile
from rbforge_core.tools.store import shapes
from rbforge_core.tools.store.backups import keep_copy
from rbforge_core.tools.store.reconcile import STAMP
from rbforge_core.tools.versions.admissions import load_version
from rbforge_core.tools.versions.records import Status, Version


def publish(ledger: Ledger, memory: MemoryFile) -> None:
    """One atomic write, which is safe to repeat after a crash. The caller holds the file's lock."""
    lagging = ledger.tools.unwritten(METRICS_UNWRITTEN)
    matching: dict[str, bool] = {}
    started_from = ""

    def apply(edit: Edit) -> None:
        nonlocal started_from
        started_from = edit.snapshot.stamp
        for tool in lagging:
            matching[tool.name] = _write_tool(ledger, edit, tool)
        registered = ledger.tools.registered()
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
    if tool.unwritten == RECORD_UNWRITTEN:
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
    if tool.unwritten == METRICS_UNWRITTEN and not same_version:
        return False
    status_changed = not same_version or (
        tool.unwritten == RECORD_UNWRITTEN and found.record.get("status") != record["status"]
    )
    if same_version:
        # Keys that other programs added stay.
        report = ("metrics", "status", "validation", "review_required") if status_changed else ("metrics",)
        record = found.record | {key: record[key] for key in report}
    if record != found.record or not same_version:
        graph = (
            shapes.record_graph(version.proposal, version.status is Status.ADMITTED)
            if status_changed
            else None
        )
        edit.put_json(shapes.RECORDS + version.name, record, graph)
    return True
