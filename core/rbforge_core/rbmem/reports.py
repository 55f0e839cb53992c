"""Sections, graphs and search results in the JSON shapes that `rbmem` prints."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from rbforge_core.base.clock import timestamp
from rbforge_core.base.data import Json
from rbforge_core.rbmem.blocks import Graph, Relation
from rbforge_core.rbmem.resolve import ancestors
from rbforge_core.rbmem.search import search
from rbforge_core.rbmem.section import Section
from rbforge_core.rbmem.snapshot import Snapshot
from rbforge_core.rbmem.views import View

_LOAD_META = ("version", "purpose", "compact_mode", "last_updated", "source_version")
_CHARACTERS_PER_TOKEN = 4


def load_report(snapshot: Snapshot, view: View) -> Json:
    """`hermes load`: every section."""
    sections = view.prepare(snapshot, snapshot.sections())
    listed: list[Json] = [_section(section) | {"resolved": view.resolve} for section in sections]
    meta = snapshot.meta.normalized()._asdict()
    return {
        "schema": "hermes.rbmem.v1",
        "meta": {key: meta[key] for key in _LOAD_META},
        "context": view.render(snapshot.meta, sections),
        "sections": listed,
        "graph": graph_report(snapshot.sections()),
        "timeline": [
            {"path": item["path"], "content": item["content"], **item["temporal"]}
            for item in listed
            if item["type"] == "timeline"
        ],
    }


def select(
    snapshot: Snapshot, text: str, view: View, graph_depth: int, max_tokens: int | None
) -> list[Section]:
    """What a query gives, best first. The best section stays even if it is over `max_tokens`."""
    found = {section.path: section for section in search(snapshot, text, graph_depth)}
    if view.resolve:
        above = dict.fromkeys(parent for path in found for parent in ancestors(path))
        found |= {section.path: section for section in filter(None, map(snapshot.get, above))}
    sections = view.prepare(snapshot, [section for section in found.values() if section.type != "encrypted"])
    if max_tokens is not None:
        header = len(view.render(snapshot.meta, []))
        room = max_tokens * _CHARACTERS_PER_TOKEN - header
        for count, section in enumerate(sections):
            room -= len(view.render(snapshot.meta, [section])) - header
            if room < 0:
                return sections[: max(1, count)]
    return sections


def query_report(
    snapshot: Snapshot,
    sections: Sequence[Section],
    view: View,
    *,
    operation: str,
    file: str,
    text: str,
    depth: int,
) -> Json:
    """`query` and `context`, for the sections that `select` gave."""
    meta = snapshot.meta.normalized()._asdict()
    return {
        "schema": "rbmem.context.v1",
        "operation": operation,
        "file": file,
        "selector": {"kind": "text" if operation == "query" else "task", "value": text},
        "options": {
            "resolve": view.resolve,
            "compact": view.compact,
            "minified": view.minified,
            "graph_depth": depth,
        },
        "source": {"meta": meta, "section_count": len(snapshot.index.entries)},
        "context": view.render(snapshot.meta, sections),
        "context_meta": meta,
        "sections": list(map(_section, sections)),
        "graph": graph_report(filter(None, [snapshot.get(section.path) for section in sections])),
    }


def graph_report(sections: Iterable[Section]) -> Json:
    """Each section's relations, after a `contains` edge for each level of its path."""
    nodes: set[str] = set()
    edges = []
    for section in sections:
        levels = [*ancestors(section.path), section.path]
        created = section.temporal.created_at or timestamp()
        for parent, child in pairwise(levels):
            edges.append(_edge(parent, Relation(child, "contains", created), "implicit"))
        for relation in (section.graph or Graph()).relations:
            edges.append(_edge(section.path, relation, "inferred" if relation.inferred else "manual"))
            nodes.add(relation.to)
        nodes.update(levels)
    return {"nodes": [{"id": node} for node in sorted(nodes)], "edges": edges}


def _edge(origin: str, relation: Relation, source: str) -> Json:
    return {"from": origin, "source": source, **relation._asdict()}


def _section(section: Section) -> Json:
    source, graph = section.source, section.graph
    return {
        "path": section.path,
        "type": section.type,
        "content": section.content,
        "temporal": section.temporal.filled(timestamp())._asdict(),
        "source": source and source.to_dict(),
        "graph": graph and {"node_type": graph.node_type, "relations": list(map(_relation, graph.relations))},
    }


def _relation(relation: Relation) -> Json:
    fields = relation._asdict()
    if relation.confidence is None:
        del fields["confidence"]
    return fields
