import os
import select
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from rbforge_core.base.addresses import Address
from rbforge_tui.cli.open import destination
from rbforge_tui.cli.root import rbforge
from tests.app.tools import forge

MEMORY = Path("memory.rbmem")


def test_without_a_terminal_it_prints_a_status():
    forge("alpha")
    forge("beta", "{'b': 1}", category="shell")
    result = CliRunner().invoke(rbforge, [])
    assert result.exit_code == 0
    assert result.stdout.startswith(
        "memory.rbmem: 2 tools (1 active, 1 queued)\nWaiting for review: beta v1\n"
    )


def test_a_missing_file_is_said_to_be_missing_and_is_not_created():
    result = CliRunner().invoke(rbforge, ["--memory", "other.rbmem"])
    assert (result.exit_code, os.listdir()) == (0, [])
    assert "No tools in other.rbmem, which does not exist yet" in result.stdout


def test_a_damaged_file_exits_1():
    forge("alpha")
    MEMORY.write_bytes(MEMORY.read_bytes() + b"\n[SECTION: cut.off]\ntype: text\ncontent: |\n  half")
    result = CliRunner().invoke(rbforge, ["memory.rbmem"])
    assert result.exit_code == 1 and "damaged at line" in result.stderr


def test_what_is_neither_a_file_nor_an_address_exits_2():
    result = CliRunner().invoke(rbforge, ["tol:alpha"])
    assert result.exit_code == 2 and "neither a file nor an address" in result.stderr


def test_a_place_chooses_the_file_or_the_pane(tmp_path):
    Path("folder").mkdir()
    assert destination("tool:a@3", MEMORY) == (MEMORY, Address("tool", "a", 3))
    assert destination("run.strand", MEMORY) == (MEMORY, Address("strand", str(tmp_path / "run.strand")))
    assert destination("t.JSONL", MEMORY) == (MEMORY, Address("trace", str(tmp_path / "t.JSONL")))
    assert destination("new.rbmem", MEMORY) == (Path("new.rbmem"), None)
    assert destination("folder", MEMORY) == (Path("folder/memory.rbmem"), None)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_on_a_terminal_it_draws_the_registry_sets_the_title_and_quits():
    forge("alpha", description="Hides \x1b[8m this.", category="shell")
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "rbforge_tui", "tool:alpha"]
    environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"}
    drawn = b""
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        try:
            while b"<U+001B>" not in drawn or b"\x1b]2;(1) memory.rbmem - RBForge\a" not in drawn:
                assert select.select([ours], [], [], 60)[0], drawn
                drawn += os.read(ours, 1 << 16)
            os.write(ours, b"q")
            while process.poll() is None:
                drawn += os.read(ours, 1 << 16) if select.select([ours], [], [], 0.05)[0] else b""
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert process.returncode == 0 and b"\x1b[8m" not in drawn
