"""Completing the record of a run whose process was killed, from the snapshot that it left."""

from contextlib import suppress
from dataclasses import replace

from rbforge_core.base.errors import RBForgeError
from rbforge_core.sandbox import Execution, Outcome
from rbforge_core.tools.runs import run_log
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.versions.registry import Registry

_KILLED = (
    "outcome unknown: RBForge was killed while it ran. Its changes were worked out later, and leave "
    "out any file that was changed after its time limit"
)


def completed(registry: Registry, run: Run) -> Run:
    """The run itself, unless its process was killed and its changes can be recorded now."""
    if run.outcome is Outcome.UNFINISHED and run.kept:
        with suppress(RBForgeError, OSError):
            return _complete(registry, run)
    return run


def _complete(registry: Registry, run: Run) -> Run:
    from rbforge_core.sandbox import replacement
    from rbforge_core.sandbox.changes import path_changes
    from rbforge_core.tools.runs.sections import section_changes
    from rbforge_core.tools.undo.recording import not_kept, record_abandoned, why_not_kept
    from rbforge_core.tools.undo.sections import completed_writes
    from rbforge_core.tools.undo.store import UndoRecord, UndoStore

    replacement.recover()
    store = UndoStore()
    with store.in_use():
        record_abandoned(store)
        if (record := store.load(run.kept[0])) is None:
            return run
        changes = path_changes(record.files, registry.folder)
        for key in run.kept[1:]:
            if journal := store.load(key):
                written = completed_writes(registry.memory.read(), journal.sections)
                store.save(UndoRecord([], written), key)
                changes += section_changes(written)
    # No diff is stored, because the values of its private arguments are no longer known and cannot be masked.
    changes = tuple(replace(change, diff=None) for change in changes)
    lost = not_kept(record.files)
    # A held call, or a run of an earlier release, has no journal.
    lacks_sections = run.grant.sections and len(run.kept) == 1
    found = Execution(
        Outcome.UNKNOWN,
        error=_KILLED + (". Its changes to sections are not recorded" if lacks_sections else ""),
        containment="unknown",
        returncode=1,
        changes=changes,
        kept=run.kept,
        no_undo=why_not_kept(lost, str(registry.folder.resolve())) if lost else "",
    )
    return run_log.finish(registry.ledger, run, found)
