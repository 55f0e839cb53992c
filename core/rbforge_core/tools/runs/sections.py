"""The memory file as a tool with a `sections` grant sees it. The sandbox checks the grant first."""

from typing import Any

from rbforge_core.base.data import parse_json, to_json
from rbforge_core.base.errors import RefusedError
from rbforge_core.base.limits import Limit
from rbforge_core.rbmem import Edit, Section, Snapshot
from rbforge_core.tools.versions.registry import Registry


class MemorySections:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def read(self, path: str) -> Any:
        """A json section's value, another section's text, or None if there is no such section."""
        section = _open(self._registry.memory.read(), path)
        if section is None:
            return None
        return parse_json(section.content, path) if section.type == "json" else section.content

    def update(self, path: str, value: Any) -> None:
        """Text follows rbmem's update rule, so it is appended to a list; other values are stored as JSON."""
        to_json(value, f"the value for {path}", Limit.DOCUMENT)

        def apply(edit: Edit) -> None:
            section = _open(edit.snapshot, path)
            kind = section.type if section else "text"
            if isinstance(value, str) and kind != "json":
                edit.update(path, kind, value)
            elif kind == "hermes:memory":
                raise RefusedError(f"{path} is append-only, and takes text")
            else:
                edit.put_json(path, value)

        with self._registry.memory.lock():
            self._registry.require_whole()
            self._registry.memory.change(apply)


def _open(snapshot: Snapshot, path: str) -> Section | None:
    if path.strip().partition(".")[0] == "tools":
        raise RefusedError("no grant reaches the sections under tools")
    section = snapshot.get(path)
    if section and section.type == "encrypted":
        raise RefusedError(f"{path} is encrypted")
    return section
