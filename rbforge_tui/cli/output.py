"""What commands print: results on stdout, messages on stderr, untrusted text made visible on both."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from rbforge_core.base.visible import visible


def say(text: str = "") -> None:
    """Print a result for a person to read."""
    _write(sys.stdout, text)


def warn(text: str) -> None:
    """Print a message or progress."""
    _write(sys.stderr, text)


def say_json(value: Any, *, one_line: bool = False) -> None:
    """Print a result for a program. Its escapes keep it ASCII, and so harmless on a terminal."""
    print(json.dumps(value, indent=None if one_line else 2), flush=True)


def say_value(value: Any) -> None:
    """Print JSON for a person. It still parses to `value`: what cannot be shown is escaped."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    say(text if _shown(sys.stdout, text) == text else json.dumps(value, indent=2))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, one line for each row whatever its cells hold."""
    table = [list(header), *([visible(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    say("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table))


def _write(stream: TextIO, text: str) -> None:
    print(_shown(stream, text), file=stream, flush=True)


def _shown(stream: TextIO, text: str) -> str:
    encoding = stream.encoding or "utf-8"
    return visible(text, multiline=True).encode(encoding, "backslashreplace").decode(encoding)
