"""Helpers that tests of several packages share."""

import codecs
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# The ways in which editors and shells save the same text.
SAVED_FORMS = {
    "plain": lambda text: text.encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "powershell": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "blank-lines": lambda text: f"\n{text}\n\n".encode(),
}


def saved_as(form, text, path):
    """Write `text` under a folder with a space and an accent in its name, and return the new path."""
    path = path.parent / "mes données" / path.name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(SAVED_FORMS[form](text))
    return path


def shared(relative):
    """A reference file from beside the checkout; skips the test where there is none."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"the reference file ../shared/{relative} is not here")
    return path


def needs(found, what):
    """Skip for want of a program, except in CI, which must install it."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def rbforge(*args, **options):
    """Run the real command in a new process."""
    command = [sys.executable, "-m", "rbforge_tui", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def wait_for(condition, seconds=30):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value
