"""Memory files to test with, written without the code under test."""

import os
import time
from pathlib import Path

from rbforge_core.rbmem import MemoryFile

TIME = "2026-02-03T04:05:06.123456789+00:00"
HEADER = f"""rbmem# RBMEM v1.4.0 - Rust-Brain Memory Format
# kept by the gardener

meta:
  version: 1.4.0
  purpose: "orchard"
  generated_at: "{TIME}"
  last_updated: "{TIME}"
  colour: green
  compact_mode: full

"""
TIMES = f'temporal:\n  created_at: "{TIME}"\n  updated_at: "{TIME}"\n  expires_at: null\n'
SEALED = f'[SECTION: vault]\ntype: encrypted\n{TIMES}nonce: "AAAA"\nciphertext: "BBBB"\n[END SECTION]\n\n'


def section(path, content="words", kind="text", blocks="", human=False):
    lines = "".join(f"  {line}\n" for line in content.split("\n"))
    start, end = (
        (f"=== SECTION: {path}", "=== END SECTION") if human else (f"[SECTION: {path}]", "[END SECTION]")
    )
    return f"{start}\ntype: {kind}\n# a comment\n{TIMES}{blocks}content: |\n{lines}{end}\n\n"


ORCHARD = HEADER + section("apples", "pommes récoltées") + section("pears", "- one", "list") + SEALED
HUMAN = HEADER + section("apples", human=True) + section("pears", "- one", "list", human=True)


def memory(text=ORCHARD, path="m.rbmem"):
    """A file that was last touched long ago, so that nothing waits for it to settle."""
    Path(path).write_bytes(text if isinstance(text, bytes) else text.encode())
    os.utime(path, (time.time() - 3600,) * 2)
    return MemoryFile(Path(path))


def contents(snapshot):
    return {section.path: section.content for section in snapshot.sections()}


def put(file, path="new", value=1):
    return file.change(lambda edit: edit.put_json(path, value))
