"""Which files the agent may use: those in the workspace, except the memory file and strands."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.base.git_ignore import STRANDS

_STRAND = ".strand"
_STRAND_ENDINGS = (_STRAND, ".strand.lock", ".passages")
_LABELS = ".labels.json"


class WorkspacePaths:
    """`strand` is the path of the goal's strand, which is protected whatever its name."""

    def __init__(self, memory_file: Path, strand: str | None = None) -> None:
        self.folder = memory_file.parent.resolve()
        real = memory_file.resolve()
        self.memory_files = (self.folder / memory_file.name, real, real.with_name(f".{real.name}.lock"))
        self.strand_files = tuple(_with_side_files(Path(strand))) if strand else ()

    def inside(self, name: str) -> Path:
        """The real path, if that is in the workspace."""
        if "\0" in name:
            raise InputError("a path cannot hold a NUL character")
        real = Path(os.path.realpath(self.folder / name))
        if not real.is_relative_to(self.folder):
            raise RefusedError(f"{name} is outside the workspace")
        return real

    def file(self, name: str) -> Path:
        """The real path of a file that the agent may read or write."""
        real = self.inside(name)
        self.refuse_records(real, name)
        return real

    def refuse_records(self, real: Path, name: str) -> None:
        if _is_among(real, self.memory_files):
            raise RefusedError(f"{name} is the memory file or its lock, which only the forge may use")
        if _is_among(real, self.strand_files) or self._is_strand_file(real):
            raise RefusedError(f"{name} belongs to a strand, which only its host may use")

    def require_memory_in_place(self) -> None:
        """Refuse a link in the memory file's place: the forge would follow it, outside the sandbox."""
        named, real, lock = self.memory_files
        if Path(os.path.realpath(named)) != real or lock.is_symlink():
            raise RefusedError(f"{named} or its lock has been replaced by a link; remove the link")

    def _is_strand_file(self, real: Path) -> bool:
        if self._has_strand_name(real):
            return True
        try:
            linked = real.is_file() and real.stat().st_nlink > 1
        except OSError:
            return False
        # Finding a file's other names takes a search of the workspace, but hard links are rare.
        return linked and _is_among(real, tuple(filter(self._has_strand_name, self._every_file())))

    def _has_strand_name(self, path: Path) -> bool:
        name = path.name.casefold()
        if name.endswith(_STRAND_ENDINGS) or any(part.casefold() == STRANDS for part in self._parts(path)):
            return True
        return name.endswith(_LABELS) and path.with_name(path.name[: -len(_LABELS)] + _STRAND).exists()

    def _parts(self, path: Path) -> tuple[str, ...]:
        return path.relative_to(self.folder).parts if path.is_relative_to(self.folder) else ()

    def _every_file(self) -> Iterator[Path]:
        for folder, _, names in os.walk(self.folder):
            likely = (
                names if STRANDS in folder else [n for n in names if n.endswith((*_STRAND_ENDINGS, _LABELS))]
            )
            yield from (Path(folder, name) for name in likely)


def _with_side_files(strand: Path) -> list[Path]:
    stem = strand.stem
    return [strand, *map(strand.with_name, (f"{strand.name}.lock", stem + _LABELS, f"{stem}.passages"))]


def _is_among(real: Path, files: tuple[Path, ...]) -> bool:
    """By name, in any letter case and also as a parent folder, or by being the same file."""
    name = str(real).casefold() + os.sep
    for file in files:
        if name.startswith(str(file).casefold() + os.sep):
            return True
        with suppress(OSError):
            if real.samefile(file):
                return True
    return False
