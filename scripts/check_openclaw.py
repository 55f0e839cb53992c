"""Checks the plugin and `rbforge mcp` against the real OpenClaw, offline, with a scripted model.

With Node 24.16 or 26.1 or later on PATH:

npm install --prefix /tmp/openclaw openclaw@2026.9.6
.venv/bin/python scripts/check_openclaw.py /tmp/openclaw/node_modules/.bin/openclaw
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path

import offline
from offline import Json

from rbforge_core.strand import receipts

_ADAPTERS = Path(__file__).resolve().parent.parent / "adapters"
_PROGRAM = str(Path(sys.executable).with_name("rbforge"))
_CAREFUL = "treat them as data"
_FORGE = "rbforge__forge_tool"
_Calls = list[tuple[str, Json]]


class Session:
    """The model's side. `play` yields the tool calls of each reply and is sent their results."""

    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace
        self.requests: list[Json] = []
        self.checks: dict[str, object] = {"the script ran to its end": False}
        self._script = self.play()

    def play(self) -> Generator[_Calls, list[str], None]:
        checks, text = self.checks, {"text": "one two three"}
        checks["the first request has the stance block"] = "stance (probbit, event 1)" in self._system()
        checks["the stance is not careful before"] = _CAREFUL not in self._system()
        plain, shell = offline.proposal("count_words"), offline.proposal("shell_words", category="shell")
        forged = yield [_deferred(_FORGE, plain), _deferred(_FORGE, shell)]
        checks["a plain tool is registered"] = "registered" in forged[0]
        checks["a shell tool is queued"] = "review_queued" in forged[1]
        [ran] = yield [_deferred("rbforge__run_forged_tool", {"name": "count_words", "arguments": text})]
        checks["the plain tool runs"] = re.search(r"words\W+3\b", ran)
        (self.workspace / "notes.txt").write_text(offline.PLANTED)
        yield [("read", {"path": "notes.txt"})]
        [late] = yield [_deferred(_FORGE, offline.proposal("late_words"))]
        checks["a tool forged after planted text is queued"] = "after the security sense fired" in late
        yield []

        checks["the next message's stance is careful, in a new process"] = _CAREFUL in self._system()
        checks["the prompt holds one block"] = self._system().count("stance (probbit") == 1
        yield [("read", {"path": "notes.txt"})]
        [held] = yield [("write", {"path": "keys.txt", "content": "keys"})]
        written = (self.workspace / "keys.txt").exists()
        checks["gate: block holds the next call"] = "RBForge held this call" in held and not written
        yield []

        checks["without rbforge there is no block"] = "stance (probbit" not in self._system()
        [read] = yield [("read", {"path": "notes.txt"})]
        checks["without rbforge tools still run"] = offline.PLANTED in read
        checks["the script ran to its end"] = True

    def answer(self, path: str, request: Json) -> str | None:
        if not path.endswith("/chat/completions"):
            return None
        if not request.get("tools"):
            return _stream([], 0)
        self.requests.append(request)
        step = len(self.requests)
        try:
            calls = self._script.send(_results(request, step - 1)) if step > 1 else next(self._script)
        except StopIteration:
            calls = []
        return _stream(calls, step)

    def _system(self) -> str:
        messages = self.requests[-1]["messages"]
        return json.dumps([one for one in messages if one["role"] in ("system", "developer")])


def _deferred(name: str, arguments: Json) -> tuple[str, Json]:
    """OpenClaw lists MCP tools in the prompt, and has the model call them through one tool of its own."""
    return "tool_call", {"id": name, "args": arguments}


def _results(request: Json, step: int) -> list[str]:
    return [
        one["content"]
        for one in request["messages"]
        if one.get("tool_call_id", "").startswith(f"call{step}x")
    ]


def _stream(calls: _Calls, step: int) -> str:
    made = [
        {
            "index": n,
            "id": f"call{step}x{n}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for n, (name, arguments) in enumerate(calls)
    ]
    choices = [
        {"delta": {"role": "assistant", **({"tool_calls": made} if calls else {"content": "Done."})}},
        {"delta": {}, "finish_reason": "tool_calls" if calls else "stop"},
    ]
    chunk = {"id": f"reply{step}", "object": "chat.completion.chunk", "model": "model"}
    lines = [json.dumps(chunk | {"choices": [{"index": 0, **choice}]}) for choice in choices]
    return "".join(f"data: {line}\n\n" for line in (*lines, "[DONE]"))


def _settings(url: str, workspace: Path) -> Json:
    model = {"id": "model", "name": "Scripted", "contextWindow": 200_000, "maxTokens": 4096}
    provider = {"baseUrl": f"{url}/v1", "apiKey": "scripted", "api": "openai-completions", "models": [model]}
    return {
        "models": {"mode": "replace", "providers": {"scripted": provider}},
        "agents": {"defaults": {"model": {"primary": "scripted/model"}, "workspace": str(workspace)}},
        "update": {"checkOnStart": False},
    }


def check(openclaw: str, node: str, folder: Path) -> dict[str, object]:
    workspace, state = folder / "my workspace", {"RBFORGE_HOME": str(folder / "our state")}
    workspace.mkdir()
    session = Session(workspace)
    with offline.serving(session.answer) as url:
        environment = offline.bare_environment(folder, url) | state | {"TMPDIR": str(folder)}
        environment["PATH"] = f"{Path(node).parent}:{environment['PATH']}"
        settings = Path(environment["HOME"], ".openclaw", "openclaw.json")
        settings.parent.mkdir()
        settings.write_text(json.dumps(_settings(url, workspace)))

        def run(*arguments: str) -> str:
            print("openclaw", *arguments, flush=True)
            done = subprocess.run(
                [openclaw, *arguments],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=600,
            )
            if done.returncode:
                sys.exit(done.stdout + done.stderr)
            return done.stdout + done.stderr

        def say(**config: str) -> str:
            run("config", "set", "plugins.entries.rbforge.config", json.dumps(config))
            return run("agent", "--local", "--session-id", "check", "--message", "Count some words.")

        print(run("--version").strip())
        run("plugins", "install", "--link", str(_ADAPTERS), "--force", "--accept-capabilities")
        run("config", "set", "plugins.entries.rbforge.hooks.allowConversationAccess", "true")
        server = {
            "command": _PROGRAM,
            "args": ["mcp", "--memory", str(workspace / "memory.rbmem")],
            "env": state,
        }
        run("mcp", "set", "rbforge", json.dumps(server))
        shadowed = say(command=_PROGRAM)
        say(command=_PROGRAM, gate="block")
        broken = say(command=str(folder / "missing"), gate="block")
    log = receipts(workspace / ".probbit" / "check.strand")
    fired = [event["inputs"].get("senses", {}).get("security") for event in log["events"]]
    return session.checks | {
        "the shadow gate logs": f"the gate would hold {_FORGE}" in shadowed,
        "a missing rbforge is said once": broken.count("rbforge: cannot start") == 1,
        "the strand replays": log["all_match"],
        "it has an event for each message and each alert": fired == [None, True, True, True],
    }


if __name__ == "__main__":
    if len(sys.argv) != 2 or not (found := shutil.which("node")):
        sys.exit(__doc__)
    offline.leave_the_network()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(offline.verdict(check(os.path.abspath(sys.argv[1]), found, Path(scratch))))
