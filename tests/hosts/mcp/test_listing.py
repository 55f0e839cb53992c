import json

import jsonschema
import pytest
from mcp.shared.inbound import find_invalid_x_mcp_header

from rbforge_core.hosts.mcp.catalog import ToolCatalog
from rbforge_core.tools.offering.offers import Offer
from rbforge_core.tools.offering.portable import portable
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
    assert ("JSON Schema" in tool.description) == (case not in ("bare", "deep", "large_number"))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_client_lists_them_all_and_calls_are_held_to_the_real_schema(mode):
    source = "def run(**arguments):\n    return {}\n"
    for name, schema in AWKWARD.items():
        forged(name, schema={"type": "object", **schema}, implementation=source, expected_args={"text": "a"})
    async with connected(mode=mode, page=4) as server:
        assert (await server.client.list_tools()).next_cursor
        assert set(await server.tools()) >= set(AWKWARD)
        await server.call("alternatives", {"text": "a", "b": 1}, fails=True)


def test_a_removal_between_pages_displaces_no_tool(monkeypatch):
    monkeypatch.setattr("rbforge_core.hosts.mcp.catalog.PAGE", 2)
    names = ["tool_a", "tool_b", "tool_c"]
    for name in names:
        forged(name)
    catalog = ToolCatalog(Workspace().toolbox("test"))
    first = catalog.page(None)
    Workspace().review("test").remove("tool_a")
    rest = catalog.page(first.next_cursor)
    assert first.tools[0].name == "forge_tool" and rest.next_cursor is None
    assert [tool.name for tool in first.tools[-2:] + rest.tools] == names


def test_only_a_change_to_the_list_counts_as_one():
    catalog = ToolCatalog(Workspace().toolbox("test"))
    forged()
    assert catalog.changed()
    run()
    queued("waiting")
    assert not catalog.changed()
    forged(body="return {}")
    assert catalog.changed() and not catalog.changed()
