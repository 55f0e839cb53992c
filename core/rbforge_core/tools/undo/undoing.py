"""Undoing a run. An undo is recorded as a run of its own, and can be undone in turn."""

import json
import os
from collections.abc import Collection, Iterable
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field, replace

from rbforge_core.base.clock import timestamp
from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError, RBForgeError, RefusedError, os_cause
from rbforge_core.base.limits import Limit
from rbforge_core.base.private_arguments import PrivateArguments
from rbforge_core.ledger import retention
from rbforge_core.sandbox import Execution, Outcome, PathChange, RecordedRequest, replacement
from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.sandbox.changes import FileEdit, file_state, has_state, path_changes, shown_path, some_paths
from rbforge_core.tools.runs import run_log
from rbforge_core.tools.runs.records import Run, RunKind
from rbforge_core.tools.runs.sections import section_changes
from rbforge_core.tools.undo import killed_runs, recording, restoring, sections
from rbforge_core.tools.undo.overlaps import ActiveRun
from rbforge_core.tools.undo.store import UndoRecord, UndoStore
from rbforge_core.tools.versions.records import Origin
from rbforge_core.tools.versions.registry import Registry


@dataclass(frozen=True)
class UndoPreview:
    """What an undo would do now. It goes ahead only if there is no `refusal`."""

    changes: tuple[PathChange, ...] = ()
    conflicts: tuple[str, ...] = ()
    """Paths that are not as the run left them, or whose earlier content is lost. Others can be picked."""
    requests: tuple[RecordedRequest, ...] = ()
    """Requests that the run sent, which nothing can take back."""
    refusal: str = ""
    overlapped: bool = False
    """Another run wrote to the same paths meanwhile, so some of these changes may undo its work."""
    not_restored: tuple[str, ...] = ()
    """Pipes, sockets and devices that the run removed or changed. The undo goes ahead without them."""
    edits: UndoRecord = field(default_factory=lambda: UndoRecord([], []), repr=False)

    def to_dict(self) -> Json:
        return {
            "ok": not self.refusal,
            "error": self.refusal,
            "conflicts": list(self.conflicts),
            "not_restored": list(self.not_restored),
            "changes": [vars(change) for change in self.changes],
            "requests": [asdict(request) for request in self.requests],
            "overlapped": self.overlapped,
        }


def preview(registry: Registry, run_id: int, paths: Collection[str] | None = None) -> UndoPreview:
    """`paths` picks some of the run's changes, by the names in its record or by a folder above them."""
    replacement.recover()
    run = killed_runs.completed(registry, run_log.load(registry.ledger, run_id))
    found = UndoPreview(requests=tuple(each for each in run.requests if each.sent), overlapped=run.overlapped)
    try:
        return _plan(registry, run, paths, found)
    except (RefusedError, OSError) as error:
        cause = os_cause(error) if isinstance(error, OSError) else error
        return replace(found, refusal=f"run {run_id} cannot be undone: {cause}")


def undo(registry: Registry, run_id: int, paths: Collection[str] | None, origin: Origin) -> Run:
    """Put back all that the preview shows, or change nothing and raise RefusedError."""
    store = UndoStore()
    with store.in_use():
        plan = preview(registry, run_id, paths)
        if plan.refusal:
            raise RefusedError(plan.refusal)
        files, stored = [store.keep_replaced(edit) for edit in plan.edits.files], plan.edits.sections
        key = store.save(UndoRecord(files, stored))
        undone = run_log.load(registry.ledger, run_id)
        run = _begin(registry, undone, paths, origin)
        try:
            with closing(ActiveRun(store, [edit.path for edit in files])):
                sections.apply_edits(registry, files, stored)
        except (RBForgeError, OSError) as error:
            retention.drop_undo_records([key])
            run_log.give_up(registry.ledger, run, Outcome.REFUSED, str(error))
            raise
    lost = recording.not_kept(files)
    no_undo = recording.why_not_kept(lost, os.path.realpath(registry.folder)) if lost else ""
    done = Execution(Outcome.OK, changes=_fit_to_store(registry, undone, plan), kept=(key,), no_undo=no_undo)
    return run_log.finish(registry.ledger, run, done)


def _fit_to_store(registry: Registry, undone: Run, plan: UndoPreview) -> tuple[PathChange, ...]:
    """The run's private values are no longer known, so a diff that may show one cannot be masked."""
    version = registry.ledger.versions.find(undone.name, undone.digest)
    if version and PrivateArguments(json.loads(version.proposal)["schema"]):
        return tuple(replace(change, diff=None) for change in plan.changes)
    return plan.changes


def _begin(registry: Registry, undone: Run, paths: Collection[str] | None, origin: Origin) -> Run:
    arguments: Json = {"run_id": undone.id}
    if paths is not None:
        arguments["paths"] = sorted(paths)
    run = Run(
        name=undone.name,
        number=undone.number,
        digest=undone.digest,
        kind=RunKind.UNDO,
        started_at=timestamp(),
        arguments=json.dumps(arguments),
        origin=origin,
    )
    return run_log.add(registry.ledger, run)


def _plan(registry: Registry, run: Run, paths: Collection[str] | None, found: UndoPreview) -> UndoPreview:
    workspace, record = os.path.realpath(registry.folder), _load(run)
    files, stored = recording.reversed_edits(record.files), sections.reversed_sections(record.sections)
    if paths is not None:
        files, stored = _picked(UndoRecord(files, stored), paths, workspace, run.id)
    elif run.rolled_back:
        names = some_paths([edit.path for edit in files if not _is_folder_only(edit)], workspace)
        raise RefusedError(
            f"it was undone when it was stopped. To get back what it had left of {names or 'a file'}, "
            f"use `rbforge runs undo {run.id} --path FILE`"
        )
    elif run.no_undo and not recording.not_kept(record.files):
        raise RefusedError(run.no_undo)
    files, special = recording.without_special_files(files)
    memory = registry.memory.read() if stored else None
    earlier = [run_log.run_from(row) for row in registry.ledger.runs.undos_of(run.id, run.name)]
    restored = {change.path for each in earlier for change in each.changes}
    # What an earlier undo of this run put back is no conflict, and neither is a folder that is as it was.
    files = [
        edit
        for edit in files
        if not ((_is_folder_only(edit) or shown_path(edit.path, workspace) in restored) and _is_done(edit))
    ]
    stored = [
        edit
        for edit in stored
        if f"section:{edit.path}" not in restored
        or (memory and sections.changed_sections(memory, sections.reversed_sections([edit])))
    ]
    files = _sparing_used_folders(files)
    if not (files or stored):
        if special and not earlier:
            raise RefusedError(recording.why_not_restored(special, workspace))
        raise RefusedError(
            f"run {earlier[-1].id} has undone it; `rbforge runs undo {earlier[-1].id}` takes that back"
            if earlier
            else "nothing is left to put back"
        )
    lost = recording.not_kept(recording.reversed_edits(files))
    edited = [shown_path(path, workspace) for path in restoring.conflicts(files)]
    edited += sections.changed_sections(memory, stored) if memory else []
    refusal = ""
    if edited:
        refusal = f"nothing was changed, because {some_paths(edited, '')} changed since run {run.id}"
    elif lost:
        refusal = f"run {run.id} cannot be undone: {recording.why_not_kept(lost, workspace)}"
    return replace(
        found,
        changes=path_changes(map(_readable, files), workspace) + section_changes(stored),
        conflicts=tuple(dict.fromkeys([*edited, *(shown_path(path, workspace) for path in lost)])),
        refusal=refusal,
        not_restored=tuple(shown_path(path, workspace) for path in special),
        edits=UndoRecord(files, stored),
    )


def _load(run: Run) -> UndoRecord:
    if not run.kept or run.outcome is Outcome.UNFINISHED:
        if run.kind is RunKind.REHEARSAL:
            raise RefusedError("it was a rehearsal, so nothing that it did was real")
        if run.is_held:
            raise RefusedError("it still waits for you to allow or deny it; see `rbforge review calls`")
        if run.outcome in (Outcome.UNFINISHED, Outcome.UNKNOWN):
            raise RefusedError("its changes are not recorded: it is still running, or its end was not seen")
        raise RefusedError(run.no_undo or "no change to a file or a section is recorded for it")
    store, whole = UndoStore(), UndoRecord([], [])
    for key in run.kept:
        if (record := store.load(key)) is None:
            if run.origin.worker:
                raise RefusedError(f"what worker {run.origin.worker} kept is not in this state folder")
            raise RefusedError(
                f"what was kept for it has made way for newer runs, under {Limit.UNDO.describe()}"
            )
        whole.files.extend(record.files)
        whole.sections.extend(record.sections)
    return whole


def _picked(edits: UndoRecord, paths: Iterable[str], workspace: str, run_id: int) -> UndoRecord:
    names = {edit.path: shown_path(edit.path, workspace) for edit in edits.files}
    by_name = {name: path for path, name in names.items()}
    by_name |= {f"section:{edit.path}": f"section:{edit.path}" for edit in edits.sections}
    chosen: set[str] = set()
    for given in paths:
        folder = os.path.normpath(os.path.join(workspace, given))
        matches = [by_name[given]] if given in by_name else []
        if not matches or any(edit.path == folder and _has_folder(edit) for edit in edits.files):
            matches += [path for path in names if beneath(path, [folder])]
        if not matches:
            raise InputError(f"run {run_id} did not change {given}")
        chosen.update(matches)
    # A picked file brings the folders above it, which may have to be made again or removed.
    for path in list(chosen):
        while (path := os.path.dirname(path)) not in chosen:
            chosen.add(path)
    return UndoRecord(
        [edit for edit in edits.files if edit.path in chosen],
        [edit for edit in edits.sections if f"section:{edit.path}" in chosen],
    )


def _sparing_used_folders(edits: list[FileEdit]) -> list[FileEdit]:
    """Leave a folder that the run made, if it holds something that is to stay."""
    kept = {edit.path: edit for edit in edits}
    for path, before, after in sorted(edits, key=lambda edit: edit.path, reverse=True):
        if before and before.is_folder and after is None and not os.path.islink(path):
            with suppress(OSError):
                if any(os.path.join(path, name) not in kept for name in os.listdir(path)):
                    del kept[path]
    return list(kept.values())


def _readable(edit: FileEdit) -> FileEdit:
    """For a diff, what the run left is read from the file itself, unless that has changed since."""
    path, before, _ = edit
    with suppress(OSError):
        if before and not before.source and (now := file_state(path)) == before:
            return edit._replace(before=now)
    return edit


def _has_folder(edit: FileEdit) -> bool:
    return any(state and state.is_folder for state in (edit.before, edit.after))


def _is_folder_only(edit: FileEdit) -> bool:
    return all(state is None or state.is_folder for state in (edit.before, edit.after))


def _is_done(edit: FileEdit) -> bool:
    try:
        return has_state(edit.path, edit.after)
    except PermissionError:
        return False
