"""What real hosts send, and what they need back."""

import json
from pathlib import Path

import pytest

from rbforge_core.base.listed_names import listed_name
from rbforge_core.hosts.mcp.catalog import ToolCatalog
from rbforge_core.hosts.mcp.results import LARGEST_MESSAGE, message_size
from rbforge_core.ledger.conversations import ConversationTable
from rbforge_core.sandbox import Grant
from rbforge_core.workspace import Workspace
from tests.hosts.mcp.connecting import connected
from tests.support import rbforge
from tests.tools.making import TEXT, approved, forged, proposal

ECHO = "def run(**given):\n    return given\n"


def shape(**properties):
    return {"type": "object", "properties": properties, "additionalProperties": False}


def test_annotations_follow_the_grant():
    Path("data").mkdir()
    forged()
    approved("reads", grants={"read": ["data"]})
    approved("writes", grants={"write": ["data"]})
    approved("sends", grants={"hosts": ["api.example.com"]})
    hints = {tool.name: tool.annotations for tool in ToolCatalog(Workspace().toolbox("t")).page(None).tools}
    writing = {name for name, hint in hints.items() if not hint.read_only_hint}
    assert writing == {"forge_tool", "run_forged_tool", "probbit_live_event", "writes", "sends"}
    destructive = {name for name, hint in hints.items() if hint.destructive_hint is not False}
    assert destructive == {"run_forged_tool", "writes", "sends"}
    reaching = {name for name, hint in hints.items() if hint.open_world_hint is not False}
    assert reaching == {"run_forged_tool", "sends"}


async def test_a_changed_grant_is_announced():
    Path("data").mkdir()
    digest = approved(grants={"write": ["data"]})["digest"]
    async with connected() as server:
        for grant, is_read_only in ((Grant(), True), (Grant.from_dict({"write": ["data"]}), False)):
            Workspace().review("test").approve("measure", digest, grant=grant)
            await server.told_of_change()
            assert (await server.tools())["measure"].annotations.read_only_hint is is_read_only


async def test_arguments_are_read_as_the_model_meant_them():
    schema = shape(
        rows={"type": "array", "items": shape(top={"type": "integer"})},
        text={"type": "string"},
        either={"type": ["object", "string"]},
        nullable={"type": ["integer", "null"]},
        counts={"type": "object", "additionalProperties": {"type": "integer"}},
    )
    forged("own_flag", schema=shape(wait_for_previous={"type": "boolean"}), implementation=ECHO)
    sent = {"rows": '[{"top": null}]', "text": None, "either": "{}", "nullable": None}
    meant = {"rows": [{}], "either": "{}", "nullable": None}
    flag = {"wait_for_previous": True}
    async with connected() as server:
        fields = proposal("echo", schema=json.dumps(schema), implementation=ECHO, grants={"read": None})
        forge = await server.call("forge_tool", fields | flag)
        assert 'run_forged_tool with {"name": "echo"' in forge["how_to_call"]
        assert (await server.call("echo", sent | flag))["result"] == meant
        wrapped = {"name": "echo", "arguments": json.dumps(sent)}
        assert (await server.call("run_forged_tool", wrapped | flag))["result"] == meant
        assert (await server.call("own_flag", flag))["result"] == flag
        assert (await server.call("search_tools", flag))["active_tools"] == 2
        assert await server.call("probbit_persona_init", flag)
        await server.call("echo", {"counts": {"a": None}}, fails=True)
        await server.call("echo", {"rows": "[1,"}, fails=True)


async def test_long_names_are_listed_short_and_stay_apart():
    names = ["x" * 50, "x" * 60 + "_one", "x" * 60 + "_two"]
    for name in names:
        forged(name, f"return {{'name': '{name}'}}")
    async with connected() as server:
        listed = [name for name in await server.tools() if name.startswith("x")]
        assert [len(f"mcp__rbforge__{name}") for name in listed] == [64] * 3
        for given, name in zip([*listed, names[1]], [*names, names[1]], strict=True):
            assert (await server.call(given, {"text": ""}))["result"] == {"name": name}
    # The hook sees only the listed name, and needs the schema to mask private arguments.
    assert ConversationTable(Workspace().registry.ledger.db).schema_of(listed_name(names[1])) == TEXT


async def test_a_large_result_is_cut_and_the_whole_is_kept_until_its_run_is_purged():
    schema = shape(count={"type": "integer"}, word={"type": "string", "writeOnly": True})
    source = "def run(count=1, word=''):\n    return {'text': '\"' * count, 'word': word}\n"
    forged(schema=schema, implementation=source)
    async with connected() as server:
        result = await server.client.call_tool("measure", {"count": 1_700_000, "word": "open sesame"})
    answer = json.loads(result.content[0].text)
    assert message_size(result) < LARGEST_MESSAGE and answer == result.structured_content
    assert answer["ok"] and "result was cut" in answer["cut"] and "characters cut" in answer["result"]["text"]
    whole = Path(answer["cut"].partition("The whole is in ")[2])
    kept = json.loads(whole.read_text())["result"]
    assert len(kept["text"]) == 1_700_000 and kept["word"] != "open sesame"
    assert rbforge("runs", "purge", "--tool", "measure").returncode == 0
    assert not whole.exists()


def test_a_page_of_tools_ends_before_it_is_too_large(monkeypatch):
    for name in ("tool_a", "tool_b"):
        forged(name)
    catalog = ToolCatalog(Workspace().toolbox("t"))
    size = sum(map(message_size, catalog.page(None).tools))
    monkeypatch.setattr("rbforge_core.hosts.mcp.catalog.LARGEST_MESSAGE", size - 1)
    assert [tool.name for tool in catalog.page(catalog.page(None).next_cursor).tools] == ["tool_b"]


@pytest.mark.parametrize("host", ["hermes", ""])
async def test_a_failed_proposal_is_no_error_result_for_hermes(host, monkeypatch):
    monkeypatch.setenv("RBFORGE_MCP_HOST", host)
    async with connected() as server:
        answer = await server.call("forge_tool", proposal(body="return 1 / 0"), fails=not host)
    assert not answer["ok"] and "ZeroDivisionError" in answer["error"]
