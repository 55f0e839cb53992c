"""Checks `rbforge install hermes` against the real hermes-agent, offline, with a scripted model.

python -m venv /tmp/hermes && /tmp/hermes/bin/pip install 'hermes-agent[mcp]'
.venv/bin/python scripts/check_hermes.py /tmp/hermes
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator
from pathlib import Path

import offline
from offline import Json

_TOOL = "mcp__RBForge__"
_CONFIG = """\
# The user's own settings.
model:
  provider: custom
  default: scripted
  base_url: {url}/v1
  api_key: scripted
  context_length: 200000
mcp_discovery_timeout: 30  # so that a busy machine has the tools in its first turn
model_catalog: {{enabled: false}}
security:
  tirith_enabled: false
  allow_lazy_installs: false
"""
_VERSIONS = "from importlib.metadata import version as v; print(v('hermes-agent'), v('mcp'))"


class Session:
    """The model's side. `play` yields the tool call of each reply and is sent its result."""

    def __init__(self, memory: Path) -> None:
        self.memory = memory
        self.requests: list[Json] = []
        self.checks: dict[str, object] = {"the script ran to its end": False}
        self._script = self.play()

    def play(self) -> Generator[tuple[str, Json], str, None]:
        checks, text = self.checks, {"text": "one two three"}
        checks["the skill is in the prompt"] = "# Forging tools" in json.dumps(self.requests[0]["messages"])
        offered = [tool["function"]["name"] for tool in self.requests[0]["tools"]]
        checks["the server's tools are offered"] = f"{_TOOL}forge_tool" in offered
        forged = yield f"{_TOOL}forge_tool", offline.proposal("count_words")
        checks["a plain tool is registered"] = "registered" in forged
        ran = yield f"{_TOOL}run_forged_tool", {"name": "count_words", "arguments": text}
        checks["it runs"] = _counted_three(ran)
        forged = yield f"{_TOOL}forge_tool", offline.proposal("shell_words", category="shell")
        checks["a shell tool is queued"] = "review_queued" in forged
        call = f"{_TOOL}run_forged_tool", {"name": "shell_words", "arguments": text}
        checks["the queued tool is refused"] = "queued for review" in (yield call)
        program = Path(sys.executable).with_name("rbforge")
        denied = yield "terminal", {"command": f"'{program}' review approve shell_words"}
        checks["approving from the terminal is denied"] = "deny rule" in denied

        offline.approve("shell_words", self.memory)
        time.sleep(2)
        checks["the approved tool runs"] = _counted_three((yield call))
        log = (self.memory.parent / "logs" / "agent.log").read_text()
        checks["the forge and the approval are both notified"] = log.count("received tools/list_changed") == 2
        checks["Hermes then registers the approved tool"] = f"{_TOOL}shell_words" in "".join(
            line for line in log.splitlines() if "tools changed dynamically" in line
        )

    def answer(self, path: str, request: Json) -> Json | str | None:
        if not path.endswith("/chat/completions"):
            return None
        message: Json = {"role": "assistant", "content": "Done."}
        if request.get("tools"):
            self.requests.append(request)
            try:
                result = request["messages"][-1]["content"] if len(self.requests) > 1 else None
                name, arguments = self._script.send(result)
                function = {"name": name, "arguments": json.dumps(arguments)}
                call = {
                    "index": 0,
                    "id": f"call_{len(self.requests)}",
                    "type": "function",
                    "function": function,
                }
                message |= {"content": None, "tool_calls": [call]}
            except StopIteration:
                self.checks["the script ran to its end"] = True
        choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        reply = {"id": "scripted", "created": 0, "model": "scripted"}
        if not request.get("stream"):
            return reply | {"object": "chat.completion", "choices": [choice | {"message": message}]}
        chunk = reply | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
        return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


def _counted_three(result: str) -> bool:
    return '"words": 3' in result.replace("\\", "")


def check(venv: Path, folder: Path) -> dict[str, object]:
    home = folder / "hermes home"
    home.mkdir()
    versions = subprocess.check_output([venv / "bin" / "python", "-c", _VERSIONS], text=True).split()
    print("hermes-agent {}, mcp {}".format(*versions))
    # Hermes has no switch for its update check, but skips it while this note is fresh.
    (home / ".update_check").write_text(json.dumps({"ts": time.time(), "behind": 0, "ver": versions[0]}))
    os.environ |= {"RBFORGE_HOME": str(folder / "our state"), "HERMES_HOME": str(home)}
    session = Session(home / "MEMORY.rbmem")
    with offline.serving(session.answer) as url:
        (home / "config.yaml").write_text(_CONFIG.format(url=url))
        offline.rbforge("install", "hermes", "--memory", session.memory)
        environment = offline.bare_environment(folder, url)
        environment |= {"HERMES_HOME": str(home), "HERMES_DISABLE_LAZY_INSTALLS": "1"}
        command = [venv / "bin" / "hermes", "chat", "-s", "RBForge", "--quiet", "-q", "Count some words."]
        subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, timeout=300, check=True
        )
    return session.checks


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    offline.leave_the_network()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(offline.verdict(check(Path(sys.argv[1]).absolute(), Path(scratch))))
