"""After an alert, a forged tool that writes waits for a person, whichever host calls it."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rbforge_core.workspace import Workspace
from tests.agent import driving as agent
from tests.hosts.adapters import driving as adapters
from tests.hosts.adapters.conftest import _no_telemetry  # noqa: F401
from tests.hosts.hook.calling import PLANTED, batch, hook
from tests.hosts.mcp.connecting import connected
from tests.support import ROOT, wait_for
from tests.tools.making import approved, forged

WRITE = ("measure", {"text": "abc"})
REASON = "that came from the page"


@pytest.fixture(autouse=True)
def a_person_denies_the_call():
    def deny():
        [held] = wait_for(Workspace().held_calls.waiting, 60)
        return Workspace().held_calls.deny(held.call_id, REASON)

    Path("out").mkdir()
    approved(body="return open('out/a.txt', 'w').write(text)", grants={"write": ["out"]})
    with ThreadPoolExecutor() as threads:
        denial = threads.submit(deny)
        yield
    held = denial.result()
    assert (held.cause, [change.path for change in held.changes]) == ("alert", ["out/a.txt"])
    assert not Path("out/a.txt").exists()


def test_the_built_in_agent():
    Path("page.txt").write_text(PLANTED)
    ran = agent.drive([agent.read("page.txt"), WRITE, agent.DONE])
    assert REASON in ran.outputs[1]["error"]


@pytest.mark.parametrize("way", adapters.BOTH)
def test_an_adapter(way):
    requests, _ = adapters.drive(way, [("echo", {"text": PLANTED})], [WRITE])
    assert REASON in json.dumps(requests[-1].results[-1])


async def test_mcp_after_its_own_result():
    forged("echo", body="return text")
    async with connected() as server:
        await server.call("echo", {"text": PLANTED})
        assert REASON in (await server.call(*WRITE, fails=True))["error"]


async def test_mcp_after_a_result_that_only_the_hook_saw():
    hook(batch(PLANTED))
    async with connected() as server:
        assert REASON in (await server.call(*WRITE, fails=True))["error"]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize(
    "reading",
    [
        "turn([page])",
        "turn([page], { inputs: { self: 1 } })",
        "scan([page])",
        "report({ tool: 'fetch', result: page })",
    ],
    ids=["a turn", "a turn that fails", "a scan", "a reported call"],
)
async def test_mcp_after_a_result_that_only_a_node_host_saw(reading):
    script = f"""
        import {{ StanceHost }} from {json.dumps((ROOT / "adapters/host/index.js").as_uri())};
        const [page, command] = {json.dumps([PLANTED, [sys.executable, "-m", "rbforge_tui"]])};
        await new StanceHost({{ command, timeoutMs: 120_000 }}).{reading};
    """
    subprocess.run(["node", "--input-type=module"], input=script, text=True, check=True)
    async with connected() as server:
        assert REASON in (await server.call(*WRITE, fails=True))["error"]
