"""One section: reading its body as `rbmem` does, and writing it out."""

import re
from typing import NamedTuple

from rbforge_core.rbmem.blocks import Graph, Source, Temporal
from rbforge_core.rbmem.scalars import (
    END,
    HUMAN_END,
    HUMAN_START,
    START,
    WHITESPACE,
    read_scalar,
    trim,
    unquote,
)

_NAMES = ("text", "list", "json", "timeline", "template", "encrypted", "conflict", "guards", "review")
MEMORY = "hermes:memory"
TYPES = {name: name for name in _NAMES} | dict.fromkeys((MEMORY, "hermes_memory", "hermes-memory"), MEMORY)

_CONTENT = "content:"
_KEYWORDS = ("temporal:", "source:", "graph:", _CONTENT)


class Section(NamedTuple):
    """A section. Its blocks stay as lines until they are asked for, since most readers want only content."""

    path: str
    type: str
    content: str
    temporal_lines: str = ""
    source_lines: str = ""
    graph_lines: str = ""
    type_known: bool = True

    @property
    def temporal(self) -> Temporal:
        return Temporal.parse(self.temporal_lines)

    @property
    def source(self) -> Source | None:
        return Source.parse(self.source_lines)

    @property
    def graph(self) -> Graph | None:
        return Graph.parse(self.graph_lines)

    def render(self, *, human: bool = False) -> str:
        """From the header to the end marker."""
        parts = [f"{HUMAN_START} {self.path}" if human else f"{START} {self.path}]", f"type: {self.type}"]
        blocks = (self.temporal_lines, self.source_lines, self.graph_lines)
        parts += [keyword + lines for keyword, lines in zip(_KEYWORDS, blocks, strict=False) if lines]
        indented = "  " + self.content.replace("\n", "\n  ") if self.content else ""
        return "\n".join([*parts, f"{_CONTENT} |", indented, HUMAN_END if human else END])


def parse_section(path: str, body: str) -> Section:
    """The section whose text between header and end marker is `body`."""
    body = unix_lines(body)
    switches = keyword_lines(body)
    starts = [start for start, _, _ in switches] + [len(body) + 1]
    # Each piece holds its lines with the line break in front, so that repeated blocks simply add up.
    pieces = dict.fromkeys(_KEYWORDS, "")
    for (start, end, keyword), following in zip(switches, starts[1:], strict=True):
        lines = body[end : following - 1]
        pieces[keyword] += _content_lines(body[start:end], lines) if keyword == _CONTENT else lines
    kind = _declared_type(body[: starts[0]])
    temporal, source, graph, content = pieces.values()
    return Section(
        path, kind or "text", drop_blank_end(content[1:]), temporal, source, graph, kind is not None
    )


def keyword_lines(text: str) -> list[tuple[int, int, str]]:
    """The start, end and keyword of each line that opens a block. Such a line does so inside content too."""
    found = []
    for keyword in _KEYWORDS:
        at = text.find(keyword)
        while at >= 0:
            start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at)
            end = len(text) if end < 0 else end
            line = trim(text[start:end])
            if line == keyword or (keyword == _CONTENT and line.startswith(keyword)):
                found.append((start, end, keyword))
            at = text.find(keyword, end)
    return sorted(found)


def unix_lines(text: str) -> str:
    # Twice, because `rbmem` drops a CR as it reads the file and another as it splits the lines.
    return text.replace("\r\n", "\n").replace("\r\n", "\n") if "\r" in text else text


def drop_blank_end(content: str) -> str:
    """Without trailing blank lines. Spaces that end the last real line stay."""
    kept = len(content.rstrip(WHITESPACE))
    end = content.find("\n", kept) if kept else 0
    return content if end < 0 else content[:end]


def _content_lines(opening: str, lines: str) -> str:
    lines = re.sub("\n(?:  |\t)", "\n", lines) if "\t" in lines else lines.replace("\n  ", "\n")
    inline = trim(trim(opening).removeprefix(_CONTENT))
    return lines if inline in ("", "|") else f"\n{unquote(inline)}{lines}"


def _declared_type(top: str) -> str | None:
    kind = None
    for line in top.split("\n"):
        if (line := trim(line)).startswith("type:"):
            kind = TYPES.get((read_scalar(line[5:]) or "").lower())
    return kind
