"""Runs a goal on a real llama.cpp server, and reports the valid calls and the cached tokens.

    python -m scripts.check_llama_cpp MODEL.gguf [--server PATH] [--threads N] [-- SERVER_FLAGS...]

conda-forge's `llama.cpp` has the server. SmolLM2-1.7B-Instruct, converted to GGUF, is a small model that
makes calls, though it may not finish the goal. Its chat template ignores tools, and the file that the goal
reads is too long for the context, so the run shows how the agent deals with both.

Exit 0 means that a call was valid, and that the server had cached most of the first prompt for later steps.
"""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

from rbforge_core.agent import Event, narrate
from rbforge_core.agent.payloads import VerdictPayload
from rbforge_core.base.visible import visible
from rbforge_core.workspace import Workspace

GOAL = "Read the file orders.txt with read_file. Then call done, with the first order's number as the reason."
ORDERS = "".join(f"Order {4711 + n} was sent to the warehouse and packed.\n" for n in range(200))
# Few tools, a small context and short replies keep the run short on one core.
SETTINGS = {
    "tools": ["read_file", "list_dir", "done"],
    "max_tokens": 48,
    "request_fields": {"temperature": 0},
}
CONTEXT_TOKENS = 1024
START_SECONDS = 180


@contextmanager
def running_server(command: Sequence[str], log: Path) -> Iterator[str]:
    """Gives the base URL once the model has loaded."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)], stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_healthy(port):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"the server did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def is_healthy(port: int) -> bool:
    with suppress(OSError):
        connection = HTTPConnection("127.0.0.1", port, timeout=5)
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


def show(event: Event) -> None:
    for line in narrate(event):
        print(visible(line), flush=True)


def report(events: Sequence[Event]) -> bool:
    replies = [event for event in events if isinstance(event.data, VerdictPayload)]
    valid = [event for event in replies if not event.intervention]
    prompts = [event.payload["usage"].get("prompt_tokens", 0) for event in replies]
    cached = [event.payload["usage"].get("cached_tokens", 0) for event in replies]
    for step, (prompt, hit) in enumerate(zip(prompts, cached, strict=True), 1):
        print(f"step {step}: {hit:,} of {prompt:,} prompt tokens were cached")
    print(f"{len(valid)} of {len(replies)} replies were valid calls")
    return bool(valid) and len(replies) > 1 and min(cached[1:]) >= 0.75 * prompts[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--server", default="llama-server")
    parser.add_argument("--threads", default="1")
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("server_flags", nargs="*")
    options = parser.parse_intermixed_args()
    command = [options.server, "--model", str(options.model), "--jinja", "--parallel", "1"]
    command += ["--threads", options.threads, "--ctx-size", str(CONTEXT_TOKENS), *options.server_flags]
    with tempfile.TemporaryDirectory(prefix="rbforge-llama-") as name:
        folder = Path(name, "workspace")
        folder.mkdir()
        (folder / "orders.txt").write_text(ORDERS)
        os.environ |= {"RBFORGE_HOME": str(Path(name, "state")), "OPENAI_API_KEY": ""}
        goals = Workspace(folder / "memory.rbmem").goals
        goal = goals.create(GOAL, SETTINGS | {"model": options.model.stem, "max_iterations": options.steps})
        with running_server(command, Path(name, "server.log")) as url:
            goal = goals.run(goal.goal_id, base_url=url, observers=[show])
        print(visible(f"{goal.reason}: {goal.details}"))
        sys.exit(0 if report(list(goals.events(goal.goal_id))) else 1)


if __name__ == "__main__":
    main()
