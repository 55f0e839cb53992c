"""Staging in a copy, for machines that give no user namespaces.

The stand-in for the real path `/a/b` is `STAGE/a/b`. Granted paths are copied there, and their neighbours
are links to the real ones, which the sandbox judges as it always does. The real paths are only readable.
"""

import json
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rbforge_core.base.errors import RefusedError
from rbforge_core.base.limits import KB, Limit
from rbforge_core.sandbox import hidden, refusals
from rbforge_core.sandbox._inside.exclusions import Exclusions
from rbforge_core.sandbox._inside.paths import beneath, first_missing, open_real, outermost
from rbforge_core.sandbox._inside.wire import DELETES, HIDDEN
from rbforge_core.sandbox.changes import FileEdit, file_state, open_plain, shown_path
from rbforge_core.sandbox.records import ChangeKind, Effect, Execution, Job, PathChange
from rbforge_core.sandbox.services import StagedView
from rbforge_core.sandbox.staging.stage import Stage, copy_attributes, real_state, staged_state

# Every entry counts as at least this many bytes, which also limits the number of files.
_ENTRY_SIZE = 4 * KB
# The part of the limit that paths which are only read may take before they are linked instead.
_READ_SHARE = 4
_Listing = dict[str, os.stat_result]


class CopyStage(Stage):
    kind = "copy"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._workspace = os.path.realpath(job.workspace) if job.workspace else ""
        self._mapped = outermost([*filter(None, [self._workspace]), *self.written])
        # For each real path that may be written: the status of its copy before the run.
        self._copies: _Listing = {}
        self._compared: list[str] = []
        self._copied_at = 0
        self._hidden = Exclusions(())

    def prepare(self) -> tuple[Job, StagedView]:
        grant, limit = self.job.grant, Limit.STAGING.get()
        read = [os.path.normpath(path) for path in grant.read]
        for path in filter(os.path.lexists, (*read, *self.written)):
            os.close(open_real(path))
        if (written := _listing(self.written, limit)) is None:
            raise RefusedError(
                f"the paths that it may write are over {Limit.STAGING.describe()}, "
                f"in which each file counts as at least {_ENTRY_SIZE // KB} KB"
            )
        copied = self._readable_listing(read, limit // _READ_SHARE) | written
        self._compared = outermost(map(first_missing, self.written))
        self._hidden = Exclusions(hidden.find(read, grant.write).hidden, (*read, *grant.write))
        self.make_folder()
        self._lay_out(copied, read)
        self._copies = {path: os.lstat(self.folder + path) for path in written}
        os.utime(self.folder)
        self._copied_at = os.stat(self.folder).st_ctime_ns
        programs = [self.folder + path for path in grant.exec if path in copied]
        read_copies = [self.folder + path for path in read if not _is_link_to_real(self.folder, path)]
        job = replace(
            self.job,
            arguments=json.dumps(map_strings(json.loads(self.job.arguments), self._staged_text())),
            workspace=Path(self.folder + self._workspace) if self._workspace else None,
            grant=replace(
                grant,
                read=(*read, *self.written, *read_copies),
                write=tuple(self.folder + path for path in grant.write),
                exec=(*grant.exec, *programs),
            ),
        )
        home = os.path.realpath(os.path.expanduser("~"))
        staged_home = self.folder + home if any(beneath(path, [home]) for path in self.written) else ""
        watched = tuple(self.folder + path for path in self._compared)
        most = Limit.WRITE.get() + sum(status.st_size + KB for status in written.values())
        return job, StagedView(watched, most, home=staged_home)

    def edits(self) -> Iterator[FileEdit]:
        pending, found = list(self._compared), set()
        while pending:
            staged = self.folder + (path := pending.pop())
            try:
                status = os.lstat(staged)
            except FileNotFoundError:
                continue
            found.add(path)
            if not self._is_untouched(path, status):
                if stat.S_ISREG(status.st_mode):
                    self._restore_real_paths(path, status)
                yield self._edit(path)
            if stat.S_ISDIR(status.st_mode):
                os.chmod(staged, stat.S_IRWXU)
                pending += [os.path.join(path, name) for name in os.listdir(staged)]
        for path in self._copies.keys() - found:
            yield FileEdit(path, file_state(path), None)

    def explain(self, execution: Execution) -> Execution:
        execution = Execution.from_dict(map_strings(execution.to_dict(), self.real_text))
        unstaged = [
            effect
            for effect in execution.effects
            if effect.key == "write" and not effect.allowed and beneath(effect.target, self.written)
            if effect.detail != HIDDEN
        ]
        if not unstaged:
            return execution
        changes = tuple(dict.fromkeys(map(self._would_have_been, unstaged)))
        self.obstacles += [
            f"It would have {change.change} {change.path}, which it named by its real absolute path. Copy "
            "staging refuses that, which is the rehearsal's limit and not the tool's fault."
            for change in changes
        ]
        missing = refusals.missing_grant(effect for effect in execution.effects if effect not in unstaged)
        error = execution.error
        if error and not missing:
            error = f"copy staging cannot stage a write to the absolute path {unstaged[0].target}"
        files = tuple(change for change in changes if not change.path.endswith(os.sep))
        return replace(execution, missing=missing, error=error, changes=files)

    def real_text(self, text: str) -> str:
        return text.replace(self.folder, "")

    def _edit(self, path: str) -> FileEdit:
        before, after = real_state(path), staged_state(self.folder + path)
        # The copy of another owner's file began with a mode of its own, which is no change by the tool.
        old = self._copies.get(path)
        if before and after and old and old.st_mode == after.mode and stat.S_ISREG(before.mode & after.mode):
            after = replace(after, mode=before.mode)
        return FileEdit(path, before, after)

    def _would_have_been(self, effect: Effect) -> PathChange:
        kind: ChangeKind = "modified" if os.path.lexists(effect.target) else "created"
        ending = os.sep if effect.target.endswith(os.sep) or os.path.isdir(effect.target) else ""
        name = shown_path(effect.target.rstrip(os.sep), self._workspace) + ending
        return PathChange(name, "deleted" if effect.detail == DELETES else kind)

    def _readable_listing(self, read: list[str], limit: int) -> _Listing:
        """What may be read in the workspace is copied too, because most walks do not follow a link."""
        inside = [path for path in read if beneath(path, [self._workspace])] if self._workspace else []
        if self._workspace and beneath(self._workspace, read):
            inside = [self._workspace]
        try:
            listing = _listing(outermost(inside), limit, self.written)
        except PermissionError:
            listing = None
        if listing is None:
            self.caveats.append(
                "The paths that it may only read could not all be copied, so it saw them as links. "
                "A tool that does not follow links may have passed over them."
            )
        return listing or {}

    def _lay_out(self, copied: _Listing, read: list[str]) -> None:
        ends = [self._workspace, *(os.path.dirname(path) for path in (*read, *self.written))]
        above = {str(folder) for end in ends if end for folder in (end, *Path(end).parents)}
        above = {folder for folder in above - copied.keys() if os.path.isdir(folder)}
        for path in sorted(above | copied.keys()):
            if path in above or stat.S_ISDIR(copied[path].st_mode):
                os.makedirs(self.folder + path, exist_ok=True)
            else:
                self._copy(path, copied[path])
        # A granted folder outside the workspace is linked, unless a granted path lies inside it.
        linked = set(filter(os.path.lexists, read))
        for folder in above:
            if beneath(folder, [*filter(None, [self._workspace]), *read]):
                linked.update(os.path.join(folder, name) for name in os.listdir(folder))
        for path in linked - above - copied.keys():
            if os.path.islink(path):
                # It may lead into a written path, and must then lead to the copy.
                self._copy(path, os.lstat(path))
            else:
                os.symlink(path, self.folder + path)
        # Folders get their modes and times last, from the inside out, as filling them would undo both.
        for path in sorted(copied, reverse=True):
            if stat.S_ISDIR(copied[path].st_mode):
                copy_attributes(self.folder + path, path, copied[path])

    def _copy(self, path: str, status: os.stat_result) -> None:
        staged = self.folder + path
        if stat.S_ISLNK(status.st_mode):
            target = os.readlink(path)
            leads_to = os.path.normpath(os.path.join(os.path.dirname(path), target))
            if not beneath(leads_to, self._mapped):
                target = leads_to
            elif os.path.isabs(target):
                target = self.folder + leads_to
            os.symlink(target, staged)
            return
        if stat.S_ISREG(status.st_mode) and not self._hidden.covers(path):
            with suppress(PermissionError, FileNotFoundError):
                _copy_bytes(path, staged)
                copy_attributes(staged, path, status)
                return
        # A pipe, a socket, or a hidden or unreadable file keeps only its name.
        os.close(os.open(staged, os.O_CREAT | os.O_EXCL, 0))

    def _staged_text(self) -> Callable[[str], str]:
        spellings = {path: path for path in self._mapped}
        if self.job.workspace:
            spellings[os.path.abspath(self.job.workspace)] = self._workspace
        paths = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
        pattern = re.compile(rf"(?<![\w.~-])({paths})(?![\w-]|\.\w)")
        return lambda text: pattern.sub(lambda match: self.folder + spellings[match[1]], text)

    def _is_untouched(self, path: str, status: os.stat_result) -> bool:
        if (old := self._copies.get(path)) is None or old.st_mode != status.st_mode:
            return False
        if stat.S_ISDIR(status.st_mode):
            return True
        if _identity(old) != _identity(status):
            return False
        # A write in the same clock tick as the copy leaves ctime as it was, so such a file is compared.
        is_comparable = stat.S_ISREG(status.st_mode) and status.st_mode & stat.S_IRUSR
        if is_comparable and old.st_ctime_ns >= self._copied_at and os.path.lexists(path):
            return self.is_newer(os.lstat(path))
        return True

    def _restore_real_paths(self, path: str, status: os.stat_result) -> None:
        """A tool that wrote its working folder into a file wrote the stand-in's path."""
        staged, mark = Path(self.folder + path), os.fsencode(self.folder)
        is_readable = status.st_mode & stat.S_IRUSR and status.st_size <= Limit.WRITE.get()
        if not is_readable or mark not in (data := staged.read_bytes()):
            return
        if b"\0" in data:
            name = shown_path(path, self._workspace)
            self.obstacles.append(f"The binary file {name} holds the path of the rehearsal's copy.")
            return
        staged.chmod(stat.S_IRUSR | stat.S_IWUSR)
        staged.write_bytes(data.replace(mark, b""))
        staged.chmod(stat.S_IMODE(status.st_mode))


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with `change` applied to each of its strings and keys."""
    if isinstance(value, dict):
        return {change(key): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _listing(roots: Sequence[str], limit: int, skipping: Sequence[str] = ()) -> _Listing | None:
    """The status of everything at and below `roots`, or None as soon as it is larger than `limit`."""
    listing, pending = {}, [root for root in roots if not beneath(root, skipping)]
    while pending:
        try:
            path = pending.pop()
            status = listing[path] = os.lstat(path)
            if (limit := limit - _counted_size(status)) < 0:
                return None
            if stat.S_ISDIR(status.st_mode):
                with os.scandir(path) as entries:
                    pending += [entry.path for entry in entries if entry.path not in skipping]
        except (FileNotFoundError, NotADirectoryError):
            continue
    return listing


def _counted_size(status: os.stat_result) -> int:
    return max(status.st_size, _ENTRY_SIZE)


def _is_link_to_real(stage: str, path: str) -> bool:
    return os.path.realpath(stage + path) != os.path.normpath(stage + path)


def _identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _copy_bytes(path: str, staged: str) -> None:
    with (
        open(path, "rb", buffering=0, opener=open_plain) as source,
        open(staged, "xb", buffering=0) as target,
    ):
        # This shares the blocks where the file system can. What it leaves is copied in the ordinary way.
        with suppress(AttributeError, OSError):
            while os.copy_file_range(source.fileno(), target.fileno(), 1 << 30):
                pass
            return
        shutil.copyfileobj(source, target)
