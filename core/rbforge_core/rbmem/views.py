"""The printed forms of a set of sections: full, compact, minified and resolved."""

import math
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from rbforge_core.base.clock import timestamp
from rbforge_core.rbmem.blocks import Graph
from rbforge_core.rbmem.meta import VERSION, Meta
from rbforge_core.rbmem.resolve import resolve
from rbforge_core.rbmem.scalars import WHITESPACE, quote
from rbforge_core.rbmem.section import Section
from rbforge_core.rbmem.snapshot import Snapshot

_WORD = f"[^{WHITESPACE}]+"
_COMMENT = f"(?m)^[{WHITESPACE.replace(chr(10), '')}]*#.*"


class View(NamedTuple):
    """How to print sections."""

    resolve: bool = False
    compact: bool = False
    minified: bool = False
    hide_empty_temporal: bool = False

    def prepare(self, snapshot: Snapshot, sections: Iterable[Section]) -> list[Section]:
        find = cache(snapshot.get)
        return [resolve(section, find) if self.resolve else section for section in sections]

    def render(self, meta: Meta, sections: Iterable[Section]) -> str:
        """Prepared sections as text. Encrypted ones are left out."""
        shown = [section for section in sections if section.type != "encrypted"]
        if self.minified:
            return minified_header(meta) + "".join(map(minified, shown))
        if self.resolve and not self.compact:
            return "".join(
                f"[{section.path}] type={section.type}\n{section.content}\n\n" for section in shown
            )
        header = meta.normalized().render()
        if self.compact:
            header = f"meta:\n  version: {VERSION}\n  purpose: {quote(meta.purpose)}\n\n"
        now = timestamp()
        return header + "".join(f"{self._tidied(section, now).render()}\n\n" for section in shown)

    def _tidied(self, section: Section, now: str) -> Section:
        bare = Section(section.path, section.type, section.content)
        temporal = section.temporal.filled(now)
        if self.compact:
            expired = temporal.expires_at and temporal.expires_at[:19] <= now[:19]
            return bare._replace(
                temporal_lines=f"\n  expires_at: {quote(temporal.expires_at)}" if expired else ""
            )
        source, graph = section.source, section.graph
        return bare._replace(
            temporal_lines="" if self.hide_empty_temporal and not temporal.expires_at else temporal.lines(),
            source_lines=source.lines() if source else "",
            graph_lines=graph.lines() if graph else "",
        )


def preview(snapshot: Snapshot, path: str, limit: int) -> str:
    """The first `limit` characters of the minified view of the section at `path` and then its neighbours."""
    text = minified_header(snapshot.meta)
    first = snapshot.get(path)
    graph = (first and first.graph) or Graph()
    for shown in dict.fromkeys([path, *(relation.to for relation in graph.relations)]):
        if len(text) >= limit:
            break
        section = snapshot.get(shown)
        if section and section.type != "encrypted":
            text += minified(resolve(section, snapshot.get), limit)
    return text[: max(0, limit)]


def minified_header(meta: Meta) -> str:
    return f"@ v={VERSION} purpose={quote(meta.purpose)}\n"


def minified(section: Section, enough: float = math.inf) -> str:
    """One section, minified. It may stop once it has `enough` characters."""
    lines: list[str] = []
    length = 0
    for line in section.content.split("\n"):
        if length > enough and len(lines) > 1:
            break
        if (line := _collapse(line)) and line[0] != "#":
            lines.append(line)
            length += len(line)
    return ("\n" if len(lines) > 1 else " ").join([_label(section), *lines]) + "\n"


def minified_size(section: Section) -> int:
    """The bytes that a section takes in the minified view, counted without building its lines."""
    if section.type == "encrypted":
        return 0
    content = re.sub(_COMMENT, "", section.content) if "#" in section.content else section.content
    words = len(_collapse(content).encode())
    return len(_label(section).encode()) + (words + 1 if words else 0) + 1


def _label(section: Section) -> str:
    return f"[{section.path}]" if section.type == "text" else f"[{section.path}] type={section.type}"


def _collapse(text: str) -> str:
    if "\x1c" in text or "\x1d" in text or "\x1e" in text or "\x1f" in text:
        return " ".join(re.findall(_WORD, text))
    return " ".join(text.split())
