"""Memory files with many tools, shaped as real ones are."""

from pathlib import Path
from typing import Any

from rbforge_core.rbmem import Edit, MemoryFile
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.store import shapes
from rbforge_core.workspace import Workspace


def proposal(number: int) -> dict[str, Any]:
    return {
        "name": f"count_marker_{number:05}",
        "description": f"Count the lines of a log that carry marker {number}.",
        "schema": {"type": "object", "properties": {"log": {"type": "string"}}, "required": ["log"]},
        "implementation": (
            "def run(log):\n"
            f"    lines = [line for line in log.splitlines() if 'marker {number}' in line]\n"
            "    return {'count': len(lines)}\n"
        ),
        "category": "analysis",
        "expected_output_keys": ["count"],
    }


def filled(folder: Path, tools: int, *, waiting: bool = False) -> Workspace:
    """A workspace with that many active tools: one forged, and the rest stored as copies of its record.

    With `waiting`, the copies are shell tools, and so wait for review.
    """
    workspace = Workspace(folder / f"{tools}-{'waiting' if waiting else 'tools'}" / "memory.rbmem")
    workspace.forge(proposal(0))
    memory = MemoryFile(workspace.path)
    record = shapes.read_record(memory.read(), proposal(0)["name"]).record

    def fill(edit: Edit) -> None:
        for number in range(1, tools - 1):
            fields = proposal(number) | ({"category": "shell"} if waiting else {})
            graph = shapes.record_graph(Proposal.from_fields(fields), True)
            edit.put_json(shapes.RECORDS + fields["name"], record | fields, graph)

    memory.change(fill)
    workspace.registry.tools(checked=True)
    workspace.forge(proposal(tools - 1))
    return workspace
