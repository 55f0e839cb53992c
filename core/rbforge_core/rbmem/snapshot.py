"""A memory file at one moment: its bytes and an index of them."""

from collections.abc import Iterator
from functools import cached_property

from rbforge_core.base.files import encoding_of
from rbforge_core.rbmem.errors import Damage
from rbforge_core.rbmem.index import NOT_TEXT, SectionIndex, scan
from rbforge_core.rbmem.meta import Meta
from rbforge_core.rbmem.section import Section, parse_section


class Snapshot:
    """Immutable. A section is decoded when it is asked for.

    `data` is the file as it was read. `utf8` is the same bytes, unless the file was UTF-16 or UTF-32.
    """

    def __init__(
        self, data: bytes, utf8: bytes, index: SectionIndex, stamp: str = "", exists: bool = True
    ) -> None:
        self.data = data
        self.utf8 = utf8
        self.index = index
        self.stamp = stamp
        self.exists = exists
        self.damage = index.damage

    @classmethod
    def parse(cls, data: bytes, stamp: str = "") -> "Snapshot":
        """Any bytes give a snapshot; `damage` says what is wrong with them."""
        utf8, damage = _as_utf8(data)
        index = scan(utf8)
        return cls(data, utf8, index._replace(damage=damage or index.damage), stamp)

    @classmethod
    def missing(cls) -> "Snapshot":
        return cls(b"", b"", SectionIndex([], [0]), exists=False)

    def stamped(self, stamp: str) -> "Snapshot":
        return Snapshot(self.data, self.utf8, self.index, stamp)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each path's first place among the sections, in file order."""
        paths = [entry.path for entry in self.index.entries]
        positions = dict(zip(paths, range(len(paths)), strict=True))
        if len(positions) < len(paths):
            positions.update(zip(reversed(paths), reversed(range(len(paths))), strict=True))
        return positions

    @property
    def preamble(self) -> bytes:
        return self.utf8[: self.index.starts[0]]

    @cached_property
    def meta(self) -> Meta:
        return Meta.parse(self.preamble.decode("utf-8-sig", "replace"))

    @property
    def is_blank(self) -> bool:
        """Whether it has neither a meta block nor a section, like a missing or an empty file."""
        return not self.index.entries and self.meta.version is None

    def __contains__(self, path: object) -> bool:
        return path in self.positions

    def paths(self, prefix: str = "") -> list[str]:
        """The distinct paths that start with `prefix`, in file order."""
        return [path for path in self.positions if path.startswith(prefix)]

    def get(self, path: str) -> Section | None:
        """The section at `path`; the first, if there are several."""
        position = self.positions.get(path)
        return None if position is None else self.section_at(position)

    def raw(self, path: str) -> bytes | None:
        """That section's exact bytes, from its header to its end marker."""
        position = self.positions.get(path)
        return None if position is None else self.raw_at(position)

    def sections(self) -> Iterator[Section]:
        """Every section in file order, duplicates included."""
        return map(self.section_at, range(len(self.index.entries)))

    def section_at(self, position: int) -> Section:
        entry, start = self.index.entries[position], self.index.starts[position]
        body = self.utf8[start + entry.body_start : start + entry.body_end]
        return parse_section(entry.path, body.decode(errors="replace"))

    def raw_at(self, position: int) -> bytes:
        start = self.index.starts[position]
        return self.utf8[start : start + self.index.entries[position].size]

    def inherit(self, older: "Snapshot") -> None:
        """Take over what `older` worked out about the sections whose bytes have not changed."""
        for position, entry in enumerate(older.index.entries):
            here = self.positions.get(entry.path) if entry.health else None
            if here is not None and self.raw_at(here) == older.raw_at(position):
                self.index.entries[here].health = entry.health


def _as_utf8(data: bytes) -> tuple[bytes, Damage | None]:
    encoding = encoding_of(data)
    if encoding.startswith("utf-8"):
        return data, None
    try:
        return data.decode(encoding).encode(), None
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        return data.decode(encoding, "replace").encode(), Damage(line, NOT_TEXT)
