"""Turning the states of paths before and after a call into its `changes`, for staged and real runs alike."""

import difflib
import hashlib
import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from rbforge_core.base.limits import KB, MB
from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.sandbox.hidden import hidden_names
from rbforge_core.sandbox.records import ChangeKind, PathChange

_LARGEST_DIFFED = 512 * KB
# Past this total, a call's remaining files are listed without their diffs.
_ALL_DIFFS = 4 * MB
# difflib can take quadratic time, so a longer stretch of differing lines is shown as replaced whole.
_MOST_LINES_MATCHED = 2000
_CONTEXT = 3
_NAMED = 5
_LARGEST_HASHED, _UNHASHED = 64 * MB, "status"


@dataclass(frozen=True)
class FileState:
    """What is at a path. Two states are equal if their kind, mode and content are.

    `mode` is the whole `st_mode`. `digest` is a file's SHA-256, a link's target, or empty for anything else.
    `source` is where a file's bytes can be read, if they can.
    """

    mode: int
    digest: str = ""
    source: str = field(default="", compare=False)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


class FileEdit(NamedTuple):
    """An absolute path, and what is there before and after. None means that nothing is."""

    path: str
    before: FileState | None
    after: FileState | None


def file_state(path: str, *, any_size: bool = False) -> FileState | None:
    """What is at `path` now, without following a link.

    A file that is unreadable, or very large without `any_size`, is known by its status instead of its hash.
    """
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(status.st_mode):
        return FileState(status.st_mode, os.readlink(path))
    if not stat.S_ISREG(status.st_mode):
        return FileState(status.st_mode)
    if any_size or status.st_size <= _LARGEST_HASHED:
        with suppress(PermissionError), open(path, "rb", opener=open_plain) as file:
            return FileState(status.st_mode, hashlib.file_digest(file, "sha256").hexdigest(), path)
    return FileState(status.st_mode, status_digest(status.st_ino, status.st_size, status.st_ctime_ns))


def status_digest(inode: int, size: int, changed_ns: int) -> str:
    """What stands for the hash of a file that was not read."""
    return f"{_UNHASHED} {inode} {size} {changed_ns}"


def has_state(path: str, state: FileState | None) -> bool:
    return file_state(path, any_size=state is not None and not state.digest.startswith(_UNHASHED)) == state


def path_changes(
    edits: Iterable[FileEdit], workspace: str | os.PathLike[str] | None
) -> tuple[PathChange, ...]:
    """The files among `edits` that differ: deletions first, then by path. Folders are left out."""
    root = os.path.realpath(workspace) if workspace else ""
    files = [FileEdit(edit.path, _unless_folder(edit.before), _unless_folder(edit.after)) for edit in edits]
    changes, room, names = [], _ALL_DIFFS, hidden_names()
    for path, before, after in sorted(files, key=lambda edit: edit.path):
        if before != after:
            name = shown_path(path, root)
            # Even a grant that names such a file does not put its text in the record.
            diff = _file_diff(name, before, after) if room > 0 and not names.hides(name) else None
            room -= len(diff or "")
            kind: ChangeKind = "created" if before is None else "deleted" if after is None else "modified"
            changes.append(PathChange(name, kind, diff))
    return tuple(sorted(changes, key=lambda change: change.change != "deleted"))


def section_change(path: str, before: str | None, after: str | None) -> PathChange:
    """The change to a memory section, from its text. None means that it is absent."""
    name = f"section:{path}"
    old, new = (None if text is None else text + "\n" for text in (before, after))
    diff = _text_diff(name, old, new) if max(len(old or ""), len(new or "")) <= _LARGEST_DIFFED else None
    return PathChange(name, "created" if before is None else "deleted" if after is None else "modified", diff)


def shown_path(path: str, workspace: str) -> str:
    """A path as `changes` gives it. Bytes that are not UTF-8 are escaped, so that it can be stored."""
    if workspace and beneath(path, [workspace]):
        path = os.path.relpath(path, workspace)
    return os.fsencode(path).decode(errors="backslashreplace")


def some_paths(paths: Sequence[str], workspace: str) -> str:
    """The first few of `paths` for a message, and how many more there are."""
    more = f" and {len(paths) - _NAMED:,} more" if len(paths) > _NAMED else ""
    return ", ".join(shown_path(path, workspace) for path in paths[:_NAMED]) + more


def _unless_folder(state: FileState | None) -> FileState | None:
    return None if state is None or state.is_folder else state


def _file_diff(name: str, before: FileState | None, after: FileState | None) -> str | None:
    modes = ""
    if before and after and before.mode != after.mode:
        modes = f"old mode {before.mode:06o}\nnew mode {after.mode:06o}\n"
        if before.digest == after.digest:
            return modes
    try:
        old, new = (_text(state) if state else None for state in (before, after))
    except (OSError, ValueError):
        return None
    return modes + _text_diff(name, old, new)


def _text(state: FileState) -> str:
    """Raises ValueError or OSError unless the content is readable text of a size worth showing."""
    if stat.S_ISLNK(state.mode):
        return f"link to {shown_path(state.digest, '')}\n"
    with open(state.source, "rb", opener=open_plain) as file:
        data = file.read(_LARGEST_DIFFED + 1)
    if len(data) > _LARGEST_DIFFED or b"\0" in data:
        raise ValueError("binary or very large")
    return data.decode()


def open_plain(path: str, flags: int) -> int:
    """Neither follows a link nor waits on a pipe that has taken the file's place."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0))


def _text_diff(name: str, before: str | None, after: str | None) -> str:
    # A line break in a name must not be able to pass for a line of the diff.
    name = name if name.isprintable() else ascii(name)
    old, new = _lines(before or ""), _lines(after or "")
    lines = [
        f"--- {'/dev/null' if before is None else name}\n",
        f"+++ {'/dev/null' if after is None else name}\n",
    ]
    for group in _Matcher(old, new).get_grouped_opcodes(_CONTEXT):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        lines.append(f"@@ -{_span(old_start, old_end)} +{_span(new_start, new_end)} @@\n")
        for tag, old_from, old_to, new_from, new_to in group:
            lines += [(" " if tag == "equal" else "-") + line for line in old[old_from:old_to]]
            if tag != "equal":
                lines += ["+" + line for line in new[new_from:new_to]]
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


class _Matcher(difflib.SequenceMatcher[str]):
    """Matches only the lines between the common start and the common end."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[difflib.Match]:
        old, new = self._old, self._new
        head = _common_length(old, new)
        tail = _common_length(old[head:][::-1], new[head:][::-1])
        old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
        blocks = [(0, 0, head)]
        if min(len(old_middle), len(new_middle)) <= _MOST_LINES_MATCHED:
            found = difflib.SequenceMatcher(None, old_middle, new_middle).get_matching_blocks()
            blocks += [(head + block.a, head + block.b, block.size) for block in found[:-1]]
        blocks += [(len(old) - tail, len(new) - tail, tail), (len(old), len(new), 0)]
        return [difflib.Match(*block) for block in blocks]


def _common_length(old: list[str], new: list[str]) -> int:
    differing = (index for index, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))


def _lines(text: str) -> list[str]:
    """Split at line feeds only, as `diff` does."""
    *whole, last = text.split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + 1 if end > start else start},{end - start}"
