"""The line rules, the saved forms, resolving, and the figures of a health report."""

import json

import pytest

from rbforge_core.rbmem import Graph, MemoryFile, RbmemError, Relation, Snapshot, hermes_doctor, preview
from rbforge_core.rbmem.scalars import read_scalar, read_time
from tests.rbmem.samples import HEADER, HUMAN, ORCHARD, contents, memory, put, section
from tests.support import SAVED_FORMS, saved_as


def body(text):
    return Snapshot.parse(f"{HEADER}[SECTION: a]\n{text}\n[END SECTION]\n".encode()).get("a")


@pytest.mark.parametrize(
    ("text", "content"),
    [
        ("content: |\n  a\n\n    b \n  \n", "a\n\n  b "),
        ("content: |\n\n  \ta\n\tb\nc", "\n\ta\nb\nc"),
        ("content: \"'quoted'\"\n  more", "quoted\nmore"),
        ("content: |\n  a\n   graph: \n  lost\n   content: back", "a\nback"),
        ("content: |\n  a\u2028b\x0c\x85c\rd\0\n  \x1c", "a\u2028b\x0c\x85c\rd\0\n\x1c"),
        ("content: |\n  type: json\n  graph: x\n  [SECTION: b]", "type: json\ngraph: x\n[SECTION: b]"),
        ("type: text", ""),
    ],
)
def test_content(text, content):
    assert body(text).content == content


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("type: JSON", "json"),
        ("type: hermes-memory", "hermes:memory"),
        ("type: x", "text"),
        ("source:\ntype: list", "text"),
    ],
)
def test_type(text, kind):
    assert body(text).type == kind


@pytest.mark.parametrize(
    ("text", "value"),
    [(" NULL ", None), ('"a#b"', "a"), (r'"say \"hi\""', 'say "hi\\'), (r"a\\b\n", r"a\b\n")],
)
def test_scalars(text, value):
    assert read_scalar(text) == value


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("2026-01-01T01:30:00.1234567+02:00", "2025-12-31T23:30:00.123456700Z"),
        ("2026-01-01T00:00:00.000Z", "2026-01-01T00:00:00Z"),
        ("2026-02-30T00:00:00Z", None),
        ("0001-01-01T00:00:00+02:00", None),
        ("2026-01-01", None),
    ],
)
def test_times(text, time):
    assert read_time(text) == time


def test_repeated_graph_blocks_add_up():
    text = (
        'graph:\n node_type: "n"\n - to: a\nsource:\n actor: x\ngraph:\n - to: "b"\n type: t\n confidence: 92'
    )
    assert body(text).graph == Graph("n", (Relation("a", "related"), Relation("b", "t", confidence=0.92)))
    assert body(text).source is None


def test_duplicates_are_kept_and_the_first_is_used():
    text = HEADER + section("b", "one") + "text" + section("a") + "\u3000" + section("b", "two")
    snapshot = Snapshot.parse(text.encode())
    assert (snapshot.paths(), snapshot.get("b").content, snapshot.damage) == (["b", "a"], "one", None)
    report = hermes_doctor(snapshot, "m")
    assert report["document"]["validation"]["warnings"] == ["duplicate section path 'b'"]
    assert report["health"]["conflicts"] == 1


@pytest.mark.parametrize("form", SAVED_FORMS)
@pytest.mark.parametrize(
    "text", [ORCHARD, HUMAN, ORCHARD[ORCHARD.index("meta:") :]], ids=["full", "human", "bare"]
)
def test_every_saved_form_reads_the_same_and_can_be_added_to(form, text, tmp_path):
    file = MemoryFile(saved_as(form, text, tmp_path / "m.rbmem"))
    clean, read = Snapshot.parse(text.encode()), file.read()
    assert (list(read.sections()), read.meta, read.damage) == (list(clean.sections()), clean.meta, None)
    put(file)
    assert contents(Snapshot.parse(file.path.read_bytes())) == contents(clean) | {"new": "1"}
    assert "orchard" in file.path.read_text("utf-8")


def test_resolving_folds_ancestors_in(rbmem):
    memory(
        HEADER
        + section("j", '{"a": [1], "b": {"c": 1}}', "json")
        + section("j.x.y", '{"a": [2], "b": {"d": 2}}', "json")
        + section("l", "- a\n\n- b", "list")
        + section("l.x", "- c", "list")
        + section("t", "parent")
        + section("t.blank", "")
        + section("t.own", "# note\n  own \x1c  words é")
    )
    assert json.loads(rbmem("read", "m.rbmem", "j.x.y", "--resolve")[1]) == {
        "a": [1, 2],
        "b": {"c": 1, "d": 2},
    }
    assert rbmem("read", "m.rbmem", "l.x", "--resolve")[1] == "- a\n- b\n- c\n"
    view = rbmem("read", "m.rbmem", "--resolve", "--minified")[1]
    assert view.endswith("[t.blank] parent\n[t.own] own \x1c words é\n")
    assert hermes_doctor(MemoryFile("m.rbmem").read(), "m")["hermes_load"]["context_bytes"] == len(
        view.encode()
    )


def test_health_counts_stale_sections_and_orphans():
    old = section("a.b", blocks="graph:\n  - to: gone\n  - to: a.b\n").replace("2026", "2006")
    report = hermes_doctor(put(memory(HEADER + old)), "m")
    assert (report["document"]["graph_edges"], report["health"]["score"]) == (3, 75.0)


@pytest.mark.parametrize(
    "content", ["{oops", "NaN", '"\\ud800"', "[" * 128 + "]" * 128, "[" * 10**5, "", "nul"]
)
def test_json_that_rbmem_refuses_is_a_warning(content):
    report = hermes_doctor(Snapshot.parse((HEADER + section("j", content, "json")).encode()), "m")
    assert "is not valid JSON" in report["document"]["validation"]["warnings"][0]


def test_a_preview_is_the_start_of_the_minified_section():
    snapshot = put(memory(), "big", {"key": list(range(5000))})
    assert preview(snapshot, "big", 56) == '@ v=1.4.0 purpose="orchard"\n[big] type=json\n{\n"key": [\n0'
    assert (
        preview(snapshot, "absent", 99) == preview(snapshot, "vault", 99) == '@ v=1.4.0 purpose="orchard"\n'
    )


def test_reads_are_cached_until_the_file_changes():
    file = memory()
    assert file.read() is file.read() and file.read().stamp == file.stamp()
    hermes_doctor(file.read(), "m")
    memory(ORCHARD.replace("type: list", "type: json"))
    assert file.read().get("pears").type == "json"
    assert hermes_doctor(file.read(), "m")["document"]["validation"]["status"] == "warning"
    file.path.unlink()
    assert (file.read().exists, file.stamp()) == (False, "")


def test_a_folder_is_not_a_memory_file(tmp_path):
    with pytest.raises(RbmemError, match="cannot read"):
        MemoryFile(tmp_path).read()
