"""The rules of single syntaxes, repairs and conversions."""

import json

import pytest

from rbforge_core.guardrails import ResponseValidator, ToolCall
from tests.guardrails.writers import WRITERS, check, read


@pytest.mark.parametrize(
    ("text", "args"),
    [
        ('{"name": "write"}', {}),
        ('{"id": "1", "type": "function", "name": "a.b.write", "arguments": {}}', {}),
        ('Sure. <tool_call>{"name": "write", "arguments": {}}', {}),
        ('```json {"name": "write", "arguments": {}} ```', {}),
        ("{'name': 'write', 'args': {'text': 'it\\'s \"True\",]',},}", {"text": 'it\'s "True",]'}),
        (
            '{"name": "write", "args": {"text": "a\n\t\'b\', }", "x": None}}',
            {"text": "a\n\t'b', }", "x": None},
        ),
        ('[TOOL_CALLS]write[CALL_ID]a1b2[ARGS]{"path": "a"}', {"path": "a"}),
        ("<function=write><parameter=path>a<parameter=text>b</function>", {"path": "a", "text": "b"}),
        (
            "<function=write>\n<parameter=path>\na\n<parameter=text>\nb\n</parameter>\n</function>",
            {"path": "a", "text": "b"},
        ),
        ("<function=write>\r\n<parameter=text>\r\n\n a \n\r\n</parameter></function>", {"text": "\n a \n"}),
        (
            "<function=write><parameter=text>a</parameter></function>b</parameter></function>",
            {"text": "a</parameter></function>b"},
        ),
        (
            "[write(text='a\nb\\x41\\N{BULLET}\\ud83d\\ude00\\d', path=r'\\n',)]",
            {"text": "a\nbA•😀\\d", "path": "\\n"},
        ),
        (
            '[\n  write(text="""a "b" """, x=(1, -2.5), y=(3), z=true)\n]',
            {"text": 'a "b" ', "x": [1, -2.5], "y": 3, "z": True},
        ),
        ("[other(a=1), write()]", {}),
        (
            "<function_calls>\nother(a=1)\nwrite(text='a)\nb', x=null)\n</function_calls>",
            {"text": "a)\nb", "x": None},
        ),
        ('<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "write"}]<|END_ACTION|>', {}),
        ("<start_function_call>call:write{path:<escape>a,b:c<escape>}<end_function_call>", {"path": "a,b:c"}),
        ('<|tool_call>call:write{"path": "a", x: [1, {y: null}]}', {"path": "a", "x": [1, {"y": None}]}),
        ("<x:invoke name='write'><x:parameter name=path>a</x:parameter></x:invoke>", {"path": "a"}),
        (
            '<|DSML|invoke name="write"><|DSML|parameter name="x" string="false">[1]'
            "</|DSML|parameter></|DSML|invoke>",
            {"x": [1]},
        ),
        ('<｜DSML｜invoke name="write">\n{"path": "a"}\n</｜DSML｜invoke>', {"path": "a"}),
        (
            "<function=write><parameter=text>a</text><parameter=path>b</param></function>",
            {"text": "a", "path": "b"},
        ),
        (
            "<function=write>\n<parameter=text>\n<text>a</text>\n</text>\n</function>",
            {"text": "<text>a</text>"},
        ),
        ("<function=write>\n<parameter=text>\n<text>a</text>\n</function>", {"text": "<text>a</text>"}),
        ("<function=write><parameter=text>a</text></parameter></function>", {"text": "a</text>"}),
        ('<invoke name="write"><parameter name="text">a</text></invoke></minimax:tool_call>', {"text": "a"}),
        ("<|channel|>commentary to=write<|message|>{}<|end|><|start|>assistant<|channel|>final", {}),
    ],
)
def test_rescued(text, args):
    assert read(text) == [("write", args)]


@pytest.mark.parametrize(
    "text",
    [
        'I could send {"name": "wipe", "arguments": {}} here.',
        'I could send {"name": "wipe", "arguments": {}}',
        'Either {"name": "wipe"}, {"name": "wipe"} or nothing.',
        'The <tool_call> tag holds {"name": "wipe", "arguments": {}}',
        "I could send [wipe(path='a')] here.",
        "[wipe(path='a')](https://example.org)",
        '{"name": "wipe", "calls": 3}',
        '{\n{"name": "wipe", "arguments": {}}',
        '{"name": "wipe", "parameters": {"type": "object", "properties": {}}}',
        '{"log":\n{"name": "wipe", "arguments": {}}\n}',
        '[\n{"name": "wipe", "arguments": {}},\n{"name": "wi',
        '{"name": "Wipe", "arguments": {}}',
        '{"name": "wipe.x", "arguments": {}}',
        '{"name": ["wipe"], "arguments": {}}',
        '{"name": "wipe", "arguments": {"path": "a"}}, "dry_run": true}}',
        '{"name": "wipe", "arguments": {,}}',
        '{"name": "wipe", "arguments": {"path": NaN}}',
        '{"name": "wipe", "arguments": {"path": 1e999}}',
        "[TOOL_CALLS]wipe[ARGS]",
        "<|tool_call>call:wipe{path:all}<tool_call|>",
        "<function_calls>write()\nwipe('a')</function_calls>",
        "<function=write><parameter=text>a</div></function>",
        "Maybe\nwipe[ARGS]{}\n<|end|><|start|>assistant<|channel|>final<|message|>No.",
        '<|tool_call_argument_begin|>{"name": "wipe", "arguments": {}}',
        '<|channel|>final to=functions.wipe<|message|>{"path": "a"}',
        '<tool_call>write\n{"name": "wipe", "arguments": {}}</tool_call>',
        "<tool_call>wipe<arg_key>path</arg_key><arg_value>a</arg_value>",
        "<function=wipe><parameter=path>a</parameter></tool_call>",
        '<function=wipe>{"path": "a"}',
        "<function=wipe><parameter=path>a</parameter><parameter=path>b</parameter></function>",
        "<function=wipe><parameter=path>a</parameter> or maybe <parameter=x>b</parameter></function>",
        "<function=write><parameter=text>end with </function> and",
        "<function=wipe><parameter=path>a</think><function=write><parameter=path>b</parameter></function>",
        *(
            f"[write(), wipe({args})]"
            for args in ("'a'", "path=x", "path=f()", "path=1+1", "**{}", "a=1, a=2")
        ),
        *(
            f"[wipe(path={value})]"
            for value in ("f'{x}'", "b'a'", "{1}", "{1: 2}", "1j", "inf", "007", "...")
        ),
    ],
)
def test_not_rescued(text):
    assert check(text).action == "retry"


@pytest.mark.parametrize("args", ["[1]", "null", '"oops"', '""', json.dumps(json.dumps(json.dumps("{}")))])
def test_rescued_arguments_must_be_an_object(args):
    assert check(f'{{"name": "wipe", "arguments": {args}}}').nudge.kind == "tool_arg_validation"


def test_a_verdict_says_how_a_call_was_read_and_what_was_passed_over():
    text = "<think>wipe[ARGS]{\"path\": \"a\"}</think>{'name': 'x.tune', 'args': {'count': '1', 'on': True,}}"
    verdict = check(text).verdict.to_dict()
    assert (verdict["syntaxes"], verdict["ignored"]) == (["json"], ["reasoning"])
    assert verdict["repairs"] == [
        *("single_quotes", "python_literals", "trailing_comma", "dotted_name", "converted_types")
    ]


INTEGER = {"type": "integer"}


@pytest.mark.parametrize(
    ("schema", "given", "expected"),
    [
        (INTEGER, " -7\n", -7),
        *((INTEGER, text, text) for text in ("7.5", "true", "007", "1_0", "null", "9" * 5000)),
        ({"type": "number"}, "7", 7),
        ({"type": "number"}, "NaN", "NaN"),
        ({"type": "boolean"}, "False", False),
        ({"type": "boolean"}, "1", "1"),
        ({"type": "string"}, "7", "7"),
        ({"type": "string"}, 7, 7),
        ({}, "7", "7"),
        ({"type": ["integer", "string"]}, "7", "7"),
        ({"type": ["integer", "null"]}, "7", 7),
        ({"enum": [1, 2]}, "2", 2),
        *(({"type": ["object", "null"]}, text, None) for text in ("null", "None", " NULL\n")),
        ({"enum": ["all", None]}, "None", None),
        ({"anyOf": [{"type": "string", "enum": ["all"]}, {"type": "null"}]}, "null", None),
        ({"enum": ["none", None]}, "none", "none"),
        ({"type": ["string", "null"]}, "null", "null"),
        ({"type": ["string", "null"]}, "", ""),
        ({"anyOf": [INTEGER, {"type": "null"}]}, "7", 7),
        ({"anyOf": [INTEGER, {}]}, "7", "7"),
        ({"anyOf": [INTEGER, {"description": "anything"}]}, "7", "7"),
        ({"$ref": "#/$defs/count"}, "7", 7),
        ({"$ref": "#/$defs/loop"}, "7", "7"),
        ({"type": "array"}, "{}", "{}"),
        ({"type": "array", "items": INTEGER}, '["1", 2]', [1, 2]),
        ({"prefixItems": [{"type": "string"}], "items": INTEGER}, ["1", "2"], ["1", 2]),
        (
            {"properties": {"a": {"type": "string"}}, "additionalProperties": INTEGER},
            {"a": "1", "b": "2"},
            {"a": "1", "b": 2},
        ),
        ({"type": {"bad": 1}, "items": 3, "properties": []}, ["1"], ["1"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_conversion(schema, given, expected):
    root = {"properties": {"v": schema}, "$defs": {"count": INTEGER, "loop": {"$ref": "#/$defs/loop"}}}
    args = {"v": given}
    [call] = ResponseValidator(["f"], schemas={"f": root}).validate([ToolCall("f", args)]).tool_calls
    assert json.dumps(call.args) == json.dumps({"v": expected})
    assert args == {"v": given}


@pytest.mark.parametrize("syntax", ["qwen", "glm", "minimax", "dsml"])
def test_an_empty_tag_leaves_out_an_option_that_is_no_string(syntax):
    write = WRITERS[syntax]
    assert read(write("tune", {"count": "", "tags": " ", "on": True})) == [("tune", {"on": True})]
    assert read(write("write", {"text": ""})) == [("write", {"text": ""})]


def test_a_required_argument_is_never_left_out():
    schema = {"properties": {"a": INTEGER, "b": {"type": ["integer", "null"]}}, "required": ["a", "b"]}
    result = ResponseValidator(["f"], schemas={"f": schema}).validate([ToolCall("f", {"a": "", "b": ""})])
    assert result.tool_calls[0].args == {"a": "", "b": None}


def test_a_call_runs_but_not_those_that_follow_an_invented_result():
    text = '<tool_call>write</tool_call><|observation|>{"ok": true}<|assistant|><tool_call>wipe</tool_call>'
    assert read(text) == [("write", {})]


def test_a_call_runs_after_reasoning_whose_closer_is_unlike_its_opener():
    assert read("<|START_THINKING|>[wipe()]<|END_THINKING|>[write()]") == [("write", {})]
