"""Rebuilding a memory file: tools from the ledger, other programs' sections from the latest whole copy."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.git_ignore import keep_out_of_git
from rbforge_core.ledger import Ledger
from rbforge_core.rbmem import Edit, Snapshot
from rbforge_core.tools.store import shapes
from rbforge_core.tools.store.backups import latest_copy
from rbforge_core.tools.store.publish import publish
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.registry import Registry

_REPAIRED = "repaired"
_FROM_LEDGER = (shapes.RECORDS, shapes.QUEUE)
_SECTION_START = re.compile(rb"(?m)^(?=\[SECTION:|=== SECTION:)")


@dataclass(frozen=True)
class Repair:
    tools: tuple[str, ...] = ()
    sections: tuple[str, ...] = ()
    kept_as: Path | None = None
    """Where the file is kept as it was."""


def unreadable(registry: Registry) -> dict[str, str]:
    """The tools whose records cannot be read, each with the cause."""
    snapshot = registry.memory.read()
    names = (
        row.name for row in registry.ledger.tools.all_shown() if row.outside_id or row.status == "failed"
    )
    present = (name for name in names if shapes.RECORDS + name in snapshot)
    return {name: fault for name in present if (fault := shapes.read_record(snapshot, name).fault)}


def earlier_ledger(registry: Registry) -> Ledger | None:
    """The ledger of the file that was at this path before, until a repair has used it."""
    return next((ledger for ledger in registry.ledger.retired()[:1] if not ledger.meta(_REPAIRED)), None)


def repair(registry: Registry) -> Repair:
    """Mend the file, keeping the damaged one beside it. If it is sound, restore its predecessor's tools."""
    ledger = registry.ledger
    with registry.memory.lock():
        registry.refresh()
        current = registry.memory.read()
        broken = (ledger.tools.get(name) for name in unreadable(registry))
        lost = ledger.tools.missing() + [tool.name for tool in broken if tool and tool.outside_id]
        if lost or current.damage or not current.exists:
            return _rebuild(registry, current, latest_copy(ledger), lost)
        if earlier := earlier_ledger(registry):
            return _restore_earlier(registry, current, earlier)
    return Repair()


def _restore_earlier(registry: Registry, current: Snapshot, earlier: Ledger) -> Repair:
    ledger, copy = registry.ledger, earlier.path.with_suffix(".rbmem")
    with ledger.db.transaction(durable=True):
        tools = [tool for tool in earlier.tools.all() if not ledger.tools.get(tool.name)]
        for tool in tools:
            ledger.take_tool(earlier, tool)
            ledger.tools.set(tool.name, missing=bool(tool.stored_id))
    lost = [tool.name for tool in tools if tool.stored_id]
    done = _rebuild(registry, current, Snapshot.parse(copy.read_bytes()) if copy.exists() else None, lost)
    earlier.set_meta(_REPAIRED, "yes")
    earlier.db.close()
    return done


def _rebuild(registry: Registry, current: Snapshot, copy: Snapshot | None, lost: list[str]) -> Repair:
    ledger, path = registry.ledger, registry.path
    kept_as = None
    if current.exists:
        kept_as = path.with_name(
            f"{path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 10**6}"
        )
        keep_out_of_git(kept_as)
        write_atomic(kept_as, path.read_bytes(), mode=path.stat().st_mode & 0o777)
    is_sound = bool(current.paths()) and not current.damage
    sections = {} if is_sound else _salvage(current)
    removed = {shapes.CASES + tool.name for tool in ledger.tools.all() if not tool.stored_id}
    present = current if is_sound else sections
    copy = copy or Snapshot.parse(b"")
    from_copy = {
        section: raw
        for section in copy.paths()
        if not (section.startswith(_FROM_LEDGER) or section in removed or section == shapes.REGISTRY)
        if section not in present and (raw := copy.raw(section))
    }

    def restore(edit: Edit) -> None:
        if not is_sound:
            for section in edit.snapshot.paths():
                edit.delete(section)
        for section, raw in (sections | from_copy).items():
            edit.put_raw(section, raw)

    # Starting from the copy keeps its meta block.
    registry.memory.change(restore, base=current if is_sound else copy)
    registry.refresh()
    with ledger.db.transaction(durable=True):
        for name in {*lost, *ledger.tools.missing()}:
            tool = ledger.tools.get(name)
            admissions.store(ledger, name, tool.stored_id if tool else None)
        for row in ledger.tools.waiting():
            admissions.touch(ledger, row.name)
    publish(ledger, registry.memory)
    return Repair(tuple(sorted(set(lost))), tuple(from_copy), kept_as)


def _salvage(damaged: Snapshot) -> dict[str, bytes]:
    """Every section that is sound when read alone, also past the point where parsing stopped."""
    sections: dict[str, bytes] = {}
    for part in (damaged, *map(Snapshot.parse, _SECTION_START.split(damaged.utf8))):
        for path in part.paths():
            raw = part.raw(path)
            if raw and path not in sections and not Snapshot.parse(raw).damage:
                sections[path] = raw
    return sections
