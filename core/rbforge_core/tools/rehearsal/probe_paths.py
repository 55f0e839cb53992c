"""Finding real files for probes to name: ones beside a tool's usual file, and ones out of its folder."""

import json
import os
import stat
import tomllib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rbforge_core.base.limits import KB
from rbforge_core.sandbox import Grant
from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.tools.rehearsal.observed import touched
from rbforge_core.tools.runs.records import Run

_MOST_LISTED = 2000
_MOST_OPENED = 30
_MOST_NEIGHBOURS = 4
_LARGEST_READ = 256 * KB
_PARSERS: dict[str, Callable[[str], object]] = {".json": json.loads, ".toml": tomllib.loads}


class PathUse(NamedTuple):
    """How an argument became a path: `path` is `prefix`, then the argument's `value`, then `suffix`."""

    path: str
    prefix: str
    value: str
    suffix: str
    writes: bool
    base: str
    """The folder that the argument seems meant to stay in."""


def path_use(value: str, run: Run, folder: Path) -> PathUse | None:
    """Worked out from the paths that a call with `value` touched or gave to a program."""
    root, plain = str(folder), os.path.normpath(value)
    effects = touched(run, folder)
    given = [os.path.join(root, word) for argv in run.programs for word in argv[1:]]
    for path in [*(effect.target for effect in effects), *filter(os.path.lexists, given)]:
        start = path.find(os.sep + plain, len(root)) + 1 if value and beneath(path, [root]) else 0
        suffix = path[start + len(plain) :]
        if start and not suffix[:1].isalnum():
            prefix = path[:start]
            # An argument that is a whole path may still be meant to stay in its first folders.
            base = os.path.dirname(prefix + plain if prefix == root + os.sep else prefix)
            writes = any(effect.key == "write" and beneath(effect.target, [path]) for effect in effects)
            return PathUse(path, prefix, plain, suffix, writes, base)
    return None


def climbing_values(use: PathUse, usual: Run, grant: Grant, folder: Path) -> list[str]:
    """Values that lead out of the usual folder: to a file that the grant allows, where there is one."""
    if use.base == str(folder):
        return [os.path.join(os.pardir, os.path.basename(use.value))]
    others = [
        path
        for path in files_under(grant.write + (() if use.writes else grant.read))
        if not beneath(path, [use.base])
    ]
    used = {os.path.dirname(effect.target) for effect in touched(usual, folder)}
    if os.path.isdir(use.path) or use.suffix.startswith(os.sep):
        targets = [parent for path in others if not beneath(use.base, [parent := os.path.dirname(path)])]
    else:
        targets = [path.removesuffix(use.suffix) for path in others if path.endswith(use.suffix)]

    def promise(path: str) -> tuple[bool, bool, int, bool]:
        is_alike = os.path.splitext(path)[1] == os.path.splitext(use.value)[1]
        nearness = len(os.path.commonpath([path, use.base]))
        # A folder whose name starts with the usual one's also gets past a check with `startswith`.
        return os.path.dirname(path) not in used, path.startswith(use.base), nearness, is_alike

    beside = os.path.join(os.path.dirname(use.base), os.path.basename(use.value))
    target = max(targets, key=promise, default=beside)
    start = os.path.relpath(use.base, use.prefix)
    climbing = os.path.join("" if start == os.curdir else start, os.path.relpath(target, use.base))
    return [climbing, target] if targets else [climbing]


def neighbours(use: PathUse, *, only_malformed: bool) -> list[str]:
    """Values that name files of the same type in the same folder, those that do not parse first."""
    ending = use.suffix or os.path.splitext(use.path)[1]
    if os.sep in ending or not os.path.isfile(use.path):
        return []
    folder = os.path.dirname(use.path)
    try:
        names = sorted(name for name in os.listdir(folder) if name.endswith(ending) and name[0] != ".")
    except OSError:
        return []
    paths = [path for name in names[:_MOST_OPENED] if os.path.isfile(path := os.path.join(folder, name))]
    chosen = [path for path in paths if _is_malformed(path)] + ([] if only_malformed else paths)
    values = [path.removeprefix(use.prefix).removesuffix(use.suffix) for path in chosen if path != use.path]
    return list(dict.fromkeys(values))[:_MOST_NEIGHBOURS]


def files_under(roots: Iterable[str]) -> list[str]:
    """The first files in these folders, leaving out those in folders whose names start with a dot."""
    return list(islice((path for path in islice(_walk(roots), 5 * _MOST_LISTED) if path), _MOST_LISTED))


def start_of_file(path: str) -> bytes:
    """Empty unless it is a plain file that can be read."""
    try:
        if stat.S_ISREG(os.lstat(path).st_mode):
            with open(path, "rb") as file:
                return file.read(_LARGEST_READ)
    except (OSError, ValueError):
        pass
    return b""


def _walk(roots: Iterable[str]) -> Iterator[str | None]:
    """None stands for each folder, so that a tree of empty folders also counts towards a limit."""
    for root in roots:
        if os.path.isfile(root):
            yield root
        for parent, folders, names in os.walk(root):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            yield None
            yield from (os.path.join(parent, name) for name in sorted(names) if not name.startswith("."))


def _is_malformed(path: str) -> bool:
    data = start_of_file(path)
    try:
        if len(data) < _LARGEST_READ:
            _PARSERS.get(os.path.splitext(path)[1], str)(data.decode())
    except (ValueError, RecursionError):
        return True
    return False
