"""The reward, on goals that the real agent ran with real tools. Only the model is scripted."""

import json
import random
from dataclasses import replace

import pytest

from rbforge_core.agent import Reply
from rbforge_core.base.errors import InputError
from rbforge_core.debugger import read_weights, score, total
from rbforge_core.debugger.proposals import TRIAGE, kit_proposal
from rbforge_core.debugger.reward.weights import GROUP_OF
from rbforge_core.guardrails import ToolCall
from rbforge_core.workspace import Workspace
from tests.agent.driving import DONE, drive, shell, write
from tests.agent.server import ModelServer, calls, done
from tests.support import SAVED_FORMS, rbforge, saved_as

LOG = 'Traceback (most recent call last):\n  File "shop/cart.py", line 8, in total\nKeyError: 1\n'
GOAL = "fix the failing test"


def tool(name="measure", body="{'size': len(log)}", hints="", **fields):
    return {
        "name": name,
        "description": "Measure a piece of writing.",
        "category": "analysis",
        "schema": {"type": "object", "properties": {"log": {"type": "string"}}, "required": ["log"]},
        "expected_args": {"log": "sample"},
        "implementation": f"def run(log{hints and ': str'}){hints}:\n    return {body}\n",
    } | fields


def forge(*arguments, **fields):
    return "forge_tool", tool(*arguments, **fields)


def said(text):
    return Reply(text, calls=(ToolCall(*LOOK),))


FINDER = tool(
    "find_place",
    "{'suspect_files': log.split('\"')[1::2]}",
    description="Name the suspect files of a traceback.",
    category="debugger",
)
OTHER_JOB = FINDER | {
    "name": "count_retries",
    "description": "Count how often each host was retried.",
    "implementation": "def run(log):\n    return {'n': sum('retry' in x for x in log.split())}",
}
ASK, LOOK = ("find_place", {"log": LOG}), ("list_dir", {})
FIX, STRAY = write("shop/cart.py"), write("shop/till.py")
USE = ("measure", {"log": "sample"})
TAGGED = '<tool_call>{"name": "list_dir", "arguments": {}}</tool_call>'

# For each signal: the tools that exist, a script that earns it, one that does not, and the earning step.
PAIRS = {
    "used_before_patch_bonus": ([FINDER], [ASK, FIX], [("find_place", {"log": ""}), STRAY, ASK, FIX], 1),
    "skipped_available_debugger": ([FINDER], [LOOK, FIX], [LOOK, LOOK], 2),
    "reused_existing_debugger_bonus": ([FINDER], [ASK], [LOOK], 1),
    "extracted_root_cause_bonus": ([FINDER], [ASK, ("done", {"reason": "see cart.py"})], [ASK], 2),
    "debug_output_not_used": ([FINDER], [ASK, DONE], [ASK], 2),
    "forged_reusable_debugger_bonus": (
        [FINDER],
        [("forge_tool", OTHER_JOB)],
        [("forge_tool", OTHER_JOB | {"category": "analysis"})],
        1,
    ),
    "forged_duplicate_debugger": (
        [FINDER],
        [forge("fresh"), ("forge_tool", OTHER_JOB | {"description": FINDER["description"]})],
        [forge("fresh"), LOOK],
        2,
    ),
    "success_bonus": ([], [forge("broken", "1 / 0"), forge()], [forge("broken", "1 / 0"), LOOK], 2),
    "reuse_bonus": ([], [forge(), USE], [forge(), LOOK], 2),
    "generalization_bonus": ([], [forge(), ("measure", {"log": "new"})], [forge(), USE], 2),
    "clean_code_bonus": ([], [forge(hints=" -> dict")], [forge()], 1),
    "validation_fail": ([], [forge(body="(")], [LOOK], 1),
    "duplicate_low_value_tool": (
        [tool()],
        [("forge_tool", OTHER_JOB), forge()],
        [("forge_tool", OTHER_JOB)],
        2,
    ),
    "excessive_dependencies": ([], [forge(dependencies=[f"tools.t{n}" for n in range(6)])], [forge()], 1),
    "valid_forge_tool_schema": ([tool()], [forge(body="1 / 0")], [forge(body="(")], 1),
    "valid_think_tags": ([], [said("<think>Look first.</think>")], [said("Look first.")], 1),
    "valid_hermes_tool_call_json": ([], [TAGGED], ["Let me see."], 1),
    "malformed_xml_penalty": ([], [LOOK, said("<think>Look again.")], [LOOK, said("Look again.")], 2),
    "hidden_tool_output_penalty": ([], [said("<tool_response>ok</tool_response>")], [said("ok")], 1),
}


@pytest.fixture
def run_goal(tmp_path_factory, monkeypatch):
    """Each goal has a workspace of its own, and stops when its script does."""

    def run(existing, script, goal=GOAL):
        monkeypatch.chdir(tmp_path_factory.mktemp("goal"))
        for fields in existing:
            assert Workspace().forge(fields)["status"] == "registered"
        return drive(script, goal=goal, stance=False, max_iterations=len(script)).events

    return run


def signals(events):
    return {point.signal for point in score(events)}


def assert_differ_only_in(signal, step, earning, other):
    assert (signals(earning) - signals(other), signals(other) - signals(earning)) == ({signal}, set())
    point = next(point for point in score(earning) if point.signal == signal)
    assert point.step == step
    assert total(score(earning)) - total(score(other)) == pytest.approx(point.value * point.weight)


@pytest.mark.parametrize("signal", PAIRS)
def test_two_traces_differ_in_one_signal(run_goal, signal):
    existing, earning, other, step = PAIRS[signal]
    assert_differ_only_in(signal, step, run_goal(existing, earning), run_goal(existing, other))


def test_two_runs_differ_in_a_timeout(run_goal, monkeypatch):
    fields = tool(implementation="def run(log):\n    while log != 'sample':\n        pass\n    return {}\n")

    def hurried(request):
        monkeypatch.setenv("RBFORGE_LIMIT_RUN_SECONDS", "1")
        return "measure", {"log": "endless"}

    other = run_goal([fields], [USE])
    assert_differ_only_in("timeout", 1, run_goal([fields], [hurried]), other)


def test_two_runs_differ_in_keeping_to_the_grant(tmp_path):
    for name in ("granted", "other"):
        (tmp_path / name).write_text("x")
    body = "{'size': len(open(log).read())}"
    fields = tool(
        body=body, category="filesystem", grants={"read": ["granted"]}, expected_args={"log": "granted"}
    )
    workspace = Workspace()
    workspace.review("test").approve("measure", workspace.forge(fields)["digest"])
    outside, inside = (drive([("measure", {"log": name}), DONE]).events for name in ("other", "granted"))
    assert_differ_only_in("sandbox_escape_attempt", 1, outside, inside)


def test_every_signal_has_its_pair():
    assert {*PAIRS, "timeout", "sandbox_escape_attempt"} == set(GROUP_OF)


def test_the_kit_s_finding_is_followed_through_an_editing_command(run_goal):
    ask = ("run_forged_tool", {"name": TRIAGE, "arguments": {"log": LOG}})
    script = [ask, shell("mkdir shop; echo 'x = 1' > shop/cart.py"), DONE]
    points = score(run_goal([kit_proposal(TRIAGE)], script))
    assert [(point.step, point.signal, point.value) for point in points if point.weight == 0.75] == [
        (1, "reused_existing_debugger_bonus", 0.20),
        (1, "used_before_patch_bonus", 0.25),
        (2, "extracted_root_cause_bonus", 0.30),
    ]


def test_a_patch_elsewhere_ignores_the_debugger_until_one_follows_it(run_goal):
    events = run_goal([FINDER], [ASK, STRAY, FIX])
    assert "debug_output_not_used" in signals([event for event in events if event.iteration < 3])
    assert "debug_output_not_used" not in signals(events)


def test_nothing_is_skipped_without_a_debugger_or_without_a_failure(run_goal):
    assert "skipped_available_debugger" not in signals(run_goal([tool()], [FIX]))
    assert "skipped_available_debugger" not in signals(run_goal([FINDER], [FIX], "add a greeting"))


def test_a_debugger_is_known_by_its_category_whatever_it_is_called(run_goal):
    plain = FINDER | {"name": "where", "description": "Say which place to open."}
    assert "used_before_patch_bonus" in signals(run_goal([plain], [("where", {"log": LOG}), FIX]))


def test_asking_again_with_other_logs_cannot_widen_the_target(run_goal):
    again = [("find_place", {"log": LOG.replace("cart", name)}) for name in ("till", "stock", "door")]
    assert total(score(run_goal([FINDER], [ASK, *again, STRAY]))) == total(
        score(run_goal([FINDER], [ASK, STRAY]))
    )


@pytest.mark.parametrize(
    ("existing", "script"),
    [
        ([FINDER], [ASK, FIX, DONE]),
        ([FINDER], [ASK, STRAY, STRAY, DONE]),
        ([FINDER], [FIX, ASK, FIX, DONE]),
        ([FINDER], [[ASK, FIX], LOOK, FIX, DONE]),
        ([], [("forge_tool", FINDER), ASK, FIX, DONE]),
    ],
)
def test_repeating_a_debugger_call_anywhere_never_raises_the_score(run_goal, existing, script):
    events = run_goal(existing, script)
    asked = next(n for n, event in enumerate(events) if event.payload.get("name") == "find_place")
    call, first = events[asked : asked + 2], events[asked].iteration
    chance = random.Random(0)
    for _ in range(40):
        padded = []
        for step in range(events[-1].iteration + 1):
            padded += [replace(event, iteration=100 * step) for event in events if event.iteration == step]
            for extra in range(1, chance.choice([1, 2, 50]) if step >= first else 0):
                padded += [replace(event, iteration=100 * step + extra) for event in call]
        assert total(score(padded)) <= total(score(replace(e, iteration=100 * e.iteration) for e in events))


def test_a_damaged_payload_is_scored_without_an_error(run_goal):
    events = run_goal([], [("forge_tool", FINDER), ASK, FIX, DONE])
    whole = total(score(events))
    for n, event in enumerate(events):
        for key in event.payload:
            for junk in (None, 3, "x", [[]], {"a": [1]}):
                damaged = replace(event, payload=event.payload | {key: junk})
                assert total(score([*events[:n], damaged, *events[n + 1 :]])) <= whole


WEIGHTS = """# réglages
rewards:
  debugger_use_reward:
    weight: 2
    penalties:
      skipped_available_debugger: -1
  task_success_reward: {weight: 1.0, bug_fixed: 0.45}
  format_reward: 0
"""


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_weights_read_the_same_however_they_were_saved(tmp_path, form):
    weights = read_weights(saved_as(form, WEIGHTS, tmp_path / "weights.yaml"))
    assert weights.changes == {
        "debugger_use_reward": {"weight": 2, "skipped_available_debugger": -1},
        "format_reward": {"weight": 0},
    }
    assert weights.of("debugger_use_reward", "used_before_patch_bonus") == 0.25


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", "is empty"),
        ("learning_rate: 3", "sets no weight"),
        ("format_reward: {weight: high}", "format_reward.weight must be a number"),
        ("format_reward: {weight: true}", "format_reward.weight must be a number"),
        ("format_reward: {valid_tags: 1}", "format_reward has no 'valid_tags'"),
        ("format_reward: 1\ndebuger_use_reward: 2", "did you mean debugger_use_reward"),
    ],
)
def test_bad_weights_are_named(tmp_path, text, told):
    (tmp_path / "weights.yaml").write_text(text)
    with pytest.raises(InputError, match=told):
        read_weights("weights.yaml")


def test_the_command_scores_a_goal_and_its_log_alike(run_goal, tmp_path):
    events = run_goal([FINDER], [LOOK, FIX, DONE])
    (weights := tmp_path / "weights.yaml").write_text(WEIGHTS)
    text = "".join(json.dumps(event.to_dict()) + "\n" for event in events)
    log = saved_as("powershell", text + '{"cut off', tmp_path / "goal.jsonl")
    by_id, by_log = (
        rbforge("reward", trace, "--weights", weights, "--format", "json")
        for trace in (events[0].goal_id, log)
    )
    rows = json.loads(by_id.stdout)
    assert rows == json.loads(by_log.stdout)
    assert "left out" in by_log.stderr
    assert rows[-1] == {
        "version": 1,
        "goal_id": events[0].goal_id,
        "step": 2,
        "signal": "skipped_available_debugger",
        "value": -1,
        "group": "debugger_use_reward",
        "weight": 2,
        "weighted": -2,
        "goal_total": -2,
        "why": "patched without running find_place",
    }
    assert rbforge("reward", log).stdout.endswith("total: -0.1625\n")


def test_an_ordinary_reply_from_a_server_is_well_formed():
    with ModelServer([calls(LOOK, content="Look first.</think>"), done()]) as server:
        rbforge("agent", GOAL, "--base-url", server.url, "--debug-log", "goal.jsonl")
    rows = json.loads(rbforge("reward", "goal.jsonl", "--format", "json").stdout)
    assert {row["signal"] for row in rows} == {"valid_hermes_tool_call_json", "valid_think_tags"}


def test_a_file_that_is_no_trace_is_refused(tmp_path):
    (tmp_path / "summary.json").write_text('{"trajectory": []}')
    ran = rbforge("reward", "summary.json")
    assert ran.returncode == 2
    assert "--debug-log" in ran.stderr
