import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.hosts.install.config import HostConfig

ADDED = {"command": "/mes données/x", "args": ["a: b", "#"]}
YAML = {
    "empty": "",
    "comments only": "# nothing yet",
    "a marker only": "---\n",
    "no last line end": "model: x  # mine",
    "four spaces": "servers:\n    other:\n        args:\n        -   one  # first\n\n# tail\nz: 1\n",
    "null": "é😀: 1\nservers:   # none yet\nz: 1\n",
    "tilde": "servers: ~\n",
    "empty flow": "servers: {}  # none yet\nz: 1\n",
    "flow": "servers: {other: {a: 1}}\n",
    "flow over lines": "servers: {\n  other: 1,  # one\n  }\n",
    "flow at the top": '{"z": 1}\n',
    "text last": "servers:\n  other:\n    note: |+\n      kept\n\nz: 1\n",
    "text at the very end": "z: |\n  kept",
    "document markers": "---\nz: 1\n...\n",
    "indented": "  z: 1\n",
    "merged": "base: &b\n  a: 1\nservers:\n  <<: *b\n",
    "null last": "servers:\n  other:\n",
}
JSON = {
    "empty": "",
    "empty object": "{}",
    "one line": '{"z":1,"servers":{"other":[]}}',
    "tabs": '{\n\t"z": "\\u00e9 // not a comment",\n\t"n": 1.50\n}\n',
    "comments": '// top\n{\n  "servers": { /* none */ },\n  "z": 1 // last, really\n}\n',
    "comment in an empty object": '{\n  "servers": {\n    // none\n  }\n}\n',
    "a key twice": '{"servers": {"a": 1}, "servers": {"b": 2}}',
}
# Where taking the entry out again does not give the text that was there, whitespace aside.
LEFT_AFTER_REMOVAL = {(".yaml", "tilde"): "servers:", (".json", "empty"): "{}"}


def config(suffix, data):
    return HostConfig(Path(f"config{suffix}"), data, {"servers": dict})


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(mark in rest for mark in part)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("suffix", "case"), [*((".yaml", k) for k in YAML), *((".json", k) for k in JSON)])
def test_an_entry_is_added_and_taken_out_around_what_is_there(suffix, case, newline):
    text = (YAML if suffix == ".yaml" else JSON)[case].replace("\n", newline)
    original = config(suffix, text.encode()).settings
    wanted = original | {"servers": (original.get("servers") or {}) | {"ours": ADDED}}
    added = config(suffix, text.encode()).rewritten_as(wanted)
    assert (yaml.safe_load(added) if suffix == ".yaml" else config(suffix, added).settings) == wanted
    assert is_subsequence("".join(text.split()).replace("{}", "").replace("~", ""), added.decode())
    if "\r" in text:
        assert added.count(b"\n") == added.count(b"\r\n")
    removed = config(suffix, added).rewritten_as(original).decode()
    assert "".join(removed.split()) == LEFT_AFTER_REMOVAL.get((suffix, case), "".join(text.split()))
    assert config(suffix, removed.encode()).settings == original


def test_new_lines_take_the_indentation_of_their_neighbours():
    text = b"deny:\n- a  # mine\nservers:\n    other: 1\n"
    added = config(".yaml", text).rewritten_as(
        {"deny": ["a", "b"], "servers": {"other": 1, "ours": {"k": 1}}}
    )
    assert added == b'deny:\n- a  # mine\n- "b"\nservers:\n    other: 1\n    ours:\n        k: 1\n'
    added = config(".json", b'{\n\t"a": 1 // mine\n}').rewritten_as({"a": 1, "b": [2]})
    assert added == b'{\n\t"a": 1, // mine\n\t"b": [\n\t\t2\n\t]\n}'


@pytest.mark.parametrize(("suffix", "text"), [(".yaml", "z: 1  # mine\n"), (".json", '{\n  "z": 1\n}\n')])
def test_lines_that_end_in_cr_alone_are_edited_alike(suffix, text):
    wanted = {"z": 1, "servers": {"ours": ADDED}}
    added = config(suffix, text.replace("\n", "\r").encode()).rewritten_as(wanted)
    assert added == config(suffix, text.encode()).rewritten_as(wanted).replace(b"\n", b"\r")


def test_a_value_shared_through_an_anchor_is_not_changed():
    shared = config(".yaml", b"servers: &all\n  a: 1\nspare: *all\n")
    with pytest.raises(RefusedError, match="anchor"):
        shared.rewritten_as({"servers": {"a": 1, "b": 2}, "spare": {"a": 1}})


@pytest.mark.parametrize(
    ("suffix", "text", "line"),
    [
        (".json", '{\n/* a\nb */ "a": 1,\n}', 4),
        (".json", "{oops", 1),
        (".json", "\n[]", 2),
        (".json", "\nnull", 2),
        (".json", '{"NaN": "\\"NaN", "b": [true, -1.5e3],\n"a": NaN}', 2),
        (".json", '{\n\n"a": -1e999}', 3),
        (".yaml", "é: 1\nb: \x1b[0m\n", 2),
        (".yaml", "a: 1\rb: c: d\r", 2),
        (".json", '{\n\n"servers": []}', 3),
        (".yaml", "a: 1\nb: c: d\n", 2),
        (".yaml", "a: 1\nservers:\n  - x\n", 3),
        (".yaml", "a: 1\nb: \udce9\n", 2),
    ],
)
def test_a_fault_is_named_by_its_line(suffix, text, line):
    with pytest.raises(InputError, match=rf"config\{suffix}.* line {line}\b"):
        config(suffix, text.encode(errors="surrogateescape"))


_KEYS = st.sampled_from(["a", "b", "c d", "é:"])
_LEAVES = st.none() | st.integers(2, 4) | st.sampled_from(["", "x", "- #y", '"}', "two\nlines"])
_VALUES = st.recursive(
    _LEAVES | st.lists(_LEAVES, max_size=3),
    lambda inner: st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=6,
)
_SETTINGS = st.dictionaries(_KEYS, _VALUES, max_size=3)
_WRITERS = [
    (".json", json.dumps),
    (".json", lambda value: json.dumps(value, indent=3)),
    (".yaml", yaml.safe_dump),
    (".yaml", lambda value: yaml.safe_dump(value, default_flow_style=None, indent=4)),
]


@settings(max_examples=150)
@given(_SETTINGS, _SETTINGS, st.sampled_from(_WRITERS))
def test_any_settings_can_be_turned_into_any_others(old, new, writer):
    suffix, write = writer
    changed = config(suffix, write(json.loads(json.dumps(old))).encode()).rewritten_as(new)
    assert ((yaml.safe_load if suffix == ".yaml" else json.loads)(changed) or {}) == new
