"""Warnings and health figures, in the shapes that `rbmem validate` and `rbmem doctor` report."""

from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import chain
from typing import Any

from rbforge_core import __version__
from rbforge_core.base.clock import timestamp
from rbforge_core.rbmem.meta import FORMAT, VERSION
from rbforge_core.rbmem.resolve import MERGING_TYPES, ancestors, resolve
from rbforge_core.rbmem.section_health import health_of_sections, time_warnings
from rbforge_core.rbmem.snapshot import Snapshot
from rbforge_core.rbmem.views import minified_header, minified_size

CLI_VERSION = f"rbmem 1.4.4 (compatible, bundled with rbforge {__version__})"
STALE_DAYS = 30


def hermes_doctor(snapshot: Snapshot, file: str, stale_days: int = STALE_DAYS) -> dict[str, Any]:
    """What `rbmem hermes doctor --format json` reports, without starting a process."""
    return {
        "schema": "rbmem.hermes.doctor.v1",
        "cli_version": CLI_VERSION,
        "configured_rbmem_cli": None,
        "document": document(snapshot, file),
        "hermes_load": {"status": "ok", "context_bytes": _context_bytes(snapshot)},
        "health": health(snapshot, stale_days),
    }


def document(snapshot: Snapshot, file: str) -> dict[str, Any]:
    found = warnings(snapshot)
    return {
        "file": file,
        "file_exists": snapshot.exists,
        "parse": "ok",
        "meta_version": VERSION,
        "sections": len(snapshot.index.entries),
        "graph_edges": sum([section.edges for section in health_of_sections(snapshot)]),
        "validation": {"status": "warning" if found else "ok", "warnings": found},
    }


def warnings(snapshot: Snapshot) -> list[str]:
    """`rbmem`'s warnings, and one more for damage that it would pass over."""
    meta, sections = snapshot.meta, health_of_sections(snapshot)
    found = []
    if meta.version is None:
        found.append(f"missing meta.version; assumed {FORMAT}")
    elif meta.version != VERSION:
        found.append(f"legacy document version '{meta.version}' was normalized to {FORMAT}")
    found += time_warnings("meta", generated_at=meta.generated_at, last_updated=meta.last_updated)
    found += [warning for section in sections for warning in section.syntax_warnings]
    if snapshot.index.starts[-1] < len(snapshot.utf8):
        found.append("stopped parsing sections after unrepairable section syntax")
    elif snapshot.damage:
        found.append(str(snapshot.damage))
    if not sections:
        found.append("document contains no sections")
    if "" in snapshot:
        found.append("a section has an empty path")
    found += [f"duplicate section path '{snapshot.index.entries[at].path}'" for at in _repeats(snapshot)]
    return found + [section.json_warning for section in sections if section.json_warning]


def health(snapshot: Snapshot, stale_days: int) -> dict[str, Any]:
    sections = health_of_sections(snapshot)
    now = datetime.now(UTC)
    cutoff = timestamp(now - timedelta(days=min(stale_days, now.toordinal() - 2)))
    stale = len([1 for section in sections if section.updated_at and section.updated_at < cutoff])
    targets = list(chain.from_iterable([section.targets for section in sections]))
    orphaned = len(targets) - sum(map(snapshot.positions.__contains__, targets))
    repeats = map(snapshot.section_at, _repeats(snapshot))
    conflicts = {
        repeat.path
        for repeat in repeats
        if repeat.content != snapshot.section_at(snapshot.positions[repeat.path]).content
    }
    penalty = (30 * stale + 20 * orphaned + 25 * len(conflicts)) / max(1, len(sections))
    return {
        "score": max(0.0, 100 - penalty),
        "stale_days": stale_days,
        "total_sections": len(sections),
        "stale_sections": stale,
        "orphaned_edges": orphaned,
        "conflicts": len(conflicts),
    }


def _repeats(snapshot: Snapshot) -> list[int]:
    entries, positions = snapshot.index.entries, snapshot.positions
    if len(positions) == len(entries):
        return []
    return [position for position, entry in enumerate(entries) if positions[entry.path] != position]


def _context_bytes(snapshot: Snapshot) -> int:
    """The size of the resolved, minified view. Only sections that can inherit content are decoded."""
    sections, positions = health_of_sections(snapshot), snapshot.positions
    total = len(minified_header(snapshot.meta).encode()) + sum(
        [section.minified_size for section in sections]
    )
    inherited = {
        parent: types
        for parent in {section.parent for section in sections}
        if (types := {sections[positions[path]].type for path in ancestors(parent) if path in positions})
    }
    find = cache(snapshot.get)
    for position, section in enumerate(sections if inherited else ()):
        above = inherited.get(section.parent)
        if above and (section.blank or (section.type in above and section.type in MERGING_TYPES)):
            total += minified_size(resolve(snapshot.section_at(position), find)) - section.minified_size
    return total
