"""A batch of changes to a snapshot. Whatever would not read back as it was given is refused here."""

from datetime import UTC, datetime, timedelta
from typing import Any

from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import InputError
from rbforge_core.rbmem import json_text
from rbforge_core.rbmem.blocks import Graph, Source, Temporal
from rbforge_core.rbmem.comments import with_comments
from rbforge_core.rbmem.errors import RbmemError
from rbforge_core.rbmem.index import scan
from rbforge_core.rbmem.meta import HUMAN_MARK
from rbforge_core.rbmem.resolve import appended
from rbforge_core.rbmem.scalars import END, HUMAN_END, START, trim
from rbforge_core.rbmem.section import MEMORY, TYPES, Section, drop_blank_end, keyword_lines, unix_lines
from rbforge_core.rbmem.section_health import SectionHealth
from rbforge_core.rbmem.snapshot import Snapshot
from rbforge_core.rbmem.splice import EncodedSection, newline_of, splice

APPENDING_TYPES = ("list", "timeline", MEMORY)
OURS = Source("cli", actor="rbforge")


class Edit:
    """Changes that are saved together or not at all. `snapshot` is the file before any of them."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._moment = datetime.now(UTC)
        self._now = timestamp(self._moment)
        self._changes: dict[str, EncodedSection | None] = {}

    def get(self, path: str) -> Section | None:
        """The section at `path` with the changes so far."""
        if path not in self._changes:
            return self.snapshot.get(path)
        written = self._changes[path]
        return Snapshot.parse(written.raw).get(path) if written else None

    def raw(self, path: str) -> bytes | None:
        """The bytes of the section at `path` with the changes so far."""
        if path not in self._changes:
            return self.snapshot.raw(path)
        written = self._changes[path]
        return written.raw if written else None

    def put_json(self, path: str, value: Any, graph: Graph | None = None) -> None:
        """Make `value` the section's content. Without `graph`, the section keeps the one it has."""
        content = json_text.escape_markers(json_text.dumps(value))
        old = self._existing(path)
        new = (old or self._blank(path, OURS))._replace(type="json", content=content)
        if graph is not None:
            graph.check()
            new = new._replace(graph_lines=graph.lines())
        if new != old:
            self._put(new, graph, valid_json=not json_text.may_hold_surrogate(content))

    def update(
        self, path: str, type: str, content: str, *, append: bool = False, source: Source = OURS
    ) -> None:
        """`rbmem`'s update, which appends to lists, timelines and Hermes memory and replaces the rest."""
        kind = section_type(type)
        source.check()
        old = self._existing(path) or self._blank(path, source)
        content = drop_blank_end(unix_lines(content + "\n"))
        if old.content and (append or kind in APPENDING_TYPES or old.type == MEMORY):
            content = appended(old.content, content)
        if kind == "json" and not json_text.problem(content):
            content = json_text.escape_markers(content)
        self._check_content(path, content)
        self._put(old._replace(type=kind, content=content, source_lines=source.lines()))

    def put_graph(self, path: str, graph: Graph) -> None:
        """Replace an existing section's graph."""
        if old := self._existing(path):
            self._put(old._replace(graph_lines=graph.lines()), graph)

    def put_raw(self, path: str, raw: bytes) -> None:
        """Put in a section as `Snapshot.raw` gave it. It is restyled only if it would hide others."""
        parsed = Snapshot.parse(raw)
        entries = parsed.index.entries
        if parsed.damage or [entry.path for entry in entries] != [path]:
            raise InputError(f"these bytes are not one whole section named {path!r}")
        section = parsed.section_at(0)
        if entries[0].human == self._is_human(path):
            self._changes[path] = EncodedSection(entries[0], parsed.raw_at(0))
        else:
            body = parsed.raw_at(0)[entries[0].body_start : entries[0].body_end].decode()
            frame = section.render(human=self._is_human(path)).split("\n")
            self._store(path, frame[0] + unix_lines(body) + frame[-1])

    def delete(self, path: str) -> None:
        """Remove every section at `path`, if there is any."""
        if path in self.snapshot:
            self._changes[path] = None
        else:
            self._changes.pop(path, None)

    def result(self) -> Snapshot:
        """The file with the changes made; `snapshot` itself if there are none."""
        return splice(self.snapshot, self._changes, self._now) if self._changes else self.snapshot

    def _existing(self, path: str) -> Section | None:
        section = self.get(path)
        if section and section.type == "encrypted":
            raise RbmemError(f"section {path!r} is encrypted; decrypt it with rbmem before changing it")
        return section

    def _blank(self, path: str, source: Source) -> Section:
        if (
            not path
            or path != trim(path)
            or any(part in path for part in ("]", "\n", "\r", START, HUMAN_END))
        ):
            raise InputError(
                f"{path[:80]!r} cannot be a section's path, which must not be empty, start or end with "
                "a space, or hold ']', a line break or a section marker"
            )
        temporal = Temporal(self._now, self._now, self._expiry())
        return Section(path, "text", "", temporal.lines(), source.lines())

    def _expiry(self) -> str | None:
        days = self.snapshot.meta.default_expiry_days
        try:
            return None if days is None else timestamp(self._moment + timedelta(days=days))
        except OverflowError:
            return None

    def _is_human(self, path: str) -> bool:
        """A section keeps its style, and a new one takes the style of the file's first."""
        if entries := self.snapshot.index.entries:
            return entries[self.snapshot.positions.get(path, 0)].human
        return HUMAN_MARK.encode() in self.snapshot.preamble

    def _check_content(self, path: str, content: str) -> None:
        # The canonical end marker is kept out of human-style files too, since `rbmem` converts them.
        markers = (END, START, HUMAN_END) if self._is_human(path) else (END,)
        faults = [(content.find(marker), f"holds {marker!r}") for marker in markers if marker in content]
        faults += [(start, f"would be read as a {word!r} field") for start, _, word in keyword_lines(content)]
        if faults:
            at, cause = min(faults)
            line = content.count("\n", 0, at) + 1
            raise InputError(
                f"section {path!r} cannot keep this content: line {line} {cause}. "
                "Store it as a string in a json section"
            )

    def _put(self, section: Section, graph: Graph | None = None, *, valid_json: bool = False) -> None:
        temporal = section.temporal.filled(self._now)._replace(updated_at=self._now)
        section = section._replace(temporal_lines=temporal.lines(), type_known=True)
        text = section.render(human=self._is_human(section.path))
        if (old := self.raw(section.path)) and b"#" in old:
            text = with_comments(text, old.decode(errors="replace"))
        written = self._store(section.path, text)
        if valid_json:
            written.entry.health = SectionHealth.of(section, graph, valid_json=True)

    def _store(self, path: str, text: str) -> EncodedSection:
        try:
            raw = text.encode()
        except UnicodeEncodeError:
            raise InputError(f"section {path!r} holds a lone surrogate, which UTF-8 cannot store") from None
        if (newline := newline_of(self.snapshot)) != b"\n":
            raw = raw.replace(b"\n", newline)
        index = scan(raw)
        if index.damage or [(entry.path, entry.size) for entry in index.entries] != [(path, len(raw))]:
            raise InputError(f"section {path!r} holds a section marker that would break the file")
        written = self._changes[path] = EncodedSection(index.entries[0], raw)
        return written


def section_type(name: str) -> str:
    """The canonical name of a type that can be written."""
    kind = TYPES.get(name.lower())
    if kind is None:
        raise InputError(f"invalid section type: {name}")
    if kind == "encrypted":
        raise InputError("encrypted sections can only be written by rbmem itself")
    return kind
