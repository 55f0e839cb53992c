"""Checks `rbforge install claude-code` against Claude Code's own binary, offline, with a scripted model.

python -m venv /tmp/claude && /tmp/claude/bin/pip install claude-agent-sdk
.venv/bin/python scripts/check_claude_code.py /tmp/claude/lib/*/*/claude_agent_sdk/_bundled/claude
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from pathlib import Path

import offline
from offline import Json

from rbforge_core.conversations.records import CallSummary
from rbforge_core.strand import receipts
from rbforge_core.workspace import Workspace

_TOOL = "mcp__rbforge__"
# Claude Code rereads a changed list in the background, at most once a second.
_REFRESH_SECONDS = 2
_Calls = list[tuple[str, Json]]


class Session:
    """The model's side. `play` yields the tool calls of each reply and is sent their results."""

    def __init__(self, project: Path) -> None:
        self.project = project
        self.workspace = Workspace(project / "memory.rbmem")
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
        commands += [f"{program} conversations resume any", f"sh -c '{program} review allow any'"]
        words = "echo 'rbforge: mend review' 'about rbforge review approve'"
        results = yield [
            ("Bash", {"command": one}) for one in (*commands, words, f"{shlex.quote(program)} tools list")
        ]
        checks["allowed: the same words as text"] = results[-2].startswith("rbforge: mend")
        for command, result in zip(commands, results, strict=False):
            checks[f"denied: {command}"] = "denied" in result
        checks["allowed: rbforge tools list"] = "count_words" in results[-1]

        offline.approve("shell_words", self.project / "memory.rbmem")
        time.sleep(_REFRESH_SECONDS)
        yield [("Bash", {"command": "exit 3"})]
        checks["an approval from another process reaches the list"] = self._offers("shell_words")
        [ran] = yield [(f"{_TOOL}shell_words", text)]
        checks["the approved tool runs"] = '"words":3' in ran.replace(" ", "")
        conversations = self.workspace.conversations.recent()
        checks["its call is listed once, with its run"] = len(conversations) == 1 and self.calls()[-1].run_id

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

    def calls(self) -> list[CallSummary]:
        conversations = self.workspace.conversations
        [main] = (one for one in conversations.recent() if not one.parent_id)
        return conversations.calls(main.conversation_id, 1, main.calls)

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


class SteeredSession(Session):
    """A person watches, pauses, denies, allows and stops, with the commands."""

    def play(self) -> Generator[_Calls, list[str], None]:
        checks, page = self.checks, self.project / "page.txt"
        yield [("Bash", {"command": "echo Error: none"}), ("Read", {"file_path": str(page)})]
        outcomes = {call.tool: call.outcome for call in self.calls()}
        checks["failure comes from the host's fields"] = outcomes == {"Bash": "ok", "Read": "failed"}
        page.write_text(offline.PLANTED)
        yield [("Read", {"file_path": str(page)})]
        [listed] = json.loads(self._person("conversations", "list", "--format", "json"))
        session = listed["conversation_id"]
        checks["a planted page raises the alert"] = "previous instructions" in listed["alert"]["text"]

        task = {"description": "help", "prompt": "Go.", "subagent_type": "general-purpose"}
        yield [("Agent", task | {"run_in_background": False})]
        yield [("Bash", {"command": "exit 3"})]
        yield []
        [helper] = (one for one in self.workspace.conversations.recent() if one.parent_id == session)
        checks["a subagent is told apart"] = str(helper.last_call).startswith("Bash exit 3  failed")

        self._person("conversations", "pause", session)
        self._once_held(lambda call_id: self._person("review", "deny", call_id, "--reason", "not on Fridays"))
        [told] = yield [("Bash", {"command": "touch denied"})]
        checks["a denial's reason reaches the model"] = "not on Fridays" in told
        self._once_held(lambda call_id: self._person("review", "allow", call_id))
        yield [("Bash", {"command": "touch allowed"})]
        self._once_held(lambda _call_id: self._kill_hook())
        yield [("Bash", {"command": "touch killed"})]
        self._person("conversations", "stop", session)
        [told] = yield [("Bash", {"command": "touch stopped"})]
        checks["the model is told of the stop"] = "a person stopped" in told
        self._person("conversations", "resume", session)
        yield [("Bash", {"command": "touch resumed"})]
        for name in ("denied", "allowed", "killed", "stopped", "resumed"):
            runs = name in ("allowed", "resumed")
            checks[f"the {name} call {'runs' if runs else 'does not run'}"] = (
                self.project / name
            ).exists() == runs

    def _person(self, *words: str) -> str:
        return offline.rbforge(*words, "--memory", self.workspace.path)

    def _once_held(self, act: Callable[[str], object]) -> None:
        def wait() -> None:
            while not (held := self.workspace.held_calls.ids()):
                time.sleep(0.05)
            act(held[0])

        threading.Thread(target=wait, daemon=True).start()

    def _kill_hook(self) -> None:
        """The hook is found by the lock that it holds in this check's own state folder."""
        locks = str(self.workspace.registry.ledger.path.with_name("waiters"))
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                holds_lock = any(os.readlink(link).startswith(locks) for link in (process / "fd").iterdir())
                if holds_lock and int(process.name) != os.getpid():
                    os.kill(int(process.name), signal.SIGKILL)


def _results(request: Json, step: int) -> list[str]:
    blocks = [
        part for one in request["messages"] if isinstance(one["content"], list) for part in one["content"]
    ]
    found = {part["tool_use_id"]: part["content"] for part in blocks if part["type"] == "tool_result"}
    return [
        content if isinstance(content, str) else " ".join(part.get("text", "") for part in content)
        for key, content in sorted(found.items(), key=lambda item: int(item[0].rpartition("_")[2]))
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
    steered = SteeredSession(folder / "steered")
    for session in (installed, per_tool, steered):
        session.project.mkdir()
        offline.rbforge("install", "claude-code", session.project)
    path = per_tool.project / ".claude" / "settings.json"
    settings = json.loads(path.read_text())
    hooks = settings["hooks"]
    hooks["PostToolUse"] = hooks["PostToolUseFailure"] = hooks.pop("PostToolBatch")
    path.write_text(json.dumps(settings))

    checks = _run(claude, installed, [None, False, False, True, True, True, False, False, False])
    more = _run(claude, per_tool, [None, False, True])
    watched = _run(claude, steered, [None, True, False, True, False, True, False, True, True, False])
    checks |= {f"steered: {claim}": holds for claim, holds in watched.items()}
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
        command = [claude, "-p", "Count some words.", "--allowedTools", "Agent,Bash,Read,mcp__rbforge"]
        subprocess.run(
            command, cwd=session.project, env=environment, stdin=subprocess.DEVNULL, timeout=300, check=True
        )
    [strand] = (session.project / ".probbit").glob("*.strand")
    log = receipts(strand)
    subagents = sum(bool(one.parent_id) for one in session.workspace.conversations.recent())
    sensed = [event["inputs"].get("senses", {}).get("tool_fail") for event in log["events"]]
    return {
        "the script ran to its end": False,
        **session.checks,
        "the strand replays": log["all_match"],
        # A subagent's first model call follows no event.
        "it has one event for each model call": len(log["events"]) + subagents == len(session.requests),
        "failed calls are sensed": sensed == failures,
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    offline.leave_the_network()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(offline.verdict(check(os.path.abspath(sys.argv[1]), Path(scratch))))
