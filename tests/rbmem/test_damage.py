"""A damaged file is reported with its line, read as far as it parses and never written over."""

import pytest

from rbforge_core.rbmem import DamagedError, RbmemStore, Snapshot, hermes_doctor
from tests.rbmem.samples import HEADER, HUMAN, ORCHARD, memory, put, section
from tests.support import SAVED_FORMS

PEARS = "[SECTION: pears]"
# The file, the text on the line that is reported, part of the cause, and the sections that can be read.
CASES = {
    "comment": (ORCHARD.replace(PEARS, f"# hm\n{PEARS}"), "# hm", "outside", ["apples"]),
    "merge conflict": (ORCHARD.replace(PEARS, f"<<<<<<< HEAD\n{PEARS}"), "<<<", "conflict", ["apples"]),
    "swallowed": (ORCHARD.replace("[END SECTION]", "", 1), "apples", "end marker", ["apples", "vault"]),
    "swallowed mid-line": (
        ORCHARD.replace("\n[END SECTION]\n\n", "!", 1),
        "apples",
        "end marker",
        ["apples", "vault"],
    ),
    "swallowed human": (HUMAN.replace("=== END SECTION", "", 1), "apples", "end marker", ["apples"]),
    "lost header": (ORCHARD.replace("[SECTION: apples]", ""), "[END", "lost its header", ["pears", "vault"]),
    "hidden": (HUMAN + section("late"), "apples", "hidden", ["late"]),
    "cut in a section": (ORCHARD[: ORCHARD.index("- one")], "pears", "cut off", ["apples"]),
    "cut in a header": (HEADER + "[SECT", "[SECT", "not a section", []),
    "cut in meta": (HEADER[: HEADER.index("chard")], "purpose", "cut off", []),
    "cut in the banner": (HEADER[:20], "rbmem", "cut off", []),
    "garbage": ("name: other\nmeta:\n  a: 1\n", "name", "not a memory file", []),
    "invalid UTF-8": (ORCHARD.encode("latin-1"), "pommes", "UTF-8", ["apples", "pears", "vault"]),
}


@pytest.mark.parametrize(("text", "culprit", "cause", "readable"), CASES.values(), ids=CASES)
def test_damage(text, culprit, cause, readable, rbmem):
    file = memory(text)
    data, snapshot = file.path.read_bytes(), file.read()
    assert culprit.encode() in data.split(b"\n")[snapshot.damage.line - 1]
    assert cause in snapshot.damage.cause and snapshot.paths() == readable
    assert hermes_doctor(snapshot, "m")["document"]["validation"]["status"] == "warning"

    with pytest.raises(DamagedError, match=f"line {snapshot.damage.line}:"):
        put(file)
    with pytest.raises(DamagedError):
        RbmemStore(file.path).update_section("a", "text", "x")
    assert rbmem("create", file.path)[0] == 1
    assert rbmem("update", file.path, "--section=a", "--content=x")[0] == 1
    assert rbmem("delete-section", file.path, "--section=apples")[0] == 1
    assert rbmem("hermes", "save", file.path, '--json={"sections": []}')[0] == 1
    assert file.path.read_bytes() == data

    assert rbmem("tree", file.path)[1].split() == readable
    assert rbmem("validate", file.path)[0] == rbmem("doctor", file.path)[0] == int(cause == "UTF-8")


def test_every_cut_inside_a_section_is_noticed():
    data = ORCHARD.encode()
    for size in range(len(HEADER) + 1, len(data)):
        whole = data[:size].rstrip().endswith(b"[END SECTION]")
        assert (Snapshot.parse(data[:size]).damage is None) == whole, size


@pytest.mark.parametrize(
    "data",
    [
        SAVED_FORMS["powershell"](ORCHARD)[:-1],
        ORCHARD.replace("\n", "\r").encode(),
        ORCHARD.replace("apples]", "apples").encode(),
        b"\0" * 4096,
    ],
)
def test_other_damage(data):
    assert Snapshot.parse(data).damage


def test_repair_replaces_a_damaged_file():
    file = memory(ORCHARD[:-30])
    file.change(lambda edit: edit.put_json("new", 1), base=Snapshot.parse(ORCHARD.encode()))
    assert Snapshot.parse(file.path.read_bytes()).paths() == ["apples", "new", "pears", "vault"]
