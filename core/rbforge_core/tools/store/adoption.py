"""Taking over another ledger: the one that a moved project left behind, or one that 0.1.0 set aside."""

import json
import os
import tempfile
from pathlib import Path

from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.ledger import Ledger, retention
from rbforge_core.ledger.combining import combine
from rbforge_core.ledger.database import create
from rbforge_core.ledger.folders import LedgerFolder
from rbforge_core.rbmem import Snapshot
from rbforge_core.sandbox import Grant
from rbforge_core.tools.store import repair
from rbforge_core.tools.undo.store import UndoStore
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.records import Decision
from rbforge_core.tools.versions.registry import Registry

_PATH_KEYS = ("read", "write", "exec")


def adopt(registry: Registry, old_path: Path) -> None:
    """`old_path` is where the memory file or its folder was, or a `retired-*.sqlite` beside the ledger."""
    with registry.memory.lock():
        registry.refresh()
        if old_path.resolve() in registry.project.folder.retired():
            _adopt_retired(registry, old_path.resolve())
        else:
            _adopt_moved(registry, _folder_left_at(registry, old_path))
        registry.refresh()


def _folder_left_at(registry: Registry, old_path: Path) -> LedgerFolder:
    project = registry.project
    found = LedgerFolder.at(old_path) or LedgerFolder.at(old_path / registry.path.name)
    others = [folder for folder in found if folder != project.folder]
    if not others:
        raise InputError(f"there is no other ledger for {old_path}")
    # Another project may have been put at the old path since.
    return max(others, key=lambda folder: folder.identities().likeness(project.identity))


def _adopt_moved(registry: Registry, old: LedgerFolder) -> None:
    """The old ledger keeps its run numbers, and what was done in the new place is added to it."""
    project, old_file = registry.project, old.memory_file()
    with tempfile.TemporaryDirectory(dir=project.folder.path) as scratch:
        source, combined = Ledger(old.ledger), Ledger(Path(scratch, old.ledger.name))
        create(combined.path)
        try:
            source.db.copy_to(combined.path)
            undo_keys = retention.undo_record_keys(source.db)
            _move_grants(combined, old_file.parent, registry)
            shift = _add_history(combined, project.ledger)
            for revocation in project.ledger.revocations.all():
                admissions.honour(combined, revocation, route="another checkout")
            # Copied in place, because other processes have the file open.
            combined.db.copy_to(project.ledger.path)
        finally:
            source.db.close()
            combined.db.close()
    retention.renumber_run_folders(project.ledger.db, shift)
    old.copy_files_to(project.folder)
    if project.has_moved_from(old):
        _move_undo_records(undo_keys, old_file.parent, registry)
        old.drop()


def _adopt_retired(registry: Registry, path: Path) -> None:
    ledger, retired, copy = registry.ledger, Ledger(path), path.with_suffix(".rbmem")
    try:
        names = [tool.name for tool in retired.tools.all() if tool.stored_id]
        _add_history(ledger, retired)
    finally:
        retired.db.close()
    registry.refresh()
    lacking = [name for name in names if not ledger.tools.shown(name)]
    if lacking:
        repair.rebuild(registry, Snapshot.parse(copy.read_bytes()) if copy.exists() else None, lacking)
    for leftover in path.parent.glob(f"{path.stem}.*"):
        leftover.unlink()


def _add_history(target: Ledger, source: Ledger) -> int:
    with target.db.transaction(durable=True):
        # A revocation of a version that the target has never seen takes effect when that version arrives.
        pending = [each for each in target.revocations.all() if not target.versions.with_digest(each.digest)]
        shift = combine(target.db, source.db)
        for revocation in pending:
            admissions.apply_revocation(target, revocation, route="another checkout")
    return shift


def _move_grants(ledger: Ledger, old_folder: Path, registry: Registry) -> None:
    """Paths inside the project follow it, unless they could not be granted in the new place."""

    def moved(key: str, value: str) -> str:
        if key not in _PATH_KEYS or (path := _in_new_place(value, old_folder, registry)) == value:
            return value
        try:
            registry.resolve(Grant.of([(key, path)]))
        except RefusedError:
            return value
        return path

    for decision in map(Decision.from_row, ledger.versions.decisions_with_grants()):
        grant = Grant.of((key, moved(key, value)) for key, value in decision.grant.items())
        ledger.versions.set_granted(decision.id, json.dumps(grant.to_dict()))


def _move_undo_records(keys: list[str], old_folder: Path, registry: Registry) -> None:
    """So that a run made before the move can be undone after it."""
    store = UndoStore()
    with store.in_use():
        for key in keys:
            if record := store.load(key):
                files = [
                    one._replace(path=_in_new_place(one.path, old_folder, registry)) for one in record.files
                ]
                store.save(record._replace(files=files), key)


def _in_new_place(path: str, old_folder: Path, registry: Registry) -> str:
    """A path outside the project stays as it is."""
    if not Path(path).is_relative_to(old_folder):
        return path
    return str(registry.path.resolve().parent) + path.removeprefix(str(old_folder).rstrip(os.sep))
