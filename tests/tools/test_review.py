from pathlib import Path

import pytest

from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.rbmem import MemoryFile
from rbforge_core.sandbox import Grant
from rbforge_core.tools.review.decisions import StaleError
from rbforge_core.workspace import Workspace
from tests.support import wait_for
from tests.tools.making import (
    MEMORY,
    READER,
    approved,
    edit_record,
    forged,
    listed,
    proposal,
    put,
    queued,
    record,
    run,
    section,
    states,
)


@pytest.fixture
def workspace():
    return Workspace()


@pytest.fixture
def review(workspace):
    return workspace.review("test")


@pytest.fixture
def reader():
    for name in ("docs/public/a.txt", "docs/private.txt"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)
    sample = {"text": "docs/public/a.txt"}
    return queued(
        implementation=READER, category="filesystem", grants={"read": ["docs"]}, expected_args=sample
    )


def test_approval_makes_it_run_and_is_recorded(workspace):
    approved()
    assert run().ok
    assert (record()["status"], listed(), section("tools.review_queue.measure")) == (
        "validated",
        ["measure"],
        None,
    )
    (decision,) = workspace.decisions("measure")
    assert (decision.kind, decision.route, run().decision_id) == ("approved", "test", decision.id)


def test_the_trial_has_no_grant_and_its_refusal_is_the_evidence(workspace, reader):
    evidence = workspace.evidence("measure")
    assert [(attempt.key, attempt.allowed, attempt.asked) for attempt in evidence.attempts] == [
        ("read", False, True)
    ]
    assert evidence.asks[0].observed
    assert workspace.trial("measure", {"text": "docs/public/a.txt"}).outcome == "blocked"


def test_a_narrowed_grant_holds_and_a_refused_run_offers_the_missing_item(workspace, review, reader):
    review.approve("measure", reader["digest"], grant=Grant(read=("docs/public",)))
    assert run(text="docs/public/a.txt").result == {"content": "docs/public/a.txt"}
    refused = run(text="docs/private.txt")
    assert (refused.outcome, "private.txt" in refused.error) == ("blocked", True)
    evidence = workspace.evidence("measure")
    assert evidence.offers == Grant(read=(str(Path("docs/private.txt").resolve()),))
    review.approve("measure", reader["digest"], grant=evidence.offers, seen=evidence.standing)
    assert run(text="docs/private.txt").ok
    assert not run(text="docs/public/a.txt").ok
    assert not workspace.trial("measure", {"text": "docs/private.txt"}).ok


def test_what_the_approved_version_was_not_granted_is_new(workspace, review, reader):
    review.approve("measure", reader["digest"], grant=Grant(read=("docs/public",)))
    queued(implementation=READER + "# again\n", grants={"read": ["docs", "docs/public/a.txt"]})
    evidence = workspace.evidence("measure")
    assert {ask.value: ask.new for ask in evidence.asks} == {"docs": True, "docs/public/a.txt": False}
    assert evidence.summary()["ASKS"][0] == ("NEW read docs", True)
    assert {diff.part for diff in evidence.diffs} == {"source", "grant", "category"}


def test_a_retry_under_a_grant_is_recorded_and_approves_nothing(workspace, review, reader):
    tried = review.retry("measure", reader["digest"], Grant(read=("docs",)), {"text": "docs/private.txt"})
    assert tried.ok
    assert [(one.id, one.kind) for one in workspace.decisions("measure")] == [(tried.decision_id, "retried")]
    assert run().outcome == "not_admitted"


def test_a_grant_over_the_memory_file_or_the_state_folder_is_refused(review, state_home):
    result = queued(grants={"write": ["."]})
    assert "memory file" in " ".join(result["warnings"])
    with pytest.raises(RefusedError, match="memory file"):
        review.approve("measure", result["digest"])
    with pytest.raises(RefusedError, match="state folder"):
        review.approve("measure", result["digest"], grant=Grant(read=(str(state_home.parent),)))
    assert states() == {"measure": "queued"}


def test_a_memory_tool_reaches_its_sections_and_no_others():
    body = "seen = (memory.read(text) or []) + [1]\n    memory.update(text, seen)\n    return seen"
    source = f"import rbforge_memory as memory\n\ndef run(text):\n    {body}\n"
    approved(implementation=source, category="memory", grants={"sections": ["notes"]})
    assert [run(text="notes.count").result for _ in range(2)] == [[1], [1, 1]]
    assert section("notes.count") == [1, 1]
    assert [run(text=path).outcome for path in ("other", "tools.registry")] == ["blocked", "blocked"]
    assert states() == {"measure": "active"}


def test_a_rejection_reaches_whoever_next_runs_or_forges(workspace, review):
    queued()
    with pytest.raises(InputError, match="reason"):
        review.reject("measure", " ")
    review.reject("measure", "use no shell")
    assert "use no shell" in run().error
    again = workspace.forge(proposal(category="shell"))
    assert (again["ok"], again["status"], "use no shell" in again["error"]) == (False, "rejected", True)
    assert "use no shell" in queued(body="return 2")["notice"]


def test_rejecting_a_successor_keeps_the_active_version_and_tells_its_callers(review):
    forged()
    queued(body="return 2")
    review.reject("measure", "too broad")
    assert (run().result, "too broad" in run().to_dict()["notice"]) == ({"length": 3}, True)
    assert section("tools.review_queue.measure") is None


def test_a_decision_on_an_overtaken_version_is_refused_with_the_difference(review):
    first = queued()
    queued(body="return 'swapped'")
    for decide in (
        lambda d: review.approve("measure", d),
        lambda d: review.reject("measure", "no", digest=d),
    ):
        with pytest.raises(StaleError) as refusal:
            decide(first["digest"])
        assert any("swapped" in line.text for line in refusal.value.diffs[0].lines)
        with pytest.raises(StaleError):
            decide("0" * 64)
    assert not run().ok


def test_a_decision_is_refused_if_someone_else_decided_meanwhile(workspace, review):
    queued()
    evidence = workspace.evidence("measure")
    Workspace().review("elsewhere").reject("measure", "not today")
    with pytest.raises(StaleError, match="not today"):
        review.approve("measure", evidence.version.digest, seen=evidence.standing)


@pytest.mark.parametrize(
    "change",
    [
        {"implementation": "def run(text):\n    return 'edited'\n"},
        {"description": "Something else entirely."},
        {"schema": {"type": "object"}},
        {"category": "analysis"},
        {"dependencies": ["more"]},
        {"grants": {"read": ["/"]}},
        {"name": "another"},
        {"schema": "nonsense"},
    ],
)
def test_a_record_edited_in_the_file_is_changed_until_it_is_put_back(workspace, review, change):
    digest = approved()["digest"]
    before = MEMORY.read_bytes()
    edit_record(**change)
    assert states() == {"measure": "CHANGED"}
    assert "CHANGED" in run().error
    assert workspace.evidence("measure").changed
    with pytest.raises(StaleError):
        review.approve("measure", digest)
    MEMORY.write_bytes(before)
    assert (run().ok, workspace.queue()) == (True, [])


def test_an_outside_edit_can_be_approved_or_rejected(workspace, review):
    forged()
    edit_record(implementation="def run(text):\n    return 'first edit'\n")
    review.reject("measure", "not mine")
    assert (run().result, "first edit" in MEMORY.read_text()) == ({"length": 3}, False)
    edit_record(implementation="def run(text):\n    return 'second edit'\n")
    review.approve("measure", workspace.queue()[0].digest)
    assert run().result == "second edit"


def test_an_outside_edit_is_tried_with_the_arguments_of_the_earlier_test(workspace):
    approved(expected_args={"text": "chosen"})
    edit_record(implementation="def run(text):\n    return {'edited': text}\n")
    assert "chosen" in workspace.evidence("measure").version.trial.arguments
    edit_record(schema={"type": "object", "properties": {"text": {"const": "fixed"}}, "required": ["text"]})
    assert "fixed" in workspace.evidence("measure").version.trial.arguments


def test_editing_the_status_in_the_file_admits_nothing():
    queued()
    edit_record(status="validated", review_required=False)
    MemoryFile(MEMORY).change(lambda edit: edit.delete("tools.review_queue.measure"))
    put("tools.registry", {"tools": [{"name": "measure", "status": "validated"}]})
    assert not run().ok


@pytest.mark.parametrize("between", ["nothing", "removal", "a new file"])
def test_restoring_an_old_file_does_not_undo_a_revocation(workspace, review, between):
    forged()
    old = MEMORY.read_bytes()
    review.revoke("measure", "it leaks")
    assert ("it leaks" in run().error, listed()) == (True, [])
    if between == "removal":
        review.remove("measure")
    elif between == "a new file":
        MEMORY.unlink()
        forged("other")
    MEMORY.write_bytes(old)
    assert run().outcome == "not_admitted"


def test_a_revoked_tool_comes_back_only_by_a_person(review):
    digest = forged()["digest"]
    review.revoke("measure")
    forged(status="revoked")
    queued(body="return 2", category="analysis")
    review.approve("measure", digest)
    assert run().result == {"length": 3}


def test_revoking_works_while_the_file_is_damaged(review):
    forged()
    MEMORY.write_bytes(damaged := MEMORY.read_bytes() + b"junk\n")
    review.revoke("measure")
    assert (run().ok, MEMORY.read_bytes()) == (False, damaged)


def test_an_approval_expires_and_can_be_renewed(workspace, review):
    digest = queued()["digest"]
    with pytest.raises(InputError, match="passed"):
        review.approve("measure", digest, expires="2001-01-01")
    review.approve("measure", digest, expires="1s")
    wait_for(lambda: states() == {"measure": "expired"})
    assert "expired" in run().error
    queued()
    review.approve("measure", digest[:8], expires="7d")
    assert run().ok


def test_rollback_brings_back_the_version_with_its_grant(workspace, review, reader):
    review.approve("measure", reader["digest"])
    approved(body="return 2")
    queued(body="return 3")
    with pytest.raises(RefusedError, match="no approval"):
        review.rollback("measure", 3)
    review.rollback("measure")
    assert (run(text="docs/private.txt").ok, record()["version"]) == (True, "0.1.0")


def test_an_agent_cannot_bring_back_an_older_grant_by_forging_it_again(workspace, review, reader):
    review.approve("measure", reader["digest"])
    approved(body="return 2")
    assert workspace.forge(workspace.version("measure", 1).proposal.fields())["status"] == "review_queued"
    assert run().result == 2


def test_a_successor_is_never_compared_with_a_revoked_version(workspace, review):
    approved()
    review.revoke("measure")
    queued(description="The same code under new words.")
    assert workspace.evidence("measure").baseline is None


def test_a_version_that_breaks_a_saved_case_waits(workspace):
    forged()
    workspace.save_case(run(text="a b"), "with a space")
    assert forged(body="return {'length': len(list(text))}")["cases"][0]["verdict"] == "passed"
    result = queued(body="return {'length': len(text.split())}", category="analysis")
    assert result["cases"][0]["detail"] == "result.length: expected 3, got 2"
    assert workspace.evidence("measure").summary()["TRIAL"][0] == ("1 case BROKEN", True)
    workspace.delete_case("measure", "with a space")
    assert section("tools.cases.measure") is None


def test_a_case_that_the_sandbox_refuses_needs_a_grant(workspace, review, reader):
    review.approve("measure", reader["digest"])
    workspace.save_case(run(text="docs/private.txt"), "private")
    assert (
        queued(implementation=READER + "#\n", grants={"read": ["docs"]})["cases"][0]["verdict"]
        == "needs grant"
    )


def test_fuzzing_finds_the_smallest_arguments_that_fail(workspace):
    forged(body="return text[0]")
    report = workspace.fuzz(workspace.version("measure"), runs=20)
    assert (report.smallest, "IndexError" in report.error) == ({"text": ""}, True)
    assert workspace.tool("measure").metrics.usage_count == 0
