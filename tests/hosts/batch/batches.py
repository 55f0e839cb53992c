"""Writing a batch's input, starting it and reading what it printed."""

import json
import subprocess
import sys
from pathlib import Path

from rbforge_core.tools.runs.permits import PermitCheck, run_permit, trial_permit
from rbforge_core.workspace import Workspace
from tests.tools.making import approved

# Each call leaves its text in out/calls, and one whose text starts with "hold" waits until out/go exists.
MARKING = """import os, time
    with open('out/calls', 'a') as file:
        file.write(text + '\\n')
    while text.startswith('hold') and not os.path.exists('out/go'):
        time.sleep(0.02)
    return {'text': text}"""


def marking_tool():
    Path("out").mkdir()
    Path("out/calls").touch()
    return approved("mark", MARKING, grants={"write": ["out"]})


def marks():
    return Path("out/calls").read_text().split()


def permit_check(name, trial=False):
    registry = Workspace().registry
    return PermitCheck(registry, trial_permit(registry.newest(name)) if trial else run_permit(registry, name))


def write_batch(texts, path="in.jsonl"):
    Path(path).write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


def results(text):
    return [json.loads(line) for line in text.splitlines()]


def start(*args, **options):
    """The real command, left running."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([sys.executable, "-m", "rbforge_tui", *map(str, args)], **streams)
