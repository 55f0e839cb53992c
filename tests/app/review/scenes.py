"""Queues to review, and what the ledger says afterwards."""

import shlex
import sys
from pathlib import Path

from rbforge_core.workspace import Workspace
from tests.tools.making import READER, queued

SHELL = """import subprocess


def run(text):
    out = subprocess.run(["git", "log", text], capture_output=True)
    return {"lines": len(out.stdout.splitlines())}
"""
INJECTED = SHELL.replace('["git", "log", text], capture_output=True', 'f"git log {text}", shell=True')


def three():
    return {name: queued(name, f"return {{'{name}': text}}") for name in ("alpha", "bravo", "charlie")}


def reader(**grants):
    """A filesystem tool whose trial reads docs/public/a.txt."""
    Path("docs/public").mkdir(parents=True)
    Path("docs/public/a.txt").write_text("hello")
    Path("docs/private.txt").write_text("secret")
    return queued(
        "read_doc",
        category="filesystem",
        implementation=READER,
        expected_args={"text": "docs/public/a.txt"},
        grants=grants,
    )


def real(path):
    return str(Path(path).resolve())


def decisions(name):
    return [(one.kind, one.number) for one in Workspace().decisions(name)]


def waiting():
    return [(one.name, one.number) for one in Workspace().queue()]


def use_editor(monkeypatch, *replacements):
    script = Path("editor.py").resolve()
    script.write_text(
        "import sys, pathlib\n"
        "path = pathlib.Path(sys.argv[1]); text = path.read_text()\n"
        f"for old, new in {replacements!r}:\n"
        "    assert old in text, text\n"
        "    text = text.replace(old, new)\n"
        "path.write_text(text)\n"
    )
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", shlex.join([sys.executable, str(script)]))
