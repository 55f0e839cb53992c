"""Writing traces, reading them back and replaying them."""

import json
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rbforge_core.base.errors import InputError
from rbforge_core.guardrails import Guardrails, TextResponse, ToolCall, read_trace, replay
from tests.support import SAVED_FORMS, saved_as

TRACE = Path("logs/run.jsonl")


def converse(trace=TRACE):
    guardrails = Guardrails(["find", "done"], "done", ["find"], trace=trace, retry_nudge=str.upper)
    guardrails.restore(guardrails.state())
    guardrails.check(TextResponse("Voilà \ud800."))
    guardrails.check([ToolCall("done", {})], cut_off=True)
    guardrails.record(guardrails.check(TextResponse('find[ARGS]{"q": 1}')).tool_calls)
    guardrails.set_tools(["find", "new", "done"])
    guardrails.set_tools(["find", "new", "done"])
    return guardrails.record(guardrails.check([ToolCall("new", {}), ToolCall("done", "{}")]).tool_calls)


def entries(path=TRACE):
    return [entry for _, entry in read_trace(path)]


def test_a_trace_holds_the_whole_conversation():
    converse()
    trace = entries()
    kinds = ["settings", "state", "check", "check", "check", "record", "tools", "check", "record"]
    assert [(entry["seq"], entry["type"]) for entry in trace] == list(enumerate(kinds, 1))
    assert trace[2]["reply"] == {"text": "Voilà \ud800."}
    assert trace[4]["calls"] == [{"tool": "find", "args": {"q": 1}}]
    assert trace[3]["counters"]["retries"] == {"used": 2, "limit": 3}
    assert (trace[7]["steps"], trace[8]["done"]) == ({"done": ["find"], "pending": []}, True)


def test_the_same_settings_replay_the_same():
    converse()
    before = TRACE.read_bytes()
    assert [step.differs for step in replay(entries())] == [False] * 4
    assert TRACE.read_bytes() == before


def test_what_if_marks_the_first_difference():
    converse()
    steps = list(replay(entries(), rescue_enabled=False))
    assert [(step.verdict["action"], step.differs, step.hypothetical) for step in steps] == [
        ("retry", False, False),
        ("retry", False, False),
        ("retry", True, False),
        ("step_blocked", True, True),
    ]


def test_a_trace_cannot_choose_a_file_to_write():
    converse()
    trace = entries()
    trace[0]["settings"]["trace"] = "planted.jsonl"
    list(replay(trace))
    assert not Path("planted.jsonl").exists()


def test_a_damaged_entry_is_refused_plainly():
    converse()
    trace = entries()
    for index, key in (
        (0, "type"),
        (0, "settings"),
        (2, "reply"),
        (5, "calls"),
        (6, "tool_names"),
        (1, "state"),
    ):
        with pytest.raises(InputError):
            list(replay([*trace[:index], {**trace[index], key: 7}, *trace[index + 1 :]]))


def test_conversations_share_a_file():
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(converse, [TRACE] * 12))
    sequences = {}
    for entry in entries():
        sequences.setdefault(entry["conversation"], []).append(entry["seq"])
    assert list(sequences.values()) == [list(range(1, 10))] * 12


def test_torn_and_foreign_lines_cost_only_themselves():
    TRACE.parent.mkdir()
    TRACE.write_text('[1]\n{"format": "rbforge-guardrails", "version": 2}\n{"format": "rbf')
    converse()
    assert [isinstance(entry, InputError) for entry in entries()] == [True] * 3 + [False] * 9


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms(form, tmp_path):
    converse()
    assert entries(saved_as(form, TRACE.read_text(), tmp_path / "t.jsonl")) == entries()


def test_a_failing_write_warns_once_and_breaks_nothing(tmp_path):
    with pytest.warns(RuntimeWarning, match="cannot write the trace") as caught:
        assert converse(tmp_path)
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert converse(tmp_path)


def test_a_long_entry_is_clipped_to_stay_readable(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_LOG_LINE", "4KB")
    guardrails = Guardrails(["find"], "find", trace=TRACE)
    guardrails.record(guardrails.check("find[ARGS]" + json.dumps({"q": "x" * 5000})).tool_calls)
    assert [entry.get("clipped") for entry in entries()] == [None, True, True]
    assert [(step.verdict["action"], step.differs) for step in replay(entries())] == [("execute", False)]
