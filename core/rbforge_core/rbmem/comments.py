"""Carrying a section's comments over when it is written again. A `#` in its content is not a comment."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rbforge_core.rbmem.scalars import read_scalar, trim
from rbforge_core.rbmem.section import keyword_lines, unix_lines

_BEFORE_COMMENT = re.compile(r'(?:[^"#]|"(?:[^"\\]|\\.)*")*')
_CONTENT = "content:"


class _Field(NamedTuple):
    block: str
    relation: str | None
    key: str


class _Line(NamedTuple):
    start: int
    indent: str
    field: _Field | None
    comment: str


def with_comments(new: str, old: str) -> str:
    """The section `new`, with each comment of `old` that it lacks on a line above the same field.

    A comment whose field is gone goes above the content. None is put at the end of a line, where `rbmem`
    would misread the quoted value before it.
    """
    old = unix_lines(old)
    if not any("#" in text for _, _, text in _blocks(old)):
        return new
    lines = list(_lines(new))
    present = Counter(line.comment for line in lines)
    places = {line.field: line for line in reversed(lines)}
    added: dict[int, str] = {}
    waiting = []
    for line in [*_lines(old), _Line(0, "", _Field(_CONTENT, None, "content"), "")]:
        if present[line.comment]:
            present[line.comment] -= 1
        elif line.comment:
            waiting.append(line.comment)
        if line.field and waiting:
            place = places.get(line.field, lines[-1])
            text = "".join(f"{place.indent}{comment}\n" for comment in waiting)
            added[place.start] = added.get(place.start, "") + text
            waiting = []
    for start in sorted(added, reverse=True):
        new = new[:start] + added[start] + new[start:]
    return new


def _blocks(section: str) -> Iterator[tuple[str, int, str]]:
    """The keyword, start and text of each block between the markers. Content gives only its keyword."""
    switches = [(section.find("\n") + 1, 0, ""), *keyword_lines(section)]
    ends = [start for start, _, _ in switches[1:]] + [section.rstrip().rfind("\n") + 1]
    for (start, _, keyword), end in zip(switches, ends, strict=True):
        yield keyword, start, keyword if keyword == _CONTENT else section[start:end]


def _lines(section: str) -> Iterator[_Line]:
    for block, start, text in _blocks(section):
        relation = None
        for line in text.split("\n"):
            before = _BEFORE_COMMENT.match(line)
            cut = before.end() if before and line.startswith("#", before.end()) else len(line)
            key, _, value = trim(line[:cut]).partition(":")
            if key == "- to":
                relation = read_scalar(value)
            indent = line[: len(line) - len(line.lstrip())]
            yield _Line(start, indent, _Field(block, relation, key) if key else None, line[cut:])
            start += len(line) + 1
