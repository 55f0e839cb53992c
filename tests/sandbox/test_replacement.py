"""Many files change together or not at all, whatever happens on the way."""

import os
from dataclasses import replace

import pytest

from rbforge_core.base.errors import RefusedError
from rbforge_core.sandbox.changes import FileEdit, file_state
from rbforge_core.sandbox.replacement import ChangedSinceError, Commit, recover, replace_all
from tests.sandbox.trees import snapshot, write_tree

OLD = {"same": "s", "edited": "old", "gone/deep/x": "x", "was_file": "f", "was_folder/y": "y", "mode": "m"}
NEW = {"same": "s", "edited": "new", "made/deep/z": "z", "was_file/w": "w", "was_folder": "f", "mode": "m"}


@pytest.fixture
def wanted(tmp_path):
    write_tree(folder := tmp_path / "wanted", NEW)
    (folder / "mode").chmod(0o700)
    (folder / "link").symlink_to("same")
    (folder / "made").chmod(0o555)
    return folder


@pytest.fixture
def edits(workspace, wanted):
    write_tree(workspace, OLD)
    return [
        FileEdit(str(workspace / name), file_state(str(workspace / name)), file_state(str(wanted / name)))
        for name in snapshot(workspace) | snapshot(wanted)
    ]


def test_bytes_modes_links_and_folders_are_replaced(workspace, wanted, edits):
    replace_all(edits)
    assert snapshot(workspace) == snapshot(wanted)


@pytest.mark.parametrize("name", ["edited", "gone/deep/extra", "link", "was_folder/y"])
def test_a_path_that_has_changed_is_named_and_nothing_is_done(workspace, edits, name):
    (workspace / name).write_text("theirs")
    before = snapshot(workspace, times=True)
    with pytest.raises(ChangedSinceError) as refusal:
        replace_all(edits)
    assert refusal.value.paths == (str(workspace / name),)
    assert snapshot(workspace, times=True) == before


def test_a_link_that_has_appeared_is_not_followed(workspace, tmp_path, edits):
    (workspace / "gone").rename(tmp_path / "elsewhere")
    (workspace / "gone").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(ChangedSinceError):
        replace_all(edit for edit in edits if edit.path.endswith("/x"))
    assert (tmp_path / "elsewhere/deep/x").exists()


def test_damaged_content_and_a_failed_commit_change_nothing(workspace, edits):
    def fail():
        raise RefusedError("the memory file is damaged")

    before = snapshot(workspace)
    with pytest.raises(RefusedError, match="memory file"):
        replace_all(edits, Commit(fail, str(workspace / "memory"), ["new text"]))
    assert snapshot(workspace) == before
    edited = next(edit for edit in edits if edit.path.endswith("edited"))
    with pytest.raises(RefusedError, match="is damaged"):
        replace_all([edited._replace(after=replace(edited.after, digest="0"))])
    assert snapshot(workspace) == before


def test_a_process_that_dies_at_any_step_leaves_all_or_nothing(workspace, wanted, edits):
    before = snapshot(workspace)
    for fatal in range(200):
        if not (pid := os.fork()):
            _replace_and_die_at(fatal, edits)
        os.waitpid(pid, 0)
        recover()
        if snapshot(workspace) != before:
            break
    assert fatal > 10
    assert snapshot(workspace) == snapshot(wanted)


def _replace_and_die_at(fatal, edits):
    calls = iter(range(1000))

    def dying(call):
        return lambda *args, **named: os._exit(1) if next(calls) == fatal else call(*args, **named)

    try:
        for name in ("rename", "replace", "rmdir", "mkdir", "chmod", "unlink"):
            setattr(os, name, dying(getattr(os, name)))
        replace_all(edits)
    finally:
        os._exit(0)
