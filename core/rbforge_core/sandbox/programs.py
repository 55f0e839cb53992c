"""What the kernel and a granted program need, besides the program itself, in order to run it."""

import os
import re
import struct
from collections.abc import Sequence
from pathlib import Path

from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.sandbox.grant import find_program

_PT_INTERP = 3
_DEEPEST = 4
_COMPILER = re.compile(r"(.+-)?(?:gcc|g\+\+|cc|c\+\+|gfortran|clang(?:\+\+)?)(?:-[\d.]+)?")
# In case a pipe has taken the program's place.
_NONBLOCK = getattr(os, "O_NONBLOCK", 0)


def required_programs(program: str, installed: Sequence[str]) -> list[str]:
    """What else must be executable. A program can be edited after approval, so only installed files count."""
    needed = [path for path in interpreters(program) if beneath(path, installed)]
    loaders = map(os.path.realpath, filter(None, map(_loader, [program, *needed])))
    needed += [path for path in loaders if os.path.basename(path).startswith("ld")]
    return [path for path in (*needed, *map(os.path.realpath, _helpers(program))) if beneath(path, installed)]


def interpreters(program: str, depth: int = _DEEPEST) -> list[str]:
    """The programs that a script's `#!` line leads to."""
    head = _head(program)
    words = os.fsdecode(head[2:256].partition(b"\n")[0]).split() if head.startswith(b"#!") and depth else []
    if words and os.path.basename(words[0]) == "env":
        words = [words[0], *[word for word in words[1:] if not word.startswith("-") and "=" not in word][:1]]
    else:
        words = words[:1]
    found = filter(None, (find_program(word, Path("/")) for word in words if "\0" not in word))
    return [path for direct in found for path in (direct, *interpreters(direct, depth - 1))]


def _loader(program: str) -> str | None:
    """The dynamic loader of a 64-bit ELF file."""
    head = _head(program)
    if not head.startswith(b"\x7fELF\x02\x01"):
        return None
    try:
        table, size, count = struct.unpack_from("<Q14xHH", head, 32)
        for index in range(count):
            kind, offset, length = struct.unpack_from("<I4xQ16xQ", head, table + index * size)
            if kind == _PT_INTERP:
                return os.fsdecode(head[offset : offset + length].partition(b"\0")[0])
    except (struct.error, OverflowError):
        pass
    return None


def _helpers(program: str) -> list[str]:
    """The programs, and folders of programs, that are part of this one."""
    folder, name = os.path.split(program)
    homes = [os.path.join(os.path.dirname(folder), part) for part in ("lib", "libexec")]
    if name == "git":
        return [os.path.join(home, "git-core") for home in homes]
    if compiler := _COMPILER.fullmatch(name):
        stages = [f"{compiler[1] or ''}{stage}" for stage in ("as", "ld", "ld.bfd", "ld.gold", "ld.lld")]
        found = filter(None, (find_program(stage, Path("/")) for stage in stages))
        return [*found, *(os.path.join(home, part) for home in homes for part in ("gcc", "gcc-cross"))]
    return []


def _head(program: str) -> bytes:
    try:
        with open(program, "rb", opener=lambda name, flags: os.open(name, flags | _NONBLOCK)) as file:
            return file.read(8192) or b""
    except OSError:
        return b""
