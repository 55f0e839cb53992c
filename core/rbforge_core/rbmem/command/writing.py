"""The commands that write, all through the same locked, atomic writer. Each returns what it prints."""

import re
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from rbforge_core.base.files import read_text
from rbforge_core.base.limits import Limit
from rbforge_core.rbmem import json_text
from rbforge_core.rbmem.blocks import Source
from rbforge_core.rbmem.command.reading import existing, no_section
from rbforge_core.rbmem.edit import Edit, section_type
from rbforge_core.rbmem.errors import RbmemError
from rbforge_core.rbmem.file import MemoryFile
from rbforge_core.rbmem.hermes import apply_updates, read_payload
from rbforge_core.rbmem.meta import DEFAULT_PURPOSE, Meta
from rbforge_core.rbmem.section import MEMORY
from rbforge_core.rbmem.snapshot import Snapshot

_PROJECT_SECTIONS = {
    "architecture": "text",
    "goals": MEMORY,
    "graph": "json",
    "memory": MEMORY,
    "rules": MEMORY,
    "tasks": MEMORY,
    "timeline": "timeline",
}


def create(options: Namespace) -> str:
    """Write an empty memory file, replacing only one that is whole and has no sections."""
    meta = Meta.new(options.purpose, options.created_by, options.default_expiry_days)
    file = _file(options.file, meta, options.human)
    with file.lock():
        if file.starting_point(file.read()).paths():
            raise RbmemError(f"{file.path} already has sections; to start afresh, move or delete it first")
        file.change(lambda edit: None, base=Snapshot.missing())
    return f"created {options.file}\n"


def update(options: Namespace) -> str:
    """Set a section's content, or append to a list, a timeline or Hermes memory."""
    kind = section_type(options.type)
    content = _given(options.content, options.content_file, "--content")
    source = Source("cli", actor=options.actor)
    file = _file(options.file, Meta.new(DEFAULT_PURPOSE, options.actor), options.human)
    _save(file, lambda edit: edit.update(options.section, kind, content, source=source), options.dry_run)
    return f"{'would update' if options.dry_run else 'updated'} {options.file}\n"


def delete_section(options: Namespace) -> str:
    """Remove a section and the relations that point to it."""
    path = options.section

    def apply(edit: Edit) -> None:
        if path not in edit.snapshot:
            raise no_section(path)
        for section in filter(None, map(edit.snapshot.get, edit.snapshot.paths())):
            # An encrypted section keeps its bytes, and so its relations.
            graph = section.graph if section.type != "encrypted" else None
            if graph and any(relation.to == path for relation in graph.relations):
                kept = tuple(relation for relation in graph.relations if relation.to != path)
                edit.put_graph(section.path, graph._replace(relations=kept))
        edit.delete(path)

    existing(options.file)
    _save(MemoryFile(Path(options.file)), apply, options.dry_run)
    return f"{'would delete' if options.dry_run else 'deleted'} {options.file}#{path}\n"


def hermes_save(options: Namespace) -> str:
    """Update several sections at once."""
    text = _given(options.json, options.json_file, "--json")
    try:
        payload = json_text.loads(text)
    except ValueError as error:
        raise RbmemError(f"JSON error: {error}") from None
    updates = read_payload(payload)
    problem = None

    def apply(edit: Edit) -> None:
        nonlocal problem
        problem = apply_updates(edit, updates)

    _file(options.file, Meta.new(DEFAULT_PURPOSE, "hermes")).change(apply)
    # As `rbmem` does, invalid JSON is saved and then reported.
    if problem:
        raise RbmemError(f"parse error: {problem}")
    return f"saved {options.file}\n"


def hermes_init(options: Namespace) -> str:
    """Start a project's memory file in the current folder."""
    stem = ".".join(re.findall(r"[^\W_]+", options.name.lower()))
    if not stem:
        raise RbmemError("the project's name needs a letter or a digit")
    file = _file(f"{stem}.rbmem", Meta.new(f"hermes-agent-memory:{stem}", "hermes"))

    def apply(edit: Edit) -> None:
        if edit.snapshot.paths():
            raise RbmemError(f"{file.path} already has sections")
        for path, kind in _PROJECT_SECTIONS.items():
            edit.update(path, kind, "{}" if kind == "json" else "")

    file.change(apply)
    return f"created {file.path}\n"


def _file(name: str, meta: Meta, human: bool = False) -> MemoryFile:
    path = Path(name)
    if not path.parent.is_dir():
        raise RbmemError(f"I/O error: No such file or directory (os error 2): {path.parent}")
    return MemoryFile(path, meta, human=human)


def _given(text: str | None, file: str | None, option: str) -> str:
    if text is not None and file is not None:
        raise RbmemError(f"parse error: give {option} or {option}-file, not both")
    if file is not None:
        return read_text(file, Limit.ARGUMENTS)
    if text is None:
        raise RbmemError(f"parse error: missing {option} or {option}-file")
    return text


def _save(file: MemoryFile, apply: Callable[[Edit], None], dry_run: bool) -> None:
    if dry_run:
        edit = Edit(file.starting_point(file.read()))
        apply(edit)
        edit.result()
    else:
        file.change(apply)
