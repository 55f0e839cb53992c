import json
import os
from copy import deepcopy
from pathlib import Path
from random import Random

import pytest

from RBForge import forge_tool, run_forged_tool
from rbforge_core.agent import DebugLog, ScriptedModel
from rbforge_core.base.visible import count_hidden
from rbforge_core.guardrails import ToolCall
from rbforge_core.traces import Player, StepFilter, WhatIf, printing, wording
from rbforge_core.workspace import Workspace
from tests.agent.driving import DONE
from tests.support import SAVED_FORMS, saved_as, shared
from tests.tools.making import proposal
from tests.traces.recording import Loop, append, forging_goal, goal, loop, opened, steps_of

ACTIONS = ["retry", "step_blocked", "execute", "tool_error", "execute", "execute"]


def told(trace):
    return [step.to_dict() | {"line": None} for step in steps_of(trace)]


def forge_rows(path="run.jsonl"):
    forge_tool(**proposal(), trace_path=path)
    run_forged_tool(name="measure", arguments={"text": "é"}, trace_path=path)


def test_a_guardrail_trace_gives_each_verdict_with_its_evidence():
    loop()
    trace = opened()
    steps, overview = steps_of(trace), trace.overview()
    assert [step.verdict.action for step in steps] == ACTIONS
    assert (overview.source, overview.state, overview.steps) == ("guardrail trace", "done", 6)
    assert steps[0].verdict.reply == {"text": "Let me think."}
    assert steps[0].verdict.counters["retries"].used == 1
    assert "search, lookup" in steps[1].verdict.nudge.content
    assert steps[2].verdict.repairs and steps[2].calls[0].arguments == {"query": "café"}
    assert (steps[2].steps_completed, steps[4].verdict.steps.done) == (("search",), ("search",))


def test_a_debug_log_tells_what_the_ledger_tells():
    goal_id = forging_goal(log="run.jsonl")
    in_file, in_ledger = opened(), opened(goal_id)
    assert told(in_file) == told(in_ledger)
    assert in_file.marks == in_ledger.marks
    assert in_file.points(goal_id) == in_ledger.points(goal_id) != []


def test_a_resumed_goal_says_where_in_the_ledger_and_in_its_log():
    goal_id, workspace = goal(["Hm."], log="run.jsonl"), Workspace()
    log = DebugLog("run.jsonl", workspace.path, goal_id, trusted=True)
    workspace.goals.run(goal_id, ScriptedModel([None, DONE], "other"), resume=True, observers=[log])
    assert told(opened()) == told(opened(goal_id))
    *_, ended, resumed = wording.facts(opened().step(0), wording.StepContext())
    assert (ended.label, wording.plain(resumed.words)) == ("ended", "after this step · model other")


@pytest.mark.parametrize(
    ("sent", "repairs"),
    [
        ('{"query": "x"}', ()),
        ('{"query": "x",}', ("trailing_comma",)),
        (json.dumps('{"query": "x"}'), ("decoded_arguments",)),
    ],
)
def test_arguments_as_the_chat_protocol_sends_them_are_no_rescue(sent, repairs):
    Loop().reply([ToolCall("search", sent)])
    step = opened().step(0)
    assert (step.verdict.repairs, "rescued" in step.to_dict()["marks"]) == (repairs, bool(repairs))


def test_a_log_of_several_goals_numbers_their_steps_through():
    first, second = goal(["Hm.", DONE], log="run.jsonl"), goal([DONE], "other", log="run.jsonl")
    found = [(step.number, step.conversation, step.turn) for step in steps_of(opened())]
    assert found == [(1, first, 1), (2, first, 2), (3, second, 1)]


def test_interleaved_conversations_keep_their_own_budgets_and_outcomes():
    one, other = Loop(), Loop()
    calls = one.guardrails.check('{"name": "search", "arguments": {}}').tool_calls
    other.play("pp")
    one.guardrails.record(calls)
    one.play("p")
    trace = opened()
    assert trace.step(0).calls[0].ok
    assert [step.verdict.counters["retries"].used for step in steps_of(trace)] == [0, 1, 2, 1]
    assert (trace.row_before(3), trace.overview().conversations) == (0, 2)


def test_a_forge_trace_has_a_step_for_each_stage():
    forge_rows()
    trace = opened()
    assert trace.overview().source == "forge trace"
    (tested,) = wording.facts(trace.step(2), wording.StepContext())
    assert wording.plain(tested.words) == f"tested · ok · {trace.step(2).payload['backend']}"
    assert [wording.verdict(step)[0] for step in steps_of(trace)][:4] == [
        "requested",
        "stored",
        "tested",
        "registered",
    ]


def test_upstreams_own_trace_has_no_bad_line():
    path = shared("data/rbmem/howto_trace.jsonl")
    trace = opened(path)
    assert (len(trace), trace.overview().bad_lines) == (len(path.read_text().splitlines()), 0)
    assert wording.subject(trace.step(0))[0] == "count_tracebacks"


@pytest.mark.parametrize("write", [loop, forge_rows, lambda: goal(["Hé.", DONE], log="run.jsonl")])
def test_each_saved_form_reads_alike(write, tmp_path):
    write()
    rows = map(json.loads, Path("run.jsonl").read_text().splitlines())
    # In UTF-16, U+010A and U+0A05 each hold the byte of a line feed.
    text = "".join(json.dumps(row | {"note": "Ċਅ"}, ensure_ascii=False) + "\n" for row in rows)
    expected = told(opened())
    for form in SAVED_FORMS:
        for name, saved in (("whole", text), ("no line end", text.rstrip("\n"))):
            path = saved_as(form, saved, tmp_path / f"{form} {name}.jsonl")
            assert told(opened(path)) == expected, (form, name)


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        (b'{"format": "rbforge-guardrails", "ver', "JSON"),
        (b'{"level": "info"}', "not part of a trace"),
        (b"\xff\xfe\xfd", "not UTF-8"),
        (b'{"format": "rbforge-guardrails", "version": 9}', "upgrade"),
        (b'{"format": "rbforge-agent", "version": 1}', "goal_id"),
        (b"[" * 100_000, "nest"),
        (b"[", "one object on each line"),
    ],
    ids=range(7),
)
def test_a_bad_line_is_a_row_of_its_own_and_takes_no_number(line, fault):
    writer = loop("pb")
    append(line + b"\n")
    writer.play("rula")
    trace = opened()
    assert [step.number for step in steps_of(trace)] == [1, 2, None, 3, 4, 5, 6]
    assert fault in trace.step(2).verdict.reason
    assert (trace.step(2).line, trace.row_of(3), trace.overview().bad_lines) == (4, 3, 1)


def test_line_ends_of_cr_alone_are_named():
    loop()
    Path("run.jsonl").write_bytes(Path("run.jsonl").read_bytes().replace(b"\n", b"\r"))
    assert "CR alone" in opened().step(0).verdict.reason


def test_a_line_past_the_limit_is_refused_by_name():
    loop("p")
    append(b'"' + b"x" * 9_000_000 + b'"\n')
    assert "8 MB" in opened().step(1).verdict.reason


@pytest.mark.parametrize("form", ["plain", "powershell"])
def test_a_file_that_grows_by_any_pieces_ends_as_one_read_whole(form):
    loop(path="whole.jsonl")
    data = SAVED_FORMS[form](Path("whole.jsonl").read_text())
    trace = opened()
    for start in [0, *range(1, len(data), 37)]:
        append(data[start : start + 37] if start else data[:1])
        trace.poll()
        trace.read_all()
    assert told(trace) == told(opened("whole.jsonl"))
    assert trace.file_change == ""


def test_truncation_removal_and_return_are_announced():
    loop()
    player = Player(opened())
    for change, upset, rows in (
        (lambda: os.truncate("run.jsonl", 0), "truncated", 0),
        (lambda: os.unlink("run.jsonl"), "removed", 0),
        (lambda: loop("pp"), "recreated", 2),
    ):
        change()
        assert player.poll()
        assert (player.trace.file_change, len(player.rows)) == (upset, rows)


def test_a_folder_or_a_pipe_is_a_problem_and_never_a_wait():
    os.mkdir("folder.jsonl")
    os.mkfifo("pipe.jsonl")
    assert opened("folder.jsonl").overview().problem
    assert opened("pipe.jsonl").overview().problem
    assert Workspace().traces.recent() == []


def test_the_listing_has_goals_and_traces_but_no_other_file():
    goal_id = goal([DONE])
    loop("p", "traces/a.jsonl")
    Path(".rx").mkdir()
    Path(".rx/config.toml").write_text('[cli_defaults]\ndebug_log = "out/{goal_id}.jsonl"\n')
    loop("ps", "out/b.jsonl")
    Path("data.jsonl").write_text('{"text": "no trace"}\n')
    found = {one.target: (one.state, one.steps) for one in Workspace().traces.recent()}
    assert found == {
        goal_id: ("done", 1),
        "traces/a.jsonl": ("unfinished", 1),
        "out/b.jsonl": ("unfinished", 2),
    }


def test_reading_creates_no_file(state_home):
    loop()
    traces = Workspace().traces
    traces.recent()
    traces.links(opened().step(2))
    assert (os.listdir(), os.listdir(state_home)) == (["run.jsonl"], [])


def places_in(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield (*path, key)
        if key not in ("schema", "schemas"):
            yield from places_in(item, (*path, key))


def test_no_value_of_any_shape_in_any_field_raises():
    forging_goal(log="goal.jsonl")
    loop(path="loop.jsonl")
    forge_rows("forge.jsonl")
    sources = [Path(f"{name}.jsonl").read_text().splitlines() for name in ("goal", "loop", "forge")]
    odd = [None, True, -1, 10**30, 1.5, "", "\x1b[8m\ud800\0", [], [[]], [None], {}, {"a": []}, [{"tool": 1}]]
    traces, random = Workspace().traces, Random(0)
    for _ in range(100):
        rows = list(map(json.loads, random.choice(sources)))
        for _ in range(6):
            *parents, key = random.choice(list(places_in(holder := random.choice(rows))))
            for parent in parents:
                holder = holder[parent]
            holder[key] = deepcopy(random.choice(odd))
        Path("odd.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        trace = opened("odd.jsonl")
        what_if, search = WhatIf(trace, {"max_retries": 0}), StepFilter(trace, "tool:m x")
        while what_if.work() or search.work():
            pass
        for row, step in enumerate(steps_of(trace)):
            context = wording.context_of(trace, row, step, what_if)
            assert not count_hidden(printing.sheet(step, context, traces.links(step), full=True))
            json.dumps(printing.as_json(step, context, ()))
        assert not count_hidden(printing.heading(trace) + printing.closing(trace, what_if))
