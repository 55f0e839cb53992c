"""The commands that only read. Each returns what it prints."""

import sys
from argparse import Namespace
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any

from rbforge_core.base.visible import visible
from rbforge_core.rbmem import health, json_text, reports
from rbforge_core.rbmem.client import RbmemClient
from rbforge_core.rbmem.errors import RbmemError
from rbforge_core.rbmem.file import MemoryFile
from rbforge_core.rbmem.index import NOT_TEXT
from rbforge_core.rbmem.meta import FORMAT
from rbforge_core.rbmem.scalars import quote
from rbforge_core.rbmem.snapshot import Snapshot
from rbforge_core.rbmem.views import View


def read(options: Namespace) -> str:
    """Print the file, or one section's content."""
    if options.hermes:
        return hermes_load(options)
    snapshot = _open(options.file)
    view = _view(options)._replace(hide_empty_temporal=options.hide_empty_temporal)
    if options.section is None:
        return view.render(snapshot.meta, view.prepare(snapshot, snapshot.sections()))
    section = snapshot.get(options.section)
    if section is None:
        raise no_section(options.section)
    if section.type == "encrypted":
        raise RbmemError(f"section '{section.path}' is encrypted; only rbmem itself can decrypt it")
    sections = view.prepare(snapshot, [section])
    return (
        view.render(snapshot.meta, sections) if view.compact or view.minified else f"{sections[0].content}\n"
    )


def validate(options: Namespace) -> str:
    """Print the file's warnings."""
    snapshot = _open(options.file, must_be_text=True)
    return _warning_lines(health.warnings(snapshot)) or f"valid {FORMAT}\n"


def query(options: Namespace) -> str:
    """Search, best match first."""
    snapshot = _open(options.file)
    view = _view(options)._replace(hide_empty_temporal=True)
    sections = reports.select(snapshot, options.text, view, options.graph_depth, options.max_tokens)
    if options.format == "text":
        return view.render(snapshot.meta, sections)
    asked = {"operation": options.command, "file": options.file, "text": options.text}
    return _json(reports.query_report(snapshot, sections, view, depth=options.graph_depth, **asked))


def graph(options: Namespace) -> str:
    """Print the sections' graph."""
    report = reports.graph_report(_open(options.file).sections())
    if options.format == "json":
        return _json(report)
    nodes = [f"  {quote(node['id'])};\n" for node in report["nodes"]]
    edges = [
        f"  {quote(edge['from'])} -> {quote(edge['to'])} [label={quote(edge['type'])}];\n"
        for edge in report["edges"]
    ]
    return "".join(["digraph rbmem {\n", *nodes, *edges, "}\n"])


def tree(options: Namespace) -> str:
    """Print the paths as a tree."""
    lines = []
    above: list[str] = []
    for segments in sorted(path.split(".") for path in _open(options.file).paths()):
        shared = sum(takewhile(bool, map(eq, above, segments)))
        lines += [f"{'  ' * level}{segments[level]}\n" for level in range(shared, len(segments))]
        above = segments
    return "".join(lines)


def doctor(options: Namespace) -> str:
    """Report the version and a file's health."""
    report: dict[str, Any] = {
        "schema": "rbmem.doctor.v1",
        "cli_version": health.CLI_VERSION,
        "document_format": FORMAT,
        "document": None,
        "health": None,
    }
    if options.file is not None:
        snapshot = _open(options.file, must_be_text=True)
        report["document"] = health.document(snapshot, options.file)
        report["health"] = health.health(snapshot, options.stale_days)
    if options.format == "json":
        return _json(report)
    head = f"rbmem doctor\ncli-version: {health.CLI_VERSION}\ndocument-format: {FORMAT}\n"
    if options.file is None:
        return f"{head}file: not provided\n"
    return head + _document_lines(report["document"]) + _health_lines(report["health"])


def hermes_load(options: Namespace) -> str:
    """Print every section as JSON."""
    return _json(reports.load_report(_open(options.file), _view(options)))


def hermes_doctor(options: Namespace) -> str:
    """Report a file's health and the size of its context."""
    report = health.hermes_doctor(_open(options.file, must_be_text=True), options.file, options.stale_days)
    head = f"rbmem hermes doctor\ncli-version: {health.CLI_VERSION}\n"
    if options.rbmem_cli:
        version = RbmemClient(options.rbmem_cli).version()
        report["configured_rbmem_cli"] = {"path": options.rbmem_cli, "version": version}
        head += f"configured-rbmem-cli: {options.rbmem_cli} ({version})\n"
    if options.format == "json":
        return _json(report)
    load = f"hermes-load: ok\nhermes-context-bytes: {report['hermes_load']['context_bytes']}\n"
    return head + _document_lines(report["document"]) + load + _health_lines(report["health"])


def no_section(path: str) -> RbmemError:
    return RbmemError(f"parse error: section '{path}' not found")


def existing(file: str) -> Snapshot:
    snapshot = MemoryFile(Path(file)).read()
    if not snapshot.exists:
        raise RbmemError(f"I/O error: No such file or directory (os error 2): {file}")
    return snapshot


def _open(file: str, *, must_be_text: bool = False) -> Snapshot:
    """Damage is a warning. When `rbmem` checks a file, it fails only on bytes that are not text."""
    snapshot = existing(file)
    if damage := snapshot.damage:
        if must_be_text and damage.cause == NOT_TEXT:
            raise RbmemError(f"I/O error: {file}, {damage}")
        print(visible(f"{file} is damaged: {damage}"), file=sys.stderr)
    return snapshot


def _view(options: Namespace) -> View:
    return View(options.resolve, options.compact, options.minified)


def _json(report: dict[str, Any]) -> str:
    return json_text.dumps(report) + "\n"


def _warning_lines(warnings: list[str]) -> str:
    return "".join(f"warning: {warning}\n" for warning in warnings)


def _document_lines(document: dict[str, Any]) -> str:
    validation = document["validation"]
    return (
        f"file: {document['file']}\nfile-exists: ok\nparse: ok\nmeta-version: {document['meta_version']}\n"
        f"sections: {document['sections']}\ngraph-edges: {document['graph_edges']}\n"
        f"validation: {validation['status']}\n{_warning_lines(validation['warnings'])}"
    )


def _health_lines(figures: dict[str, Any]) -> str:
    shown = figures | {"score": f"{figures['score']:.1f}/100"}
    return "".join(f"health-{key.replace('_', '-')}: {value}\n" for key, value in shown.items())
