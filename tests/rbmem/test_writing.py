"""What a write keeps, what it changes and what it refuses."""

import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from rbforge_core.base.errors import InputError
from rbforge_core.rbmem import Graph, MemoryFile, RbmemError, Relation, Snapshot
from tests.rbmem.samples import HEADER, HUMAN, ORCHARD, SEALED, contents, memory, put, section
from tests.support import SAVED_FORMS

MARKERS = "[END SECTION] [SECTION: x] === END SECTION === SECTION: y\ngraph:\n content: z"


def on_disk(file):
    return Snapshot.parse(file.path.read_bytes())


def undated(data):
    return re.sub(rb'last_updated: "[^"]*"', b"", data)


@pytest.mark.parametrize("form", ["plain", "bom", "crlf", "blank-lines"])
@pytest.mark.parametrize(
    "text", [ORCHARD, HUMAN, ORCHARD.replace("1.4.0", "1.3")], ids=["full", "human", "old"]
)
def test_adding_and_removing_a_section_changes_only_the_date(form, text):
    original = SAVED_FORMS[form](text)
    file = memory(original)
    added = put(file, "melons", {"a": [1]}).data
    assert form != "crlf" or added.count(b"\n") == added.count(b"\r\n")
    assert on_disk(file).paths()[:3] == ["apples", "melons", "pears"]
    file.change(lambda edit: edit.delete("melons"))
    assert undated(file.path.read_bytes()) == undated(original) and file.path.read_bytes() != original


@pytest.mark.parametrize("text", [ORCHARD, HUMAN, ORCHARD.rstrip(), HUMAN.rstrip(), "", "\n\n"])
def test_any_json_value_survives(text):
    value = {MARKERS: [MARKERS, "\ud800 \0 \u2028 \r\n \\[END SECTION] 😀", 1.5, None, True, 10**30]}
    file = memory(text)
    before = contents(file.read())
    put(file, "zz", value)
    after = contents(on_disk(file))
    assert json.loads(after.pop("zz")) == value and after == before


def test_replacing_keeps_creation_time_and_graph():
    file, graph = memory(), Graph("tool", (Relation('a\\"b', "uses", confidence=0.5),))
    file.change(lambda edit: edit.put_json("apples", 1, graph))
    replaced = put(file, "apples", 2).get("apples")
    assert (replaced.content, replaced.graph) == ("2", graph)
    assert replaced.temporal.created_at == "2026-02-03T04:05:06.123456789Z" != replaced.temporal.updated_at
    assert file.change(lambda edit: edit.put_json("apples", 2, Graph())).get("apples").graph is None


def test_a_change_that_changes_nothing_writes_nothing():
    file = memory()
    stamp = put(file).stamp
    assert put(file).stamp == file.change(lambda edit: edit.delete("absent")).stamp == file.stamp() == stamp


def test_a_missing_file_is_created_with_its_folders():
    file = MemoryFile(Path("a/b/m.rbmem"))
    created = file.change(lambda edit: None)
    assert created.exists and created.data == file.path.read_bytes() and created.meta.created_by == "rbforge"


def test_update_appends_to_lists_and_replaces_text():
    def apply(edit):
        for line in ("- two ", "- tw", "- three"):
            edit.update("pears", "list", line)
        edit.update("apples", "text", "dos\r\nlines\r\n\r\n")
        edit.update("data", "json", '"[END SECTION]"')

    found = contents(memory().change(apply))
    assert (found["pears"], found["apples"]) == ("- one\n- two\n- three", "dos\nlines")
    assert json.loads(found["data"]) == "[END SECTION]"


@pytest.mark.parametrize(
    "apply",
    [
        *(lambda edit, path=path: edit.put_json(path, 1) for path in ("", " a", "a]", "a\nb", "\ud800")),
        *(
            lambda edit, content=content: edit.update("a", "text", content)
            for content in ("a [END SECTION]", "a\n graph:", " content: x", "\ud800")
        ),
        *(
            lambda edit, to=to: edit.put_json("a", 1, Graph(None, (Relation(to, "t"),)))
            for to in ("a#b", "a\ncontent: x", "[END SECTION]", 'quoted"')
        ),
        lambda edit: edit.put_json("a", float("nan")),
        lambda edit: edit.put_json("a", {1, 2}),
        lambda edit: edit.put_json("a", json.loads("[" * 128 + "]" * 128)),
        lambda edit: edit.update("a", "encrypted", "x"),
        lambda edit: edit.put_raw("a", section("b").encode()),
        lambda edit: edit.put_raw("a", (section("a") + section("b")).encode()),
    ],
)
def test_what_would_not_read_back_is_refused_with_the_whole_batch(apply):
    file = memory()
    with pytest.raises(InputError):
        file.change(lambda edit: (edit.delete("apples"), apply(edit)))
    assert file.path.read_bytes() == ORCHARD.encode()


def test_an_encrypted_section_is_not_overwritten():
    with pytest.raises(RbmemError, match="encrypted"):
        put(memory(), "vault")


def test_human_style_sections_are_never_hidden():
    with pytest.raises(InputError, match="line 2"):
        memory(HUMAN).change(lambda edit: edit.update("a", "text", "see\n[SECTION: b]"))
    mixed = memory(HEADER + section("a") + section("b", human=True) + section("c"))
    with pytest.raises(RbmemError, match="hide"):
        mixed.change(lambda edit: edit.delete("a"))


@pytest.mark.parametrize("text", [HEADER, HUMAN])
def test_raw_sections_move_between_files(text):
    file = memory(text)
    before = file.read().paths()
    file.change(lambda edit: edit.put_raw("vault", SEALED.strip().encode()))
    assert on_disk(file).paths() == [*before, "vault"]
    assert b'ciphertext: "BBBB"' in on_disk(file).raw("vault")


def test_deleting_removes_duplicates_too():
    file = memory(HEADER + section("a") + section("b") + section("a"))
    assert file.change(lambda edit: edit.delete("a")).paths() == on_disk(file).paths() == ["b"]


def test_new_sections_take_the_default_expiry():
    file = memory(ORCHARD.replace("colour: green", "default_expiry_days: 2"))
    temporal = put(file).get("new").temporal
    assert temporal.expires_at > temporal.created_at


def test_mode_and_symlink_are_kept():
    memory().path.chmod(0o640)
    Path("link").symlink_to("m.rbmem")
    put(MemoryFile(Path("link")))
    assert Path("link").is_symlink() and Path("m.rbmem").stat().st_mode & 0o777 == 0o640
    assert "new" in MemoryFile(Path("m.rbmem")).read()


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_planted_lock_file_does_not_lead_to_another_file(link):
    Path("other").write_text("mine")
    link("other", ".m.rbmem.lock")
    with suppress(RbmemError):
        put(memory())
    assert Path("other").read_text() == "mine"


def test_reading_creates_nothing():
    assert memory().read().paths()
    assert os.listdir() == ["m.rbmem"]


READ_THEN_WRITE = """
import encodings.utf_8_sig, fcntl, os, signal, sys
from rbforge_core.rbmem import MemoryFile, RbmemError
if os.geteuid() == 0:
    os.setuid(65534)
file = MemoryFile(sys.argv[1])
print(file.read().paths()[0])
try:
    file.change(lambda edit: edit.put_json("a", 1))
except RbmemError as error:
    print(error)
"""


@pytest.mark.parametrize(("folder_mode", "cause"), [(0o555, "Permission denied"), (0o777, "it is read-only")])
def test_what_is_read_only_can_be_read_but_not_written(folder_mode, cause):
    # Not under `tmp_path`, which an ordinary user cannot enter when the tests run as root.
    with tempfile.TemporaryDirectory() as folder:
        path = memory(path=Path(folder, "m.rbmem")).path
        path.chmod(0o444)
        os.chmod(folder, folder_mode)
        output = subprocess.check_output([sys.executable, "-c", READ_THEN_WRITE, path], text=True)
        assert output.startswith("apples\ncannot") and cause in output


def test_what_is_no_file_is_not_written():
    os.mkfifo("pipe")
    for use in (put, MemoryFile.read):
        with pytest.raises(RbmemError, match="not a regular file"):
            use(MemoryFile(Path("pipe")))
    with pytest.raises(InputError):
        MemoryFile(Path("a\0b"))
    assert os.listdir() == ["pipe"]


@pytest.mark.parametrize("form", ["plain", "crlf"])
@pytest.mark.parametrize("human", [False, True])
def test_a_rewritten_section_keeps_each_comment_once(form, human):
    blocks = (
        'source:\n  # who\n  kind: "cli"\ngraph:\n  relations:\n'
        '    # first\n    - to: "a"\n    # second\n    - to: "b"\n# last\n'
    )
    text = section("notes", "# heading", blocks=blocks, human=human)
    text = text.replace("expires_at: null", "expires_at: null # never")
    file, graph = memory(SAVED_FORMS[form](HEADER + text)), Graph(None, (Relation("b"),))
    for change in (
        lambda edit: edit.update("notes", "text", "new"),
        lambda edit: (edit.put_json("notes", 1), edit.put_json("notes", 2, graph)),
        lambda edit: edit.put_json("notes", 3),
    ):
        file.change(change)
        written = on_disk(file).raw("notes").decode().replace("\r\n", "\n")
        comments = ["a comment", "first", "last", "never", "second", "who"]
        assert sorted(re.findall("# (.*)", written)) == comments
        for kept in ("# a comment\ntemporal:", "  # who\n  kind:", '    # second\n    - to: "b"'):
            assert kept in written
    assert (on_disk(file).get("notes").content, on_disk(file).get("notes").graph) == ("3", graph)
