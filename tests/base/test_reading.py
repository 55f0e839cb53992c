import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbforge_core.base.data import parse_json, read_data, to_json
from rbforge_core.base.errors import InputError, LimitError
from rbforge_core.base.files import read_lines, read_text
from rbforge_core.base.limits import Limit
from rbforge_core.base.yaml_data import parse_yaml
from tests.support import SAVED_FORMS, saved_as


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_reads_the_same_however_it_was_saved(form, tmp_path):
    value = {"city": "Zürich", "text": "a\nb\n"}
    assert read_data(saved_as(form, "city: Zürich\ntext: |\n  a\n  b\n", tmp_path / "a.yaml")) == value
    assert (
        read_data(saved_as(form, json.dumps(value, indent="\t", ensure_ascii=False), tmp_path / "a.json"))
        == value
    )
    assert [line for _, line in read_lines(saved_as(form, "é\n\nb\u2028c\n", tmp_path / "a.txt"))] == [
        "é",
        "b\u2028c",
    ]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_every_unicode_encoding_reads_with_or_without_its_mark(encoding, mark):
    Path("a.txt").write_bytes(f"{mark}a: é\n😀\n".encode(encoding))
    assert read_text("a.txt") == "a: é\n😀\n"
    assert list(read_lines("a.txt")) == [(1, "a: é"), (2, "😀")]


def test_a_log_that_was_truncated_under_its_writer_still_reads():
    Path("a.log").write_bytes(bytes(100) + "\né\n".encode())
    assert list(read_lines("a.log"))[-1] == (2, "é")


def test_another_code_page_is_refused_with_its_line_but_a_log_still_reads():
    Path("a.txt").write_bytes("ok\ncafé\nmore".encode("cp1252"))
    with pytest.raises(InputError, match=r"line 2.*UTF-8"):
        read_text("a.txt")
    assert read_text("a.txt", lenient=True) == "ok\ncaf\ufffd\nmore"
    assert [type(line) for _, line in read_lines("a.txt")] == [str, InputError, str]


def test_limits_are_configurable_and_named(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_LOG_LINE", "1KB")
    Path("a.txt").write_text("a\n" + "x" * 5000 + "\nb")
    (_, first), (_, refusal), last = read_lines("a.txt")
    assert (first, last) == ("a", (3, "b"))
    assert str(refusal) == "line 2 is over the log line limit of 1 KB (RBFORGE_LIMIT_LOG_LINE)"
    with pytest.raises(LimitError):
        read_text("/dev/zero")
    monkeypatch.setenv("RBFORGE_LIMIT_LOG_LINE", "lots")
    with pytest.raises(InputError, match="RBFORGE_LIMIT_LOG_LINE"):
        Limit.LOG_LINE.get()


@pytest.mark.parametrize("parse", [parse_json, parse_yaml])
@pytest.mark.parametrize("depth", [101, 100_000])
def test_deep_nesting_is_refused(parse, depth):
    assert parse("[" * 100 + "]" * 100, "input")
    with pytest.raises(LimitError, match="nesting"):
        parse("[" * depth + "]" * depth, "input")


def test_yaml_aliases_count_as_what_they_expand_to():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(LimitError, match="aliases"):
        parse_yaml("\n".join(["l0: &l0 lol", *levels]), "input")
    assert parse_yaml("a: &a {x: 1}\nb: {<<: *a, y: 2}", "input")["b"] == {"x": 1, "y": 2}


def test_yaml_gives_only_json_values():
    assert parse_yaml("[no, 2026-01-02, 1:30, '7', 7, 1e3, ~, true]", "input") == [
        *("no", "2026-01-02", "1:30", "7", 7, 1000.0, None, True)
    ]


@pytest.mark.parametrize(
    "text", ["a: 1\na: 2", "a: 1\nb: [", "a: 1\nb: !!python/object:os.system x", "a: 1\nb: &b [*b]"]
)
def test_bad_yaml_names_its_line(text):
    with pytest.raises(InputError, match=r"input, line [23]"):
        parse_yaml(text, "input")


@pytest.mark.parametrize("text", ["NaN", "[1e999]", "{'a': 1}", "1" * 5000])
def test_what_is_not_json_is_refused(text):
    with pytest.raises(InputError, match="not JSON"):
        parse_json(text, "input")


def test_a_value_that_contains_itself_is_refused():
    loop = []
    loop += [loop, loop]
    with pytest.raises(LimitError):
        to_json(loop, "value", Limit.ARGUMENTS)


@given(st.text("ab1 :-[]{}&*!|>'\"#\n?,<%\x00é", max_size=40))
def test_yaml_is_json_or_a_plain_error(text):
    try:
        value = parse_yaml(text, "input")
    except InputError as error:
        assert str(error).startswith("input")
    else:
        assert json.loads(json.dumps(value)) == value


@pytest.mark.parametrize(
    ("name", "text", "hint"),
    [
        ("a.json", '{"a": [1, 2],\n}', "remove the comma"),
        ("a.json", '// mine\n{"a": 1}', "no comments"),
        ("a.json", "{'a': 1}", "double quotes"),
        ("a.json", "{\u201ca\u201d: 1}", "straight quotes"),
        ("a.json", '```json\n{"a": 1}\n```', "Markdown fence"),
        ("a.yaml", "```yaml\na: 1\n```", "Markdown fence"),
        ("a.yaml", "a:\n\tb: 1\n", "not tabs"),
        ("a.yaml", "a:\xa01\nb: 2\n", "no-break space"),
    ],
)
def test_a_common_slip_is_named(name, text, hint):
    Path(name).write_text(text)
    with pytest.raises(InputError, match=hint):
        read_data(name)
