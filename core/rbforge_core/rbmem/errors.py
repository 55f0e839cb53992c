"""What can go wrong with a memory file."""

from typing import NamedTuple

from rbforge_core.base.errors import RBForgeError


class RbmemError(RBForgeError):
    """A memory file could not be read or written, or `rbmem` failed."""


class DamagedError(RbmemError):
    """A write was refused because it would save over a damaged file."""


class Damage(NamedTuple):
    """The first place where a file is not whole."""

    line: int
    cause: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.cause}"
