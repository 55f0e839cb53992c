import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rbforge_core.rbmem import DamagedError, MemoryFile
from rbforge_core.workspace import Workspace
from tests.support import ROOT
from tests.tools import crowd
from tests.tools.making import (
    MEMORY,
    approved,
    delete,
    forged,
    listed,
    proposal,
    put,
    queued,
    run,
    section,
    states,
)

SOUND = {"aaa": "active", "measure": "active", "waits": "queued"}


@pytest.fixture
def workspace():
    put("zz.notes", ["theirs"])
    forged("aaa")
    approved()
    queued("waits")
    forged("dropped")
    Workspace().save_case(run(), "kept")
    Workspace().review("test").remove("dropped")
    return Workspace()


def test_writers_at_once_lose_nothing():
    reported = crowd.forge_at_once(MEMORY, processes=4, each=6)
    assert (len(reported), crowd.lost(MEMORY, reported), len(listed())) == (24, set(), 24)


def test_killed_writers_lose_nothing_that_was_reported_stored():
    assert crowd.lost(MEMORY, crowd.forge_and_kill(MEMORY, kills=8)) == set()
    assert Workspace().doctor()["problems"] == []


def test_threads_of_one_workspace_forge_and_run_at_once():
    forged()
    workspace = Workspace()

    def work(number):
        assert workspace.forge(proposal(f"tool_{number}"))["ok"]
        return [workspace.run("measure", {"text": "x" * number}).result["length"] for _ in range(3)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [[number] * 3 for number in range(8)]
    assert (workspace.tool("measure").metrics.success_count, len(listed())) == (24, 9)


@pytest.mark.parametrize("moment", ["before", "after"])
def test_opening_finishes_a_write_that_was_cut_off(moment):
    forged("earlier")
    dying = f"""
import os
from tests.tools.making import forged
replace = os.replace
os.replace = lambda *paths: ({moment == "after"} and replace(*paths), os._exit(9))
forged()
"""
    died = subprocess.run([sys.executable, "-c", dying], env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert died.returncode == 9
    assert states() == {"earlier": "active", "measure": "active"}
    assert (listed(), list(Path().glob(".*.tmp"))) == (["earlier", "measure"], [])


def test_a_full_disk_is_reported_and_the_write_is_finished_later(monkeypatch):
    forged("earlier")
    before = MEMORY.read_bytes()

    def full(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert "No space left" in forged(status="storage_failed")["error"]
        assert MEMORY.read_bytes() == before
        assert run("earlier").ok
        assert "could not take" in Workspace().doctor()["problems"][0]
    assert (Workspace().doctor()["problems"], listed()) == ([], ["earlier", "measure"])


def test_a_damaged_file_is_readable_as_far_as_it_parses_and_never_written_over(workspace):
    text = MEMORY.read_text()
    line = text[: text.index("[SECTION: tools.custom.measure]")].count("\n") + 1
    MEMORY.write_text(
        damaged := text.replace("[SECTION: tools.custom.measure]", "<<<<<<< HEAD\n[SECTION: x]")
    )
    assert run("aaa").ok
    assert f"line {line}" in run().error
    assert f"line {line}" in forged("more", status="storage_failed")["error"]
    with pytest.raises(DamagedError):
        workspace.review("test").remove("aaa")
    assert workspace.doctor()["memory_file"]["health"] == "damaged"
    assert MEMORY.read_text() == damaged


@pytest.mark.parametrize(
    "harm",
    [
        lambda data: b"",
        lambda data: b"\x00\xff garbage",
        lambda data: data[: len(data) // 2],
        lambda data: data[: data.index(b"[SECTION: tools.custom.measure]")],
        lambda data: data.replace(b"[END SECTION]", b"", 1),
        lambda data: data.replace(b"[END SECTION]\n", b"[END SECTION]\n# a comment\n", 2),
        lambda data: data.replace(b'"category": "analysis",', b'"category" "analysis",', 1),
    ],
)
def test_repair_restores_tools_and_other_sections_and_keeps_the_damaged_file(workspace, harm):
    theirs = MemoryFile(MEMORY).read().raw("zz.notes")
    MEMORY.write_bytes(harmed := harm(MEMORY.read_bytes()))
    assert workspace.doctor()["problems"]
    assert workspace.repair().kept_as.read_bytes() == harmed
    assert (workspace.doctor()["problems"], states(), listed()) == ([], SOUND, ["aaa", "measure"])
    assert MemoryFile(MEMORY).read().raw("zz.notes") == theirs
    assert (run().ok, len(workspace.cases("measure"))) == (True, 1)
    assert section("tools.review_queue.waits")


def test_repair_keeps_what_was_written_past_the_damage_since_the_last_copy(workspace):
    put("zz.notes", ["newer"])
    MEMORY.write_bytes(MEMORY.read_bytes().replace(b"[END SECTION]\n", b"[END SECTION]\nstray\n", 1))
    workspace.repair()
    assert section("zz.notes") == ["newer"]


def test_writes_after_a_loss_do_not_push_out_the_whole_copy(workspace):
    delete("tools.custom.aaa")
    delete("zz.notes")
    for number in range(6):
        forged(f"later_{number}")
    assert "vanished" in run("aaa").error
    repaired = workspace.repair()
    assert (repaired.tools, repaired.sections) == (("aaa",), ("zz.notes",))
    assert len(listed()) == 8


def test_repair_of_a_sound_file_changes_nothing(workspace):
    before = MEMORY.read_bytes()
    assert (workspace.repair().kept_as, MEMORY.read_bytes()) == (None, before)


def test_a_deleted_file_is_rebuilt(workspace):
    MEMORY.unlink()
    assert workspace.doctor()["vanished"] == list(SOUND)
    workspace.repair()
    assert (states(), section("zz.notes")) == (SOUND, ["theirs"])


def test_a_deleted_file_is_kept_when_a_new_one_is_made_and_can_be_copied_back(workspace):
    MEMORY.unlink()
    for number in range(6):
        forged(f"later_{number}")
    assert (len(states()), workspace.repair().tools) == (6, ())
    (kept,) = workspace.registry.ledger.path.parent.glob("replaced-*.rbmem")
    MEMORY.write_bytes(kept.read_bytes())
    assert (states(), run().ok, section("zz.notes")) == (SOUND, True, ["theirs"])


def test_a_moved_file_loses_its_approvals_until_the_ledger_is_adopted(workspace):
    moved = Workspace(MEMORY.rename("moved.rbmem"))
    assert not moved.run("measure", {"text": ""}).ok
    moved.adopt(MEMORY)
    assert moved.run("measure", {"text": ""}).ok


def test_a_link_to_the_memory_file_shares_its_ledger_and_stays_a_link(workspace):
    Path("link.rbmem").symlink_to(MEMORY)
    linked = Workspace("link.rbmem")
    assert linked.forge(proposal("through_link"))["ok"]
    assert (linked.run("measure", {"text": ""}).ok, linked.path.is_symlink()) == (True, True)
    assert "through_link" in listed()
