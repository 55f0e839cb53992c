"""Real writer processes, for the tests and, at full size, the benchmarks of losing nothing."""

import random
import subprocess
import sys
import time

from rbforge_core.workspace import Workspace

_WRITER = """
import sys
from RBForge import forge_tool

memory, prefix, count = sys.argv[1:]
for number in range(int(count)):
    result = forge_tool(
        name=f"{prefix}_{number}", description="Return a number.", schema={"type": "object"},
        implementation=f"def run():\\n    return {number}\\n", category="analysis",
        memory_path=memory, trace_path=None,
    )
    assert result["status"] == "registered", result
    print(result["name"], flush=True)
"""


def _writer(memory, prefix, count):
    command = [sys.executable, "-c", _WRITER, str(memory), prefix, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def forge_at_once(memory, processes, each):
    """The names that were reported stored."""
    writers = [_writer(memory, f"writer{number}", each) for number in range(processes)]
    return [name for writer in writers for name in writer.communicate()[0].split()]


def forge_and_kill(memory, kills):
    """The names that were reported stored by writers that were then killed in the middle of a forge."""
    chance, reported = random.Random(0), []
    for number in range(kills):
        with _writer(memory, f"victim{number}", 10_000) as writer:
            # Two forges in, a writer is warm, and spends most of its time writing.
            reported += [writer.stdout.readline().strip() for _ in range(2)]
            time.sleep(chance.uniform(0, 0.03))
            writer.kill()
            reported += writer.stdout.read().split()
    return reported


def lost(memory, reported):
    """What was reported stored and is not active, and what the file and the ledger disagree on."""
    workspace = Workspace(memory)
    active = {tool.name for tool in workspace.tools() if tool.state == "active"}
    stored = {path.rpartition(".")[2] for path in workspace.registry.memory.read().paths("tools.custom.")}
    return (set(reported) - active) | (active ^ stored)
