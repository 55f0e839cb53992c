import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbforge_core.strand import PersonaError, StanceHost, UnsupportedError, load_persona
from tests.strand.lives import guide, tiny
from tests.support import SAVED_FORMS, saved_as

YAML = """probbit_persona: 1
identity: {name: tiny, version: "1", summary: 2026-01-01 café}
traits:
  - id: a
    levels: [low, high]
    logw: [1e-05, 010]
    say: [on, ""]
"""
DOCUMENT = {
    "probbit_persona": 1,
    "identity": {"name": "tiny", "version": "1", "summary": "2026-01-01 café"},
    "traits": [{"id": "a", "levels": ["low", "high"], "logw": [0.00001, 10.0], "say": ["on", ""]}],
}


@pytest.mark.parametrize("form", SAVED_FORMS)
@pytest.mark.parametrize(("name", "text"), [("p.yaml", YAML), ("p.json", json.dumps(DOCUMENT, indent=1))])
def test_every_way_of_saving_gives_one_digest(form, name, text, tmp_path):
    assert load_persona(saved_as(form, text, tmp_path / name)).digest == load_persona(DOCUMENT).digest


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("p.yaml", YAML + "comment: &a x\n", "line 8: .* anchors"),
        ("p.yaml", YAML + "comment: !!str x\n", "tags"),
        ("p.yaml", YAML + "comment: |\n  x\n", "block scalars"),
        ("p.yaml", YAML + "moods: [\n  ]\n", "several lines"),
        ("p.yaml", YAML + "traits: []\n", "given twice"),
        ("p.json", '{"traits": 1, "traits": 2}', "given twice"),
        ("p.json", YAML, "not JSON"),
        ("p.yaml", "", "empty"),
        ("p.yaml", "- 1", "must be a mapping"),
    ],
)
def test_bad_files(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(PersonaError, match=cause):
        load_persona(tmp_path / name)


def places(value, path=()):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from places(value[key], (*path, key))


def changed(path, value):
    part = document = guide()
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    return document


@pytest.mark.parametrize(
    ("path", "value", "field"),
    [
        (("traits", 2, "sprad"), 1, "traits[2].sprad"),
        (("traits", 0, "prior"), [1, 2], "traits[0].prior"),
        (("traits", 1, "levels", 0), "off", "traits[1].levels[0]"),
        (("moods", 0, "id"), "pace", "moods[0].id"),
        (("moods", 0, "inertia"), 1, "moods[0].inertia"),
        (("identity", "version"), 1.5, "identity.version"),
        (("inputs", 0, "effects", "mood"), 1, "inputs[0].effects.mood"),
        (("history", 0, "of"), "crowd", "history[0].of"),
        (("habits", 0, "when", "age"), "old", "habits[0].when.age"),
        (("habits", 0, "then", "depth", "at_most"), "all", "habits[0].then.depth.at_most"),
        (("senses", 0, "range"), [5, 1], "senses[0].range"),
    ],
)
def test_errors_name_the_field(path, value, field):
    with pytest.raises(PersonaError) as caught:
        load_persona(changed(path, value))
    assert (caught.value.code, caught.value.path) == ("persona", field)


@pytest.mark.parametrize(
    ("path", "value", "field"),
    [
        (("drives",), {}, "drives"),
        (("learning", "credit"), {}, "learning.credit"),
        (("engine",), {"op": "sample"}, "engine.op"),
        (("engine",), {"twin": False}, "engine.twin"),
        (("engine",), {"values": "semantic"}, "engine.values"),
        (("traits", 0, "vouch"), {}, "traits[0].vouch"),
    ],
)
def test_what_is_outside_the_core_is_unsupported(path, value, field):
    with pytest.raises(UnsupportedError) as caught:
        load_persona(changed(path, value))
    assert caught.value.path == field


def test_size_is_judged_by_what_is_linked():
    traits = [{"id": f"t{at}", "levels": ["low", "mid", "high"]} for at in range(40)]
    assert len(StanceHost(tiny(traits=traits)).event()["stance"]) == 40
    chain = [{"vars": [f"t{at}", f"t{at + 1}"], "align": 1} for at in range(39)]
    with pytest.raises(UnsupportedError, match="too large to enumerate"):
        load_persona(tiny(traits=traits, couplings=chain))


@settings(max_examples=400)
@given(
    st.sampled_from(list(places(guide()))),
    st.sampled_from(
        [
            None,
            True,
            0,
            -1,
            1e15,
            1e300,
            1e-320,
            "",
            "pace",
            "prev",
            "\ud800",
            [],
            [[]],
            {},
            {"a": 1},
            [1, 2],
            b"",
        ]
    ),
)
def test_any_changed_persona_runs_or_is_refused(path, value):
    try:
        host = StanceHost(changed(path, value))
    except PersonaError:
        return
    assert host.event()["turn"] == 0
