"""Real logs: running a few files, and keeping all that they print."""

import os
import subprocess
import sys
import textwrap

PYTEST = ("-m", "pytest", "-p", "no:cacheprovider")


def log_of(folder, files, *arguments, python=sys.executable):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    environment = {"PATH": os.environ["PATH"], "PYTHONUTF8": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(
        [python, *(arguments or ["main.py"])],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=120,
    ).stdout
