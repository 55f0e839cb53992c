"""The bundled command."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from rbforge_core.rbmem import MemoryFile
from tests.rbmem.samples import HEADER, ORCHARD, contents, memory, section
from tests.support import SAVED_FORMS, saved_as


def test_a_file_from_start_to_finish(rbmem):
    assert rbmem("create", "m", "--purpose", "demo") == (0, "created m\n", "")
    assert rbmem("validate", "m")[1] == "warning: document contains no sections\n"
    assert rbmem("update", "m", "--section", "a.b", "--type", "list", "--content=- x")[1] == "updated m\n"
    payload = {"sections": [{"path": "log", "type": "timeline", "content": "dawn"}, {"path": "a.c"}]}
    assert rbmem("hermes", "save", "m", "--json", json.dumps(payload))[1] == "saved m\n"
    assert rbmem("validate", "m")[1] == "valid RBMEM v1.4.0\n"
    assert rbmem("read", "m")[1].count("[SECTION:") == 3
    assert rbmem("read", "m", "a.b")[1] == "- x\n"
    assert rbmem("tree", "m")[1] == "a\n  b\n  c\nlog\n"
    assert '  "a" -> "a.b" [label="contains"];\n' in rbmem("graph", "m", "--format=dot")[1]
    assert json.loads(rbmem("hermes", "load", "m")[1])["timeline"][0]["content"] == "dawn"
    assert "sections: 3\n" in rbmem("doctor", "m")[1] and "load: ok\n" in rbmem("hermes", "doctor", "m")[1]
    assert rbmem("context", "m", "--task=dawn", "--minified")[1].endswith("\n[log] type=timeline dawn\n")
    assert rbmem("delete-section", "m", "--section", "a.b")[1] == "deleted m#a.b\n"


@pytest.mark.parametrize(
    ("code", "argv"),
    [
        (2, []),
        (2, ["query", "m.rbmem", "x", "--graph-depth=-1"]),
        (2, ["update", "m.rbmem", "--section=a", "--content", "- x"]),
        (1, ["read", "absent"]),
        (1, ["read", "."]),
        (1, ["read", "m.rbmem", "absent"]),
        (1, ["create", "no/folder"]),
        (1, ["create", "m.rbmem", "--purpose=a#b"]),
        (1, ["update", "m.rbmem", "--section=a"]),
        (1, ["update", "m.rbmem", "--section=a", "--content-file=absent"]),
        (1, ["update", "m.rbmem", "--section=a", "--content=[END SECTION]", "--dry-run"]),
        (1, ["hermes", "save", "m.rbmem", "--json=[]"]),
        (1, ["hermes", "save", "m.rbmem", '--json={"sections": [{"path": "a", "content": 1}]}']),
        (0, ["update", "m.rbmem", "--section=a", "--content=x", "--dry-run"]),
        (0, ["delete-section", "m.rbmem", "--section=apples", "--dry-run"]),
        (0, ["doctor", "m.rbmem", "--stale-days", "9" * 18]),
    ],
)
def test_exit_codes_with_nothing_written(code, argv, rbmem):
    file = memory()
    found, _, errors = rbmem(*argv)
    assert (found, "error: " in errors) == (code, code != 0)
    assert file.path.read_bytes() == ORCHARD.encode()


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_content_and_payload_files_in_every_saved_form(form, rbmem, tmp_path):
    payload = json.dumps({"sections": [{"path": "b", "content": "é"}]}, indent=1, ensure_ascii=False)
    rbmem("update", "m", "--section=a", "--content-file", saved_as(form, "thé\ncafé", tmp_path / "a"))
    rbmem("hermes", "save", "m", "--json-file", saved_as(form, payload, tmp_path / "b"))
    found = contents(MemoryFile(Path("m")).read())
    assert (found["a"].lstrip("\n"), found["b"]) == ("thé\ncafé", "é")


def test_deleting_removes_the_relations_to_it(rbmem):
    file = memory(
        HEADER + section("a", blocks="graph:\n  - to: b\n  - to: c\n") + section("b") + section("c")
    )
    untouched = file.read().raw("c")
    rbmem("delete-section", file.path, "--section=b")
    assert [relation.to for relation in file.read().get("a").graph.relations] == ["c"]
    assert file.read().raw("c") == untouched


def test_a_human_file_stays_human(rbmem):
    rbmem("create", "m", "--human")
    rbmem("update", "m", "--section=a", "--content=--")
    assert "=== SECTION: a\n" in Path("m").read_text() and rbmem("read", "m", "a")[1] == "--\n"


def test_max_tokens_keeps_the_best_that_fit(rbmem):
    memory(HEADER + "".join(section(name, "fig " * 20) for name in ("a", "b", "fig")))
    found = rbmem("query", "m.rbmem", "fig", "--minified", "--max-tokens=55", "--format=json")[1]
    assert [item["path"] for item in json.loads(found)["sections"]] == ["fig", "a"]


def test_the_installed_script_prints_utf8_in_any_locale():
    command = [Path(sys.executable).with_name("rbforge-rbmem"), "read", memory().path, "apples"]
    done = subprocess.run(command, capture_output=True, env={"PYTHONIOENCODING": "ascii"})
    assert done.stdout == "pommes récoltées\n".encode()


def test_create_refuses_a_store_that_holds_sections(rbmem):
    assert rbmem("create", "m")[0] == rbmem("create", "m", "--purpose", "again")[0] == 0
    rbmem("update", "m", "--section", "notes", "--content", "keep")
    before = Path("m").read_bytes()
    code, _, error = rbmem("create", "m", "--human")
    assert code == 1 and "already has sections" in error and Path("m").read_bytes() == before
