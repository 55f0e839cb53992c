"""Colour for Python and JSON, found in one linear pass so that hostile source cannot stall the screen."""

import keyword
import re
from collections.abc import Iterator
from typing import Literal

from rbforge_widgets import tones

Language = Literal["python", "json", "text"]

# A string that is never closed runs to the end of its line or of the text, so that nothing is scanned twice.
_PYTHON = re.compile(
    r"(?P<comment>#[^\n]*+)"
    r"|(?P<string>(?P<prefix>[rRbBuUfF]{0,2})(?:"
    r'"""(?:[^"\\]++|\\.?|"(?!""))*+(?:""")?'
    r"|'''(?:[^'\\]++|\\.?|'(?!''))*+(?:''')?"
    r'|"(?:[^"\\\n]++|\\.?)*+"?'
    r"|'(?:[^'\\\n]++|\\.?)*+'?))"
    r"|(?P<number>[0-9][\w.]*+)|(?P<word>\w++)",
    re.DOTALL,
)
_JSON = re.compile(r'(?P<string>"(?:[^"\\\n]++|\\.?)*+"?)(?P<key>:)?|(?P<number>-?[0-9][\w.+-]*+)|[a-z]++')
_FIELD = re.compile(r"\{[^{}]*+\}")
_KEYWORDS = frozenset(keyword.kwlist)


def colours(text: str, language: Language) -> Iterator[tuple[int, int, str]]:
    """(start, end, tone) for the coloured runs of `text`, in order. Its lines end in LF."""
    if language == "python":
        yield from _python(text)
    elif language == "json":
        for match in _JSON.finditer(text):
            if match["string"]:
                yield *match.span("string"), tones.NAME if match["key"] else tones.STRING
            else:
                yield *match.span(), tones.NUMBER if match["number"] else tones.KEYWORD


def _python(text: str) -> Iterator[tuple[int, int, str]]:
    previous = ""
    for match in _PYTHON.finditer(text):
        start, end = match.span()
        if match["string"]:
            # What stands between an f-string's braces is code, and must not pass for text.
            for field in _FIELD.finditer(text, start, end) if "f" in match["prefix"].lower() else ():
                yield start, field.start(), tones.STRING
                start = field.end()
            yield start, end, tones.STRING
        elif not match["word"]:
            yield start, end, tones.COMMENT if match["comment"] else tones.NUMBER
        elif match["word"] in _KEYWORDS:
            yield start, end, tones.KEYWORD
        elif previous in ("def", "class"):
            yield start, end, tones.NAME
        previous = match["word"] or ""
