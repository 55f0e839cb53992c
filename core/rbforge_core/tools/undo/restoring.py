"""Putting files back, even inside folders that a tool closed to their owner."""

import os
import stat
from collections.abc import Sequence

from rbforge_core.sandbox.changes import FileEdit, file_state, has_state
from rbforge_core.sandbox.replacement import Commit, changed_paths, replace_all
from rbforge_core.tools.undo.snapshot import FolderUnlocker


def restore_files(edits: Sequence[FileEdit], commit: Commit | None = None) -> None:
    """As `replace_all`."""
    with FolderUnlocker() as unlock:
        replace_all(_unlocked(edits, unlock), commit)
        # The folders now have the modes that the edits give them.
        unlock.pop_all()


def conflicts(edits: Sequence[FileEdit]) -> list[str]:
    """The paths that would make `restore_files` refuse."""
    with FolderUnlocker() as unlock:
        return sorted(set(changed_paths(_unlocked(edits, unlock))))


def _unlocked(edits: Sequence[FileEdit], unlock: FolderUnlocker) -> list[FileEdit]:
    opened = []
    for edit in sorted(edits, key=lambda edit: edit.path):
        path, before, _ = edit
        is_closed = before and before.is_folder and ~before.mode & (stat.S_IRUSR | stat.S_IXUSR)
        if before and is_closed and os.path.realpath(path) == path and has_state(path, before):
            unlock.open(path, before.mode)
            edit = edit._replace(before=file_state(path))
        opened.append(edit)
    return opened
