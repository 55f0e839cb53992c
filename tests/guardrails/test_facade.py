"""Budgets, steps, prerequisites, and what the built-in agent needs."""

import json
import subprocess
import sys

import pytest

from rbforge_core.base.errors import InputError
from rbforge_core.guardrails import (
    RESPOND_TOOL_NAME,
    ErrorTracker,
    Guardrails,
    ResponseValidator,
    StepEnforcer,
    TextResponse,
    ToolCall,
    respond_spec,
    respond_tool,
)
from tests.support import ROOT

TOOLS = ["read", "edit", "test", "done"]
NEEDS = {"edit": [{"tool": "read", "match_arg": "path"}], "test": ["edit"]}
PROSE = TextResponse("Nearly there.")


def build(**changes):
    return Guardrails(
        TOOLS, "done", **{"required_steps": ["read", "test"], "tool_prerequisites": NEEDS} | changes
    )


def call(tool, **args):
    return [ToolCall(tool, args)]


def used(guardrails):
    return {name: budget.used for name, budget in guardrails.counters().items() if budget.used}


@pytest.mark.parametrize(
    ("reply", "action", "kind", "role", "counter", "limit", "facts"),
    [
        (PROSE, "retry", "retry", "user", "retries", 3, ["tool call"]),
        ([], "retry", "retry", "user", "retries", 3, ["tool call"]),
        (
            [ToolCall("read", 1), *call("Read")],
            "tool_error",
            "unknown_tool",
            "tool",
            "retries",
            3,
            ["Read", *TOOLS],
        ),
        (
            [ToolCall("read", '{"a": ')],
            "tool_error",
            "tool_arg_validation",
            "tool",
            "tool_errors",
            2,
            ["read", '{"a": ', "str", "{}"],
        ),
        (
            call("read") + call("test") + call("done"),
            "step_blocked",
            "step",
            "user",
            "premature_attempts",
            3,
            ["read, test"],
        ),
        (
            call("edit"),
            "step_blocked",
            "prerequisite",
            "user",
            "prereq_violations",
            2,
            ["edit", "read", "path"],
        ),
    ],
)
def test_each_fault_spends_its_own_budget(reply, action, kind, role, counter, limit, facts):
    guardrails = build()
    for attempt in range(1, limit + 1):
        result = guardrails.check(reply)
        assert (result.action, result.nudge.kind, result.nudge.role) == (action, kind, role)
        assert result.nudge.tier == (attempt if kind == "step" else 0)
        assert all(fact in result.nudge.content for fact in facts)
        assert (result.tool_calls, result.reason, used(guardrails)) == (None, None, {counter: attempt})
    fatal = guardrails.check(reply)
    assert (fatal.action, fatal.nudge, fatal.tool_calls) == ("fatal", None, None)
    assert f"max_{counter}" in fatal.reason
    assert guardrails.check(call("read")).action == "execute"
    assert build(**{f"max_{counter}": 0}).check(reply).action == "fatal"


def test_a_valid_reply_zeroes_retries_and_a_record_zeroes_the_rest():
    guardrails = build()
    for reply in (PROSE, [ToolCall("read", None)], call("done"), call("edit")):
        guardrails.check(reply)
    assert used(guardrails) == {"tool_errors": 1, "premature_attempts": 1, "prereq_violations": 1}
    guardrails.check(PROSE)
    assert guardrails.record([]) is False
    assert used(guardrails) == {"retries": 1}


def test_a_run_ends_with_a_terminal_tool_and_no_step_pending():
    guardrails = build()
    assert [guardrails.record(batch) for batch in (["done"], ["read"], ["done", "test"], ["read"])] == [
        *(False, False, True, False)
    ]


def test_prerequisites_match_on_an_argument():
    steps = StepEnforcer([], terminal_tool="done", tool_prerequisites=NEEDS)

    def passes(args):
        return not steps.check_prerequisites([ToolCall("edit", args)]).needs_nudge

    steps.record("read", {"path": {"a": 1, "b": [2.0]}})
    assert passes({"path": {"b": [2], "a": 1}})
    assert not passes({"path": "other"})
    assert not passes({})
    steps.record("read")
    assert passes({})
    assert not passes("text")
    assert (steps.prereq_violations, steps.prereq_exhausted) == (3, True)


def test_the_parts_work_alone():
    steps = StepEnforcer(["b", "a"], frozenset({"end", "quit"}))
    assert "quit" in steps.check(call("quit") + call("end")).nudge.content
    for name in ("a", "x", "a"):
        steps.record(name)
    assert (steps.pending(), steps.premature_attempts) == (["b"], 1)
    assert list(steps.completed_steps.items()) == [("a", None), ("x", None)]
    assert "a, x" in steps.summary_hint()
    errors = ErrorTracker(max_tool_errors=0)
    errors.record_result(False, is_soft_error=True)
    assert not errors.tool_errors_exhausted
    errors.record_result(False)
    errors.record_result(True)
    assert errors.tool_errors_exhausted
    strict = ResponseValidator(["a"], rescue_enabled=False, retry_nudge_fn=str.upper)
    assert strict.validate(TextResponse("a[ARGS]{}")).nudge.content == "A[ARGS]{}"
    assert (respond_spec().name, respond_spec().parameters["required"]) == (RESPOND_TOOL_NAME, ["message"])
    assert (respond_tool().name, respond_spec().get_json_schema()["required"]) == ("respond", ["message"])
    assert respond_tool().callable(message="hi") == "hi"


def test_native_calls_are_decoded_and_keep_their_ids():
    calls = [ToolCall.native("read", text, f"c{n}") for n, text in enumerate(["", "{'path': 'a',}", None])]
    result = build().check(calls)
    assert [(c.id, c.args) for c in result.tool_calls] == [("c0", {}), ("c1", {"path": "a"}), ("c2", {})]
    assert result.verdict.to_dict()["reply"]["calls"][1]["args"] == "{'path': 'a',}"


def test_nothing_in_a_cut_off_reply_runs():
    result = build().check(call("read"), cut_off=True)
    assert result.action == "retry"
    assert "cut off" in result.nudge.content


def test_tools_change_without_losing_counters():
    guardrails = build()
    guardrails.check(call("sum", n="1"))
    guardrails.set_tools([*TOOLS, "sum"], {"sum": {"properties": {"n": {"type": "integer"}}}})
    assert used(guardrails) == {"retries": 1}
    assert guardrails.check(call("sum", n="1")).tool_calls == call("sum", n=1)


def test_settings_and_state_give_an_equal_copy():
    first = build(max_retries=5, schemas={"read": {"type": "object"}})
    first.record([("read", {"path": "a"})])
    for reply in (call("done"), call("test"), [ToolCall("read", 1)], PROSE):
        first.check(reply)
    second = Guardrails.from_settings(json.loads(json.dumps(first.settings())))
    second.restore(json.loads(json.dumps(first.state())))
    assert second.settings() == first.settings()
    for reply in (PROSE, call("done"), call("edit", path="a"), call("edit", path="b")):
        assert second.check(reply).verdict == first.check(reply).verdict


def test_state_does_not_grow_with_calls():
    guardrails = build()
    guardrails.record([("edit", {"path": 0})])
    before = guardrails.state()
    guardrails.record([("edit", {"path": n}) for n in range(100)])
    assert guardrails.state() == before


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: build(max_retries=-1), "max_retries"),
        (lambda: build(required_steps=[1]), "required_steps"),
        (lambda: build(schemas=[]), "schemas"),
        (lambda: build(tool_prerequisites={"a": [{"tool": "b", "match": "k"}]}), "prerequisite of a"),
        (lambda: build().record([3]), "record takes"),
        (lambda: build().restore({"version": 2}), "version 2"),
        (lambda: build().restore({}), "retries"),
        (lambda: Guardrails.from_settings(build().settings(), colour=1), "colour"),
    ],
)
def test_bad_settings_name_their_cause(attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt()


def test_the_example_runs():
    command = [sys.executable, ROOT / "examples" / "guardrails_loop.py"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [line.split()[0] for line in lines] == [
        *("retry", "step_blocked", "tool_error", "execute", "execute", "execute", "finished")
    ]
