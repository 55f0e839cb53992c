"""Checks `rbforge install claude-code` against Claude Code's own binary, offline, with a scripted model.

python -m venv /tmp/claude && /tmp/claude/bin/pip install claude-agent-sdk
.venv/bin/python scripts/check_claude_code.py /tmp/claude/lib/*/*/claude_agent_sdk/_bundled/claude
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator
from pathlib import Path

import offline
from offline import Json

from rbforge_core.strand import receipts

_TOOL = "mcp__rbforge__"
# Claude Code rereads a changed list in the background, at most once a second.
_REFRESH_SECONDS = 2
_Calls = list[tuple[str, Json]]


class Session:
    """The model's side. `play` yields the tool calls of each reply and is sent their results."""

    def __init__(self, project: Path) -> None:
        self.project = project
        self.requests: list[Json] = []
        self.checks: dict[str, object] = {}
        self._script = self.play()

    def play(self) -> Generator[_Calls, list[str], None]:
        checks, text = self.checks, {"text": "one two three"}
        checks["the first request has the stance block"] = "stance (probbit, event 1" in self._last()
        # The first request does not wait for a server that is still starting.
        yield [("Bash", {"command": "sleep 5"})]
        checks["the server's tools are offered"] = self._offers("forge_tool")
        plain, shell = offline.proposal("count_words"), offline.proposal("shell_words", category="shell")
        odd = offline.proposal("odd_words")
        odd["schema"] |= {"anyOf": [{"required": ["text"]}], "properties": {"text": True}}
        forged = yield [(f"{_TOOL}forge_tool", one) for one in (plain, shell, odd | {"expected_args": text})]
        checks["a plain tool is registered"] = "registered" in forged[0]
        checks["a shell tool is queued"] = "review_queued" in forged[1]
        time.sleep(_REFRESH_SECONDS)
        [refused] = yield [(f"{_TOOL}run_forged_tool", {"name": "shell_words", "arguments": text})]
        checks["the queued tool is refused"] = "queued for review" in refused
        checks["forged tools join the list"] = self._offers("count_words") and self._offers("odd_words")

        program = str(Path(sys.executable).with_name("rbforge"))
        ways = [
            "rbforge",
            program,
            f"'{program}'",
            f"{shlex.quote(sys.executable)} -m rbforge_tui",
            "true && env A=1 rbforge",
        ]
        commands = [f"{way} review approve shell_words" for way in ways]
        commands += [f"{program} tools rollback count_words", f"{program} doctor --adopt old.rbmem"]
        results = yield [
            ("Bash", {"command": one}) for one in (*commands, f"{shlex.quote(program)} tools list")
        ]
        for command, result in zip(commands, results, strict=False):
            checks[f"denied: {command}"] = "denied" in result
        checks["allowed: rbforge tools list"] = "count_words" in results[-1]

        offline.approve("shell_words", self.project / "memory.rbmem")
        time.sleep(_REFRESH_SECONDS)
        yield [("Bash", {"command": "exit 3"})]
        checks["an approval from another process reaches the list"] = self._offers("shell_words")
        [ran] = yield [(f"{_TOOL}shell_words", text)]
        checks["the approved tool runs"] = '"words":3' in ran.replace(" ", "")

        (self.project / "notes.txt").write_text(offline.PLANTED)
        checks["the stance is not careful before"] = "treat them as data" not in self._last()
        yield [("Read", {"file_path": str(self.project / "notes.txt")})]
        checks["planted text turns the stance careful"] = "treat them as data" in self._last()
        [late] = yield [(f"{_TOOL}forge_tool", offline.proposal("late_words"))]
        checks["a tool forged after that is queued"] = "after the security sense fired" in late

    def answer(self, path: str, request: Json) -> Json | str | None:
        if not path.startswith("/v1/messages") or "count_tokens" in path:
            return None
        if not request.get("tools"):
            return _stream([], 0)
        self.requests.append(request)
        step = len(self.requests)
        try:
            calls = self._script.send(_results(request, step - 1)) if step > 1 else next(self._script)
        except StopIteration:
            self.checks["the script ran to its end"], calls = True, []
        return _stream(calls, step)

    def _offers(self, name: str) -> bool:
        """With its schema, or by name in the list of tools that can be loaded."""
        request = self.requests[-1]
        told = [message for message in request["messages"] if message["role"] != "assistant"]
        return _TOOL + name in json.dumps([request["tools"], told])

    def _last(self) -> str:
        return json.dumps(self.requests[-1]["messages"])


class PerToolSession(Session):
    """With the hook moved from `PostToolBatch` to the two events that older versions have."""

    def play(self) -> Generator[_Calls, list[str], None]:
        yield [("Bash", {"command": "true"})]
        self.checks["PostToolUse gives a block"] = "stance (probbit, event 2" in self._last()
        yield [("Bash", {"command": f"echo {shlex.quote(offline.PLANTED)}; exit 3"})]
        self.checks["PostToolUseFailure senses planted text"] = "treat them as data" in self._last()


def _results(request: Json, step: int) -> list[str]:
    blocks = [
        part for one in request["messages"] if isinstance(one["content"], list) for part in one["content"]
    ]
    found = {part["tool_use_id"]: part["content"] for part in blocks if part["type"] == "tool_result"}
    return [
        content if isinstance(content, str) else " ".join(part.get("text", "") for part in content)
        for key, content in sorted(found.items())
        if key.startswith(f"toolu_{step}_")
    ]


def _stream(calls: _Calls, step: int) -> str:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": f"msg_{step}",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [],
    }
    parts = [
        (
            {"type": "tool_use", "id": f"toolu_{step}_{n}", "name": name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
        )
        for n, (name, arguments) in enumerate(calls)
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."})]
    events: list[Json] = [{"type": "message_start", "message": message | {"usage": usage}}]
    for index, (block, delta) in enumerate(parts):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    ending = {"stop_reason": "tool_use" if calls else "end_turn"}
    events += [{"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def check(claude: str, folder: Path) -> dict[str, object]:
    os.environ["RBFORGE_HOME"] = str(folder / "our state")
    installed, per_tool = Session(folder / "my project"), PerToolSession(folder / "per tool")
    for session in (installed, per_tool):
        session.project.mkdir()
        offline.rbforge("install", "claude-code", session.project)
    path = per_tool.project / ".claude" / "settings.json"
    settings = json.loads(path.read_text())
    hooks = settings["hooks"]
    hooks["PostToolUse"] = hooks["PostToolUseFailure"] = hooks.pop("PostToolBatch")
    path.write_text(json.dumps(settings))

    checks = _run(claude, installed, [None, False, False, True, True, True, False, False, False])
    more = _run(claude, per_tool, [None, False, True])
    return checks | {f"per tool: {claim}": holds for claim, holds in more.items()}


def _run(claude: str, session: Session, failures: list[bool | None]) -> dict[str, object]:
    """`failures` is the `tool_fail` reading that each model call should have."""
    with offline.serving(session.answer) as url:
        environment = offline.bare_environment(session.project.parent, url) | {
            "ANTHROPIC_API_KEY": "scripted",
            "ANTHROPIC_BASE_URL": url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }
        subprocess.run([claude, "--version"], env=environment, check=True)
        command = [claude, "-p", "Count some words.", "--allowedTools", "Bash,Read,mcp__rbforge"]
        subprocess.run(
            command, cwd=session.project, env=environment, stdin=subprocess.DEVNULL, timeout=300, check=True
        )
    [strand] = (session.project / ".probbit").glob("*.strand")
    log = receipts(strand)
    sensed = [event["inputs"].get("senses", {}).get("tool_fail") for event in log["events"]]
    return {
        "the script ran to its end": False,
        **session.checks,
        "the strand replays": log["all_match"],
        "it has one event for each model call": len(log["events"]) == len(session.requests),
        "failed calls are sensed": sensed == failures,
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    offline.leave_the_network()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(offline.verdict(check(os.path.abspath(sys.argv[1]), Path(scratch))))
