"""Repair: merging a conflict, rebuilding a damaged memory file, and replacing a damaged ledger."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.git import Repository
from rbforge_core.base.git_ignore import keep_out_of_git
from rbforge_core.ledger.database import LostLedgerError
from rbforge_core.rbmem import Edit, Snapshot
from rbforge_core.rbmem.salvage import MergeSides, sides_of, sound_sections
from rbforge_core.tools.store import shapes
from rbforge_core.tools.store.backups import latest_copy
from rbforge_core.tools.store.merging import merge
from rbforge_core.tools.store.project import is_on_another_branch
from rbforge_core.tools.store.publish import publish
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.registry import Registry

_FROM_LEDGER = (shapes.RECORDS, shapes.QUEUE)


@dataclass(frozen=True)
class Repair:
    tools: tuple[str, ...] = ()
    sections: tuple[str, ...] = ()
    kept_as: Path | None = None
    """Where the file is kept as it was."""
    notes: tuple[str, ...] = ()
    """What else was done."""


def unreadable(registry: Registry) -> dict[str, str]:
    """The tools whose records cannot be read, each with the cause."""
    snapshot = registry.memory.read()
    names = (
        row.name for row in registry.ledger.tools.all_shown() if row.outside_id or row.status == "failed"
    )
    present = (name for name in names if shapes.RECORDS + name in snapshot)
    return {name: fault for name in present if (fault := shapes.read_record(snapshot, name).fault)}


def repair(registry: Registry) -> Repair:
    """Mend what is damaged, and keep it as it was too. What was left out on purpose stays out."""
    notes = _mend_ledger(registry)
    done = Repair() if is_on_another_branch(registry.path) else _mend_file(registry)
    return replace(done, notes=notes + done.notes)


def _mend_ledger(registry: Registry) -> tuple[str, ...]:
    try:
        registry.ledger.db.check()
    except LostLedgerError:
        registry.ledger.db.close()
        kept = registry.project.folder.start_over()
        note = "started a new ledger: revocations still hold, but tools need to be approved again"
        return (note, f"the ledger as it was is kept as {kept}") if kept else (note,)
    return ()


def _mend_file(registry: Registry) -> Repair:
    with registry.memory.lock():
        registry.refresh()
        ledger, current = registry.ledger, registry.memory.read()
        if sides := _sides_to_merge(registry.path, current):
            merged, kept_as = merge(sides), _keep(registry.path)
            registry.memory.change(lambda _edit: None, base=merged.snapshot)
            registry.refresh()
            return Repair(kept_as=kept_as, notes=("merged both sides of the conflict", *merged.notes()))
        broken = (ledger.tools.get(name) for name in unreadable(registry))
        lost = ledger.tools.lost() + [tool.name for tool in broken if tool and tool.outside_id]
        if lost or current.damage or not current.exists:
            return rebuild(registry, latest_copy(ledger), lost)
    return Repair()


def _sides_to_merge(path: Path, current: Snapshot) -> MergeSides | None:
    """Git's own copies if the merge is still open, since the markers do not show what was merged cleanly."""
    marked = sides_of(current)
    repository = Repository.around(path.resolve().parent) if marked else None
    if repository:
        name = repository.name_of(path)
        stages = (repository.output("cat-file", "blob", f":{stage}:{name}") for stage in (1, 2, 3))
        staged = MergeSides(*(Snapshot.parse(data or b"") for data in stages))
        if _can_be_merged(staged):
            return staged
    return marked if marked and _can_be_merged(marked) else None


def _can_be_merged(sides: MergeSides) -> bool:
    return not any(side.damage or side.is_blank for side in (sides.ours, sides.theirs))


def _keep(path: Path) -> Path:
    kept_as = path.with_name(f"{path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 10**6}")
    keep_out_of_git(kept_as)
    write_atomic(kept_as, path.read_bytes(), mode=path.stat().st_mode & 0o777)
    return kept_as


def rebuild(registry: Registry, copy: Snapshot | None, lost: list[str]) -> Repair:
    """Put back the `lost` tools from the ledger, and other programs' sections from `copy`."""
    ledger, current = registry.ledger, registry.memory.read()
    kept_as = _keep(registry.path) if current.exists else None
    is_sound = bool(current.paths()) and not current.damage
    sections = {} if is_sound else sound_sections(current)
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
    registry.keep_identity()
    registry.memory.change(restore, base=current if is_sound else copy)
    registry.refresh()
    with ledger.db.transaction(durable=True):
        # A record past the damage may have been salvaged, and may be a colleague's newer version.
        salvaged = {name for name in lost if shapes.RECORDS + name in sections} - set(unreadable(registry))
        for name in {*lost, *ledger.tools.lost()} - salvaged:
            tool = ledger.tools.get(name)
            admissions.store(ledger, name, tool.stored_id if tool else None)
        for row in ledger.tools.waiting():
            admissions.touch(ledger, row.name)
    publish(ledger, registry.memory)
    return Repair(tuple(sorted(set(lost))), tuple(from_copy), kept_as)
