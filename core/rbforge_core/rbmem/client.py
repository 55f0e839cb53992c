"""Calling `rbmem`, or the bundled stand-in for it. No other module calls either."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rbforge_core.base.clock import timestamp
from rbforge_core.base.files import StrPath
from rbforge_core.base.visible import visible
from rbforge_core.rbmem import json_text
from rbforge_core.rbmem.errors import RbmemError

_T = TypeVar("_T")

_BUNDLED = "rbforge-rbmem"
_KEPT_CALLS = 200
_LONGEST_TEXT = 4000
# Run under -I -S, which is quick and keeps the current folder and PYTHONPATH off the import path.
_LAUNCH = "import sys; sys.path.append(sys.argv.pop(1)); from rbforge_core.rbmem.command import main; main()"


class Call(NamedTuple):
    """One call. `exit_code` is None if the program did not start or had to be stopped."""

    argv: tuple[str, ...]
    exit_code: int | None
    duration_ms: float
    error: str
    at: str


class RbmemClient:
    """The reading services of `rbmem` 0.4.0 or 1.4.4. Every failure is an `RbmemError`.

    The program is `cli`, else `RBMEM_CLI`, else `rbmem` on `PATH`, else the bundled command.
    """

    def __init__(self, cli: StrPath | None = None, timeout: float = 30) -> None:
        configured = os.path.expanduser(cli or os.environ.get("RBMEM_CLI", ""))
        found = _locate(configured or "rbmem")
        self.bundled = not (configured or found)
        self.program = found or configured or _BUNDLED
        self.timeout = timeout
        self._missing = bool(configured) and not found
        self._calls: deque[Call] = deque(maxlen=_KEPT_CALLS)

    @property
    def calls(self) -> Sequence[Call]:
        """The recent calls, oldest first."""
        return tuple(self._calls)

    def version(self) -> str:
        return self._call(["--version"], _version)

    def validate(self, path: StrPath) -> list[str]:
        """The warnings; none for a valid file."""
        return self._call(["validate", _file(path)], _warnings)

    def doctor(self, path: StrPath) -> dict[str, Any]:
        arguments = ["hermes", "doctor", _file(path), "--format", "json"]
        return self._call(arguments, _report(document=dict, hermes_load=dict))

    def graph(self, path: StrPath) -> dict[str, Any]:
        return self._call(["graph", _file(path), "--format", "json"], _report(nodes=list, edges=list))

    def query(
        self, path: StrPath, text: str, *, resolve: bool = False, minified: bool = False, graph_depth: int = 0
    ) -> dict[str, Any]:
        """A ranked search. With the real `rbmem`, a section asked for by its exact path can be missing."""
        text, options = _argument(text), _options(resolve, minified, graph_depth)
        rest = [*options, "--", text] if text.startswith("-") else [text, *options]
        return self._call(["query", _file(path), *rest], _report(sections=list, context=str))

    def context(
        self, path: StrPath, task: str, *, resolve: bool = False, minified: bool = False, graph_depth: int = 1
    ) -> dict[str, Any]:
        rest = [f"--task={_argument(task)}", *_options(resolve, minified, graph_depth)]
        return self._call(["context", _file(path), *rest], _report(sections=list, context=str))

    def _call(self, arguments: list[str], understand: Callable[[str], _T]) -> _T:
        from rbforge_core.rbmem.process import run

        at, started = timestamp(), time.perf_counter()
        code, problem = None, ""
        try:
            code, output, errors = run([*self._command(), *arguments], self.timeout)
            if code:
                raise RbmemError(f"exit {code}: {_clip(errors) or 'no message'}")
            try:
                return understand(output)
            except ValueError:
                raise RbmemError(f"its output is not rbmem's: {_clip(output) or 'nothing'}") from None
        except RbmemError as error:
            problem = str(error)
            raise RbmemError(
                problem if self._missing else f"{self.program} {arguments[0]}: {problem}"
            ) from None
        finally:
            elapsed = (time.perf_counter() - started) * 1000
            self._calls.append(Call((self.program, *arguments), code, elapsed, problem, at))

    def _command(self) -> list[str]:
        if self._missing:
            raise RbmemError(
                f"rbmem CLI not found: {self.program} is not a program. "
                "Correct --rbmem-cli or RBMEM_CLI, or leave both unset to use the bundled command"
            )
        if self.bundled:
            return [sys.executable, "-I", "-S", "-X", "utf8", "-c", _LAUNCH, str(Path(__file__).parents[2])]
        return [self.program]


def _locate(program: str) -> str | None:
    """Relative entries of PATH are passed over: they would let a file in the workspace choose the program."""
    if os.path.dirname(program):
        places = [os.path.abspath(program)]
    else:
        places = [os.path.join(folder, program) for folder in os.get_exec_path() if os.path.isabs(folder)]
    if sys.platform == "win32":
        places = [place + suffix for place in places for suffix in (".exe", "")]
    return next((place for place in places if os.path.isfile(place) and os.access(place, os.X_OK)), None)


def _file(path: StrPath) -> str:
    name = os.fspath(path)
    return os.path.join(os.curdir, name) if name.startswith("-") else name


def _argument(text: str) -> str:
    """Search text as a command line can carry it."""
    return text[:_LONGEST_TEXT].replace("\0", " ").encode(errors="replace").decode()


def _options(resolve: bool, minified: bool, graph_depth: int) -> list[str]:
    flags = [flag for flag, wanted in (("--resolve", resolve), ("--minified", minified)) if wanted]
    return ["--graph-depth", str(max(0, graph_depth)), "--format", "json", *flags]


def _clip(output: str) -> str:
    return visible(output.strip().partition("\n")[0].removeprefix("error: ").strip(), width=300)


def _version(output: str) -> str:
    line = output.strip()
    if not line.startswith("rbmem ") or not line.isprintable() or len(line) > 200:
        raise ValueError
    return line


def _warnings(output: str) -> list[str]:
    text = "\n" + output.replace("\r\n", "\n").strip()
    if text.startswith("\nvalid RBMEM"):
        return []
    if not text.startswith("\nwarning: "):
        raise ValueError
    return text.split("\nwarning: ")[1:]


def _report(**shape: type) -> Callable[[str], dict[str, Any]]:
    def understand(output: str) -> dict[str, Any]:
        value = json_text.loads(output)
        if not isinstance(value, dict) or not all(isinstance(value.get(key), shape[key]) for key in shape):
            raise ValueError
        return value

    return understand
