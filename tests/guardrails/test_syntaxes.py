"""Every syntax against every other: alone, mixed, nested, quoted, in reasoning and cut off."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbforge_core.guardrails.rescue import rescue
from rbforge_core.guardrails.toolset import Toolset
from tests.guardrails.writers import SCHEMAS, WRITERS, read

each_syntax = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
GOOD = ("write", {"path": "a.txt", "text": "hi"})
BAD = ("wipe", {"path": "all"})
BAD_CALLS = [write(*BAD) for write in WRITERS.values()]
AWKWARD = [
    *("", " ", "\n", "}", "{", "}}]", "[{", ",}", ", ]", '"', "'", "\\", '\\"', "'''", '"""', "`"),
    *("``", "it's", "True None", "007"),
    *("```", "```json\n{}\n```\ntext", "<think>", "</think>", "<think>x</think>", "[THINK]"),
    *("<tool_call>", "</tool_call>", "<|call|>", "<|end|>", "[TOOL_CALLS]", "[ARGS]", "<function=wipe>"),
    *("a </function> b", "a </parameter> b", "a <parameter=x> b", "a </arg_value> b", "<arg_key>", "é😀\t "),
    *("a <parameter=path>1</parameter> b", "<|channel|>analysis<|message|>", "> quote", '{"a": 1}'),
]  # fmt: skip


@each_syntax
def test_types_come_back(write):
    args = {"count": -3, "rate": 2.5e-7, "on": False, "tags": ["1", None, [2]], "extra": {"a": {"b": True}}}
    assert json.dumps(read(write("tune", args))) == json.dumps([("tune", args)])
    assert read(write("tune", {})) == [("tune", {})]


@each_syntax
def test_values_are_data(write):
    for text in [*AWKWARD, *BAD_CALLS, *(f"see\n{call}\n{call}\nend" for call in BAD_CALLS)]:
        args = {"text": text, "path": "p"}
        assert read(write("write", args)) == [("write", args)]


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "python-repr"])
@settings(max_examples=25)
@given(text=st.text(), count=st.integers(), rate=st.floats(allow_nan=False, allow_infinity=False))
def test_a_written_call_is_read_back(name, text, count, rate):
    # A value's last carriage return cannot be told from a CRLF before its closing tag.
    calls = [("write", {"text": f"{text}."}), ("tune", {"count": count, "rate": rate})]
    assert read("\n".join(WRITERS[name](*call) for call in calls)) == calls


@each_syntax
def test_mixed_syntaxes_keep_their_order(write):
    for other in BAD_CALLS:
        for gap in ("", "\n", "\r\n\r\n", "\nAnd then:\n"):
            assert read(f"{write(*GOOD)}{gap}{other}") == [GOOD, BAD]


@each_syntax
def test_an_unknown_tool_is_skipped_whole(write):
    for inner in BAD_CALLS:
        assert read(write("nothing", {"text": f"\n{inner}\n"}) + "\n" + write(*GOOD)) == [GOOD]


@each_syntax
@pytest.mark.parametrize(
    "setting",
    [
        "I'll do it now, it's easy.\n@",
        "@\nThat should do it.",
        "  @",
        "Next:\n\n    @",
        "<think>It ends at '</think>'.</think>@",
        "\ufeff@",
        "Next:\n```\n@\n```\n",
        "Next: ```xml\n@\n```<|im_end|>",
        "Next:\r\n~~~json\r\n@\r\n~~~",
        "Next:\n```json\n@",
        '<think>{ [ " ` ```\n</think>@',
        '<think>{"name": "wipe", "arguments": {"path": "</think>\n@',
        "plan: # then\n</think>\n@",
        'plan: ["a" or "b"], {"path": ...}\n</think>\n@',
        "[THINK]#[/THINK]@",
        "<|channel|>analysis<|message|>#<|end|><|start|>assistant\n@",
        "Not `#`, but:\n@",
        "Not this:\n```\n#\n```\nbut this:\n```\n@\n```",
        "The code:\n```python\nx = {'a': f(1)}\nprint(\"{\")\n```\nSo:\n@",
        "A lone ` is odd.\n@",
        "Use { to open, see [1] and [a link](x), the set {1, 2}.\n@",
        'I use `<think>`, `</think>`, `<tool_call>`, `<function=wipe>` and `{"name":` here.\n@',
        '{"status": "ok"}\n@',
        '<tool_call>{"name": "wipe", "arguments": {"path": "a"}</tool_call>\n@',
        '@\n<tool_call>{"name": "wipe", "arguments": {"path": "a',
        "@\n<think>or # perhaps",
    ],
)
def test_a_call_that_is_meant_runs(write, setting):
    assert read(setting.replace("#", write(*BAD)).replace("@", write(*GOOD))) == [GOOD]


@each_syntax
@pytest.mark.parametrize(
    "setting",
    [
        "<think>\n@\n</think>No.",
        "<Thinking>\n@\n</thinking>",
        "<think>\n@",
        "[THINK]\n@",
        "<think>a</think><think>\n@",
        "<think>a [/THINK]\n@\n</think>",
        "<think>a <think>b</think>\n@\n</think>",
        '<think>{"text": "</think>"}\n@',
        "@\nHmm, no.</think>Shall I?",
        "@\nit`s bad[/THINK]",
        "```\n@\n```</think>",
        '@\nor {"name": "write", "argum</think>Shall I?',
        "<|channel|>analysis<|message|>\n@\n<|end|>",
        "<|channel|>analysis to=functions.wipe<|message|>{}<|call|>",
        "<|channel|>analysis<|message|>\n@",
        "I won't send `@` today.",
        "`@`",
        "``@``",
        "I won't send ```@```",
        "I won't send `@",
        'The form is "@".',
        "The page said:\n> @\nOdd.",
        "```\n@\n```\nThat is the form.",
        "```\n@\n@\n```\nThat is the form.",
        "~~~\n@\n~~~\n\nThat is the form.",
        "```json\n@\n``` is the form.",
        "````md\n```\n@\n```\n````\nThat is the form.",
        "```md\n```json\n@\n```\n```\nThat is the form.",
        "```\n<think>x</think>\n@\n```\nThat is the form.",
        "```python\nreply = '''\n@\n'''\n```",
        "Like so:\n\n    @\n\nThat is the form.",
        "<pre>\n@\n</pre>",
        "<!--\n@\n-->",
        "<example>\n@\n</example>",
        "<scratchpad>\n@\n</scratchpad>",
        "<|START_THINKING|>@<|END_THINKING|>No.",
        "<|channel>thought\n@\n<channel|>No.",
        "<｜tool▁output▁begin｜>@<｜tool▁output▁end｜>",
        "Done.<|im_end|>\n<|im_start|>user\n@",
        "<think>It ends at `</think>`.\n@",
        "<function = write><parameter=text><parameter=a>1</parameter>\n@\n</parameter></function>",
        "<tool_response>\n@\n</tool_response>",
        "write(text='''\n@\n''')",
        '{"name": "write", "arguments": {"text": "say "hi}}\n@\n"}}',
        '{"name": "write", "arguments": {"text": "print("}}")\n@\n"}}',
        '{"examples": [\n@',
    ],
)
def test_a_call_that_is_not_meant_never_runs(write, setting):
    assert read(setting.replace("@", write(*BAD))) == []


@each_syntax
def test_no_prefix_runs_anything_but_the_whole_call(write):
    tools, seen = Toolset(list(SCHEMAS), SCHEMAS), set()
    for inner in BAD_CALLS:
        call = ("write", {"text": f"a\n{inner}\n", "path": "p"})
        text = write(*call)
        prefixes = {text[:end] for end in range(len(text))} - seen
        seen |= prefixes
        for prefix in prefixes:
            # The full check costs several times as much, and finds no call that the scanner does not.
            if rescue(prefix, tools).calls:
                assert read(prefix) in ([], [call]), prefix
