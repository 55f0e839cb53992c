import json

import jsonschema
import pytest
from mcp.shared.inbound import find_invalid_x_mcp_header

from benchmarks.stores import filled
from rbforge_core.hosts.mcp.catalog import PAGE, Catalog
from rbforge_core.hosts.portable import portable
from rbforge_core.tools.offers import Offer
from rbforge_core.tools.schema import check_schema
from rbforge_core.workspace import Workspace
from tests.hosts.mcp.connecting import connected
from tests.tools.making import forged, queued, run

TEXT = {"type": "string"}
DEEP = TEXT
for _ in range(97):
    DEEP = {"items": DEEP}
AWKWARD = {
    "bare": {},
    "booleans": {"properties": {"text": True, "never": False}},
    "alternatives": {"oneOf": [{"properties": {"text": TEXT}, "required": ["text"]}, {"required": ["b"]}]},
    "referred": {"$ref": "#/$defs/a", "$defs": {"a": TEXT | {"type": "object"}}, "properties": {"text": {}}},
    "inner_reference": {"allOf": [{}], "properties": {"text": {"$ref": "#/$defs/t"}}, "$defs": {"t": TEXT}},
    "odd_names": {"properties": {"text": TEXT, "é b": TEXT}},
    "header": {"properties": {"text": TEXT | {"x-mcp-header": "not a token"}}},
    "deep": {"properties": {"text": DEEP}},
    "large_number": {"properties": {"text": {"maximum": 10**40}}},
}


@pytest.mark.parametrize("case", [*AWKWARD, "surrogate"])
def test_an_awkward_schema_is_offered_in_a_plain_form(case):
    schema = {"type": "object", **AWKWARD.get(case, {"properties": {"text": {"default": "\ud800"}}})}
    check_schema(schema)
    tool = portable(Offer(case, "Does a thing.", schema))
    offered = tool.schema
    check_schema(offered)
    jsonschema.validate({"text": "a"}, offered)
    assert json.dumps(vars(tool), ensure_ascii=False).encode() and not find_invalid_x_mcp_header(offered)
    assert not offered.keys() & {"oneOf", "allOf", "$ref"}
    assert all(name.isascii() and isinstance(part, dict) for name, part in offered["properties"].items())
    assert ("JSON Schema" in tool.description) == (case not in ("bare", "booleans", "deep", "large_number"))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_client_lists_them_all_and_calls_are_held_to_the_real_schema(mode):
    source = "def run(**arguments):\n    return {}\n"
    for name, schema in AWKWARD.items():
        forged(name, schema={"type": "object", **schema}, implementation=source, expected_args={"text": "a"})
    async with connected(mode=mode) as server:
        assert set(await server.tools()) >= set(AWKWARD)
        await server.call("alternatives", {"text": "a", "b": 1}, fails=True)


async def test_a_long_list_comes_in_pages(tmp_path):
    workspace = filled(tmp_path, PAGE + 2)
    async with connected("--memory", workspace.path) as server:
        first = await server.client.list_tools()
        workspace.review("test").remove("count_marker_00003")
        rest = await server.client.list_tools(cursor=first.next_cursor)
    assert first.tools[0].name == "forge_tool" and rest.next_cursor is None
    names = [tool.name for tool in first.tools + rest.tools if tool.name.startswith("count")]
    assert names == [f"count_marker_{number:05}" for number in range(PAGE + 2)]


def test_only_a_change_to_the_list_counts_as_one():
    catalog = Catalog(Workspace().toolbox("test"))
    forged()
    assert catalog.changed()
    run()
    queued("waiting")
    assert not catalog.changed()
    forged(body="return {}")
    assert catalog.changed() and not catalog.changed()
