"""A docstring's summary and parameter notes, in the Google, NumPy or Sphinx style.

This is not a library because the text goes into the digest: an upgrade that wrapped or trimmed it
differently would turn an unchanged file into a new version.
"""

import re
from typing import NamedTuple

_PARAMETERS = ("args", "arguments", "parameters", "params", "keyword args", "attributes")
_HEADINGS = (*_PARAMETERS, "returns", "return", "yields", "raises", "example", "examples", "note", "notes")
_SPHINX = re.compile(r":param (?:[^:]{1,200} )?(\w+)\s*+:(.*)")
_GOOGLE = re.compile(r"\*{0,2}(\w+)\s*+(?:\((?:[^()]|\([^()]*+\))*+\))?\s*+[:：](.*)")
_NUMPY = re.compile(r"\*{0,2}(\w+)(?:\s*+:.*)?()$")


class Docstring(NamedTuple):
    summary: str
    parameters: dict[str, str]


def read_docstring(text: str | None) -> Docstring:
    """From the text that `ast.get_docstring` gives. The summary is all that precedes the first section."""
    lines = (text or "").split("\n")
    summary: list[str] = []
    notes: dict[str, list[str]] = {}
    target, entry, entry_indent = summary, None, None
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        words, indent = line.strip(), len(line) - len(line.lstrip())
        underlined = following.strip().startswith("---")
        if words.startswith("---") and target is not summary:
            continue
        heading = words.lower().removesuffix(":").removesuffix("：").rstrip()
        if heading in _HEADINGS and (underlined or words.endswith((":", "："))):
            lists_parameters = heading in _PARAMETERS
            target, entry_indent = [], None
            entry = (_NUMPY if underlined else _GOOGLE) if lists_parameters else None
        elif named := _SPHINX.match(words):
            target = notes[named[1]] = [named[2]]
        elif entry and entry_indent in (None, indent) and (named := entry.match(words)):
            target, entry_indent = notes.setdefault(named[1], [named[2]]), indent
        elif re.match(r":(?:type|rtype|returns?|raises)\b|(?:Returns|Raises)\s?:", words):
            target = []
        else:
            target.append(words)
    return Docstring(_prose(summary), {name: _prose(words) for name, words in notes.items()})


def _prose(lines: list[str]) -> str:
    """Wrapped lines joined again, with a blank line between paragraphs."""
    paragraphs = (" ".join(paragraph.split()) for paragraph in "\n".join(lines).split("\n\n"))
    return "\n\n".join(filter(None, paragraphs))
