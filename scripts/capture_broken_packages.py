"""Make held-out cases for the debugger eval by breaking copies of the packages in debugger_packages.yaml.

    python scripts/capture_broken_packages.py --seed 1 held_out.json
    rbforge eval debugger --cases held_out.json

A case has one faulty line, put before a random line that the package's tests or its use execute. That line's
file and exception are the expected answer. A run that passes, hangs, or never names both is drawn again,
since its log does not hold the answer. It needs the `dev` extra, and python3.12 and python3.13 on PATH.
"""

import argparse
import ast
import json
import os
import random
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
from collections import Counter
from itertools import cycle
from pathlib import Path
from typing import Any

import yaml
from capture_debugger_cases import DRESSES

from rbforge_core.debugger.evaluation.cases import FORMAT

PACKAGES = Path(__file__).with_name("debugger_packages.yaml")
_INSTALLED = Path(sysconfig.get_path("purelib"))
_OTHER_PYTHONS = ["python3.12", "python3.13"]
_FAULTS = {
    "NameError": "reuslt",
    "AttributeError": "None.strip()",
    "KeyError": "{'size': 1}['szie']",
    "IndexError": "[][0]",
    "TypeError": "len(5)",
    "ZeroDivisionError": "1 // 0",
    "ValueError": "int('ten')",
    "AssertionError": "assert not 'settled', 'out of step'",
    "StopIteration": "next(iter(()))",
    "ModuleNotFoundError": "import coloursys",
    "JSONDecodeError": "__import__('json').loads('{')",
    "InvalidOperation": "__import__('decimal').Decimal('ten')",
    "Empty": "__import__('queue').Queue().get_nowait()",
    "SyntaxError": "if ready",
}
_PYTEST = ["-m", "pytest", "-p", "no:cacheprovider", "--doctest-modules", "--maxfail=25"]
_FORMS = ["--tb=auto", "--tb=long -l", "--tb=short", "--tb=line", "--tb=native", "-q", "-v --color=yes"]
_TRACER = """
import atexit, json, runpy, sys
home, report, _, module, *sys.argv[1:] = sys.argv[1:]
lines = set()
def trace(frame, event, _):
    if frame.f_code.co_filename.startswith(home) and frame.f_code.co_flags & 1:  # a function's
        lines.add((frame.f_code.co_filename[len(home):], frame.f_lineno or 0))
        return trace
atexit.register(lambda: open(report, "w").write(json.dumps(sorted(lines))))
sys.settrace(trace)
runpy.run_module(module, run_name="__main__", alter_sys=True)
"""


class Package:
    def __init__(self, name: str, recipe: dict[str, Any], folder: Path) -> None:
        self.name, self._recipe, self._folder = name, recipe, folder
        self._project = folder / "project"
        self._lines = self._executed_lines()

    def case(self, chance: random.Random) -> dict[str, Any] | None:
        is_installed = chance.random() < 0.5
        home = self._copy(is_installed)
        exception = chance.choice(list(_FAULTS))
        file = self._plant(home, _FAULTS[exception], chance)
        pythons = [sys.executable, *([] if self._recipe.get("compiled") else _OTHER_PYTHONS)]
        python, (runner, arguments) = chance.choice(pythons), self._runner(home, is_installed, chance)
        dress = chance.choice(["", "", "", *DRESSES])
        try:
            done = self._run([python, *arguments], home)
        except subprocess.TimeoutExpired:
            return None
        if not done.returncode or exception not in done.stdout or Path(file).name not in done.stdout:
            return None
        where = "installed" if is_installed else "checkout"
        return {
            "id": " ".join(filter(None, [self.name, where, Path(python).name, runner, dress])),
            "family": self.name,
            "expected": {"exception": exception, "suspect": f"{self.name}/{file}"},
            "log": DRESSES[dress](done.stdout),
        }

    def _copy(self, is_installed: bool) -> Path:
        """A fresh project with the package in it, as a checkout or in its environment."""
        shutil.rmtree(self._project, ignore_errors=True)
        home = self._project / (".venv/lib/python3.11/site-packages" if is_installed else "") / self.name
        shutil.copytree(_INSTALLED / self.name, home, ignore=shutil.ignore_patterns("__pycache__"))
        if use := self._recipe.get("use"):
            (self._project / "main.py").write_text(use)
            (self._project / "test_use.py").write_text(f"def test_use():\n{textwrap.indent(use, '    ')}")
        return home

    def _runner(self, home: Path, is_installed: bool, chance: random.Random) -> tuple[str, list[str]]:
        tests = self._recipe.get("tests", [])
        if not tests and is_installed:
            # A script of the user's would be the suspect, by the kit's own rule.
            return "-c", ["-c", self._recipe["use"]]
        if not tests and chance.random() < 0.4:
            return "script", ["main.py"]
        if self._recipe.get("unittest") and chance.random() < 0.4:
            modules = (f"{self.name}.{test.partition('.py')[0].replace('/', '.')}" for test in tests)
            return "unittest", ["-m", "unittest", *modules]
        form = chance.choice([*_FORMS, "-p xdist.plugin -n 1"])
        return f"pytest {form}", [*_PYTEST, *form.split(), *self._targets(home)]

    def _targets(self, home: Path) -> list[str]:
        return [str(home / test) for test in self._recipe.get("tests", [])] or ["test_use.py"]

    def _run(self, command: list[str], home: Path) -> subprocess.CompletedProcess[str]:
        environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": os.pathsep.join([str(home.parent), str(_INSTALLED)]),
            "PYTHONPYCACHEPREFIX": str(self._folder / "compiled"),
            "PYTHONUTF8": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        return subprocess.run(
            command,
            cwd=self._project,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=120,
        )

    def _executed_lines(self) -> list[tuple[str, int]]:
        home, report = self._copy(False), self._folder / "lines.json"
        work = [*_PYTEST, *self._targets(home)]
        done = self._run([sys.executable, "-c", _TRACER, f"{home}/", str(report), *work], home)
        if done.returncode:
            raise SystemExit(f"{self.name} fails before anything is broken:\n{done.stdout}")
        return [(file, line) for file, line in json.loads(report.read_text()) if "tests/" not in file]

    def _plant(self, home: Path, fault: str, chance: random.Random) -> str:
        while True:
            file, number = chance.choice(self._lines)
            source = (home / file).read_text(encoding="utf-8")
            lines = source.split("\n")
            indent = len(lines[number - 1]) - len(lines[number - 1].lstrip())
            if any(
                isinstance(node, ast.Assign | ast.AugAssign | ast.Return | ast.Expr)
                and (node.lineno, node.col_offset) == (number, indent)
                for node in ast.walk(ast.parse(source))
            ):
                lines.insert(number - 1, lines[number - 1][:indent] + fault)
                (home / file).write_text("\n".join(lines), encoding="utf-8")
                return file


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=84)
    options = parser.parse_args()
    for python in _OTHER_PYTHONS:
        # Else its runs would only be drawn again, and the cases would silently lack its tracebacks.
        if not shutil.which(python) or subprocess.run([python, "-c", "pass"]).returncode:
            raise SystemExit(f"{python} must be on PATH, and start")
    chance = random.Random(options.seed)
    cases: list[dict[str, Any]] = []
    redrawn: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as temporary:
        recipes = yaml.safe_load(PACKAGES.read_bytes())
        packages = [Package(name, recipe, Path(temporary).resolve()) for name, recipe in recipes.items()]
        for number, package in zip(range(1, options.count + 1), cycle(packages)):
            while not (case := package.case(chance)):
                redrawn[package.name] += 1
            cases.append(case | {"id": f"{number} {case['id']}"})
    options.output.write_text(json.dumps({"schema": FORMAT, "cases": cases}, indent=1) + "\n")
    print(f"{len(cases)} cases are in {options.output}; {redrawn.total()} runs were drawn again")


if __name__ == "__main__":
    main()
