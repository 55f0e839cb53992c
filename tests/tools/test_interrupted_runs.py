"""What a caller gets when the tool is revoked, or the disk fills, while a call runs."""

import json
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from rbforge_core.sandbox import Execution, Grant, Outcome
from rbforge_core.tools.runs.running import Control
from rbforge_core.workspace import Workspace
from tests.support import rbforge, wait_for
from tests.tools.making import forged, queued

WAITS = "import time\n    open(text, 'w').close()\n    time.sleep(60)\n    return {}"


@pytest.mark.parametrize("way", [("--args-file",), ("--jobs", "1", "--batch")])
def test_revoking_stops_a_call_in_another_process(way):
    Path("out").mkdir()
    digest = queued(body=WAITS, grants={"write": ["out"]}, expected_args={"text": "out/test"})["digest"]
    review = Workspace().review("test")
    review.approve("measure", digest, grant=Grant(write=("out",)))
    Path("in.json").write_text('{"text": "out/started"}\n')
    command = [sys.executable, "-m", "rbforge_tui", "run", "measure", "--timeout", "90", "--format", "json"]
    with subprocess.Popen([*command, *way, "in.json"], stdout=subprocess.PIPE, text=True) as caller:
        wait_for(Path("out/started").exists)
        review.revoke("measure", "it misbehaves")
        result = json.loads(caller.communicate(timeout=30)[0])
    record = Workspace().past_run(result["run_id"])
    assert (result["ok"], result["outcome"], record.outcome) == (False, "revoked", "revoked")
    assert "was revoked by" in record.error and "it misbehaves" in record.error


@pytest.mark.parametrize("way", ["--args-file", "--batch"])
def test_a_result_that_the_disk_has_no_room_for_still_reaches_the_caller(way):
    forged(body="return {'text': text * 900_000}", expected_args={"text": ""})
    Path("in.json").write_text('{"text": "a"}\n')
    Workspace().registry.ledger.db.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, resource.RLIM_INFINITY))

    done = rbforge("run", "measure", "--format", "json", way, "in.json", preexec_fn=leave_little_room)
    result = json.loads(done.stdout)
    assert (result["ok"], result["recorded"], len(result["result"]["text"])) == (True, False, 900_000)
    assert "not recorded" in result["notice"]
    assert Workspace().past_run(result["run_id"]).outcome == "unfinished"


def test_a_call_that_started_is_not_made_again_whatever_its_executor_reports():
    forged()
    started = []

    def executor(group):
        started.extend(run_id for run_id in group.jobs if group.start([run_id]))
        group.finish([(started[-1], Execution(Outcome.NOT_ADMITTED))])

    run = Workspace().run("measure", {"text": ""}, Control(executor=executor))
    assert (run.outcome, started) == (Outcome.UNKNOWN, [run.id])
