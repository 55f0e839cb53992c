"""What a health report needs to know of one section. It is cached until the section changes."""

import sys
from typing import NamedTuple

from rbforge_core.rbmem import json_text
from rbforge_core.rbmem.blocks import Graph
from rbforge_core.rbmem.scalars import trim
from rbforge_core.rbmem.section import Section
from rbforge_core.rbmem.snapshot import Snapshot
from rbforge_core.rbmem.views import minified_size


class SectionHealth(NamedTuple):
    type: str
    parent: str
    blank: bool
    updated_at: str | None
    targets: tuple[str, ...]
    edges: int
    minified_size: int
    syntax_warnings: tuple[str, ...]
    json_warning: str | None

    @classmethod
    def of(cls, section: Section, graph: Graph | None = None, *, valid_json: bool = False) -> "SectionHealth":
        """A writer passes what it already knows, to save reading it back."""
        graph = graph or section.graph or Graph()
        temporal = section.temporal
        warnings = [] if section.type_known else [f"section '{section.path}' has no known type; used text"]
        if not (temporal.created_at and temporal.updated_at):
            warnings += time_warnings(
                "section", created_at=temporal.created_at, updated_at=temporal.updated_at
            )
        return cls(
            type=section.type,
            parent=sys.intern(section.path[: section.path.rfind(".") + 1]),
            blank=not trim(section.content),
            updated_at=temporal.updated_at,
            targets=tuple([sys.intern(relation.to) for relation in graph.relations]),
            edges=section.path.count(".") + len(graph.relations),
            minified_size=minified_size(section),
            syntax_warnings=tuple(warnings),
            json_warning=None if valid_json else json_warning(section),
        )


def health_of_sections(snapshot: Snapshot) -> list[SectionHealth]:
    """The health of every section, in file order."""
    entries = snapshot.index.entries
    return [entry.health or _compute(snapshot, position) for position, entry in enumerate(entries)]


def json_warning(section: Section) -> str | None:
    cause = json_text.problem(section.content) if section.type == "json" else None
    return cause and f"section '{section.path}' is type json but content is not valid JSON: {cause}"


def time_warnings(owner: str, **times: str | None) -> list[str]:
    return [f"missing or invalid {owner}.{name}; used tool time" for name, time in times.items() if not time]


def _compute(snapshot: Snapshot, position: int) -> SectionHealth:
    health = snapshot.index.entries[position].health = SectionHealth.of(snapshot.section_at(position))
    return health
