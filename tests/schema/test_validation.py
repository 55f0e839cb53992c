import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from rbforge_core.base.errors import InputError
from rbforge_core.tools.schema import argument_names, budget, check_schema, problems, vocabulary
from tests.schema import strategies
from tests.schema.strategies import field
from tests.support import shared


@settings(max_examples=250)
@given(strategies.schemas, st.lists(strategies.values, min_size=8, max_size=8))
def test_verdicts_are_those_of_stock_jsonschema(schema, values):
    stock = Draft202012Validator(schema)
    for value in values:
        found = problems(schema, value)
        assert (not found) == stock.is_valid(value)
        assert not any("cannot be checked" in problem.message for problem in found)


@pytest.mark.parametrize("keyword", sorted(vocabulary._EXPECTED.keys() - set(vocabulary.REFERENCES)))
def test_keywords_are_held_to_the_metaschema(keyword):
    meta = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    scalars = [None, True, -1, 0, 2, 2.0, 0.5, "string", "a#b", "1 x"]
    for value in [*scalars, [], [{}], [1], ["null"], ["a", "a"], {}, {"a": {}}, {"a": 1}, {"a": ["b"]}]:
        schema = field({keyword: value})
        try:
            check_schema(schema)
        except InputError as error:
            assert not meta.is_valid(schema), value
            assert keyword in str(error)
        else:
            assert meta.is_valid(schema), value


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ([], '"type": "object"'),
        ({"type": "string"}, "not 'string'"),
        (field({"type": "str"}), "properties.x.type must be one of string"),
        (field("string"), "properties.x must be a schema"),
        (field({"$ref": "other.json"}), "is not local"),
        (field({"$ref": "https://json-schema.org/draft/2020-12/schema"}), "is not local"),
        (field({"$dynamicRef": "other.json#a"}), "is not local"),
        (field({"$ref": "#/$defs/gone"}), "leads to no schema"),
        (field({"$ref": "#/required/0"}), "leads to no schema"),
        (field({"$ref": "#/odd"}, odd={"type": 5}), "odd.type must be"),
        (field({"anyOf": [{"$ref": "#/properties/x"}]}), "endless"),
        (field({"pattern": "("}), "properties.x.pattern"),
        (field({"pattern": "((a{999}){999}){999}"}), "repeat counts are too large"),
        (field({"pattern": "(" * 30 + "a" + ")+" * 30}), "repeat counts are too large"),
        (field({"pattern": "(?x)a{9 999 999}"}), "verbose"),
        (field({"pattern": "[[:alpha:]]"}), "no [:name:] classes"),
        (field({"pattern": "(?R)"}), "cannot be used"),
        (field({"pattern": "(" * 3000 + ")" * 3000}), "nested too deeply"),
        (field({"patternProperties": {"a{99999999999}": {}}}), "cannot be used"),
        (field({"description": "x" * 300_000}), "schema limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_schemas_are_refused_with_the_cause(schema, cause):
    with pytest.raises(InputError) as refusal:
        check_schema(schema)
    assert cause in str(refusal.value)


def test_a_file_is_never_read_for_a_reference(tmp_path):
    (tmp_path / "any.json").write_text("{}")
    [problem] = problems(field({"$ref": (tmp_path / "any.json").as_uri()}), {"x": 1})
    assert "is not local" in problem.message


@pytest.mark.parametrize(
    "reference", ["#/$defs/a~1b%20c", "#count", "count.json", "https://example.com/tool#/$defs/a~1b%20c"]
)
def test_every_local_way_to_refer(reference):
    definitions = {
        "a/b c": {"type": "integer", "$anchor": "count"},
        "embedded": {"$id": "count.json", "$ref": "#/$defs/own", "$defs": {"own": {"type": "integer"}}},
    }
    schema = field(
        {"$ref": reference, "title": "X"}, **{"$id": "https://example.com/tool", "$defs": definitions}
    )
    check_schema(schema)
    assert problems(schema, {"x": 1}) == []
    assert str(problems(schema, {"x": "1"})[0]) == "x: '1' is not an integer"


@pytest.mark.parametrize(
    ("schema", "value", "message"),
    [
        ({"maximum": 5}, 6, "x: 6 is greater than the maximum of 5"),
        ({"enum": ["a", None]}, "b", "x: 'b' is not one of 'a', null"),
        ({"items": {"required": ["to"]}}, [{}], "x[0].to: 'to' is a required property"),
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, 1, "x: 1 is not a string or null"),
        ({"anyOf": [{"type": "null"}, {"type": "integer", "minimum": 2}]}, 1, "less than the minimum of 2"),
        ({"properties": {"limit": {}}, "additionalProperties": False}, {"limt": 1}, "did you mean 'limit'?"),
        ({"dependentRequired": {"a": ["b"]}}, {"a": 1}, "x.b: 'b' is required when 'a' is given"),
        ({"oneOf": [{}, {}]}, 1, "must fit exactly one"),
        ({"prefixItems": [{}], "items": False}, [1, 2], "x[1]: 2 is not allowed here"),
        ({"pattern": r"^\p{Lu}(?<rest>\p{Ll}+)$"}, "éa", "does not match the pattern"),
        ({"pattern": "^a{e}$"}, "b", "does not match the pattern"),
        ({"multipleOf": 0.5}, 10**400, "cannot be checked"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_messages_name_the_field_and_what_was_expected(schema, value, message):
    assert message in str(problems(field(schema), {"x": value})[0])


def test_huge_and_hidden_values_are_clipped_and_spelled_out():
    schema = {"type": "object", "additionalProperties": {"type": "integer"}}
    arguments = {"k" * 10_000: "\x1b[8m" + "v" * 1_000_000, "\u202e": ["\u202e"] * 100_000}
    found = problems(schema, arguments | {f"n{n}": "" for n in range(1000)})
    assert len(found) == 50
    assert all(len(str(problem)) < 250 and str(problem).isascii() for problem in found)


def _doubling(keyword, levels=40):
    definitions = {str(n): {keyword: [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(levels)}
    return {"$ref": "#/$defs/0"}, {"$defs": definitions | {str(levels): {"type": "string"}}}


SLOW, BAIT = "^(a|aa)+(a|aa)+(?=b)\\1$", "a" * 80 + "!"


@pytest.mark.parametrize(
    ("part", "root", "value"),
    [
        ({"pattern": SLOW, "$schema": "http://json-schema.org/draft-07/schema#"}, {}, BAIT),
        ({"additionalProperties": False, "patternProperties": {SLOW: {}}}, {}, {BAIT: 1}),
        ({"unevaluatedProperties": False, "allOf": [{"patternProperties": {SLOW: {}}}]}, {}, {BAIT: 1}),
        (*_doubling("anyOf"), 1),
        (*_doubling("allOf"), "fits"),
        (*_doubling("oneOf"), "fits"),
    ],
)
def test_a_costly_schema_is_given_up_on_from_any_thread(part, root, value, monkeypatch):
    monkeypatch.setattr(budget, "_BASE_SECONDS", 0.2)
    schema = field(part, **root)
    with ThreadPoolExecutor(1) as pool:
        [problem] = pool.submit(problems, schema, {"x": value}).result()
    assert "cannot be checked" in problem.message


def test_unique_items_is_not_quadratic():
    schema = field({"uniqueItems": True})
    items = [{"n": n * (2**61 - 1)} for n in range(30_000)]
    assert problems(schema, {"x": items}) == []
    assert "unique" in problems(schema, {"x": [*items, {"n": 0.0}]})[0].message


def test_plain_arguments_do_not_import_jsonschema():
    schema = field({"anyOf": [{"type": "array", "items": {"enum": ["a"]}}, {"type": "null"}]})
    code = (
        "import sys; from rbforge_core.tools.schema import problems\n"
        f"for x in (['a'], ['b']): print(len(problems({schema}, dict(x=x))), 'jsonschema' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "0 False\n1 True\n"


def test_the_cache_follows_a_changed_schema():
    schema = field({"type": "string"})
    assert problems(schema, {"x": 1})
    schema["properties"]["x"]["type"] = "integer"
    assert not problems(schema, {"x": 1})


def test_argument_names_cover_branches():
    schema = field({}, oneOf=[{"required": ["a"]}, {"properties": {"b": {}, "never": False}}])
    assert argument_names(schema) == ["x", "a", "b"]


def test_the_reference_forms():
    for case in map(json.loads, shared("data/schemas/forms.jsonl").read_text().splitlines()):
        check_schema(case["schema"])
        assert problems(case["schema"], case["valid"]) == []
        assert all(problem.path for problem in problems(case["schema"], case["invalid"]))
        assert problems(case["schema"], case["invalid"])


def test_multiples_are_decimal():
    cents = field({"multipleOf": 0.01})
    assert [bool(problems(cents, {"x": price})) for price in (19.99, 0.07, 19.995)] == [False, False, True]
