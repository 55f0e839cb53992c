"""The memory file as a tool with a `sections` grant sees it. The sandbox checks the grant first."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from rbforge_core.base.data import parse_json, to_json
from rbforge_core.base.errors import RefusedError
from rbforge_core.base.limits import Limit
from rbforge_core.rbmem import Edit, Section, Snapshot
from rbforge_core.sandbox import PathChange
from rbforge_core.tools.versions.registry import Registry


class StoredSection(NamedTuple):
    """A section as it stands in the memory file, before and after. None means that it is absent."""

    path: str
    before: str | None
    after: str | None


class MemorySections:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._written: dict[str, StoredSection] = {}
        #: Told before each write. It gets the sections as written so far, and last the one about to be.
        self.before_write: Callable[[list[StoredSection]], None] | None = None

    def take_written(self) -> list[StoredSection]:
        """The sections whose text has been changed since this was last called."""
        written, self._written = sorted(self._written.values()), {}
        return [
            one for one in written if stored_text(one.path, one.before) != stored_text(one.path, one.after)
        ]

    def read(self, path: str) -> Any:
        """A json section's value, another section's text, or None if there is no such section."""
        section = _open(self._snapshot(), path)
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

        self._change(path, apply)

    def _snapshot(self) -> Snapshot:
        return self._registry.memory.read()

    def _change(self, path: str, apply: Callable[[Edit], None]) -> None:
        earlier = self._written.get(path)

        def announced(edit: Edit) -> None:
            apply(edit)
            if self.before_write:
                now, raw = stored_form(edit.snapshot, path), edit.raw(path)
                so_far = earlier or StoredSection(path, now, now)
                coming = so_far._replace(after=raw.decode() if raw else None)
                self.before_write([*(self._written | {path: so_far}).values(), coming])

        before, after = self._write(announced)
        first = earlier.before if earlier else stored_form(before, path)
        self._written[path] = StoredSection(path, first, stored_form(after, path))

    def _write(self, apply: Callable[[Edit], None]) -> tuple[Snapshot, Snapshot]:
        """Returns the memory file before and after."""
        with self._registry.memory.lock():
            before = self._snapshot()
            self._registry.edit(apply)
            return before, self._snapshot()


class StagedSections(MemorySections):
    """Updates go to a copy in memory, which later reads see. The memory file is never written."""

    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self.reset()

    def reset(self) -> None:
        self._staged: Snapshot | None = None
        self._written = {}

    def _snapshot(self) -> Snapshot:
        if self._staged is None:
            self._staged = super()._snapshot()
        return self._staged

    def _write(self, apply: Callable[[Edit], None]) -> tuple[Snapshot, Snapshot]:
        self._registry.require_whole()
        edit = Edit(before := self._snapshot())
        apply(edit)
        self._staged = edit.result()
        return before, self._staged


def section_changes(edits: Iterable[StoredSection]) -> tuple[PathChange, ...]:
    from rbforge_core.sandbox.changes import section_change

    return tuple(
        section_change(path, stored_text(path, old), stored_text(path, new)) for path, old, new in edits
    )


def section_text(section: Section | None) -> str | None:
    return section.content if section else None


def stored_form(snapshot: Snapshot, path: str) -> str | None:
    raw = snapshot.raw(path)
    return None if raw is None else raw.decode()


def stored_text(path: str, stored: str | None) -> str | None:
    return None if stored is None else section_text(Snapshot.parse(stored.encode()).get(path))


def _open(snapshot: Snapshot, path: str) -> Section | None:
    if path.strip().partition(".")[0] == "tools":
        raise RefusedError("no grant reaches the sections under tools")
    section = snapshot.get(path)
    if section and section.type == "encrypted":
        raise RefusedError(f"{path} is encrypted")
    return section
