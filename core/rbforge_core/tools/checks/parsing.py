"""Parsing untrusted Python, with every way that it can fail turned into a message."""

import ast
import warnings
from functools import lru_cache

from rbforge_core.base.errors import InputError
from rbforge_core.base.limits import Limit
from rbforge_core.base.visible import source_lines, visible

_FILE = "<proposal>"


class SourceError(InputError):
    """Source that Python would not compile."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def parse(source: str, name: str = "implementation") -> ast.Module:
    """The tree of source that compiles. It is shared between callers, so do not change it."""
    Limit.SOURCE.check(len(source), name)
    return _parse(source, name)


@lru_cache(maxsize=4)
def _parse(source: str, name: str) -> ast.Module:
    # The source's own warnings are not the host's. `catch_warnings` would not be safe across threads.
    warnings.filterwarnings("ignore", module=_FILE)
    try:
        if "\0" in source:
            line = _line_at(source, source.index("\0"))
            raise SourceError(f"{name} has a NUL character on line {line}; write it as \\x00", line)
        # Some errors, such as `return` outside a function, show only when compiling.
        compile(source, _FILE, "exec", dont_inherit=True)
        return ast.parse(source, _FILE)
    except SyntaxError as error:
        raise SourceError(_syntax_message(source, name, error), error.lineno) from None
    except UnicodeEncodeError as error:
        line = _line_at(source, error.start)
        raise SourceError(
            f"{name} has a lone surrogate on line {line}; write it as an escape", line
        ) from None
    except (RecursionError, MemoryError):
        raise SourceError(
            f"{name} is nested too deeply for Python to parse; split its longest expression into steps"
        ) from None


def _line_at(source: str, offset: int) -> int:
    return len(source_lines(source[: offset + 1]))


def _syntax_message(source: str, name: str, error: SyntaxError) -> str:
    lines, line = source_lines(source), error.lineno or 1
    message = f"syntax error in {name}, line {line}: {visible(error.msg, width=200)}"
    if len(lines) == 1 and "\\n" in source:
        return f"{message}. It is all one line: send real line breaks, not a backslash and an n"
    text = lines[line - 1].strip() if line <= len(lines) else ""
    if text.startswith("```"):
        return f"{message}. Send plain Python, without a Markdown fence"
    if isinstance(error, IndentationError) and not "".join(lines[: line - 1]).strip():
        return f"{message}. The source must start at the margin; textwrap.dedent moves it there"
    return f"{message}: {visible(text, width=100)}" if text else message
