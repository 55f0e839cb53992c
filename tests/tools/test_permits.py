"""A permit is reused from one call to the next, but never after something that it depends on has changed."""

import errno

import pytest

from rbforge_core.ledger.revocation_logs import RevocationLog
from rbforge_core.tools.runs.permits import current_permit
from rbforge_core.workspace import Workspace
from tests.support import rbforge
from tests.tools.making import MEMORY, approved, forged

CHANGES = {
    "revoked here": lambda workspace: workspace.review("cli").revoke("measure", "enough"),
    "revoked by another process": lambda _: rbforge("review", "revoke", "measure", "--reason", "enough"),
    "edited in the file": lambda _: MEMORY.write_text(MEMORY.read_text().replace("len(text)", "len(text)+1")),
    "file deleted": lambda _: MEMORY.unlink(),
}


def reusing():
    workspace = Workspace()
    for _ in range(3):
        assert workspace.run("measure", {"text": "ab"}).ok
    permit = current_permit(workspace.registry, "measure")
    assert workspace.run("measure", {"text": "ab"}).ok
    return workspace, current_permit(workspace.registry, "measure") is permit


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_seen_by_the_next_call(change):
    forged()
    workspace, is_reused = reusing()
    assert is_reused
    CHANGES[change](workspace)
    assert workspace.run("measure", {"text": "ab"}).outcome == "not_admitted"


def test_an_approval_that_expires_is_looked_up_each_time():
    approved()
    workspace = Workspace()
    workspace.review("cli").approve("measure", workspace.newest("measure").digest, expires="2999-01-01")
    assert not reusing()[1]


def test_calls_keep_trying_to_share_a_revocation(monkeypatch):
    def disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    forged()
    forged("other")
    with monkeypatch.context() as patch:
        patch.setattr(RevocationLog, "include", disk_full)
        Workspace().review("cli").revoke("other", "enough")
        workspace, is_reused = reusing()
        assert not is_reused
    assert workspace.run("measure", {"text": "ab"}).ok
    assert all(log.read() for log in workspace.registry.project.logs)
