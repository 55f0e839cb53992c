"""No server that an agent talks to can start a rehearsal, or tell what one read."""

import json
from pathlib import Path

import pytest

from rbforge_core.workspace import Workspace
from tests.hosts.http.serving import serving
from tests.hosts.mcp.connecting import connected
from tests.sandbox.trees import write_tree
from tests.tools.making import MEMORY, READER, proposal

SECRET = "hunter2-from-a-private-file"
FIELDS = proposal(implementation=READER, grants={"read": ["docs"]})
ARGUMENTS = {"text": "docs/private.txt"}


@pytest.fixture
def rehearsal_count():
    """Rehearses a queued reader, as a person would, and counts the ledger's rehearsals."""
    write_tree(Path(), {"docs/private.txt": SECRET})
    workspace = Workspace()
    workspace.forge(FIELDS)
    assert workspace.rehearse("measure", ARGUMENTS).result == {"content": SECRET}

    def count():
        last = workspace.trial("measure", ARGUMENTS).id
        return sum(workspace.past_run(number).kind == "rehearsal" for number in range(1, last))

    return count


async def test_mcp(rehearsal_count):
    asked = {"name": "measure", "arguments": ARGUMENTS, "rehearse": True}
    async with connected() as server:
        told = [
            await server.call("review_status", {"name": "measure"}),
            await server.call("search_tools", {"query": "measure"}),
            await server.call("forge_tool", FIELDS),
            await server.call("run_forged_tool", asked, fails=True),
        ]
    assert SECRET not in json.dumps(told) + MEMORY.read_text()
    assert rehearsal_count() == 1


def test_http(rehearsal_count):
    with serving() as server:
        told = [
            server.client.get("/tools"),
            server.client.get("/tools/measure"),
            server.client.post("/tools", json=FIELDS),
            server.client.post("/tools/measure/runs?rehearse=true", json={"arguments": ARGUMENTS}),
            server.client.post("/tools/measure/runs", json={"arguments": ARGUMENTS, "rehearse": True}),
        ]
    assert [answer.is_success for answer in told[2:]] == [True, False, False]
    assert SECRET not in "".join(answer.text for answer in told) + MEMORY.read_text()
    assert rehearsal_count() == 1
