"""Small proposals, and the edits that people and other programs make to a memory file."""

import json
from pathlib import Path

from rbforge_core.rbmem import MemoryFile
from rbforge_core.workspace import Workspace

MEMORY = Path("memory.rbmem")
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
NOTHING = {"type": "object", "properties": {}}
READER = "def run(text):\n    with open(text) as file:\n        return {'content': file.read()}\n"


def proposal(name="measure", body="return {'length': len(text)}", **fields):
    return {
        "name": name,
        "description": "Measure a piece of text.",
        "schema": TEXT,
        "implementation": f"def run(text):\n    {body}\n",
        "category": "analysis",
        **fields,
    }


def forged(*args, status="registered", **fields):
    result = Workspace().forge(proposal(*args, **fields))
    assert result["status"] == status, result.get("error") or result
    return result


def queued(*args, **fields):
    return forged(*args, status="review_queued", **{"category": "shell", **fields})


def approved(*args, **fields):
    result = queued(*args, **fields)
    Workspace().review("test").approve(result["name"], result["digest"])
    return result


def run(name="measure", text="abc"):
    return Workspace().run(name, {"text": text})


def section(path):
    found = MemoryFile(MEMORY).read().get(path)
    return json.loads(found.content) if found else None


def record(name="measure"):
    return section(f"tools.custom.{name}")


def put(path, value):
    MemoryFile(MEMORY).change(lambda edit: edit.put_json(path, value))


def edit_record(tool="measure", **changes):
    put(f"tools.custom.{tool}", record(tool) | changes)


def delete(path):
    MemoryFile(MEMORY).change(lambda edit: edit.delete(path))


def listed():
    return [entry["name"] for entry in (section("tools.registry") or {"tools": []})["tools"]]


def states():
    return {tool.name: str(tool.state) for tool in Workspace().tools()}
