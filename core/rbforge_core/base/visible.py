"""Making untrusted text safe to show. Nothing is deleted: what is hidden becomes a token like `<U+202E>`."""

import re
import unicodedata
from collections.abc import Iterator

_TAGS = "\U000e0020-\U000e007e"
_NOT_PLAIN = re.compile(rf"[{_TAGS}]+|[^\x20-\x7e]")
_HIDDEN_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp", "Zs"})
# Letters, marks and symbols that draw nothing: fillers, joiners, variation selectors, blank Braille.
_BLANK_GLYPH = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
_IDEOGRAPHIC_SPACE = "\u3000"
_LINE_END = re.compile(r"\r\n|\r|\n")


def pieces(text: str, *, multiline: bool = False) -> Iterator[tuple[str, bool]]:
    """`text` in runs of (what to show, whether it is a token), for callers that style the tokens.

    Line feeds and tabs pass only with `multiline`.
    """
    start = 0
    for match in _hidden_runs(text, multiline):
        if match.start() > start:
            yield text[start : match.start()], False
        yield _token(match.group()), True
        start = match.end()
    if start < len(text):
        yield text[start:], False


def visible(text: str, *, multiline: bool = False, width: int | None = None) -> str:
    """`text` with every hidden character spelled out. Past `width` characters it says how much is left."""
    if width is not None and len(text) > width:
        return f"{visible(text[:width], multiline=multiline)}... (+{len(text) - width:,} characters)"
    return "".join(piece for piece, _ in pieces(text, multiline=multiline))


def count_hidden(text: str) -> int:
    """How many characters of `text` a reader would not see. Tabs and LF or CRLF line ends do not count."""
    return sum(len(match.group()) for match in _hidden_runs(text.replace("\r\n", "\n"), True))


def source_lines(source: str) -> list[str]:
    """Lines as Python numbers them. `str.splitlines` also splits at U+2028 and form feeds."""
    lines = _LINE_END.split(source)
    return lines if lines[-1] else lines[:-1]


def _hidden_runs(text: str, multiline: bool) -> Iterator[re.Match[str]]:
    for match in _NOT_PLAIN.finditer(text):
        first = match.group()[0]
        if first == _IDEOGRAPHIC_SPACE or (multiline and first in "\n\t"):
            continue
        if unicodedata.category(first) in _HIDDEN_CATEGORIES or _BLANK_GLYPH.match(first):
            yield match


def _token(run: str) -> str:
    if "\U000e0020" <= run[0] <= "\U000e007e":
        return f"<TAGS {''.join(chr(ord(tag) - 0xE0000) for tag in run)}>"
    return f"<U+{ord(run):04X}>"
