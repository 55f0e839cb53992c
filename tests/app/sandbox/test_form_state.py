"""The form's state, with no terminal."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbforge_core.base.errors import InputError
from rbforge_core.tools.form import (
    ABSENT,
    EDIT_LIMIT,
    AbridgedJson,
    FieldKind,
    Form,
    completions,
    preview,
    problems_by_row,
    read_arguments,
    read_draft,
    read_value,
    write_draft,
)
from tests.app.sandbox.support import obj
from tests.support import SAVED_FORMS, saved_as

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
TREE = obj(name=TEXT, children={"type": "array", "items": {"$ref": "#"}})
MIXED = obj(
    ["a"],
    a={"type": ["string", "integer", "null"]},
    b={"type": "array", "items": {"anyOf": [WHOLE, obj(["a"], a=TEXT), {"type": "array"}]}},
    c={"type": "array", "uniqueItems": True, "items": {"enum": [1, True, "x"]}},
    d={"type": "object", "additionalProperties": {"type": "number"}},
    e={"$ref": "#"},
    f={},
    g={"type": "array", "prefixItems": [{"type": "boolean"}, {"type": ["number", "null"]}], "items": False},
    h={"anyOf": [{"type": "array", "uniqueItems": True, "items": {"enum": ["p", "q"]}}, {"enum": [0, None]}]},
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abcdefghz"), inner, max_size=3)
    ),
    max_leaves=8,
)
OBJECTS = st.dictionaries(st.sampled_from("abcdefghz"), VALUES)


def row(form, *place, role=""):
    return next(row for row in form.rows if row.key == (place, role))


def flagged(form):
    return problems_by_row(form.rows, form.problems(form.draft))


def test_omitted_null_and_a_value_take_turns_and_the_value_comes_back():
    form = Form(obj(note={"type": ["string", "null"]}))
    form.set_text(row(form, "note"), "kept")
    seen = []
    for _ in range(3):
        form.cycle(row(form, "note"))
        seen.append(form.value)
    assert seen == [{}, {"note": None}, {"note": "kept"}]


@pytest.mark.parametrize(
    ("schema", "typed", "why"),
    [
        (WHOLE, "9007199254740993.0", "rounded"),
        (WHOLE, "0755", "leading zero"),
        ({"type": "number"}, "-01.5", "leading zero"),
        ({"type": "number"}, "1e-400", "rounded"),
        ({}, "1.10", 'or "1.10" for text'),
        ({}, "-0", 'or "-0" for text'),
        ({}, "12e4", 'or "12e4" for text'),
        ({}, "[0.12345678901234567891]", "rounded"),
    ],
)
def test_a_number_that_cannot_be_sent_as_typed_is_flagged(schema, typed, why):
    form = Form(obj(n=schema))
    form.set_text(row(form, "n"), typed)
    assert why in flagged(form)[("n",), ""][0] and form.value == {"n": typed}


@pytest.mark.parametrize(
    ("typed", "sent"), [("007", "007"), ("+44", "+44"), ("1.5", 1.5), ('"1.10"', "1.10")]
)
def test_an_untyped_field_sends_what_was_typed(typed, sent):
    form = Form(obj(n={}))
    form.set_text(row(form, "n"), typed)
    assert (form.value, flagged(form)) == ({"n": sent}, {})


def test_a_stored_draft_does_not_send_another_number_than_it_shows():
    stored = json.loads(write_draft(Form(obj()).draft))
    stored |= {"value": {"n": 755}, "typed": [[["n"], "0755", "NUMBER", ""]]}
    form = Form(obj(n=WHOLE), read_draft(json.dumps(stored))[0])
    assert form.value == {"n": "0755"} and flagged(form)


def test_the_json_view_refuses_a_number_that_would_be_rounded():
    with pytest.raises(InputError, match="rounded"):
        AbridgedJson({}).read('{"n": 9007199254740993.0}', "this")


@pytest.mark.parametrize("schema", [{"enum": [None, "a"]}, {"anyOf": [{"enum": ["a"]}, {"type": "null"}]}])
def test_null_is_one_of_the_choices(schema):
    form = Form(obj(["pick"], pick=schema))
    assert row(form, "pick").options == ("a", "null")
    form.choose(row(form, "pick"), 1)
    assert (form.value, row(form, "pick").chosen, flagged(form)) == ({"pick": None}, 1, {})


def test_nothing_required_is_sent_until_it_is_typed_or_chosen():
    inner = obj(["text"], text=TEXT)
    form = Form(obj([*"abcde"], a=TEXT, b={"enum": [1, 2]}, c={"type": "boolean"}, d=inner, e={"const": 7}))
    assert form.value == {"d": {}, "e": 7} and len(flagged(form)) == 4
    form.cycle(row(form, "a"))
    assert form.value["a"] == ""


def when(mode, **properties):
    return {"if": {"properties": {"mode": {"const": mode}}}, "then": {"properties": properties}}


@pytest.mark.parametrize(
    "rules",
    [
        when("a", force=TEXT),
        {"allOf": [when("b", other=TEXT), when("a", force=TEXT)]},
        when("b") | {"else": when("a", force=TEXT)},
        when("b", force=False) | {"properties": {"mode": {"enum": ["a", "b"]}, "force": TEXT}},
        {
            "dependentSchemas": {
                "mode": {"oneOf": [obj(mode={"const": "a"}, force=TEXT), obj(mode={"const": "b"})]}
            }
        },
    ],
)
def test_a_field_that_a_choice_hides_is_not_sent_and_comes_back_with_the_choice(rules):
    form = Form(obj(mode={"enum": ["a", "b"]}) | rules)
    form.choose(row(form, "mode"), 0)
    form.set_text(row(form, "force"), "yes")
    form.choose(row(form, "mode"), 1)
    assert form.value == {"mode": "b"} and "force" not in [one.label for one in form.rows]
    form.choose(row(form, "mode"), 0)
    assert form.value == {"mode": "a", "force": "yes"}


def test_an_optional_text_with_a_default_can_be_sent_empty():
    form = Form(obj(note=TEXT | {"default": "x"}))
    form.cycle(row(form, "note"))
    assert form.value == {"note": ""}


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("1.0", "1.0"),
        ("-0.50", "-0.5"),
        (".5", "0.5"),
        ("+7", "7"),
        ("1e3", "1000.0"),
    ],
)
def test_a_number_is_sent_as_a_number_and_shown_as_typed(typed, sent):
    form = Form(obj(n={"type": "number"}))
    form.set_text(row(form, "n"), typed)
    assert (json.dumps(form.value["n"]), row(form, "n").text, flagged(form)) == (sent, typed, {})


@pytest.mark.parametrize("typed", ["-", "1e", "NaN", "1e999", "9" * 5000, "١٢", "[1"])
def test_what_is_not_a_number_stays_as_typed_and_is_flagged(typed):
    form = Form(obj(n={"type": "number"}))
    form.set_text(row(form, "n"), typed)
    assert row(form, "n").text == typed
    assert list(flagged(form)) == [row(form, "n").key]


def test_half_typed_json_is_flagged_even_where_any_text_would_do():
    form = Form(obj(any={}))
    form.set_text(row(form, "any"), '{"a": ')
    assert "not JSON" in flagged(form)[row(form, "any").key][0]
    form.set_text(row(form, "any"), "plain words")
    assert (form.value, flagged(form)) == ({"any": "plain words"}, {})


def test_properties_are_sent_in_the_schemas_order():
    form = Form(obj(a=TEXT, b=TEXT))
    form.set_text(row(form, "b"), "2")
    form.set_text(row(form, "a"), "1")
    assert list(form.value) == ["a", "b"]


def test_a_recursive_schema_opens_as_deep_as_it_is_filled():
    form, place = Form(TREE), ()
    for _ in range(20):
        place = form.add_item(row(form, *place, "children"))
    form.set_text(row(form, *place, "name"), "leaf")
    assert json.dumps(form.value).count("children") == 20
    assert flagged(form) == {}


def test_a_schema_that_requires_a_tree_without_end_still_opens():
    names = [f"p{n}" for n in range(30)]
    form = Form(obj(names, **{name: {"$ref": "#"} for name in names}))
    assert 30 < len(form.rows) < 5000


@pytest.mark.parametrize(
    "schema",
    [
        obj(a={"type": "nonsense"}),
        obj(a={"$ref": "#/$defs/absent"}),
        obj(a={"$ref": "other.json"}),
        obj(a={"anyOf": [{"$ref": "#/properties/a"}, {"$ref": "#/properties/a"}]}),
        obj(a={"enum": []}),
        obj(["a"], a=False),
        {"type": "string"},
    ],
)
def test_a_broken_schema_gives_a_form_that_takes_any_object(schema):
    form = Form(schema)
    form.replace({"a": [1]})
    assert row(form, "a").text == "[1]"


def test_all_of_and_conditions_bring_their_properties():
    form = Form(
        {"type": "object", "allOf": [obj(["a"], a=TEXT), obj(b=WHOLE)], "if": {}, "then": obj(c=TEXT)}
    )
    assert [(row.label, row.kind) for row in form.rows] == [
        ("a", FieldKind.TEXT),
        ("b", FieldKind.NUMBER),
        ("c", FieldKind.TEXT),
    ]


def test_a_branch_keeps_shared_fields_and_remembers_its_own():
    branches = [obj(["by"], by={"const": by}, shared=TEXT, **{by: TEXT}) for by in ("x", "y")]
    form = Form({"type": "object", "oneOf": branches})
    form.set_text(row(form, "shared"), "both")
    form.set_text(row(form, "x"), "mine")
    form.choose(row(form), 1)
    assert form.value == {"by": "y", "shared": "both"}
    form.choose(row(form), 0)
    assert form.value == {"by": "x", "shared": "both", "x": "mine"}


def test_removing_an_item_leaves_its_neighbours_their_own_text():
    form = Form(obj(ns={"type": "array", "items": WHOLE}))
    for text in "123":
        form.set_text(row(form, *form.add_item(row(form, "ns"))), text)
    form.remove(row(form, "ns", 0))
    assert [row.text for row in form.rows if row.is_item] == ["2", "3"]


def test_large_values_get_one_row_and_are_sent_whole():
    form = Form(obj(log=TEXT, items={"type": "array"}))
    form.replace(value := {"log": "x" * 2_000_000, "items": list(range(100_000))})
    assert [(row.kind, row.text) for row in form.rows] == [(FieldKind.BULK, "")] * 2
    assert form.value == value
    assert len(preview(value, 500, each=50)) < 600


def test_json_holds_a_marker_for_a_large_value_which_can_be_moved():
    abridged = AbridgedJson({"log": "x" * 2_000_000, "top": 1})
    assert len(abridged.text) < 200
    edited = abridged.text.replace('"log"', '"text"').replace('"top": 1', '"top": 2')
    assert abridged.read(edited, "it") == {"text": "x" * 2_000_000, "top": 2}


@given(OBJECTS)
def test_any_object_survives_the_json_view_and_a_stored_draft(value):
    form = Form(MIXED)
    form.replace(value)
    abridged = AbridgedJson(form.value)
    assert abridged.text.splitlines() == abridged.text.split("\n")
    assert json.dumps(abridged.read(abridged.text, "it")) == json.dumps(value)
    assert read_draft(write_draft(form.draft)) == (form.draft, "")
    assert {(name,) for name in value} <= {row.place for row in form.rows}


@settings(max_examples=150)
@given(
    OBJECTS,
    st.lists(st.tuples(st.integers(0, 99), st.integers(0, 5), st.text("1-[]a", max_size=3)), max_size=25),
)
def test_any_edits_leave_json_and_can_all_be_undone(start, edits):
    form = Form(MIXED)
    form.replace(start)
    before = json.dumps(form.value)
    for place, edit, text in edits:
        at = form.rows[place % len(form.rows)]
        if at.kind is FieldKind.TICK:
            form.tick(at)
        elif at.kind is FieldKind.ADD:
            if at.variant.kind is FieldKind.LIST:
                form.add_item(at)
            else:
                form.add_property(at, text)
        elif edit < 2:
            (form.cycle, form.remove)[edit](at)
        elif at.options:
            form.choose(at, edit % len(at.options))
        elif at.takes_text:
            form.set_text(at, text)
        elif at.value is ABSENT:
            form.include(at)
        assert read_draft(write_draft(form.draft))[0] == form.draft
        assert len({row.key for row in form.rows}) == len(form.rows)
    states = [json.dumps(form.value)]
    while form.can_undo:
        form.undo()
        states.append(json.dumps(form.value))
    assert states[-2] == before


def test_a_draft_names_a_large_file_and_says_when_it_has_gone():
    (log := Path("app.log").absolute()).write_text("x" * (EDIT_LIMIT + 1))
    form = Form(obj(log=TEXT))
    form.put(row(form, "log"), log.read_text(), str(log))
    stored = write_draft(form.draft)
    assert len(stored) < 1000
    assert read_draft(stored) == (form.draft, "")
    log.unlink()
    draft, lost = read_draft(stored)
    assert draft.value == {"log": ""}
    assert "app.log" in lost


@pytest.mark.parametrize("saved", SAVED_FORMS)
def test_files_read_alike_however_they_were_saved(saved, tmp_path):
    log = saved_as(saved, "é one\ntwo", tmp_path / "app.log")
    assert read_value(log, FieldKind.TEXT).strip() == "é one\ntwo"
    assert [line for line in read_value(log, FieldKind.LIST) if line] == ["é one", "two"]
    for name, text in (("a.json", '{"a":\n["é"]}'), ("a.yaml", "a:\n- é")):
        assert read_arguments(saved_as(saved, text, tmp_path / name)) == {"a": ["é"]}


def test_a_stray_byte_in_a_log_costs_one_character():
    Path("app.log").write_bytes(b"a\xffb")
    assert read_value(Path("app.log"), FieldKind.TEXT) == "a\ufffdb"


def test_files_that_cannot_be_arguments_are_refused(monkeypatch):
    os.mkfifo("pipe")
    Path("list.json").write_text("[1]")
    Path("big.json").write_text(json.dumps({"a": "x" * 2000}))
    monkeypatch.setenv("RBFORGE_LIMIT_ARGUMENTS", "1KB")
    for name, cause in (("pipe", "ordinary file"), ("list.json", "object"), ("big.json", "arguments limit")):
        with pytest.raises(InputError, match=cause):
            read_arguments(Path(name))


def test_paths_complete_as_they_were_spelled(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("logs").mkdir()
    for name in ("log.txt", ".hidden", "logs/a b.log"):
        Path(name).touch()
    assert completions("") == completions("lo") == ["log.txt", "logs/"]
    assert completions("~/logs/") == ["~/logs/a b.log"]
    assert completions(".h") == [".hidden"]
    assert completions("absent/") == completions("a\0/") == []
