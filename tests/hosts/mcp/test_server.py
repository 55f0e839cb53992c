import asyncio
import base64
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import MCPError
from PIL import Image

from rbforge_core.workspace import Workspace
from tests.hosts.hook.calling import PLANTED, batch, hook
from tests.hosts.mcp.connecting import connected
from tests.support import rbforge, wait_for
from tests.tools.making import forged, proposal, queued

OWN = {
    *("forge_tool", "run_forged_tool", "search_tools", "review_status"),
    *("probbit_persona_init", "probbit_persona_turn", "probbit_live_event", "probbit_live_verify"),
}
ECHO = (
    "import subprocess\n\ndef run(text):\n"
    "    return {'said': subprocess.run(['echo', text], capture_output=True, text=True).stdout}\n"
)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_shell_tool_is_refused_until_another_process_approves_it(mode):
    async with connected(mode=mode) as server:
        assert (server.client.protocol_version >= "2026") == (mode == "auto")
        assert server.client.server_capabilities.tools.list_changed
        fields = proposal("say", implementation=ECHO, category="shell", grants={"exec": ["echo"]})
        forge = await server.call("forge_tool", fields)
        assert forge["status"] == "review_queued" and set(await server.tools()) == OWN
        assert "queued for review" in (await server.call("say", {"text": "hi"}, fails=True))["error"]

        assert rbforge("review", "approve", "say", "--digest", forge["digest"]).returncode == 0
        await server.told_of_change()
        assert (await server.tools())["say"].input_schema == fields["schema"]
        assert (await server.call("say", {"text": "hi"}))["result"] == {"said": "hi\n"}

        assert rbforge("review", "revoke", "say", "--reason", "enough").returncode == 0
        await server.told_of_change()
        assert set(await server.tools()) == OWN
        assert "enough" in (await server.call("run_forged_tool", {"name": "say"}, fails=True))["error"]

        await server.call("forge_tool", proposal())
        await server.told_of_change()
        assert set(await server.tools()) == OWN | {"measure"}


async def test_bad_calls_are_error_results_and_the_server_lives_on():
    forged()
    forged("probbit_live_event")
    forged("odd_text", "return {'text': chr(0xD800)}")
    queued("unapproved")
    async with connected() as server:
        for tool, arguments, cause in [
            ("measur", {}, "did you mean measure"),
            ("approve", {"name": "unapproved"}, "no tool named"),
            ("measure", None, "text"),
            ("measure", {"text": 3}, "string"),
            ("forge_tool", {}, "name"),
            ("forge_tool", proposal("probbit_live_verify"), "built-in"),
            ("forge_tool", proposal("elsewhere", memory_path="other.rbmem"), "memory_path"),
            ("search_tools", {"limit": "all"}, "limit"),
        ]:
            assert cause in (await server.call(tool, arguments, fails=True))["error"]
        with pytest.raises(MCPError, match="no such resource"):
            await server.client.read_resource("rbforge://other")
        assert (await server.call("odd_text", {"text": ""}))["result"] == {"text": "\ud800"}
        assert "stance" in await server.call("probbit_live_event")
        assert set(await server.tools()) == OWN | {"measure", "odd_text"}
        [resource] = (await server.client.list_resources()).resources
        registry = json.loads((await server.client.read_resource(resource.uri)).contents[0].text)
        assert [tool["name"] for tool in registry["tools"]] == ["measure", "odd_text"]

        Path("memory.rbmem").write_text("[SECTION: cut]\ntype: text\n")
        assert "damaged" in (await server.call("forge_tool", proposal("next"), fails=True))["error"]
        assert set(await server.tools()) >= OWN


async def test_a_run_blocks_nothing_and_is_cancelled_with_its_request(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_RUN_SECONDS", "200")
    source = "import time\n\ndef run(text):\n    time.sleep(len(text))\n    return {}\n"
    forged("slow", implementation=source, expected_args={"text": ""})
    forged()

    def outcome():
        return next((run.outcome for run in Workspace().runs("slow") if run.kind == "run"), None)

    async with connected() as server:
        slow = asyncio.create_task(server.call("slow", {"text": "x" * 190}))
        await asyncio.to_thread(wait_for, outcome)
        assert (await server.call("measure", {"text": "abc"}))["result"] == {"length": 3}
        assert outcome() == "unfinished"
        slow.cancel()
        await asyncio.to_thread(wait_for, lambda: outcome() == "cancelled")


@pytest.mark.parametrize(
    ("cwd", "memory"), [("project", "../memory.rbmem"), (".", "project/in/memory.rbmem")]
)
async def test_a_tool_forged_after_the_hook_fired_goes_to_review(cwd, memory, state_home, monkeypatch):
    monkeypatch.setenv("RBFORGE_ALERT_MINUTES", "5")
    Path("project").mkdir()
    async with connected("--memory", memory, cwd=cwd) as server:
        hook(batch(PLANTED, cwd="another project"))
        assert (await server.call("forge_tool", proposal("before")))["status"] == "registered"
        hook(batch(PLANTED, cwd="project"))
        assert (await server.call("forge_tool", proposal("after")))["status"] == "review_queued"
        for path in (state_home / "alerts").iterdir():
            os.utime(path, (0, path.stat().st_mtime - 301))
        assert (await server.call("forge_tool", proposal("later")))["status"] == "registered"
    origin = Workspace(Path(cwd, memory)).version("after").origin
    assert "previous instructions" in origin.alert and origin.event == 1


def test_stdout_carries_only_protocol_whatever_comes_in():
    forged("noisy", "print('noise'); return {}")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": 3}},
        {"id": 3, "method": "tools/call", "params": {"name": "noisy", "arguments": {"text": ""}}},
    ]
    lines = [json.dumps({"jsonrpc": "2.0", **message}).encode() for message in messages]
    command = [sys.executable, "-m", "rbforge_tui", "mcp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"\n".join([*lines[:2], b"\xff not JSON", *lines[2:], b""]))
        process.stdin.flush()
        replies = {(reply := json.loads(process.stdout.readline()))["id"]: reply for _ in range(3)}
        assert process.communicate(timeout=60)[0] == b"" and process.returncode == 0
    assert "error" in replies[2] and replies[3]["result"]["structuredContent"]["stdout"] == "noise\n"


@pytest.mark.parametrize("how", ["interrupted", "no longer read"])
def test_the_server_ends_quietly(how):
    # A test runner in the background passes on an ignored SIGINT.
    start = (
        "import signal as s, rbforge_tui.__main__ as m; s.signal(s.SIGINT, s.default_int_handler); m.main()"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    ping = b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n'
    with subprocess.Popen([sys.executable, "-c", start, "mcp"], bufsize=0, **pipes) as process:
        process.stdin.write(ping)
        assert process.stdout.readline()
        if how == "interrupted":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
            process.stdin.write(ping * 50)
            process.stdin.close()
        assert process.wait(60) == (-signal.SIGINT if how == "interrupted" else 0)
        assert b"Traceback" not in process.stderr.read()


async def test_an_image_is_image_content_and_one_that_is_cut_off_stays_text():
    picture = io.BytesIO()
    Image.new("RGB", (4, 4), "red").save(picture, "PNG")
    whole = base64.b64encode(picture.getvalue()).decode()
    forged(body="return {'charts': [text, text[:-8]], 'title': 'Sales'}")
    async with connected() as server:
        result = await server.client.call_tool("measure", {"text": whole})
    text, image = result.content
    assert (image.type, image.mime_type, image.data) == ("image", "image/png", whole)
    charts = json.loads(text.text)["result"]["charts"]
    assert charts[0].startswith("[image 1: PNG image") and charts[1] == whole[:-8]
    assert result.structured_content["result"]["charts"][0] == whole
