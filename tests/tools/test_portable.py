"""The portable form of a schema: what model servers refuse is gone, and no valid call is shut out."""

import jsonschema
import pytest

from rbforge_core.tools.offering.offers import BUILT_INS, Offer
from rbforge_core.tools.offering.portable import portable
from tests.agent.server import schema_fault

DIGIT = {"type": "string", "pattern": r"\d"}
# Each is the schema of one argument, with a value that fits it.
ODD = {
    "unanchored": (DIGIT, "a1b"),
    "half_anchored": ({"pattern": "^a|b$"}, "ax"),
    "escape": ({"pattern": r"^\d+$"}, "12"),
    "look_ahead": ({"pattern": "^(?!x).*$"}, "a"),
    "true": (True, 1),
    "true_inside": ({"anyOf": [True], "additionalProperties": True, "items": True}, [1]),
    "no_items": ({"type": ["array", "null"]}, [[1]]),
    "no_items_inside": ({"type": "array", "items": {"properties": {"pattern": {"type": "array"}}}}, [{}]),
    "closed_tuple": ({"type": "array", "prefixItems": [DIGIT], "items": False}, ["1"]),
    "negated": ({"not": DIGIT}, "a"),
    "one_of": ({"oneOf": [DIGIT, {"type": "string", "pattern": "x"}]}, "x"),
    "condition": ({"if": DIGIT, "then": {"maxLength": 1}}, "abc"),
    "keys": ({"patternProperties": {"^x": {}}, "additionalProperties": False}, {"xy": 1}),
    "long": ({"type": "string", "maxLength": 100_000}, "a"),
    "recursive": ({"$ref": "#"}, {}),
}


def offered(part):
    return portable(Offer("tool", "Does a thing.", {"type": "object", "properties": {"value": part}}))


@pytest.mark.parametrize("case", ODD)
def test_an_odd_schema_becomes_one_that_servers_take_and_valid_calls_fit(case):
    part, value = ODD[case]
    original = {"type": "object", "properties": {"value": part}}
    assert schema_fault(original)
    assert not schema_fault(offered(part).schema)
    for schema in (original, offered(part).schema):
        jsonschema.validate({"value": value}, schema)


def test_a_pattern_that_is_left_out_is_described():
    tool = offered(DIGIT | {"description": "A code."})
    assert tool.schema["properties"]["value"]["description"].endswith(r"regular expression \d")
    assert tool.description == "Does a thing."


@pytest.mark.parametrize(
    "part",
    [{"pattern": r"^[a-z_]{2,8}(\.py|-x)*$"}, {"default": {"type": "array"}, "const": True}],
)
def test_what_servers_take_is_left_alone(part):
    assert offered(part).schema["properties"]["value"] == part


def test_the_built_in_tools_are_portable_as_they_are():
    assert tuple(map(portable, BUILT_INS)) == BUILT_INS
