import pytest
from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for

from RBForge import forge_tool, run_forged_tool
from rbforge_core.base.private_arguments import MASK, PrivateArguments
from rbforge_core.tools.form import FieldKind, Form
from rbforge_core.tools.offering.offers import Offer
from rbforge_core.tools.offering.portable import portable
from rbforge_core.tools.schema import (
    budget,
    check_schema,
    problems,
    sample_arguments,
    with_defaults,
    with_stand_ins,
)
from tests.schema.strategies import field

D4, D6, D7 = (f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 6, 7))
D2019, D2020 = (f"https://json-schema.org/draft/{date}/schema" for date in ("2019-09", "2020-12"))
TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
PAIR = {"type": "array", "items": [TEXT, WHOLE], "additionalItems": False, "minItems": 2}


def under(dialect, part, **definitions):
    return field(part, **{"$schema": dialect, "definitions": definitions})


def strict_tree(dialect, anchor, reference):
    """A tree that refuses unknown keys at every depth only if its reference is dynamic."""
    loose = {"$id": "urn:x:loose", **anchor, "properties": {"kid": reference}}
    strict = {"$id": "urn:x:strict", **anchor, "$ref": "urn:x:loose", "unevaluatedProperties": False}
    return under(dialect, {"$ref": "urn:x:strict"}, loose=loose, strict=strict)


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (under(D4, {"minimum": 1, "exclusiveMinimum": True}), 2, 1),
        (under(D4, {"maximum": 1, "exclusiveMaximum": False}), 1, 2),
        (under(D4, {"$ref": "#n"}, n={"id": "#n", **WHOLE}), 1, "a"),
        (under(D4, {"const": 1, **WHOLE}), 2, "a"),
        (under(D6, {"if": WHOLE, "then": False, "minimum": 0}), 1, -1),
        (under(D7, PAIR), ["a", 1], ["a", 1, 2]),
        (under(D7, {"items": WHOLE, "additionalItems": False}), [1, 2], ["a"]),
        (under(D7, {"items": [WHOLE, {"$ref": "#/properties/x/items/0"}]}), [1, 2], [1, "a"]),
        (under(D7, {"dependencies": {"a": ["b"]}}), {"a": 1, "b": 1}, {"a": 1}),
        (under(D7, {"dependencies": {"a": {"required": ["b"]}}}), {"b": 1}, {"a": 1}),
        (under(D7, {"$ref": "#/definitions/n", "maximum": 1}, n=WHOLE), 2, "a"),
        (under(D7, {"$ref": "#/definitions/n", "not": {"minLength": "unread"}}, n=WHOLE), 2, "a"),
        (under(D7, {"$id": "#/properties/x", **WHOLE}), 1, "a"),
        (under(D2019, {"$ref": "#/definitions/n", "maximum": 1}, n=WHOLE), 1, 2),
        (under(D2019, {"items": [TEXT], "unevaluatedItems": False}), ["a"], ["a", "b"]),
        (under(D2020, {"$id": "urn:x:old", "$schema": D7, **PAIR}), ["a", 1], [1, 1]),
        (
            strict_tree(D2020, {"$dynamicAnchor": "tree"}, {"$dynamicRef": "#tree"}),
            {"kid": {"kid": {}}},
            {"kid": {"typo": 1}},
        ),
    ],
)
def test_each_draft_has_its_own_rules(schema, good, bad):
    check_schema(schema)
    assert problems(schema, {"x": good}) == []
    assert problems(schema, {"x": bad})[0].path[0] == "x"
    assert problems(schema, sample_arguments(schema)) == []
    Draft202012Validator.check_schema(portable(Offer("tool", "", schema)).schema)
    if schema["properties"]["x"].get("$schema") is None:
        stock = validator_for(schema)(schema)
        assert stock.is_valid({"x": good}) and not stock.is_valid({"x": bad})


def test_a_recursive_reference_follows_the_outermost_anchor():
    schema = strict_tree(D2019, {"$recursiveAnchor": True}, {"$recursiveRef": "#"})
    assert problems(schema, {"x": {"kid": {"kid": {}}}}) == []
    assert problems(schema, {"x": {"kid": {"typo": 1}}})[0].path == ("x", "kid", "typo")


def test_dependencies_hold_in_any_draft_beside_their_successors():
    schema = field({"dependencies": {"a": ["b"]}, "dependentRequired": {"a": ["c"]}})
    assert {problem.path[1] for problem in problems(schema, {"x": {"a": 1}})} == {"b", "c"}


def test_dynamic_anchors_cannot_multiply_without_bound(monkeypatch):
    monkeypatch.setattr(budget, "_BASE_SECONDS", 0.2)
    everyone = {str(n): {"$ref": f"urn:x:{n}"} for n in range(30)}
    parts = {n: {"$id": f"urn:x:{n}", "$dynamicAnchor": f"a{n}", "properties": everyone} for n in everyone}
    [problem] = problems(under(D2020, {"$ref": "urn:x:0"}, **parts), {})
    assert "cannot be checked" in problem.message


def test_defaults_are_filled_in_under_older_keywords():
    size = {"$ref": "#/definitions/n", "default": 3}
    part = {"items": [{"dependencies": {"a": {"properties": {"size": size}}}}]}
    assert with_defaults(under(D7, part, n=WHOLE), {"x": [{"a": 1}]}) == {"x": [{"a": 1, "size": 3}]}


@pytest.mark.parametrize(
    ("dialect", "part", "value", "masked"),
    [
        (D7, {"dependencies": {"a": {"properties": {"a": {"$ref": "#key"}}}}}, {"a": "s"}, {"a": MASK}),
        (D7, {"items": [TEXT, {"$ref": "#key"}]}, ["a", "s"], ["a", MASK]),
        (D4, {"$ref": "#key"}, "s", MASK),
        (
            D2019,
            {"properties": {"a": {"writeOnly": True}, "more": {"$recursiveRef": "#"}}},
            {"more": {"x": {"a": "s"}}},
            {"more": {"x": {"a": MASK}}},
        ),
    ],
)
def test_private_arguments_are_found_under_older_keywords(dialect, part, value, masked):
    key = {"id" if dialect == D4 else "$id": "#key", "format": "password", **TEXT}
    schema = under(dialect, part, **({} if dialect == D2019 else {"key": key}))
    assert PrivateArguments(schema).masked({"x": value}) == {"x": masked}
    made_up = with_stand_ins(schema, {"x": masked})
    assert MASK not in repr(made_up) and problems(schema, made_up) == []


def test_the_form_reads_older_keywords():
    schema = under(D7, PAIR) | {"dependencies": {"x": {"properties": {"unit": TEXT}}}}
    form = Form(schema, example={"x": ["a", 1]})
    assert {row.place: row.kind for row in form.rows} == {
        ("x",): FieldKind.LIST,
        ("x", 0): FieldKind.TEXT,
        ("x", 1): FieldKind.NUMBER,
        ("unit",): FieldKind.TEXT,
    }


def forged(schema):
    return forge_tool(
        name="echo",
        description="Gives back its argument.",
        schema=schema,
        implementation="def run(x):\n    return {'x': x}\n",
        category="analysis",
    )


def test_forging_warns_of_each_keyword_that_the_draft_ignores():
    result = forged(
        under(D7, {"$ref": "#/definitions/pair", "maxItems": 1, "prefixItems": [False]}, pair=PAIR)
    )
    assert [warning.partition(" has no effect")[0] for warning in result["warnings"]] == [
        "the schema's properties.x.prefixItems",
        "the schema's properties.x.maxItems",
    ]
    assert run_forged_tool(name="echo", arguments={"x": ["a", 1]})["result"] == {"x": ["a", 1]}
    assert run_forged_tool(name="echo", arguments={"x": [1, 1]})["outcome"] == "bad_arguments"


def test_an_unknown_dialect_is_refused_at_forging_but_a_stored_one_is_still_read():
    schema = under("https://example.com/our-dialect", WHOLE)
    assert "$schema 'https://example.com/our-dialect' is not one of" in forged(schema)["error"]
    check_schema(schema)
    assert problems(schema, {"x": 1}) == [] and problems(schema, {"x": "a"})
