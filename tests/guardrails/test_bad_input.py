"""No reply raises, and every verdict can be stored."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.bench_guardrails import SHAPES
from rbforge_core.base.data import parse_json
from rbforge_core.guardrails import Guardrails, TextResponse, ToolCall
from tests.guardrails.writers import SCHEMAS, WRITERS, check

CALLS = [write("tune", {"count": 1, "tags": ["a"]}) for write in WRITERS.values()]
FRAGMENTS = [
    *"{}[]()\"'`\\\n ,:=>\ud800\0",
    "```",
    "~~~",
    "<think>",
    "</think>",
    "\\U99999999",
    "\\N{x}",
    "1e999",
]
ODD_VALUES = [None, 7, 10**5000, float("nan"), b"x", object(), {1, 2}, {(1, 2): 3}, "\ud800", "[" * 5000]


def survives(reply):
    result = Guardrails(list(SCHEMAS), "done", schemas=SCHEMAS, tool_prerequisites={"tune": NEEDS}).check(
        reply
    )
    stored = json.dumps(result.verdict.to_dict(), allow_nan=False)
    assert parse_json(stored, "the verdict")["action"] == result.action
    assert (result.tool_calls is None) != (result.nudge is None)


NEEDS = [{"tool": "write", "match_arg": "tags"}]
slices = st.builds(
    lambda call, a, b: call[a:b], st.sampled_from(CALLS), st.integers(0, 40), st.integers(0, 150)
)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.sampled_from(CALLS) | slices | st.text(max_size=3)))
def test_any_text(parts):
    survives(TextResponse("".join(parts)))


def test_any_value_anywhere():
    deep, cycle = [], {}
    for _ in range(5000):
        deep = [deep]
    cycle["tags"] = cycle
    for value in [*ODD_VALUES, deep, cycle]:
        calls = [
            ToolCall(value, {}),
            ToolCall("tune", value),
            ToolCall("tune", {"tags": value}, value, value),
        ]
        for reply in (value, [value], TextResponse(value), *([call] for call in calls)):
            survives(reply)


@pytest.mark.parametrize("shape", SHAPES)
def test_hostile_shapes(shape):
    survives(TextResponse(SHAPES[shape](2000)))


@pytest.mark.parametrize("value", ["[" * 5000 + "]" * 5000, "9" * 5000, "1e999", "0x" + "f" * 5000], ids=len)
def test_values_that_json_cannot_hold_are_not_run(value):
    for text in (f'{{"name": "tune", "args": {{"x": {value}}}}}', f"[tune(x={value})]"):
        assert check(text).action == "retry"


def test_a_reply_past_the_limit_is_a_retry_that_names_it(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_REPLY", "1KB")
    args = json.dumps({"text": "é" * 600}, ensure_ascii=False)
    for reply in (TextResponse(f"write[ARGS]{args}"), [ToolCall("write", args)]):
        result = Guardrails(["write"], "done").check(reply)
        assert result.action == "retry"
        assert "RBFORGE_LIMIT_REPLY" in result.nudge.content
