"""Recording a real run's changes to memory sections, and putting sections back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from rbforge_core.base.errors import RBForgeError, os_cause
from rbforge_core.rbmem import Edit, Snapshot
from rbforge_core.sandbox import Execution, PathChange
from rbforge_core.sandbox.changes import section_change
from rbforge_core.sandbox.replacement import ChangedSinceError
from rbforge_core.tools.runs.sections import StoredSection, stored_form, stored_text
from rbforge_core.tools.undo.store import UndoRecord, UndoStore
from rbforge_core.tools.versions.registry import Registry


def with_sections(registry: Registry, execution: Execution, edits: Sequence[StoredSection]) -> Execution:
    """Add the sections that a run changed to its execution, and keep them for undo."""
    if execution.rolled_back:
        try:
            restore_sections(registry, reversed_sections(edits), lambda put: put())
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


def section_changes(edits: Iterable[StoredSection]) -> tuple[PathChange, ...]:
    return tuple(
        section_change(path, stored_text(path, old), stored_text(path, new)) for path, old, new in edits
    )


def reversed_sections(edits: Iterable[StoredSection]) -> list[StoredSection]:
    return [StoredSection(path, after, before) for path, before, after in edits]


def changed_sections(now: Snapshot, edits: Iterable[StoredSection]) -> list[str]:
    """Those whose text is not what the edits expect. A section's times do not count."""
    return [
        f"section:{path}"
        for path, before, _ in edits
        if stored_text(path, stored_form(now, path)) != stored_text(path, before)
    ]


def restore_sections(
    registry: Registry, edits: Sequence[StoredSection], together: Callable[[Callable[[], None]], None]
) -> None:
    """Check the sections, and hand `together` the function that writes them, all under the file's lock."""

    def apply(edit: Edit) -> None:
        for path, _, after in edits:
            if after is None:
                edit.delete(path)
            else:
                edit.put_raw(path, after.encode())

    def put() -> None:
        registry.edit(apply)

    with registry.memory.lock():
        registry.require_whole()
        if changed := changed_sections(registry.memory.read(), edits):
            raise ChangedSinceError(changed)
        together(put)
