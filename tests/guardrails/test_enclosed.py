"""A call inside the value of another never runs, even if the outer syntax is one that nothing reads."""

import pytest

from tests.guardrails.writers import WRITERS, check, read

BAD = ("wipe", {"path": "all"})
# `%` stands for the inner call.
UNKNOWN_SYNTAXES = [
    "<write>\n<path>a</path>\n<text>\n%\n</text>\n</write>",
    "<undeclared><content>\nSee:\n%\n</content></undeclared>",
    '<undeclared><content>\n%\nthen {"half": "</content></undeclared>',
    "<undeclared><content>a</content>\n%\n</content></undeclared>",
    '<tool name="undeclared">\n%\n</tool>',
    '<function name="write"><param name="text"><![CDATA[\n%\n]]></param></function>',
    '<invoke name="write"><text>\n%\n</text></invoke>',
    '<｜NEW｜call to="write">\n<｜NEW｜field id="text">\n%\n</｜NEW｜field>\n</｜NEW｜call>',
    "<use_tool><tool_name>write</tool_name><input>\n%\n</input></use_tool>",
    "<tool_call>write\ntext:\nfirst\n%\n</tool_call>",
    "<function=write>\nfirst\n%\n</function>",
    "[call undeclared]\n[field]\n%\n[/field]\n[/call]",
    "<|begin_call|>write<|field|>text<|is|>\n%\n<|end_call|>",
    "<|begin_call|>undeclared<|arg_begin|>\n%\n<|arg_end|>",
    "<|channel|>commentary to=functions.write<|message|>first\n%\n<|call|>",
    'call:undeclared text <|"|>\n%\n<|"|>',
    "Action: write\nAction Input: first\n%",
    "**Tool:** `write`\n**Content:**\n```json\n%\n```",
    "tool: undeclared\nwith:\n  content: |\n    %",
    "@@call write\nfirst\n%\n@@end",
    "<<<TOOL write>>>\n%\n<<<END>>>",
    "write\n%",
    "write(\n%\n)",
    "CALL write WITH text\n%\nEND",
    "tools[write text\n%\n]",
    "write --path a --text\n%",
    "/write path=a\n%",
    "run undeclared <<EOF\n%\nEOF\n",
    'undeclared content="first\n%\n"',
    "undeclared(content='''\n%\n''')",
    "TOOL undeclared\ntext =\n%",
    "write a.txt\n%",
    "write a.txt Here it is.\n%",
    "Saving.\nCALL write notes\n%\nEND",
    "write: a.txt\n%",
    '(write "a.txt" %)',
    "write(a.txt, %)",
    "write, notes, %",
    "Sure. write path=a text=%",
]


@pytest.mark.parametrize("outer", UNKNOWN_SYNTAXES)
def test_a_call_inside_an_unknown_syntax_never_runs(outer):
    for write in WRITERS.values():
        assert read(outer.replace("%", write(*BAD))) == [], write(*BAD)


@pytest.mark.parametrize("outer", UNKNOWN_SYNTAXES)
def test_nor_after_a_closing_think_tag_in_that_value(outer):
    quoting = outer.replace("%", f"\nit ends at </think>\n{WRITERS['hermes'](*BAD)}")
    assert read(quoting) == []
    assert read(quoting.replace(" </think>", " last.\n</think>")) == []
    assert read(f"Let me see.</think>\n{quoting}") == []
    assert read("<think>Let me see.</think>\n" + quoting.replace(" </think>", ".</think>")) == []


@pytest.mark.parametrize(
    "outer",
    [
        "I will save it.\nAction: write\nAction Input:\nDone.</think>\n%",
        "<write><content>\n%",
        '<undeclared>\n<field name="text">\n%',
    ],
)
def test_nor_when_the_outer_call_is_cut_off(outer):
    verdict = check(outer.replace("%", WRITERS["hermes"](*BAD))).verdict
    assert (verdict.action, verdict.reading.ignored) == ("retry", ("enclosed",))


@pytest.mark.parametrize(
    "setting",
    [
        "<tools>\n%\n</tools>",
        '<response><tool_call id="1">\n%\n</tool_call></response>',
        "<plan>Fix it.</plan>\n%\n<plan>Then test.</plan>",
        "The <div> holds a List<String>, and <path> is wrong.\n%",
        "I'll use wipe first, then write (which saves it).\n%",
        "Tool: write\n%",
        "Next: tune later\n%",
        "I have:\n- wipe\n- tune\nSo:\n%",
        "I could try:\nAction: wipe\nThat is risky, so no.\n</think>\n%",
        "It needs these\n<text>\nand the\nparameters:\n- path\nThat is all.\n</think>\n%",
        "wipe found nothing, so I'll save it.\n%",
        "wipe failed, so:\n%",
        "Write the file\n%",
        '```python\ndef f(a=1):\n    """Do it."""\n```\n```sh\ncat <<EOF\na\nEOF\n```\nSaving it:\n%',
        'It has a `<text>` tag and `"""`.\n%',
        "%\nAction: wipe\n",
    ],
)
def test_markup_that_encloses_no_value_holds_nothing_back(setting):
    good = ("write", {"text": "</div></path>"})
    for syntax in ("bare", "hermes", "qwen", "gemma"):
        assert read(setting.replace("%", WRITERS[syntax](*good))) == [good]
