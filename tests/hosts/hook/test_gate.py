import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from rbforge_core import strand
from rbforge_core.hosts.deciding_commands import deciding_command
from rbforge_core.workspace import Workspace
from tests.conversations.steering import REASON, calls, meanwhile, next_held, outcomes, steer
from tests.hosts.hook.calling import PLANTED, event, hook
from tests.hosts.install.running import install

SETTINGS = Path(".claude/settings.json")


def call(key, command="make clean"):
    return {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": key}


def reason(printed):
    answer = json.loads(printed)["hookSpecificOutput"]
    assert (answer["hookEventName"], answer["permissionDecision"]) == ("PreToolUse", "deny")
    return answer["permissionDecisionReason"]


def test_a_call_is_listed_held_and_denied_with_the_persons_reason():
    done = hook(event("PreToolUse", **call("t1")))
    assert (done.stdout, done.stderr, outcomes()) == ("", "", ["running"])
    steer("pause")
    with meanwhile(hook, event("PreToolUse", **call("t2"))) as denied:
        Workspace().held_calls.deny(next_held().call_id, REASON)
    assert REASON in reason(denied.result().stdout)
    results = [call("t1") | {"tool_response": PLANTED}, call("t2") | {"tool_response": REASON}]
    hook(event("PostToolBatch", tool_calls=results))
    seen = [(one.outcome, one.event, bool(one.alert)) for one in calls()]
    assert seen == [("ok", 1, True), ("denied", 1, False)]


def test_failure_comes_from_the_transcript_and_a_subagent_is_told_apart():
    transcript = Path("s1/subagents/agent-a7.jsonl")
    transcript.parent.mkdir(parents=True)
    blocks = [{"type": "tool_result", "tool_use_id": key, "is_error": key == "t2"} for key in ("t1", "t2")]
    transcript.write_text("".join(json.dumps({"message": {"content": [block]}}) + "\n" for block in blocks))
    results = [call("t1") | {"tool_response": "Error: none found"}, call("t2") | {"tool_response": "gone"}]
    fields = {"agent_id": "a7", "agent_type": "Explore", "transcript_path": os.path.abspath("s1.jsonl")}
    hook(event("PostToolBatch", tool_calls=results, **fields))
    conversations = Workspace().conversations
    assert [one.outcome for one in conversations.calls("s1.a7", 1, 9)] == ["ok", "failed"]
    assert conversations.get("s1.a7")[2:4] == ("Explore", "s1") and conversations.get("s1").calls == 0


def test_a_failure_is_known_without_a_transcript_and_is_counted_once():
    install("claude-code")
    [installed] = json.loads(SETTINGS.read_text())["hooks"]["PostToolUseFailure"][0]["hooks"]
    sent = event("PostToolUseFailure", error="Exit code 2", **call("t1"))
    assert subprocess.check_output(installed["command"], shell=True, input=sent, text=True) == ""
    responses = {"t1": "Exit code 2", "t2": "Error: none found", "t3": {"stdout": "", "interrupted": True}}
    results = [call(key) | {"tool_response": response} for key, response in responses.items()]
    hook(event("PostToolBatch", tool_calls=results[:2]))
    hook(event("PostToolBatch", tool_calls=results[2:]))
    assert [(one.outcome, one.event) for one in calls()] == [("failed", 1), ("ok", 1), ("failed", 2)]
    assert strand.receipts(".probbit/s1.strand")["events"][0]["inputs"]["senses"]["tool_fail"]


def test_a_held_call_never_runs_because_its_hook_timed_out_or_was_killed():
    install("claude-code")
    hook(event())
    steer("pause")
    settings = json.loads(SETTINGS.read_text())
    [installed] = settings["hooks"]["PreToolUse"][0]["hooks"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(installed["command"], shell=True, **pipes) as shell:
        shell.stdin.write(event("PreToolUse", **call("t1")))
        shell.stdin.close()
        next_held()
        os.kill(int(subprocess.check_output(["pgrep", "-P", str(shell.pid)])), signal.SIGKILL)
    assert shell.returncode == 2 and not Workspace().held_calls.ids()
    installed["timeout"] = 1
    SETTINGS.write_text(json.dumps(settings))
    assert "nobody allowed it" in reason(hook(event("PreToolUse", **call("t2"))).stdout)


def test_a_call_that_cannot_be_read_or_that_decides_is_denied():
    assert "cannot be read" in reason(hook(event("PreToolUse")[:-1] + ', "x": ' + "[" * 100_000).stdout)
    assert "agent_id must be a string" in reason(hook(event("PreToolUse", agent_id=7)).stdout)
    for tool in ("Bash", "Monitor"):
        deciding = call("t", "uvx rbforge review allow 1") | {"tool_name": tool}
        assert "only a person" in reason(hook(event("PreToolUse", **deciding)).stdout)


@pytest.mark.parametrize(
    "line",
    [
        "rbforge conversations resume s1",
        "cd x&&'/my tools/rbforge' review allow 3",
        "ls\nenv A=1 uv run python -m rbforge_tui packages trust left-pad",
        "bash -lc 'rbforge secrets set KEY'",
        "echo $(rbforge run tidy --rehearse)",
        "rbforge \\\n  runs undo 4",
    ],
)
def test_a_deciding_command_is_found(line):
    assert deciding_command(line)


@pytest.mark.parametrize(
    "line",
    [
        "git commit -m 'rbforge: mend review'",
        'gh pr create --body "Explain rbforge review approve NAME"',
        "cat > notes.md <<'EOF'\nrbforge review approve tidy\nEOF",
        "grep -c 'rbforge review approve' docs/*.md",
        "rbforge tools list; echo review it's done",
    ],
)
def test_the_same_words_as_text_are_not(line):
    assert not deciding_command(line)
