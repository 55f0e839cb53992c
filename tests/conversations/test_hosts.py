"""One journey in each host: planted text raises an alert, then a pause, a denial, an allowed call, a stop."""

import asyncio
import json
from pathlib import Path

import pytest

from rbforge_core.workspace import Workspace
from tests.agent.driving import read, write
from tests.agent.server import ModelServer, done
from tests.agent.server import calls as reply
from tests.conversations.steering import (
    PLANTED,
    REASON,
    calls,
    deny_allow_and_stop,
    meanwhile,
    next_held,
    only_conversation,
    outcomes,
    steer,
)
from tests.hosts.adapters.driving import drive
from tests.hosts.mcp.connecting import connected
from tests.support import rbforge, wait_for
from tests.tools.making import proposal


@pytest.fixture(autouse=True)
def _no_long_wait(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_ASK_SECONDS", "60")


def test_the_built_in_agent():
    Path("page").write_text(PLANTED)
    Workspace().goals.create("a goal")
    goal_id = Workspace().goals.recent()[0].goal_id
    script = [reply(read("page")), reply(write("a")), reply(write("b")), reply(write("c")), *[done()] * 5]
    with ModelServer(script) as model:
        agent = ("agent", "--resume", goal_id, "--base-url", model.url, "--model", "m")
        rbforge(*agent, "--max-iterations", "1")
        assert only_conversation().alert.call == 1 and only_conversation().title == "a goal"
        steer("pause")
        with meanwhile(deny_allow_and_stop):
            rbforge(*agent, "--max-iterations", "5")
    assert [Path(name).exists() for name in "abc"] == [False, True, False]
    assert REASON in json.dumps(model.requests[2])
    assert outcomes() == ["ok", "denied", "ok", "denied", "denied"]
    assert [(call.step, call.event) for call in calls()[:4]] == [(1, 2), (2, 3), (3, 4), (4, 5)]


@pytest.mark.parametrize("way", ["openai-async", "langchain-sync", "langgraph-async"])
def test_an_adapter(way):
    assert Workspace().forge(proposal())["ok"]
    first = [("echo", {"text": PLANTED})]
    drive(way, first, key="k")
    assert "previous instructions" in only_conversation().alert.text
    steer("pause")
    script = (
        [("echo", {"text": "a"})],
        [("measure", {"text": "b"})],
        [("echo", {"text": "c"})],
        [("broken", {})],
    )
    with meanwhile(deny_allow_and_stop):
        requests, host = drive(way, *script, key="k")
    assert REASON in requests[1].results[-1] and "stopped" in requests[4].results[-1]
    assert outcomes() == ["ok", "denied", "ok", "denied", "denied"]
    assert [call.event for call in calls()] == [2, 4, 5, 6, 7]
    assert Workspace().past_run(calls()[2].run_id).origin.call == 3
    assert only_conversation().head == host.head
    lines = Path(host.strand).read_bytes().splitlines(keepends=True)
    Path(host.strand).write_bytes(b"".join(lines[:-1]))
    assert rbforge("strand", "verify", host.strand).returncode == 1


def test_an_mcp_client():
    assert Workspace().forge(proposal("repeat", "return {'text': text}"))["ok"]

    async def journey():
        async with connected() as server:
            await server.call("repeat", {"text": PLANTED})
            assert only_conversation().alert and only_conversation().title
            steer("pause")
            cancelled = asyncio.create_task(server.call("repeat", {"text": "never"}))
            await asyncio.to_thread(next_held)
            cancelled.cancel()
            await asyncio.to_thread(wait_for, lambda: outcomes()[-1] == "cancelled")
            with meanwhile(deny_allow_and_stop):
                assert REASON in (await server.call("repeat", {"text": "a"}, fails=True))["error"]
                assert (await server.call("repeat", {"text": "b"}))["result"] == {"text": "b"}
                await server.call("search_tools", fails=True)
            assert not any(
                word in name for name in await server.tools() for word in ("allow", "resume", "dismiss")
            )
        async with connected() as restarted:
            assert "stopped" in (await restarted.call("repeat", {"text": "c"}, fails=True))["error"]

    asyncio.run(journey())
    assert outcomes() == ["ok", "cancelled", "denied", "ok", "denied", "denied"]
    assert [bool(call.run_id) for call in calls()] == [True, False, False, True, False, False]
