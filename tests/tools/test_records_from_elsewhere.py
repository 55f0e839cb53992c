import shutil

import pytest

from rbforge_core.rbmem import MemoryFile
from rbforge_core.workspace import Workspace
from tests.support import shared
from tests.tools.making import MEMORY, approved, forged, listed, proposal, put, queued, record, run, states


def plant(name="measure", **changes):
    put(f"tools.custom.{name}", proposal(name) | {"status": "validated", **changes})


def test_upstreams_store_opens_unchanged_and_its_ordinary_tools_run():
    shutil.copyfile(shared("data/rbmem/howto_store.rbmem"), MEMORY)
    before, workspace = MEMORY.read_bytes(), Workspace()
    assert [item.name for item in workspace.queue()] == ["shell_echo_probe"]
    report = workspace.doctor()
    assert (report["registry_size"], report["validation_rate"], report["average_success_rate"]) == (
        3,
        0.75,
        0.625,
    )
    assert (report["debugger_tools"], report["debugger_average_success_rate"]) == (2, 0.75)
    ran = workspace.run("count_tracebacks", {"log": "Traceback"})
    assert (ran.result, ran.metrics.usage_count) == ({"traceback_count": 1}, 3)
    evidence = workspace.evidence("shell_echo_probe")
    assert (evidence.version.trial.outcome, MEMORY.read_bytes()) == ("ok", before)
    workspace.review("test").approve("shell_echo_probe", evidence.version.digest)
    assert workspace.run("shell_echo_probe", {}).result == {"module": "subprocess"}


@pytest.mark.parametrize(
    ("changes", "state"),
    [
        ({}, "active"),
        (
            {"metrics": {"usage_count": "many"}, "forged_by": 7, "registered_at": [], "version": None},
            "active",
        ),
        ({"category": "Shell"}, "queued"),
        ({"grants": {"read": ["/"]}}, "queued"),
        ({"review_required": True}, "queued"),
        ({"status": "candidate"}, "queued"),
        ({"status": "human_reviewed"}, "queued"),
        ({"status": ["validated"]}, "queued"),
        ({"status": "sandbox_failed"}, "failed"),
        ({"implementation": "import os\ndef run(text):\n    return 1\n"}, "failed"),
        ({"schema": {"type": "object", "$ref": "file:///etc/passwd"}}, "failed"),
        ({"implementation": None}, "failed"),
    ],
)
def test_a_new_record_runs_only_if_it_would_have_registered_here(changes, state):
    plant(**changes)
    assert run().ok == (state == "active")
    assert states() == {"measure": state}


def test_a_queue_item_holds_back_a_validated_record():
    put("tools.review_queue.measure", {"tool": "tools.custom.measure"})
    plant()
    assert states() == {"measure": "queued"}


def test_a_record_that_is_not_json_shows_as_failed_and_doctor_names_it():
    MemoryFile(MEMORY).change(lambda edit: edit.update("tools.custom.broken", "json", "{oops"))
    assert states() == {"broken": "failed"}
    assert "broken" in Workspace().doctor()["problems"][0]


def test_many_new_records_are_checked_when_they_are_used():
    names = [f"tool_{number:03}" for number in range(120)]

    def fill(edit):
        for name in names:
            edit.put_json(f"tools.custom.{name}", proposal(name) | {"status": "validated"})

    MemoryFile(MEMORY).change(fill)
    assert set(states().values()) == {"unchecked"}
    assert run("tool_007").ok
    forged()
    assert listed() == ["measure", *names]


def test_keys_that_other_programs_added_survive_our_writes():
    plant(run_history=[1, 2])
    run()
    forged("other")
    assert (record()["run_history"], record()["metrics"]["usage_count"]) == ([1, 2], 1)


def test_a_shared_file_carries_no_approval_to_another_persons_ledger(tmp_path_factory, monkeypatch):
    approved("asked", category="analysis", review_required=True)
    forged()
    forged(body="return 2")
    queued(body="return 3")
    monkeypatch.setenv("RBFORGE_HOME", str(tmp_path_factory.mktemp("theirs")))
    assert [(item.name, item.number) for item in Workspace().queue()] == [("asked", 1), ("measure", 3)]
    assert not run("asked").ok
