"""A ledger that cannot be used stops everything, says what to do, and is left as it is."""

import json
import resource
import signal

import pytest

from rbforge_core.ledger import LedgerError
from rbforge_core.workspace import Workspace
from tests.support import rbforge
from tests.tools.making import MEMORY, approved, forged, run, states


def overwrite(path, start, data):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(data)


HARMS = {
    "not a database": (lambda path: overwrite(path, 0, b"garbage" * 20), "doctor --repair"),
    "damaged inside": (lambda path: overwrite(path, 4096, b"\xff" * 40960), "doctor --repair"),
    "cut off": (lambda path: path.write_bytes(path.read_bytes()[:6000]), "doctor --repair"),
    "empty": (lambda path: path.write_bytes(b""), "doctor --repair"),
    "missing": (lambda path: path.unlink(), "doctor --repair"),
    "read-only": (lambda path: path.chmod(0o400), "writable"),
}


@pytest.fixture
def ledger():
    workspace = Workspace()
    forged()
    approved("strong")
    forged("leaky")
    before = MEMORY.read_bytes()
    workspace.review("test").revoke("leaky")
    MEMORY.write_bytes(before)
    workspace.tools()
    workspace.registry.ledger.db.rows("PRAGMA wal_checkpoint(TRUNCATE)")
    workspace.registry.ledger.db.close()
    return workspace.registry.ledger.path


@pytest.mark.parametrize("harm", HARMS)
def test_nothing_runs_and_nothing_is_made_anew_until_a_person_repairs_it(ledger, harm):
    do_harm, remedy = HARMS[harm]
    do_harm(ledger)
    harmed, memory = ledger.exists() and ledger.read_bytes(), MEMORY.read_bytes()
    with pytest.raises(LedgerError, match=remedy):
        run()
    assert remedy in forged("more", status="storage_failed")["error"]
    doctor = rbforge("doctor", "--format", "json")
    assert (doctor.returncode, remedy in json.loads(doctor.stdout)["problems"][0]) == (1, True)
    assert (ledger.exists() and ledger.read_bytes(), MEMORY.read_bytes()) == (harmed, memory)
    if harm == "read-only":
        with pytest.raises(LedgerError, match=remedy):
            Workspace().repair()
        ledger.chmod(0o600)
        assert run("strong").ok
        return
    assert "new ledger" in Workspace().repair().notes[0]
    assert states() == {"leaky": "revoked", "measure": "active", "strong": "queued"}
    assert [path.read_bytes() for path in ledger.parent.glob("damaged-*.sqlite")] == (
        [] if harmed is False else [harmed]
    )


def no_room():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


@pytest.mark.parametrize("memory", [MEMORY, "new.rbmem"])
def test_a_state_folder_with_no_room_is_named_and_nothing_is_lost(ledger, memory):
    refused = rbforge("run", "measure", "--args", '{"text": ""}', "--memory", memory, preexec_fn=no_room)
    assert (refused.returncode, refused.stdout, "Free some space" in refused.stderr) == (1, "", True)
    doctor = rbforge("doctor", memory, preexec_fn=no_room)
    assert (doctor.returncode, "Free some space" in doctor.stdout) == (1, True)
    assert (run("strong").ok, Workspace(memory).doctor()["problems"]) == (True, [])
