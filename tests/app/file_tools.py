"""A folder of logs, and tools that tidy it well or badly."""

from pathlib import Path

from tests.tools.making import proposal

TIDY = """import os


def run(folder, dry_run=False):
    names = [name for name in sorted(os.listdir(folder)) if name.endswith(ENDINGS)]
    if KEEP:
        return {"deleted": 0}
    for name in names:
        os.remove(os.path.join(folder, name))
    with open(os.path.join(folder, "count.txt"), "a") as file:
        file.write(f"deleted {len(names)}\\n")
    return {"deleted": len(names)}
"""
SCHEMA = {
    "type": "object",
    "properties": {"folder": {"type": "string"}, "dry_run": {"type": "boolean"}},
    "required": ["folder"],
}
FILES = {"app.log": "started\n", "db.log": "opened\n", "notes.md": "my only copy\n", "count.txt": "so far\n"}


def make_logs():
    Path("logs").mkdir()
    for name, text in FILES.items():
        Path("logs", name).write_text(text)


def logs():
    return {path.name: path.read_text() for path in Path("logs").iterdir()}


def tidy(name="tidy", endings=(".log",), keep="dry_run", **fields):
    """The fields of a proposal, for `queued` or `approved`."""
    own = {
        "description": "Delete the .log files in a folder.",
        "category": "filesystem",
        "schema": SCHEMA,
        "implementation": TIDY.replace("ENDINGS", repr(endings)).replace("KEEP", keep),
        "expected_args": {"folder": "logs"},
        "grants": {"write": ["logs"]},
    }
    return proposal(name) | own | fields
