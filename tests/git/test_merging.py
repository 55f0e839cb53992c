"""Two people's work on one memory file comes together, with the merge driver and without it."""

import json
from pathlib import Path

import pytest

from rbforge_core.hosts.install import plan_git
from rbforge_core.rbmem import MemoryFile, RbmemStore
from rbforge_core.workspace import Workspace
from tests.git.working import colleague, commit, git, is_clean, pull, revoke, settle
from tests.support import rbforge
from tests.tools.making import MEMORY, approved, delete, forged, listed, put, queued, run, section, states


@pytest.fixture(params=["driver", "repair"])
def merge(request):
    """Pulls the colleague's work, and finishes the merge in one of the two ways."""

    def with_driver():
        plan_git(Path()).apply()
        commit()
        pull()

    def with_repair():
        commit()
        assert pull(check=False).returncode == 1
        assert "conflict markers" in Workspace().doctor()["problems"][0]
        Workspace().repair()
        commit()

    def finish():
        (with_driver if request.param == "driver" else with_repair)()
        assert (Workspace().doctor()["problems"], is_clean()) == ([], True)

    return finish


def text_of(path):
    return MemoryFile(MEMORY).read().get(path).content


def test_install_adds_its_lines_once_and_uninstall_gives_back_the_users_files():
    Path(".gitignore").write_bytes(b"build/\r\n*.log")
    config = Path(".git/config").read_bytes()
    assert "would create" in rbforge("install", "git", "--dry-run").stdout
    assert rbforge("install", "git").returncode == 0
    assert plan_git(Path("docs")).changes == []
    assert git("check-attr", "merge", "docs/any.rbmem").stdout.endswith("rbforge\n")
    git("check-ignore", "a.log")
    assert git("status", "--porcelain").stdout.split() == ["??", ".gitattributes", "??", ".gitignore"]
    plan_git(Path(), uninstall=True).apply()
    assert (Path(".gitignore").read_bytes(), Path(".git/config").read_bytes()) == (b"build/\r\n*.log", config)
    assert not Path(".gitattributes").exists()


def test_install_outside_a_repository_says_what_to_do(tmp_path):
    refused = rbforge("install", "git", tmp_path)
    assert (refused.returncode, "git init" in refused.stderr) == (2, True)


def test_two_people_who_each_start_the_file_merge_and_keep_their_approvals(merge):
    with colleague():
        approved("theirs")
        forged("plain")
        commit()
    approved("mine")
    merge()
    assert states() == {"mine": "active", "plain": "active", "theirs": "queued"}
    assert listed() == ["mine", "plain", "theirs"]
    with colleague():
        git("pull", "-q", "--no-rebase")
        assert states() == {"mine": "queued", "plain": "active", "theirs": "active"}


def test_two_versions_of_a_name_both_survive_and_each_person_runs_their_own(merge):
    forged()
    commit()
    with colleague():
        theirs = forged(body="return 'theirs'")["digest"]
        commit()
    mine = forged(body="return 'mine'")["digest"]
    merge()
    assert (run().result, [item.digest for item in Workspace().queue()]) == ("mine", [theirs])
    with colleague():
        git("pull", "-q", "--no-rebase")
        assert (run().result, [item.digest for item in Workspace().queue()]) == ("theirs", [mine])
        assert is_clean()
        Workspace().review("test").approve("measure", mine)
        assert (run().result, section("tools.review_queue.measure")) == ("mine", None)


def test_a_rebase_swaps_the_sides_and_mine_still_runs():
    plan_git(Path()).apply()
    forged()
    commit()
    with colleague():
        forged(body="return 'theirs'")
        commit()
    forged(body="return 'mine'")
    commit()
    pull("--rebase")
    assert (run().result, len(Workspace().queue())) == ("mine", 1)


def test_two_versions_that_both_wait_are_reviewed_in_turn(merge):
    with colleague():
        queued(body="return 'theirs'")
        commit()
    mine = queued(body="return 'mine'")["digest"]
    merge()
    Workspace().review("test").reject("measure", "not that one")
    assert [item.digest for item in Workspace().queue()] == [mine]


def test_revocations_and_removals_of_both_sides_hold(merge, monkeypatch, tmp_path):
    for name in ("first", "second", "dropped"):
        forged(name)
    commit()
    with colleague():
        run("first")
        revoke("second")
        Workspace().review("test").remove("dropped")
        commit()
    run("second")
    run("dropped")
    revoke("first")
    merge()
    monkeypatch.setenv("RBFORGE_HOME", str(tmp_path / "newcomer"))
    assert (states(), listed()) == ({"first": "revoked", "second": "revoked"}, [])


def test_other_programs_sections_and_saved_cases_merge_by_section(merge):
    store = RbmemStore(MEMORY)
    forged()
    for path in ("notes.mine", "notes.theirs", "notes.gone"):
        store.update_section(path, "text", "old")
    store.update_section("notes.log", "list", "- first")
    commit()
    with colleague():
        store.update_section("notes.theirs", "text", "new")
        store.update_section("notes.log", "list", "- theirs")
        delete("notes.gone")
        MEMORY.write_text(MEMORY.read_text().replace("RBForge-runtime-tool-memory", "Our tools"))
        settle()
        Workspace().save_case(run(text="t"), "theirs")
        exact = MemoryFile(MEMORY).read().raw("notes.theirs")
        commit()
    store.update_section("notes.mine", "text", "new")
    store.update_section("notes.log", "list", "- mine")
    Workspace().save_case(run(text="m"), "mine")
    merge()
    merged = MemoryFile(MEMORY).read()
    assert (text_of("notes.mine"), merged.raw("notes.theirs"), "notes.gone" in merged) == (
        "new",
        exact,
        False,
    )
    assert merged.meta.purpose == "Our tools"
    assert text_of("notes.log") == "- first\n- mine\n- theirs"
    assert [case.name for case in Workspace().cases("measure")] == ["mine", "theirs"]


def test_a_section_that_both_rewrote_stops_the_merge_with_both_versions_in_a_whole_file():
    plan_git(Path()).apply()
    put("plan", "old")
    commit()
    with colleague():
        put("plan", "theirs")
        commit()
    put("plan", "mine")
    commit()
    stopped = pull(check=False)
    assert (stopped.returncode, "theirs is in conflicts.plan" in stopped.stderr) == (1, True)
    assert (section("plan"), section("conflicts.plan"), Workspace().damage()) == ("mine", "theirs", "")


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_committed_conflict_markers_are_found_honoured_and_merged(style):
    forged("aaa")
    commit()
    with colleague():
        revoke("aaa")
        forged("theirs")
        commit()
    forged("mine")
    commit()
    git("config", "merge.conflictStyle", style)
    pull(check=False)
    commit()
    assert "revoked" in run("aaa").error
    assert rbforge("doctor", "--repair").returncode == 0
    assert states() == {"aaa": "revoked", "mine": "active", "theirs": "active"}


def test_conflict_markers_inside_one_section_make_doctor_exit_1():
    forged()
    RbmemStore(MEMORY).update_section("notes", "text", "the line")
    conflict = "<<<<<<< HEAD\n  mine\n=======\n  theirs\n>>>>>>> other\n"
    MEMORY.write_text(MEMORY.read_text().replace("  the line\n", conflict))
    settle()
    report = rbforge("doctor", "--format", "json")
    assert (report.returncode, "conflict markers" in json.loads(report.stdout)["problems"][0]) == (1, True)
    Workspace().repair()
    assert (text_of("notes"), text_of("conflicts.notes"), run().ok) == ("mine", "theirs", True)


def test_a_damaged_side_is_refused_and_ours_is_left_as_it_is(tmp_path):
    forged()
    before = MEMORY.read_bytes()
    (tmp_path / "cut").write_bytes(before[: len(before) // 2])
    refused = rbforge("merge", MEMORY, MEMORY, tmp_path / "cut")
    assert (refused.returncode, "their side" in refused.stderr, MEMORY.read_bytes()) == (1, True, before)
