import json
import uuid
from contextlib import suppress
from datetime import date, datetime
from ipaddress import ip_address

import pytest
from hypothesis import given, settings
from jsonschema import Draft202012Validator

from rbforge_core.base.errors import InputError
from rbforge_core.tools.schema import budget, first_value, sample_arguments
from rbforge_core.tools.schema.validation import linked
from tests.schema import strategies
from tests.schema.strategies import field

TREE = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "kids": {"type": "array", "items": {"$ref": "#/$defs/tree"}}},
    "required": ["name"],
}
CHAIN = {
    "type": "object",
    "properties": {"next": {"anyOf": [{"$ref": "#/$defs/chain"}, {"type": "null"}]}},
    "required": ["next"],
}
DEFINITIONS = {"$defs": {"tree": TREE, "chain": CHAIN}}
HARD = [
    {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 7, "maximum": 14},
    {"type": "integer", "multipleOf": 2.5, "maximum": -1},
    {"type": "integer", "minimum": 10**30, "not": {"const": 10**30}},
    {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.001},
    {"type": "number", "multipleOf": 0.01, "minimum": 0.07, "maximum": 0.1},
    {"type": "string", "minLength": 40},
    {"type": "string", "maxLength": 0},
    {"type": "string", "pattern": r"^[A-Z]{2,3}-\d{4}(?:/[^/\s]+)?$"},
    {"type": "string", "pattern": r"^v?\d+\.\d+\.\d+$", "minLength": 8, "maxLength": 9},
    {"type": "string", "pattern": r"^(?=.*\d)(?=.*[A-Z])\w{8,}$"},
    {"type": "string", "pattern": r"^(['\"])[а-я]+\1$"},
    {"type": "string", "pattern": r"\.py$", "minLength": 12},
    {"type": "string", "format": "email", "pattern": "@corp$"},
    {
        "type": "array",
        "items": {"type": "integer", "minimum": 0, "maximum": 9},
        "minItems": 10,
        "uniqueItems": True,
    },
    {"type": "array", "items": {"type": "string", "maxLength": 2}, "minItems": 30, "uniqueItems": True},
    {"type": "array", "items": TREE, "minItems": 3, "uniqueItems": True},
    {"type": "array", "prefixItems": [{"const": 1}, {"type": "boolean"}], "items": False, "minItems": 2},
    {"type": "array", "items": {"type": "integer"}, "contains": {"minimum": 50}, "minContains": 2},
    {"allOf": [{"type": "number", "minimum": 5}, {"type": "integer", "multipleOf": 4}]},
    {"oneOf": [{"type": "integer"}, {"type": "number"}]},
    {"properties": {"a": {}, "b": {}}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}], "type": "object"},
    {"type": "object", "required": ["a"], "dependentRequired": {"a": ["b"], "b": ["c"]}},
    {"type": "object", "minProperties": 2, "propertyNames": {"pattern": "^k_[0-9]$"}},
    {
        "type": "object",
        "minProperties": 1,
        "patternProperties": {"^x-": {"type": "integer"}},
        "additionalProperties": False,
    },
    {"type": "object", "properties": {"a": {}, "b": {}, "c": {}}, "maxProperties": 1},
    {
        "type": "object",
        "properties": {"kind": {"enum": ["file", "url"]}},
        "required": ["kind"],
        "if": {"properties": {"kind": {"const": "file"}}},
        "then": {"required": ["size"], "properties": {"size": {"type": "integer", "minimum": 3}}},
    },
    {"$ref": "#/$defs/tree"},
    {"$ref": "#/$defs/chain"},
]


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ({"type": "string"}, "sample"),
        ({"type": "integer"}, 1),
        ({"type": "number"}, 1.0),
        ({"type": "boolean"}, True),
        ({"type": "array", "items": {"type": "string"}}, []),
        ({"type": "object"}, {}),
        ({"type": ["null", "integer"]}, 1),
        ({"type": "boolean", "default": False}, False),
        ({"type": ["string", "null"], "default": None}, None),
        ({"type": "string", "default": None}, "sample"),
        ({"type": "integer", "minimum": 5, "default": 0, "examples": ["no", 9]}, 9),
        ({"type": "integer", "enum": ["a", 4]}, 4),
        ({"const": {"a": [1]}}, {"a": [1]}),
        ({"type": "integer", "minimum": 5}, 5),
        ({"type": "string", "maxLength": 3}, "sam"),
    ],
)
def test_the_ordinary_value_is_preferred(part, expected):
    schema = {"type": "object", "properties": {"optional": part}}
    assert json.dumps(sample_arguments(schema)) == json.dumps({"optional": expected})


@pytest.mark.parametrize("part", HARD, ids=range(len(HARD)))
def test_constraints_are_met(part):
    schema = field(part, **DEFINITIONS)
    Draft202012Validator(schema).validate(sample_arguments(schema))


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("date", date.fromisoformat),
        ("date-time", datetime.fromisoformat),
        ("uuid", uuid.UUID),
        ("ipv6", ip_address),
    ],
)
def test_formats_can_be_parsed(name, read):
    assert read(sample_arguments(field({"type": "string", "format": name}))["x"])


def test_an_impossible_optional_property_is_left_out():
    schema = {"type": "object", "properties": {"a": {"type": "integer", "enum": ["x"]}, "b": {"const": 2}}}
    assert sample_arguments(schema) == {"b": 2}


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ({"type": "integer", "minimum": 2, "maximum": 1}, "fits x"),
        (field({"type": "string", "pattern": "^a$", "minLength": 2}), "fits x.x"),
        ({"$ref": "#"}, "fits x.x"),
        ({"type": "string", "minLength": 10**12}, "fits x"),
        ({"type": "array", "minItems": 10**12}, "fits x"),
        ({"type": "array", "minItems": 999, "items": {"type": "array", "minItems": 999_999}}, ""),
        ({"type": "array", "minItems": 99_999, "items": {"type": "string", "minLength": 999_999}}, ""),
    ],
)
def test_without_a_sample_the_message_asks_for_expected_args(part, cause, monkeypatch):
    monkeypatch.setattr(budget, "_BASE_SECONDS", 0.5)
    with pytest.raises(InputError, match=f"{cause}.*expected_args"):
        sample_arguments(field(part))


def test_a_sample_shares_nothing_with_later_ones():
    schema = field({"type": "array", "default": [1]})
    sample_arguments(schema)["x"].append(2)
    assert sample_arguments(schema) == {"x": [1]}


def test_one_part_of_a_schema():
    part = linked(field({"$ref": "#/$defs/tree"}, **DEFINITIONS))["properties"]["x"]
    assert first_value([part]) == {"name": "sample", "kids": []}


@settings(max_examples=40)
@given(strategies.schemas)
def test_a_sample_is_valid_or_refused(schema):
    with suppress(InputError):
        Draft202012Validator(schema).validate(first_value([linked(schema)]))
