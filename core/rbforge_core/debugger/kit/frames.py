"""Stack frames, and which of them are the user's own code."""

import re
import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

_OWN, _PACKAGE, _RUNTIME = range(3)
_DEEPEST = 40_000
_PYTHON_FRAME = re.compile(
    r'\n[ \t|>E]*+File:? "([^"\n]{1,500}+)", line (\d{1,9}+)(?:,? in ([^\n]{1,200}+))?+[^\n]*+'
    r'(?:\n[ \t|E]{2,}+(?!File:? "|\[Previous)([^\n]{1,200}+))?+'
)
_JAVA_FRAME = re.compile(
    r"\n[ \t]*+at (?:[\w.@-]*+/){0,2}+([\w.$<>]{1,300}+)\((?:[\w.@-]++/)?+([\w$]{1,200}+\.\w++):(\d{1,9}+)"
)
_INSTALLED = re.compile(r"(?:^|/)(?:(?:site|dist)-packages|\.eggs|__pypackages__/[^/]+/lib)/([^/]+)")
_OF_THE_RUNTIME = re.compile(
    r"""^< | ^/var/runtime/ | \.(?:pyx|pxi|c)$
      | (?:^|/)lib(?:64)?/(?:python|pypy)[\d.]+t?/ | /python\d+\.zip/
      | (?:^|/)(?:python[\d.-]*|c?python[-/]\d[^/]*(?:/x\d\d|/arm64)?|\w*conda\d?|mini\w+3|envs/[^/]+
                |pythonsoftwarefoundation[^/]*|versions/\d[^/]*)/lib/
      | (?:^|/)(?:\.?venv[^/]*|\.?env|\.[nt]ox/[^/]+|usr|usr/local|\.local|x64|versions/[^/]+)
        /(?:bin|scripts)/[^/.]+$
      | /scripts/[^/]+(?:\.exe/__main__|-script)\.py$""",
    re.VERBOSE | re.IGNORECASE,
)
_OF_THE_JVM = re.compile(
    r"(?:javax?|jdk|sun|com/sun|kotlinx?|scala|junit|org/(?:junit|gradle|apache|springframework))/"
)
_TEST_FILE = re.compile(r"(?:^|/)(?:tests?/|test_[^/]*$|[^/]*_test\.py$|conftest\.py$)")


class Frame(NamedTuple):
    file: str
    line: int
    function: str = ""
    code: str = ""
    of_runtime: bool = False
    """Set where the path alone would not show it."""

    def place(self) -> dict[str, Any]:
        return {"file": self.file, "line": self.line or None, "function": self.function or None}


def python_frames(text: str) -> list[Frame]:
    """In the order printed."""
    found = _PYTHON_FRAME.findall(text, max(0, len(text) - _DEEPEST))
    return [Frame(file, int(line), function, code) for file, line, function, code in found]


def java_frames(text: str) -> list[Frame]:
    """Outermost first. A frame names only its file, so the package gives the folders."""
    frames = []
    for method, name, line in reversed(_JAVA_FRAME.findall(text, 0, _DEEPEST)):
        *package, function = method.split(".")
        file = "/".join([*package[:-1], name])
        frames.append(Frame(file, int(line), function, "", bool(_OF_THE_JVM.match(file))))
    return frames


def in_standard_library(short_path: str) -> bool:
    """For a path that has lost its start, as py-spy prints them."""
    top = short_path.replace("\\", "/").partition("/")[0].removesuffix(".py")
    return top in sys.stdlib_module_names


def is_runtime(frame: Frame) -> bool:
    return frame.of_runtime or _origin(frame.file)[0] == _RUNTIME


def is_test_file(file: str) -> bool:
    return bool(_TEST_FILE.search(file.replace("\\", "/")))


class Ownership:
    """Tells the user's frames from those of libraries. `marks` are parts of paths that are the user's."""

    def __init__(self, marks: Sequence[str] | None) -> None:
        self._marks = [mark.replace("\\", "/") for mark in marks or ()]

    def own(self, frames: Sequence[Frame]) -> list[Frame]:
        """A package whose own tests were running counts as the user's, wherever it is installed."""
        if self._marks and (marked := [frame for frame in frames if self._is_marked(frame.file)]):
            return marked
        origins = [(frame, *_origin(frame.file)) for frame in frames if not frame.of_runtime]
        tested = {package for _, _, package, is_test in origins if is_test}
        return [frame for frame, kind, package, _ in origins if kind == _OWN or package in tested]

    def suspects(self, stacks: Sequence[Sequence[Frame]]) -> tuple[list[Frame], bool]:
        """The frames to look at, best first, and whether they are the user's. Stacks are outermost first."""
        frames = [frame for stack in stacks for frame in reversed(stack)]
        if own := self.own(frames):
            return own, True
        return [frame for frame in frames if not is_runtime(frame)][:1], False

    def _is_marked(self, file: str) -> bool:
        path = file.replace("\\", "/")
        return any(mark in path for mark in self._marks)


@lru_cache(maxsize=4096)
def _origin(file: str) -> tuple[int, str | None, bool]:
    """The kind of file, its installed package, and whether it is among that package's tests."""
    path = file.replace("\\", "/")
    if installed := _INSTALLED.search(path):
        return _PACKAGE, installed[1], is_test_file(path[installed.end() :])
    return _RUNTIME if _OF_THE_RUNTIME.search(path) else _OWN, None, False
