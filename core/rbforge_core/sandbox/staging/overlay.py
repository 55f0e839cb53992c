"""Staging in an overlay on each written folder. The upper layer is then the list of changes."""

import errno
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from rbforge_core.base.errors import RefusedError
from rbforge_core.base.limits import Limit
from rbforge_core.sandbox import hidden
from rbforge_core.sandbox._inside.paths import beneath, outermost
from rbforge_core.sandbox._inside.wire import RENAMES_FOLDER
from rbforge_core.sandbox.changes import FileEdit, file_state
from rbforge_core.sandbox.records import Execution, Job
from rbforge_core.sandbox.services import StagedView
from rbforge_core.sandbox.staging.stage import Stage, copy_attributes, real_state, staged_state

_OPAQUE = "user.overlay.opaque"
_CANNOT = {
    errno.EXDEV: "rename a folder that existed before, or a file into a distant folder",
    errno.EOVERFLOW: "change a file that has another owner or group",
}


class OverlayStage(Stage):
    kind = "overlay"

    def __init__(self, job: Job, mount: Callable[[Sequence[tuple[str, str]]], list[int]]) -> None:
        super().__init__(job)
        self._mount = mount
        self.met_limit = False
        # For each mounted folder: its upper layer, and that layer's mode before the run.
        self._uppers: dict[str, tuple[str, int]] = {}

    def prepare(self) -> tuple[Job, StagedView]:
        self.make_folder()
        folders = outermost(map(_nearest_folder, self.written))
        inside = [
            folder for folder in folders if beneath(folder, [os.path.realpath(self.job.workspace or "/")])
        ]
        # A file cannot be renamed from one overlay into another, so folders share one where they can.
        *shared, separate = dict.fromkeys(
            tuple(outermost([*folders, os.path.commonpath(group)] if group else folders))
            for group in (folders, inside, [])
        )
        for choice in shared:
            with suppress(OSError, RefusedError):
                return self.job, self._view(choice)
        return self.job, self._view(separate)

    def _view(self, folders: Sequence[str]) -> StagedView:
        self._uppers, overlays = {}, []
        for folder in folders:
            if beneath(self.folder, [folder]):
                raise RefusedError(f"an overlay on {folder} would cover its own layers")
            layers = os.path.join(self.folder, os.urandom(4).hex())
            upper = os.path.join(layers, "upper")
            for path in (layers, upper, os.path.join(layers, "work")):
                os.mkdir(path)
            # The overlay's top folder takes its attributes from the upper layer.
            copy_attributes(upper, folder, os.stat(folder))
            self._uppers[folder] = (upper, os.stat(upper).st_mode)
            overlays.append((folder, layers))
        user, mounts, root = descriptors = self._mount(overlays)
        for descriptor in descriptors:
            self.callback(os.close, descriptor)
        uppers = tuple(upper for upper, _ in self._uppers.values())
        return StagedView(uppers, Limit.WRITE.get(), namespaces=(user, mounts), root=root)

    def edits(self) -> Iterator[FileEdit]:
        for folder, (upper, mode) in self._uppers.items():
            if (top := staged_state(upper)) and top.mode != mode:
                yield FileEdit(folder, file_state(folder), top)
            yield from _layer_edits(folder, upper)

    def explain(self, execution: Execution) -> Execution:
        said = f"{execution.error}\n{execution.stderr}\n{execution.result}"
        # A tool may catch this error and say nothing of it.
        if self._blocked_a_rename(execution):
            said += os.strerror(errno.EXDEV)
        self.caveats += [
            f"Overlay staging cannot {what}. That is the rehearsal's limit, not the tool's fault; "
            "RBFORGE_STAGING=copy does not have it."
            for code, what in _CANNOT.items()
            if os.strerror(code) in said
        ]
        self.met_limit = bool(self.caveats)
        return execution

    def _blocked_a_rename(self, execution: Execution) -> bool:
        """A folder above a hidden or read-only file does not count, since no real run can rename it."""
        renamed = {effect.target for effect in execution.effects if effect.detail == RENAMES_FOLDER}
        if not (folders := list(filter(os.path.isdir, renamed))):
            return False
        found = hidden.find(self.job.grant.read, self.job.grant.write)
        closed = found.hidden + found.read_only
        return any(not any(beneath(path, [folder]) for path in closed) for folder in folders)


def _nearest_folder(path: str) -> str:
    """Only a folder that exists can be mounted on. The Landlock rule stays as narrow as the grant."""
    while not os.path.isdir(path):
        path = os.path.dirname(path)
    return path


def _layer_edits(top: str, top_upper: str) -> Iterator[FileEdit]:
    pending = [(top, top_upper, False)]
    while pending:
        folder, upper, replaces_real = pending.pop()
        names = os.listdir(upper)
        if replaces_real and (real := real_state(folder)) and real.is_folder:
            for name in set(os.listdir(folder)).difference(names):
                yield from _deletions(os.path.join(folder, name))
        for name in names:
            path, staged = os.path.join(folder, name), os.path.join(upper, name)
            before, after = real_state(path), staged_state(staged)
            if after is None or stat.S_ISCHR(after.mode):
                # A whiteout. Tools cannot make devices of their own.
                yield from _deletions(path) if before else ()
                continue
            yield FileEdit(path, before, after)
            if after.is_folder:
                pending.append((path, staged, replaces_real or _OPAQUE in os.listxattr(staged)))
            elif before and before.is_folder:
                for inner in os.listdir(path):
                    yield from _deletions(os.path.join(path, inner))


def _deletions(top: str) -> Iterator[FileEdit]:
    pending = [top]
    while pending:
        if before := file_state(path := pending.pop()):
            yield FileEdit(path, before, None)
            if before.is_folder:
                pending += [os.path.join(path, name) for name in os.listdir(path)]
