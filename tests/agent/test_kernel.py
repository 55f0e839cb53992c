import ast
import json
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbforge_core.agent import Reply, kernel, trace_entries
from rbforge_core.base.clipping import as_text, clip_json
from rbforge_core.guardrails import ToolCall, replay
from tests.agent.driving import DONE, drive, read, write

LIST = ("list_dir", {})


def test_a_goal_leaves_its_events_in_order():
    ran = drive(["thinking", write("a.txt"), DONE], stance=False)
    assert [[event.type for event in ran.events if event.iteration == step] for step in range(4)] == [
        ["goal", "start"],
        ["tools", "guardrail", "action"],
        ["guardrail", "action", "tool_output"],
        ["guardrail", "action", "tool_output", "termination"],
    ]
    assert ran.events == sorted(ran.events, key=lambda event: event.iteration)
    assert [event.id for event in ran.events] == list(range(1, 13))
    assert ran.payloads("action")[0] == {"message": "thinking"}
    assert ran.events[-1].payload == {"reason": "done", "iteration": 3, "details": "finished", "warnings": []}


@pytest.mark.parametrize(
    ("script", "reason", "steps", "words"),
    [
        (
            ["hm", ("nope", {}), write("a"), write("b"), "hm", write("c"), write("d"), DONE],
            "max_iterations",
            7,
            "after 7",
        ),
        ([LIST] * 5, "no_progress", 3, "same calls"),
        ([read("missing")] * 5, "no_progress", 3, "same calls"),
        (["a"] * 5, "fatal", 4, "max_retries"),
        ([("read_file", "{oops")] * 5, "fatal", 3, "max_tool_errors"),
        ([read(f"missing-{n}") for n in range(9)], "fatal", 6, "tool failures"),
        ([LIST], "fatal", 1, "no reply for step 2"),
        ([lambda _: 1 / 0], "fatal", 0, "ZeroDivisionError"),
        ([LIST, LIST, write("a"), LIST, LIST, ("done", {}), DONE], "done", 7, "finished"),
    ],
)
def test_each_way_to_stop(script, reason, steps, words):
    ran = drive(script, max_iterations=7)
    assert (ran.goal.status, ran.goal.reason, ran.goal.steps) == ("ended", reason, steps)
    assert words in ran.goal.details
    assert [event.type for event in ran.events].index("termination") == len(ran.events) - 1


def test_the_same_call_with_another_output_is_progress():
    batch = [write("log", mode="append"), read("log")]
    assert drive([batch] * 4 + [DONE]).goal.reason == "done"


def test_a_cancel_leaves_the_rest_of_a_batch_unrun():
    cancel = threading.Event()
    ran = drive(
        [[write("a"), write("b")], DONE],
        cancel=cancel,
        observers=[lambda event: event.type == "tool_output" and cancel.set()],
    )
    assert ran.goal.reason == "cancelled"
    assert Path("a").exists() and not Path("b").exists()
    assert "did not run" in ran.outputs[1]["error"]


def test_a_keyboard_interrupt_is_a_cancel():
    def interrupt(_):
        raise KeyboardInterrupt

    assert drive([interrupt]).goal.reason == "cancelled"


def test_nothing_runs_after_done():
    assert drive([[DONE, write("late")]]).goal.reason == "done"
    assert not Path("late").exists()


def test_a_failing_observer_warns_once_and_the_rest_go_on():
    seen = []
    ran = drive([LIST, DONE], observers=[lambda _: 1 / 0, seen.append])
    assert (ran.goal.reason, seen, len(ran.warnings)) == ("done", ran.events, 1)


def test_the_recorded_verdicts_replay_and_differ_under_other_settings():
    rescued = '<tool_call>{"name": "list_dir", "arguments": {}}</tool_call>'
    ran = drive([DONE, read("missing"), DONE, rescued, DONE], guardrails={"required_steps": ["list_dir"]})
    actions = ["step_blocked", "execute", "step_blocked", "execute", "execute"]
    assert [verdict["action"] for verdict in ran.payloads("guardrail")] == actions
    again = list(replay(trace_entries(ran.events)))
    assert [step.verdict["counters"] for step in again] == [v["counters"] for v in ran.payloads("guardrail")]
    assert not any(step.differs for step in again)
    other = replay(trace_entries(ran.events), rescue_enabled=False)
    assert next(step.recorded["step"] for step in other if step.differs) == 4


def test_a_long_history_is_cut_whole_steps_at_a_time_and_says_so():
    script = [[write(f"f{n}", "y" * 300), read(f"f{n}")] if n % 5 else "hm" for n in range(60)]
    ran = drive([*script, DONE], max_iterations=99, history_budget=5000, stance=False)
    assert ran.goal.reason == "done"
    assert max(len(json.dumps(request.messages[2:])) for request in ran.requests) < 7000
    last = ran.requests[-1].messages
    assert last[1]["content"].startswith("a goal") and "steps were cut" in last[1]["content"]
    assert "f59" in json.dumps(last[-3])
    assert len(ran.payloads("tools")) == 1


def test_one_huge_step_is_cut_too():
    huge = Reply("z" * 100_000, tuple(ToolCall(*write(f"f{n}", "y" * 100_000)) for n in range(4)))
    ran = drive([huge, DONE], history_budget=8000)
    sent = json.dumps(ran.requests[-1].messages[2:])
    assert len(sent) < 8000 and "characters cut" in sent
    assert Path("f3").stat().st_size == 100_000


_JSON = st.recursive(
    st.none() | st.integers() | st.builds(lambda text, n: text * n, st.text(max_size=4), st.integers(0, 900)),
    lambda inner: st.lists(inner, max_size=30) | st.dictionaries(st.text(), inner, max_size=9),
    max_leaves=30,
)


@settings(max_examples=60)
@given(_JSON, st.integers(300, 3000))
def test_clipped_json_fits_and_is_marked(value, budget):
    whole = {"value": value}
    clipped = clip_json(whole, budget)
    assert len(as_text(clipped)) <= budget
    assert clipped is whole or "cut" in as_text(clipped)


def test_a_long_result_keeps_its_short_fields_and_its_end():
    clipped = clip_json({"stdout": "a" * 99_999 + "END", "stderr": "oops", "code": 3}, 1000)
    assert (clipped["code"], clipped["stderr"], clipped["stdout"][-3:]) == (3, "oops", "END")


def test_the_kernel_imports_nothing_that_touches_the_world():
    tree = ast.parse(Path(kernel.__file__).read_text())
    assert not any(isinstance(node, ast.Import) for node in ast.walk(tree))
    modules = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    outside = {name for name in modules if not name.startswith("rbforge_core.")}
    assert outside <= {"collections.abc", "dataclasses", "threading", "time"}
    assert not [
        name for name in modules if any(word in name for word in ("ledger", "sandbox", "agent.tools"))
    ]
