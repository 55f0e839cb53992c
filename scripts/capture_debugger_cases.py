"""Make the debugger eval's default cases by running the broken programs in debugger_programs.yaml.

    python scripts/capture_debugger_cases.py [--only ID] [OUTPUT]

It needs pytest and pytest-xdist, and python3.12 and python3.13 on PATH. The output is the program's own,
with this machine's folders renamed. A CI's prefixes and Windows' paths are then put on by `DRESSES`.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from rbforge_core.debugger.evaluation.cases import DEFAULT_CASES, FORMAT

PROGRAMS = Path(__file__).with_name("debugger_programs.yaml")
_PROJECT = "/srv/project"
_PYTEST = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
_UNITTEST = ["-m", "unittest", "discover", "-s", "tests", "-t", "."]

RUNNERS = {
    "script": [sys.executable, "main.py"],
    "script-3.12": ["python3.12", "main.py"],
    "script-3.13": ["python3.13", "main.py"],
    "script-3.13-colour": ["env", "FORCE_COLOR=1", "python3.13", "main.py"],
    "unittest": [sys.executable, *_UNITTEST],
    "unittest-verbose": [sys.executable, *_UNITTEST, "-v"],
    "unittest-3.13": ["python3.13", *_UNITTEST],
    "pytest-long": _PYTEST,
    "pytest-short": [*_PYTEST, "--tb=short"],
    "pytest-line": [*_PYTEST, "--tb=line"],
    "pytest-native": [*_PYTEST, "--tb=native"],
    "pytest-locals": [*_PYTEST, "--tb=long", "--showlocals"],
    "pytest-verbose": [*_PYTEST, "-v", "-rA"],
    "pytest-colour": [*_PYTEST, "--color=yes"],
    "pytest-xdist": [*_PYTEST, "-p", "xdist.plugin", "-n", "1", "-v"],
}
_CALLERS = {
    "script": {"main.py": 'from {entry} import main\n\nif __name__ == "__main__":\n    main()\n'},
    "pytest": {
        "tests/test_main.py": "from {entry} import main\n\n\ndef test_imports():\n    assert main\n\n\n"
        "def test_main():\n    main()\n"
    },
    "unittest": {
        "tests/__init__.py": "",
        "tests/test_main.py": "import unittest\n\nfrom {entry} import main\n\n\n"
        "class MainTest(unittest.TestCase):\n    def test_main(self):\n        main()\n",
    },
}
# The failing test's name if the program fails when called, and if it fails when imported.
_TESTS = {
    "pytest": ("tests/test_main.py::test_main", "tests/test_main.py"),
    "unittest": ("tests.test_main.MainTest.test_main", "tests.test_main"),
}


def _each_line(form: Callable[[int, str], str]) -> Callable[[str], str]:
    return lambda log: "".join(f"{form(n, line)}\n" for n, line in enumerate(log.splitlines()))


def _as_on_windows(log: str) -> str:
    log = re.sub(r"/usr/local/lib/python3\.(\d+)", r"C:/Python3\1/Lib", log)
    log = re.sub(r"lib/python3\.\d+/site-packages", "Lib/site-packages", log)
    log = log.replace(_PROJECT, "C:/Users/dev/My Project")
    # pytest keeps forward slashes in a test's name.
    path = re.compile(r"[\w:/. -]*\.py(?=\"|:\d)")
    return path.sub(lambda found: found[0].replace("/", "\\"), log).replace("\n", "\r\n")


DRESSES: dict[str, Callable[[str], str]] = {
    "": lambda log: log,
    "github": _each_line(lambda n, line: f"2025-03-09T10:15:{n // 20 % 60:02}.{n * 7919 % 10**7:07}Z {line}"),
    "gitlab": _each_line(lambda n, line: f"2025-03-09T10:15:{n // 20 % 60:02}.{n:06}Z 01O {line}\x1b[0K"),
    "jenkins": _each_line(lambda n, line: f"[2025-03-09T10:15:{n // 20 % 60:02}.{n % 1000:03}Z] {line}"),
    "compose": _each_line(lambda n, line: f"\x1b[36mworker-1  |\x1b[0m {line}"),
    "docker-build": _each_line(lambda n, line: f"#9 {n / 7:.3f} {line}"),
    "syslog": _each_line(lambda n, line: f"Mar  9 10:15:{n // 20 % 60:02} host python[412]: {line}"),
    "json": _each_line(
        lambda n, line: json.dumps({"log": f"{line}\n", "stream": "stderr", "time": "2025-03-09T10:15:00Z"})
    ),
    "windows": _as_on_windows,
}


def capture(program: dict[str, Any], run: str) -> dict[str, Any]:
    runner, _, dress = run.partition("+")
    kind = runner.partition("-")[0]
    files = program["files"] | {name: text.format(**program) for name, text in _CALLERS[kind].items()}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        done = subprocess.run(
            RUNNERS[runner],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "PYTHONUTF8": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=120,
        )
    if done.returncode == 0 or program["exception"] not in done.stdout:
        raise SystemExit(f"{program['id']} did not fail as planted under {runner}:\n{done.stdout}")
    expected = {"exception": program["exception"], "suspect": program["fault"]}
    if kind in _TESTS:
        expected["test"] = _TESTS[kind][program.get("fails_on_import", False)]
    return {
        "id": f"{program['id']}/{run}",
        "family": program["family"],
        "expected": expected,
        "log": DRESSES[dress](_anonymous(done.stdout, folder, RUNNERS[runner])),
        "files": files,
    }


def _anonymous(log: str, folder: Path, command: list[str]) -> str:
    python = next(word for word in command if "python" in word)
    names = {str(folder): _PROJECT, sys.prefix: f"{_PROJECT}/.venv", _home_of(python): "/usr/local"}
    for real, name in names.items():
        # pytest writes a path relative to the project where that is shorter.
        for spelling in (os.path.relpath(real, folder), real):
            log = log if spelling == "." else log.replace(spelling, name)
    return log


@cache
def _home_of(python: str) -> str:
    return subprocess.check_output([python, "-c", "import sys; print(sys.base_prefix)"], text=True).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("output", nargs="?", type=Path, default=DEFAULT_CASES)
    parser.add_argument("--only", metavar="ID", help="one program")
    options = parser.parse_args()
    programs = [each for each in yaml.safe_load(PROGRAMS.read_bytes()) if options.only in (None, each["id"])]
    if options.only and (not programs or options.output == DEFAULT_CASES):
        parser.error("--only needs a program's id, and an OUTPUT of its own")
    cases = [capture(program, run) for program in programs for run in program["runs"]]
    options.output.write_text(json.dumps({"schema": FORMAT, "cases": cases}, indent=1) + "\n")
    print(f"{len(cases)} cases are in {options.output}")


if __name__ == "__main__":
    main()
