"""An omitted argument takes the default that the schema shows."""

import pytest

from rbforge_core.workspace import Workspace
from tests.tools.making import forged

ECHO = "def run(**given):\n    return given\n"
SAFE = {"type": "boolean", "default": True}
OPTIONS = {"type": "object", "properties": {"dry_run": SAFE}}


def tagged(tag, default):
    return {"properties": {"kind": {"const": tag}, "n": {"default": default}}, "required": ["kind"]}


@pytest.mark.parametrize(
    ("schema", "given", "received"),
    [
        (OPTIONS, {}, {"dry_run": True}),
        (OPTIONS, {"dry_run": False}, {"dry_run": False}),
        ({"properties": {"a": {"default": 1}}}, {"a": None}, {"a": None}),
        ({"properties": {"a": {"$ref": "#/$defs/s"}}, "$defs": {"s": SAFE}}, {}, {"a": True}),
        ({"allOf": [OPTIONS]}, {}, {"dry_run": True}),
        ({"properties": {"a": OPTIONS}}, {}, {}),
        ({"properties": {"a": OPTIONS | {"default": {}}}}, {}, {"a": {"dry_run": True}}),
        ({"properties": {"a": {"items": OPTIONS}}}, {"a": [{}]}, {"a": [{"dry_run": True}]}),
        ({"patternProperties": {"^a": OPTIONS}}, {"a1": {}, "b": {}}, {"a1": {"dry_run": True}, "b": {}}),
        ({"oneOf": [tagged("a", 1), tagged("b", 2)]}, {"kind": "b"}, {"kind": "b", "n": 2}),
        ({"if": {"required": ["a"]}, "then": OPTIONS}, {"a": 1}, {"a": 1, "dry_run": True}),
        ({"if": {"required": ["a"]}, "then": OPTIONS}, {}, {}),
        ({"properties": {"next": {"$ref": "#", "default": {}}}}, {}, {"next": {}}),
        ({"properties": {"n": {"type": "integer", "default": 1e23}}}, {}, {"n": 10**23}),
    ],
)
def test_defaults_are_filled_in_wherever_they_apply(schema, given, received):
    forged(schema={"type": "object"} | schema, implementation=ECHO)
    assert Workspace().run("measure", given).result == received


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("def run(dry_run=False):\n    return {'dry': dry_run}\n", 1),
        ("DRY = False\ndef run(*, dry_run=DRY):\n    return {'dry': dry_run}\n", 2),
        ("def run(**given):\n    return {'dry': given.get('dry_run', False)}\n", 2),
        ("def run(dry_run=True):\n    return {'dry': dry_run}\n", None),
        ("def run(dry_run):\n    return {'dry': dry_run}\n", None),
    ],
)
def test_the_schema_wins_and_a_different_default_in_the_source_is_a_finding(source, line):
    assert not forged(schema=OPTIONS, implementation=source).get("warnings") or line
    assert Workspace().run("measure", {}).result == {"dry": True}
    findings = Workspace().evidence("measure").findings
    assert [one.line for one in findings if one.kind == "default_mismatch"] == ([line] if line else [])
