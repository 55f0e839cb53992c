"""Observing what a real run changes, and undoing one that a limit stopped half-way."""

import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

from rbforge_core.base.errors import RBForgeError, RefusedError, os_cause
from rbforge_core.base.limits import MB, Limit, size_text
from rbforge_core.sandbox import Execution, Grant, Job, Outcome
from rbforge_core.sandbox.changes import FileEdit, FileState, open_plain, path_changes, some_paths
from rbforge_core.sandbox.grant import real_path
from rbforge_core.sandbox.resolve import check_resolved
from rbforge_core.sandbox.services import HostServices
from rbforge_core.tools.runs.sections import MemorySections
from rbforge_core.tools.undo.overlaps import ActiveRun
from rbforge_core.tools.undo.snapshot import (
    SnapshotComparison,
    Walk,
    grant_share,
    is_too_large_to_keep,
    take_snapshot,
    walk,
)
from rbforge_core.tools.undo.store import UndoRecord, UndoStore
from rbforge_core.tools.versions.registry import Registry

_AT_A_LIMIT = (Outcome.TIMEOUT, Outcome.MEMORY, Outcome.LIMIT)
# A run's clock starts only once its sandbox is ready.
_START_SECONDS = 5


def execute_recorded(
    job: Job,
    services: HostServices,
    execute: Callable[[], Execution],
    on_interrupt: Callable[[Execution], None] | None = None,
    on_snapshot: Callable[[list[str]], None] | None = None,
    sections: MemorySections | None = None,
) -> Execution:
    """Call `execute`, which must use `services`, and add the files that changed to its execution.

    If it raises, as on Ctrl+C, `on_interrupt` is given the changes first. If this process is killed,
    they and the writes to `sections` are later recorded under the keys that `on_snapshot` was given.
    """
    with ExitStack() as stack:
        try:
            recording = _Recording(job, stack, on_snapshot, sections)
        except (RBForgeError, OSError) as error:
            cause = (
                f"its changes cannot be recorded: {os_cause(error)}" if isinstance(error, OSError) else error
            )
            return Execution(Outcome.REFUSED, error=str(cause), returncode=1)
        services.write_check = recording.passed_limit
        try:
            execution = execute()
        except BaseException:
            if on_interrupt:
                on_interrupt(recording.finish(Execution(Outcome.UNKNOWN, returncode=1)))
            raise
        finally:
            services.write_check = None
        return recording.finish(execution)


def record_abandoned(store: UndoStore) -> None:
    """Turn the snapshots of runs whose process was killed into records. The store must be in use."""
    for key, snapshot, deadline_ns in store.abandoned():
        comparison = SnapshotComparison(store, snapshot)
        with comparison.afterwards() as now:
            store.save(UndoRecord(comparison.edits_until(now, deadline_ns), []), key)


def undo_cautions(registry: Registry, grant: Grant) -> list[str]:
    """For the reviewer of a grant, if its runs may be past undoing."""
    if not is_too_large_to_keep(real_path(path, registry.folder) for path in grant.write):
        return []
    return [
        f"the paths that it may write hold over {size_text(grant_share())}, which is half of "
        f"{Limit.UNDO.describe()}: a run that changes their larger files cannot be undone"
    ]


def not_kept(edits: Iterable[FileEdit]) -> list[str]:
    """The files whose earlier content cannot be put back."""
    return [path for path, before, _ in edits if before and stat.S_ISREG(before.mode) and not before.source]


def without_special_files(undoing: Iterable[FileEdit]) -> tuple[list[FileEdit], list[str]]:
    """The edits that can be made, and the paths of the pipes, sockets and devices that they do not restore.

    Only the program that listens on one can make it again. What a run put in its place is still removed.
    """
    possible, left = [], []
    for edit in undoing:
        if _is_special(edit.after):
            left.append(edit.path)
            if edit.before and not _is_special(edit.before):
                possible.append(edit._replace(after=None))
        else:
            possible.append(edit)
    return possible, left


def why_not_restored(paths: Sequence[str], workspace: str = "") -> str:
    return f"{some_paths(paths, workspace)} cannot be restored: undo makes no pipes, sockets or devices"


def _is_special(state: FileState | None) -> bool:
    return state is not None and stat.S_IFMT(state.mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


def why_not_kept(paths: Sequence[str], workspace: str) -> str:
    return (
        f"the earlier content of {some_paths(paths, workspace)} was not kept: it was hidden, unreadable, "
        f"or past {Limit.UNDO.describe()}"
    )


def reversed_edits(edits: Iterable[FileEdit]) -> list[FileEdit]:
    return [FileEdit(path, after, before) for path, before, after in edits]


class _Recording:
    def __init__(
        self,
        job: Job,
        stack: ExitStack,
        on_snapshot: Callable[[list[str]], None] | None,
        sections: MemorySections | None,
    ) -> None:
        # Nothing is copied from a path that the sandbox will refuse.
        check_resolved(job.grant)
        self._workspace = os.path.realpath(job.workspace) if job.workspace else ""
        self._store = UndoStore()
        stack.enter_context(self._store.in_use())
        # This run's changes must not be taken for theirs.
        record_abandoned(self._store)
        written = [os.path.normpath(path) for path in job.grant.write]
        self._active = stack.enter_context(closing(ActiveRun(self._store, written)))
        snapshot, walk_seconds = take_snapshot(self._store, job.grant)
        self._snapshot = SnapshotComparison(self._store, snapshot)
        if on_snapshot:
            deadline = time.time() + (job.timeout or Limit.RUN_SECONDS.get()) + _START_SECONDS
            keys = [stack.enter_context(self._store.holding(snapshot, int(deadline) * 10**9))]
            if sections:
                key, sections.before_write = stack.enter_context(self._store.section_journal())
                stack.callback(setattr, sections, "before_write", None)
                keys.append(key)
            on_snapshot(keys)
        # A run that ends within the time of a few walks is measured only once, at its end.
        self._first_check = time.monotonic() + max(0.02, 4 * walk_seconds)
        self._passed = ""

    def passed_limit(self) -> str:
        if not self._passed and time.monotonic() > self._first_check:
            self._measure(walk(self._snapshot.roots))
        return self._passed

    def finish(self, execution: Execution) -> Execution:
        with self._snapshot.afterwards() as now:
            self._measure(now)
            overlapped = self._active.overlapped
            edits = self._snapshot.edits(now)
            changes = path_changes(edits, self._workspace)
        execution = replace(execution, changes=changes, overlapped=overlapped)
        if self._passed:
            stopped = f"the tool was stopped: it went over {self._passed}"
            execution = replace(execution, outcome=Outcome.LIMIT, result=None, error=stopped, returncode=1)
        if self._passed or (execution.outcome in _AT_A_LIMIT and any(map(_may_be_cut, edits))):
            undoing, left = without_special_files(reversed_edits(edits))
            try:
                kept = self._roll_back(reversed_edits(undoing), overlapped)
            except RefusedError as why:
                execution = replace(execution, error=f"{execution.error}. Its changes were not undone: {why}")
            else:
                undone = f"{execution.error}. Its changes were undone, so that no file is left cut"
                if left:
                    undone += f", but {why_not_restored(left, self._workspace)}"
                return replace(execution, error=undone, changes=(), kept=kept, rolled_back=True)
        try:
            kept = (self._store.save(UndoRecord(edits, [])),) if edits else ()
        except OSError as error:
            return replace(execution, no_undo=f"its record could not be saved: {os_cause(error)}")
        return replace(execution, kept=kept, no_undo=self._why_no_undo(edits))

    def _measure(self, now: Walk) -> None:
        if self._snapshot.bytes_written(now) > Limit.WRITE.get():
            self._passed = Limit.WRITE.describe()

    def _roll_back(self, edits: list[FileEdit], overlapped: bool) -> tuple[str, ...]:
        """Undo the run at once, or raise RefusedError. Returns the key of the undo's own record."""
        from rbforge_core.tools.undo.restoring import restore_files

        if overlapped:
            raise RefusedError(
                "another run was writing to the same paths, so look at them before `rbforge runs undo`"
            )
        if refusal := self._why_no_undo(edits):
            raise RefusedError(refusal)
        # Some of these edits may be a person's, saved during the run, and must not be lost.
        undoing = [self._store.keep_replaced(edit) for edit in reversed_edits(edits)]
        restore_files(undoing)
        with suppress(OSError):
            return (self._store.save(UndoRecord(undoing, [])),)
        return ()

    def _why_no_undo(self, edits: list[FileEdit]) -> str:
        if unlisted := self._snapshot.unlisted:
            return f"what it did in {some_paths(unlisted, self._workspace)[:500]} could not be read"
        return why_not_kept(lost, self._workspace) if (lost := not_kept(edits)) else ""


def _may_be_cut(edit: FileEdit) -> bool:
    """Whether a file that was there has been rewritten. One that was only added to has lost nothing."""
    path, before, after = edit
    if not (before and after and stat.S_ISREG(before.mode) and before.digest != after.digest):
        return False
    with suppress(OSError), open(path, "rb", opener=open_plain) as file:
        start, left = hashlib.sha256(), os.stat(before.source).st_size
        while data := file.read(min(left, MB)):
            start.update(data)
            left -= len(data)
        return start.hexdigest() != before.digest
    return True
