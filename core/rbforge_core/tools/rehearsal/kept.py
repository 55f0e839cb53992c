"""Keeping a rehearsal's changes in a folder, and later applying exactly those."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.errors import RefusedError
from rbforge_core.sandbox.changes import FileEdit, FileState
from rbforge_core.sandbox.staging.rehearsal import StagedRun
from rbforge_core.tools.runs.sections import StoredSection
from rbforge_core.tools.undo.sections import apply_edits
from rbforge_core.tools.versions.registry import Registry

_MANIFEST, _VERSION = "changes.json", 1


def save(folder: Path, run: StagedRun, sections: Sequence[StoredSection]) -> None:
    """`folder` must be new, and belongs under the run's own folder, where `runs purge` finds it."""
    folder.mkdir(mode=0o700, parents=True)
    files = []
    for path, before, after in run.edits:
        if after and after.source:
            shutil.copyfile(after.source, folder / after.digest)
        files.append([path, *([state.mode, state.digest] if state else None for state in (before, after))])
    manifest = {"version": _VERSION, "files": files, "sections": sections, "obstacles": run.obstacles}
    write_atomic(folder / _MANIFEST, json.dumps(manifest).encode(), mode=0o600)


def apply(registry: Registry, folder: Path) -> list[StoredSection]:
    """Make the kept changes real, once, or change nothing and raise RefusedError. Returns the sections."""
    try:
        # Renamed first, so that of two callers only one goes on.
        manifest = json.loads((folder / _MANIFEST).rename(folder / f"{_MANIFEST}.taken").read_bytes())
    except FileNotFoundError:
        raise RefusedError("these staged changes have already been applied or discarded") from None
    if manifest["version"] != _VERSION:
        raise RefusedError(
            "these staged changes were kept by another release of RBForge; call the tool again"
        )
    if obstacles := manifest["obstacles"]:
        raise RefusedError(f"nothing was changed, as the rehearsal was not exact. {' '.join(obstacles)}")
    files = tuple(
        FileEdit(path, FileState(*before) if before else None, _kept_state(folder, after))
        for path, before, after in manifest["files"]
    )
    sections = [StoredSection(*section) for section in manifest["sections"]]
    apply_edits(registry, files, sections)
    return sections


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def _kept_state(folder: Path, stored: tuple[int, str] | None) -> FileState | None:
    state = FileState(*stored) if stored else None
    return replace(state, source=str(folder / state.digest)) if state else None
