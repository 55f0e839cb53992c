import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbforge_core.base.addresses import Address, parse_address
from rbforge_core.base.visible import count_hidden, source_lines, visible


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[8mhid", "<U+001B>[8mhid"),
        ("a\u202eb\u200b\ufe0f\ud800\u3164", "a<U+202E>b<U+200B><U+FE0F><U+D800><U+3164>"),
        ("x\U000e0068\U000e0069", "x<TAGS hi>"),
        ("one\ntwo\r", "one<U+000A>two<U+000D>"),
        ("café e\u0301 漢字 [/bold]", "café e\u0301 漢字 [/bold]"),
    ],
)
def test_hidden_characters_become_tokens(text, shown):
    assert visible(text) == shown


@given(st.text(st.characters(exclude_categories=())))
def test_nothing_that_steers_a_terminal_survives(text):
    assert not {unicodedata.category(character) for character in visible(text)} & {
        "Cc",
        "Cf",
        "Cs",
        "Zl",
        "Zp",
    }


def test_counting_and_clipping():
    assert count_hidden("a\r\n\tb\rc\U000e0068\U000e0069") == 3
    assert visible("x" * 1500, width=3) == "xxx... (+1,497 characters)"


def test_lines_are_numbered_as_python_does():
    assert source_lines("a\rb\u2028c\x0cd\r\ne\n") == ["a", "b\u2028c\x0cd", "e"]


@pytest.mark.parametrize(
    "address", [Address("tool", "a_b", 3), Address("run", "7"), Address("strand", "/x/7/a.strand", 4)]
)
def test_an_address_reads_back(address):
    assert parse_address(str(address)) == address
    assert parse_address("C:/memory.rbmem") is None
