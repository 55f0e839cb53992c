"""Nothing that happens to the memory file erases a decision or a run, and a revocation always wins."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import chdir, contextmanager
from pathlib import Path

import pytest

from RBForge import run_forged_tool
from rbforge_core.agent.tools.new_tools import queueing_new_tools
from rbforge_core.base.errors import NotFoundError
from rbforge_core.ledger import LedgerError
from rbforge_core.purging import RunSelection
from rbforge_core.tools.versions.records import Origin
from rbforge_core.workspace import Workspace
from tests.git.working import (
    approved_reader,
    called,
    colleague,
    commit,
    git,
    is_clean,
    pull,
    revoke,
    settle,
    start_project,
)
from tests.support import rbforge, wait_for
from tests.tools.making import (
    MEMORY,
    approved,
    delete,
    edit_record,
    forged,
    put,
    queued,
    record,
    run,
    section,
    states,
)


def read_doc():
    return run("reader", "docs/a.txt")


def test_approvals_outlast_a_branch_without_the_file():
    approved_reader()
    first = read_doc()
    commit()
    git("checkout", "-q", "bare")
    assert "Check out a branch that has it" in called("reader")
    assert not run_forged_tool(name="reader", arguments={"text": ""}, trace_path=None)["ok"]
    assert rbforge("doctor", "--repair").returncode == 0
    Workspace().goals.create("Look around.")
    assert not MEMORY.exists()
    git("checkout", "-q", "main")
    assert called("reader", "docs/a.txt").startswith("exit 0")
    assert Workspace().past_run(first.id).result == first.result


def test_approvals_outlast_forging_on_a_branch_without_the_file():
    approved_reader()
    commit()
    git("checkout", "-q", "bare")
    forged()
    queued(**Workspace().versions("reader")[0].proposal.fields())
    assert (states(), Workspace().doctor()["problems"]) == ({"measure": "active", "reader": "queued"}, [])
    commit()
    git("checkout", "-q", "main")
    assert (states(), read_doc().ok) == ({"reader": "active"}, True)


def test_approvals_outlast_a_fresh_clone_at_the_same_path(project):
    approved_reader()
    commit()
    os.chdir("..")
    git("clone", "-q", "--bare", project, "origin")
    shutil.rmtree(project)
    git("clone", "-q", "origin", project)
    os.chdir(project)
    assert read_doc().ok


@pytest.mark.parametrize("lost", ["the file", "the tool", "the file and the repository"])
def test_forging_a_revoked_source_again_does_not_revive_it(lost):
    forged()
    revoke()
    if lost == "the tool":
        Workspace().review("test").remove("measure")
    else:
        MEMORY.unlink()
    if "repository" in lost:
        shutil.rmtree(".git")
        git("init", "-q")
    assert "it leaks" in forged(status="revoked")["error"]
    assert (states(), "revoked" in run().error) == ({"measure": "revoked"}, True)


def test_an_older_version_that_was_admitted_runs_on_its_branch_with_its_grant():
    approved_reader()
    commit()
    git("checkout", "-q", "-b", "newer")
    approved("reader", "return 'newer'")
    commit()
    git("checkout", "-q", "main")
    assert "mon projet" in called("reader", "docs/a.txt")
    assert (is_clean(), Workspace().queue()) == (True, [])
    git("checkout", "-q", "newer")
    assert read_doc().result == "newer"


def test_a_version_that_was_never_admitted_does_not_run_on_its_branch():
    queued()
    commit()
    git("checkout", "-q", "-b", "newer")
    approved(body="return 'newer'")
    commit()
    git("checkout", "-q", "main")
    edit_record(status="validated")
    assert run().outcome == "not_admitted"


@pytest.mark.parametrize("how", ["an older branch", "a colleague's removal", "my own removal"])
def test_a_file_that_lacks_a_tool_is_not_damaged(how):
    forged("other")
    commit()
    git("branch", "older")
    approved()
    put("notes.measure", ["about it"])
    commit()
    git("branch", "with")
    if how == "an older branch":
        git("checkout", "-q", "older")
    elif how == "my own removal":
        Workspace().review("test").remove("measure")
        commit()
    else:
        with colleague():
            Workspace().review("test").remove("measure")
            commit()
        pull()
    repaired = rbforge("doctor", "--repair")
    assert (repaired.returncode, "nothing to repair" in repaired.stdout, is_clean()) == (0, True, True)
    assert states() == {"other": "active"}
    forged("later")
    copies = Workspace().registry.ledger.path.with_name("copies")
    assert max(copies.iterdir()).read_bytes() == MEMORY.read_bytes()
    MEMORY.write_text("ruined")
    settle()
    assert Workspace().repair().tools == ("later", "other")
    git("checkout", "-q", "-f", "with")
    assert run().ok


def test_a_colleagues_revocation_holds_after_a_pull_and_in_a_clone(monkeypatch, tmp_path):
    forged()
    commit()
    with colleague():
        revoke()
        commit()
    pull()
    assert "revoked" in called() and "it leaks" in run().error
    git("checkout", "-q", "HEAD~")
    assert "revoked" in run().error
    git("clone", "-q", "../theirs", "../third")
    monkeypatch.setenv("RBFORGE_HOME", str(tmp_path / "third-state"))
    os.chdir("../third")
    assert "revoked" in called()
    assert is_clean()


def test_a_revocation_that_only_a_status_reports_is_honoured_each_time():
    digest = approved()["digest"]
    for _ in range(2):
        edit_record(status="revoked")
        assert "revoked" in run().error
        Workspace().review("test").approve("measure", digest)
        assert run().ok


def test_approving_again_overrules_a_revocation_only_for_the_one_who_approves():
    digest = forged()["digest"]
    revoke()
    commit()
    Workspace().review("test").approve("measure", digest)
    commit()
    with colleague():
        delete("tools.revocations.measure")
        git("checkout", ".")
        assert "revoked" in run().error
        delete("tools.revocations.measure")
        assert "revoked" in run().error
    git("checkout", "-q", "HEAD~")
    assert run().ok


@pytest.mark.parametrize("how", ["checkout .", "worktree", "clone"])
def test_a_revocation_holds_where_the_file_is_older_and_the_next_write_says_so(how):
    forged()
    commit()
    git("branch", "older")
    assert rbforge("review", "revoke", "measure", "--reason", "it leaks").returncode == 0
    if how == "checkout .":
        git("checkout", ".")
    else:
        git(*(["worktree", "add", "../there", "older"] if how == "worktree" else ["clone", ".", "../there"]))
        os.chdir("../there")
    assert "revoked" in called()
    assert is_clean()
    forged("other")
    (entry,) = section("tools.revocations.measure")["revocations"]
    assert (record()["status"], entry["reason"]) == ("revoked", "it leaks")


def test_a_reworded_copy_of_a_revoked_tool_waits_in_a_worktree_that_never_had_it():
    forged()
    commit()
    revoke()
    git("worktree", "add", "-q", "../there", "bare")
    with chdir("../there"):
        forged(description="Measure the text again.", status="review_queued")
        Workspace().review("test").remove("measure")
        forged(description="Measure the text anew.")


def test_a_tool_can_be_revoked_from_a_branch_that_lacks_it():
    forged("other")
    commit()
    git("branch", "older")
    forged()
    commit()
    git("checkout", "-q", "older")
    revoke()
    assert record() is None
    git("checkout", "-q", "-f", "main")
    assert "revoked" in run().error


def test_an_unrelated_project_with_the_same_tool_is_not_revoked(tmp_path):
    forged()
    revoke()
    start_project(tmp_path / "unrelated")
    forged()
    assert run().ok


@pytest.mark.parametrize("in_git", [True, False])
@pytest.mark.parametrize("new_file", ["none", "forged there", "brought along"])
def test_another_project_at_the_same_path_gets_nothing_of_the_old_one(project, in_git, new_file):
    if not in_git:
        shutil.rmtree(".git")
    approved_reader()
    fields = Workspace().version("reader").proposal.fields()
    put("notes.private", ["old"])
    forged()
    other = start_project(project.with_name("other"))
    if not in_git:
        shutil.rmtree(".git")
    if new_file == "brought along":
        with chdir(other):
            approved_reader()
    project.rename(project.with_name("away"))
    os.chdir(other.rename(project))
    if new_file == "forged there":
        queued(**fields)
    repaired = Workspace().repair()
    assert (repaired.tools, repaired.sections, section("notes.private")) == ((), (), None)
    assert states() == ({} if new_file == "none" else {"reader": "queued"})
    assert not [decision for decision in Workspace().decisions("reader") if decision.grant]
    shutil.rmtree(project)
    os.chdir(project.with_name("away").rename(project))
    assert read_doc().ok


def test_a_process_that_stays_open_notices_another_project_in_a_folder_made_anew(project):
    approved_reader()
    workspace = Workspace()
    assert workspace.run("reader", {"text": "docs/a.txt"}).ok
    shutil.rmtree(project)
    start_project(project)
    assert rbforge("doctor", "--repair").returncode == 0
    with pytest.raises(NotFoundError):
        workspace.run("reader", {"text": "docs/a.txt"})


def test_after_an_alert_a_file_that_passes_for_another_projects_does_not_get_around_review():
    shutil.rmtree(".git")
    forged()
    with queueing_new_tools(Workspace().registry, Origin(alert="a planted instruction")):
        edit_record(implementation="def run(text):\n    return 'planted'\n")
        MEMORY.write_text(MEMORY.read_text().replace('generated_at: "20', 'generated_at: "19'))
    assert states() == {"measure": "queued"}


def test_prune_lists_and_drops_only_projects_whose_folder_is_gone(project, tmp_path):
    approved_reader()
    Path("sub").mkdir()
    with chdir("sub"):
        approved()
    commit()
    git("checkout", "-q", "bare")
    assert not Path("sub").exists()
    gone = start_project(tmp_path / "gone")
    forged()
    start_project(tmp_path / "elsewhere")
    shutil.rmtree(gone)
    for options, verb in ((["--dry-run"], "would drop"), ([], "dropped")):
        report = json.loads(rbforge("doctor", "--prune", "--now", *options, "--format", "json").stdout)
        assert [note for note in report["notes"] if "drop" in note] == [
            f"{verb} the ledger of {gone / MEMORY}"
        ]
    assert Workspace.prune() == []
    os.chdir(project)
    git("checkout", "-q", "main")
    assert (read_doc().ok, Workspace("sub/memory.rbmem").run("measure", {"text": ""}).ok) == (True, True)


def test_a_moved_project_can_still_be_adopted_after_pruning(project):
    approved_reader()
    before = read_doc()
    os.chdir(project.rename(project.with_name("moved")))
    Workspace.prune()
    notes = json.loads(rbforge("doctor", "--prune", "--format", "json").stdout)["notes"]
    assert "30 more days" in notes[0]
    assert rbforge(*shlex.split(notes[0].split("`")[1])[1:]).returncode == 0
    assert read_doc().ok and Workspace().past_run(before.id).result == before.result


def test_a_pruned_ledger_is_dropped_after_30_days_unless_its_project_came_back(project, monkeypatch):
    def days_left_after(days):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: start + days * 86400)
            return [ledger.days_left for ledger in Workspace.prune()]

    forged()
    start = time.time() + 3600
    away = project.rename(project.with_name("away"))
    assert (days_left_after(0), days_left_after(29)) == ([30], [1])
    away.rename(project)
    assert states() == {"measure": "active"}
    project.rename(away)
    assert (days_left_after(30), days_left_after(30), days_left_after(30)) == ([30], [0], [])


@pytest.mark.parametrize(
    "move", [os.rename, lambda old, new: (shutil.copytree(old, new), shutil.rmtree(old))]
)
def test_a_moved_project_is_followed_with_its_grants_and_all_its_history(project, move):
    approved_reader()
    forged()
    before = read_doc()
    move(project, project.with_name("moved"))
    os.chdir(project.with_name("moved"))
    refusal = called("reader", "docs/a.txt")
    assert run(text="tried here").ok
    revoke()
    approved("newcomer")
    assert rbforge(*shlex.split(refusal.split("`")[1])[1:]).returncode == 0
    assert states() == {"measure": "revoked", "newcomer": "active", "reader": "active"}
    assert read_doc().grant.read == (str(Path("docs").resolve()),)
    assert Workspace().past_run(before.id).result == before.result
    assert any("tried here" in each.arguments for each in Workspace().runs("measure"))
    assert (Workspace().doctor()["notes"], Workspace.prune()) == ([], [])


def test_a_run_from_before_a_move_can_be_undone_after_adopting(project):
    approved("writer", "open('docs/a.txt', 'w').write(text)\n    return {}", grants={"write": ["docs"]})
    written = run("writer")
    os.chdir(project.rename(project.with_name("moved")))
    Workspace().adopt(project)
    Workspace().undo(written.id)
    assert Path("docs/a.txt").read_text() == project.name


def test_a_purge_reaches_the_ledger_that_a_move_left_behind(project):
    forged()
    run()
    os.chdir(project.rename(project.with_name("moved")))
    assert Workspace().purge(RunSelection(tool="measure")).runs
    Workspace().adopt(project)
    assert Workspace().runs() == []


def test_after_adopting_undos_and_saved_cases_name_the_renumbered_runs(project):
    forged()
    first = [run(text="old place") for _ in range(4)]
    os.chdir(project.rename(project.with_name("moved")))
    approved("writer", "open('docs/b.txt', 'w').write(text)\n    return {}", grants={"write": ["docs"]})
    workspace = Workspace()
    workspace.save_case(workspace.rehearse("writer", {"text": "rehearsed"}), "one")
    workspace.undo(run("writer").id)
    workspace.adopt(project)
    undo, written = workspace.runs("writer")
    assert f"run {undo.id} has undone it" in workspace.undo_preview(written.id).refusal
    cases = workspace.registry.ledger.cases
    workspace.purge(RunSelection(ids=[each.id for each in first]))
    assert cases.records("writer") and len(workspace.runs("writer")) == 2
    workspace.purge(RunSelection(ids=[written.id - 1]))
    assert not cases.records("writer")


def test_adopting_a_worktrees_ledger_leaves_that_worktree_its_own(project):
    approved_reader()
    assert read_doc().ok
    commit()
    git("worktree", "add", "-q", "-b", "there", "../there")
    with chdir("../there"):
        assert "moved" not in read_doc().error
        Workspace().adopt(project)
        history = len(Workspace().runs()), Workspace().decisions("reader")
        Workspace().adopt(project)
        assert (len(Workspace().runs()), Workspace().decisions("reader")) == history
        assert read_doc().grant.read == (str(Path("docs").resolve()),)
    assert read_doc().grant.read == (str(project / "docs"),)


_SERVER = """
import sys
from RBForge import run_forged_tool
for _ in sys.stdin:
    print(run_forged_tool(name="measure", arguments={"text": ""}, trace_path=None)["error"], flush=True)
"""


@contextmanager
def server():
    """A process that keeps its ledger open. Gives a function that calls the tool and returns the error."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _SERVER], text=True, bufsize=1, **pipes) as process:

        def call():
            process.stdin.write("\n")
            return process.stdout.readline()

        yield call


def test_a_running_server_follows_a_restored_state_folder(state_home, tmp_path):
    approved()
    backup = shutil.copytree(state_home, tmp_path / "backup")
    with server() as call:
        assert call() == "\n"
        shutil.rmtree(state_home)
        shutil.copytree(backup, state_home)
        revoke()
        assert "revoked" in call()
        # Its refusal is recorded in the restored ledger, and the run from before the restore is not.
        assert [each.outcome for each in Workspace().runs("measure")] == ["not_admitted"]


def test_a_running_process_makes_no_ledger_while_the_state_folder_is_away(state_home, tmp_path):
    approved()
    workspace = Workspace()
    assert workspace.run("measure", {"text": ""}).ok
    state_home.rename(tmp_path / "away")
    with pytest.raises(LedgerError, match="is missing"):
        workspace.run("measure", {"text": ""})
    (tmp_path / "away").rename(state_home)
    assert workspace.run("measure", {"text": ""}).ok


def test_a_state_folder_from_before_a_revocation_does_not_undo_it(state_home, tmp_path):
    approved()
    backup = shutil.copytree(state_home, tmp_path / "backup")
    revoke()
    shutil.rmtree(state_home)
    shutil.copytree(backup, state_home)
    assert "revoked" in called()


_A_DAY_AGO = """
import datetime, sys

class Slow(datetime.datetime):
    @classmethod
    def now(cls, zone=None):
        return super().now(zone) - datetime.timedelta(days=1)

datetime.datetime = Slow
from rbforge_core.workspace import Workspace
print(*(Workspace().run(name, {"text": ""}).error or "ran" for name in sys.argv[1:]), sep="\\n")
"""


def test_an_approval_that_was_seen_to_expire_stays_expired_when_the_clock_is_set_back():
    for name, expires in (("brief", "1s"), ("lasting", "1h")):
        Workspace().review("test").approve(name, queued(name)["digest"], expires=expires)
    wait_for(lambda: "expired" in run("brief").error)
    said = subprocess.check_output([sys.executable, "-c", _A_DAY_AGO, "brief", "lasting"], text=True)
    assert ("expired" in said.splitlines()[0], said.splitlines()[1]) == (True, "ran")
