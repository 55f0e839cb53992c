"""Seeded properties: round trips, a spliced index that equals a fresh one, and a parser that never raises."""

import json

from hypothesis import example, given, settings
from hypothesis import strategies as st

from rbforge_core.base.errors import InputError
from rbforge_core.rbmem import Edit, Graph, Relation, Snapshot, hermes_doctor, json_text
from rbforge_core.rbmem.reports import load_report
from rbforge_core.rbmem.search import search
from rbforge_core.rbmem.section import drop_blank_end, unix_lines
from rbforge_core.rbmem.views import View
from tests.rbmem.samples import HEADER, HUMAN, ORCHARD, contents
from tests.support import SAVED_FORMS

TOKENS = [
    *("[SECTION:", "[END SECTION]", "=== SECTION:", "=== END SECTION", "SECTION:", "content:", "graph:"),
    *("temporal:", "source:", "type: json", "type: list", "- to: a", "confidence: 1e999", "meta:", "null"),
    *"\n\n\r\t  ][{\"'\\#|.%ab\0\x1c\x85\u2028é😀",
]
texts = st.lists(st.sampled_from(TOKENS), max_size=8).map("".join)
leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=8)
paths = st.sampled_from(["a", "a.b", "apples", "pears", "pears.x", "zz"]) | texts
files = st.builds(
    lambda text, form: Snapshot.parse(SAVED_FORMS[form](text)),
    st.sampled_from([HEADER, ORCHARD, HUMAN, ORCHARD.rstrip(), HUMAN.rstrip()]),
    st.sampled_from(sorted(SAVED_FORMS)),
)


@settings(max_examples=60)
@given(values)
def test_json_reads_back_as_it_was_written(value):
    assert json_text.loads(json_text.dumps(value)) == value


def test_keys_of_any_type_are_sorted_as_text():
    assert list(json.loads(json_text.dumps({"a": 0, 2: 0, 10: 0, None: 0}))) == ["10", "2", "a", "null"]


@given(files, st.lists(st.tuples(st.sampled_from(["json", "text", "delete"]), paths, texts), max_size=5))
def test_what_is_accepted_reads_back_and_nothing_else_changes(old, steps):
    edit, expected = Edit(old), contents(old)
    for action, path, text in steps:
        try:
            if action == "json":
                edit.put_json(path, {text: text})
            elif action == "text":
                edit.update(path, "text", text)
            else:
                edit.delete(path)
        except InputError:
            # Refusing everything would pass the checks below, so plain input must be accepted.
            assert not (path.isalpha() and text.isalpha())
            continue
        if action == "json":
            expected[path] = edit.get(path).content
            assert json.loads(expected[path]) == {text: text}
        elif action == "text":
            expected[path] = drop_blank_end(unix_lines(text + "\n"))
        else:
            expected.pop(path, None)
    spliced = edit.result()
    fresh = Snapshot.parse(spliced.data)
    assert fresh.damage is None and contents(fresh) == contents(spliced) == expected
    assert fresh.index.starts == spliced.index.starts
    assert hermes_doctor(fresh, "m") == hermes_doctor(spliced, "m")
    untouched = set(old.paths()) - {path for _, path, _ in steps}
    assert all(fresh.raw(path) == old.raw(path) for path in untouched)


@given(files, texts, texts)
@example(Snapshot.parse(ORCHARD.encode()), "pears", "uses")
def test_a_graph_is_refused_or_reads_back(old, name, kind):
    edit, graph = Edit(old), Graph(name, (Relation(name, kind),))
    try:
        edit.put_json("a", 1, graph)
    except InputError:
        assert not (name.isalpha() and kind.isalpha())
        assert edit.result().data == old.data
    else:
        assert Snapshot.parse(edit.result().data).get("a").graph == graph


@settings(max_examples=200)
@given(
    files, st.lists(st.tuples(st.integers(0, 900), st.integers(0, 30), texts.map(str.encode) | st.binary()))
)
def test_any_bytes_can_be_read_and_reported(old, mutations):
    data = old.data
    for at, length, inserted in mutations:
        data = data[:at] + inserted + data[at + length :]
    snapshot = Snapshot.parse(data)
    context = load_report(snapshot, View(resolve=True, minified=True))["context"]
    assert hermes_doctor(snapshot, "m")["hermes_load"]["context_bytes"] == len(context.encode())
    assert len(load_report(snapshot, View())["sections"]) >= len(search(snapshot, "apples a", 2))
