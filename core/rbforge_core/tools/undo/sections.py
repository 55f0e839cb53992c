"""Recording a real run's changes to memory sections, and putting sections back."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rbforge_core.base.errors import RBForgeError, os_cause
from rbforge_core.rbmem import Edit, Snapshot
from rbforge_core.sandbox import Execution
from rbforge_core.sandbox.changes import FileEdit
from rbforge_core.sandbox.replacement import ChangedSinceError, Commit
from rbforge_core.tools.runs.sections import StoredSection, section_changes, stored_form, stored_text
from rbforge_core.tools.undo.restoring import restore_files
from rbforge_core.tools.undo.store import UndoRecord, UndoStore
from rbforge_core.tools.versions.registry import Registry


def with_sections(registry: Registry, execution: Execution, edits: Sequence[StoredSection]) -> Execution:
    """Add the sections that a run changed to its execution, and keep them for undo."""
    if execution.rolled_back:
        try:
            apply_edits(registry, [], reversed_sections(edits))
        except (RBForgeError, OSError) as error:
            execution = replace(execution, error=f"{execution.error}, apart from its sections: {error}")
        else:
            return execution
    execution = replace(execution, changes=execution.changes + section_changes(edits))
    try:
        store = UndoStore()
        with store.in_use():
            if store.room() < 0:
                store.make_room(1)
            return replace(execution, kept=(*execution.kept, store.save(UndoRecord([], list(edits)))))
    except OSError as error:
        return replace(execution, no_undo=f"its record could not be saved: {os_cause(error)}")


def reversed_sections(edits: Iterable[StoredSection]) -> list[StoredSection]:
    return [StoredSection(path, after, before) for path, before, after in edits]


def changed_sections(now: Snapshot, edits: Iterable[StoredSection]) -> list[str]:
    """Those whose text is not what the edits expect. A section's times do not count."""
    return [
        f"section:{path}"
        for path, before, _ in edits
        if stored_text(path, stored_form(now, path)) != stored_text(path, before)
    ]


def completed_writes(now: Snapshot, journal: Iterable[StoredSection]) -> list[StoredSection]:
    """What a killed run changed. Its journal's last write counts unless the section is as it was before."""
    edits: dict[str, StoredSection] = {}
    for edit in journal:
        earlier = edits.get(edit.path)
        if not earlier or changed_sections(now, reversed_sections([earlier])):
            edits[edit.path] = edit
    return [
        edit
        for path, edit in sorted(edits.items())
        if stored_text(path, edit.before) != stored_text(path, edit.after)
    ]


def apply_edits(registry: Registry, files: Sequence[FileEdit], sections: Sequence[StoredSection]) -> None:
    """Change files and sections together, or change nothing and raise RefusedError."""
    if not sections:
        restore_files(files)
        return

    def put(edit: Edit) -> None:
        for path, _, after in sections:
            if after is None:
                edit.delete(path)
            else:
                edit.put_raw(path, after.encode())

    commit = Commit(
        write=lambda: registry.edit(put),
        path=os.path.realpath(registry.path),
        added=[after for _, _, after in sections if after],
        removed=[before for _, before, after in sections if before and not after],
    )
    with registry.memory.lock():
        registry.require_whole()
        if changed := changed_sections(registry.memory.read(), sections):
            raise ChangedSinceError(changed)
        restore_files(files, commit)
