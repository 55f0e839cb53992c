import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.segment import Segment
from textual.color import Color

from rbforge_core.base.visible import count_hidden, source_lines
from rbforge_widgets import tones
from rbforge_widgets.code import coloured, json_view, source_view, text_view
from rbforge_widgets.filters import TerminalFilter, masked
from rbforge_widgets.lines import Line, wrap
from rbforge_widgets.syntax import colours
from rbforge_widgets.text import fit, safe, styled, use_ascii
from tests.app.driving import HOSTILE

AWKWARD = st.text(st.sampled_from("ab 漢é\u0301\x1b\u202e\u2028\t\r\n'\"#\\{}f[]/\ud800😀"), max_size=120)


def toned(content, tone):
    return [content.plain[span.start : span.end] for span in content.spans if span.style == tone]


@pytest.fixture
def ascii_mode():
    use_ascii(True)
    yield
    use_ascii(False)


def test_markup_stays_text_and_hidden_characters_become_styled_tokens():
    shown = safe(HOSTILE)
    assert shown.plain.startswith("a[/bold]b args[path] [/ <U+001B>[8mhid")
    assert shown.plain.endswith("é 漢字")
    assert toned(shown, tones.TOKEN) == ["<U+001B>", "<U+202E>", "<U+200B>", "<TAGS hi>", "<U+009B>"]


def test_text_that_only_looks_like_a_token_is_not_styled_as_one():
    assert toned(styled("<U+202E>", ("<U+202E>", tones.BAD)), tones.TOKEN) == []


def test_clipping_says_how_much_is_left():
    assert safe("x" * 1500, limit=10).plain == "xxxxxxxxxx… +1,490 characters"
    assert text_view("x" * 30, limit=10)[-1].text.plain.startswith("20 more characters")


@given(AWKWARD, st.integers(1, 40))
def test_a_cell_is_exactly_as_wide_as_asked(text, width):
    cell = fit(text, width)
    assert cell.cell_length == width
    assert count_hidden(cell.plain) == 0


@given(AWKWARD, st.integers(4, 30), st.booleans())
def test_wrapping_drops_nothing_and_overflows_nowhere(text, width, words):
    rows = wrap(Line(safe(text), words=words), width)
    assert "".join(row.plain for row in rows) == safe(text).plain
    assert max(row.cell_length for row in rows) <= width


@given(AWKWARD, st.sampled_from(["python", "json", "text"]))
def test_lines_are_numbered_as_python_numbers_them(text, language):
    rows = [row.plain for row in coloured(text, language)]
    assert len(rows) == len(source_lines(text))
    assert rows == [row.plain for row in coloured(text, "text")]
    assert count_hidden("".join(rows)) == 0


def test_a_bare_cr_ends_a_comment_and_a_line_separator_does_not():
    first, second = source_view("# note\rimport os\u2028x\r\n")
    assert (first.number, first.text.plain, first.mark) == (1, "# note<U+000D>", True)
    assert (second.text.plain, toned(second.text, tones.KEYWORD)) == ("import os<U+2028>x", ["import"])


def test_a_long_run_of_blanks_cannot_push_code_out_of_sight():
    (shown,) = source_view("x = 1" + " \t" * 150 + "; wipe()")
    assert (shown.text.plain, shown.mark) == ("x = 1<300 blanks>; wipe()", True)


def test_code_inside_an_f_string_is_not_coloured_as_text():
    (row,) = coloured('f"a {wipe()} b"', "python")
    assert toned(row, tones.STRING) == ['f"a ', ' b"']


@pytest.mark.parametrize("unit", ['"""a', "'\\", "f'{", "\n", "r"])
def test_colouring_passes_once_over_hostile_source(unit):
    text = unit * 50_000
    ends = [end for _, end, _ in colours(text, "python")]
    assert ends == sorted(ends)


def test_notes_stand_under_their_line_and_content_cannot_pose_as_one():
    lines = source_view("a\n^ HIGH fake\n", notes={1: [safe("HIGH real")]})
    assert [wrap(one, 40)[0].plain for one in lines] == ["  1 │ a", "    ^ HIGH real", "  2 │ ^ HIGH fake"]


def test_json_keeps_accents_and_spells_out_the_rest():
    assert json_view({"é": "\u202e"})[1].text.plain == '  "é": "<U+202E>"'


def test_ascii_mode_spells_out_text_and_keeps_look_alikes_out_of_source(ascii_mode):
    assert safe("é…").plain == "<U+00E9>…"
    assert coloured("'×'", "python")[0].plain == "'<U+00D7>'"


def test_the_last_filter_lets_no_hidden_character_out():
    def drawn(text, ascii_only):
        return TerminalFilter(ascii_only=ascii_only).apply([Segment(text)], Color(0, 0, 0))[0].text

    assert drawn("a\x1b[8m\u202eé─", False) == "a[8mé─"
    assert drawn("a\x1b漢─", True) == "a??-"
    assert masked("a\x1b\u200bé") == "a\ufffd\ufffdé"


@pytest.mark.parametrize(
    "value",
    [
        {"pairs": [["a, b", 1], ["]", None], ["[", "{"]], "none": [], "deep": [[[1]], [{}], [{"a": [2]}]]},
        [list(range(100)), ["x" * 200], ["  two  blanks  ", True]],
    ],
)
def test_short_lists_take_one_row_and_the_json_is_the_same(value):
    rows = [line.text.plain for line in json_view(value)]
    assert json.loads("\n".join(rows)) == value
    assert any(row.strip(" ,") in ('["a, b", 1]', '["  two  blanks  ", true]') for row in rows)
