"""What both kinds of staging share: a private folder, and reading the states of staged and real paths."""

import os
import stat
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace

from rbforge_core.base.limits import Limit
from rbforge_core.sandbox import system
from rbforge_core.sandbox._inside.paths import outermost, remove_tree
from rbforge_core.sandbox._inside.wire import STAGE_PREFIX
from rbforge_core.sandbox.changes import FileEdit, FileState, file_state
from rbforge_core.sandbox.records import Execution, Job
from rbforge_core.sandbox.services import StagedView

if sys.platform != "win32":
    import fcntl


class Stage(ExitStack, ABC):
    """Holds one job's writes until it is closed."""

    kind: str

    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job = job
        self.folder = os.path.join(system.temp_folder(), STAGE_PREFIX + os.urandom(8).hex())
        self.written = outermost(map(os.path.normpath, job.grant.write))
        #: Why the edits may not be what a real run would have made.
        self.caveats: list[str] = []
        #: The same, where it also means that the edits must not be applied.
        self.obstacles: list[str] = []
        self._started = time.time_ns()

    @abstractmethod
    def prepare(self) -> tuple[Job, StagedView]:
        """The job to execute, and how the sandbox must see the files. Raises OSError or RefusedError."""

    @abstractmethod
    def edits(self) -> Iterator[FileEdit]:
        """Each real path that the job may have changed, with its staged state."""

    @abstractmethod
    def explain(self, execution: Execution) -> Execution:
        """The execution as a real run would have reported it. Adds a caveat where it cannot be."""

    def real_text(self, text: str) -> str:
        """Text from the tool, with any path of the stage turned into the real one."""
        return text

    def make_folder(self) -> None:
        os.mkdir(self.folder, 0o700)
        # The lock tells a fork server that the folder has not been abandoned.
        lock = os.open(self.folder, os.O_RDONLY)
        self.callback(os.close, lock)
        self.callback(self._remove_folder)
        fcntl.flock(lock, fcntl.LOCK_SH)

    def is_newer(self, status: os.stat_result) -> bool:
        """Whether another writer has changed a real file since the staging began."""
        return status.st_ctime_ns > self._started

    def _remove_folder(self) -> None:
        # What cannot be removed now is removed later, as abandoned.
        with suppress(OSError):
            remove_tree(self.folder)


def copy_attributes(staged: str, real: str, status: os.stat_result) -> None:
    """Give a staged path the mode and times of the real one, and no more access to it than a real run has."""
    mode = stat.S_IMODE(status.st_mode)
    if os.geteuid() == 0:
        # A tool has no capabilities, so ownership binds it even when the host is root.
        if (status.st_uid, status.st_gid) != (0, os.getegid()):
            with suppress(OSError):
                os.chown(staged, status.st_uid, status.st_gid)
    elif status.st_uid != os.geteuid():
        allowed = sum(right for right in (os.R_OK, os.W_OK, os.X_OK) if os.access(real, right))
        mode = mode & ~stat.S_IRWXU | allowed << 6
    os.chmod(staged, mode)
    os.utime(staged, ns=(status.st_atime_ns, status.st_mtime_ns))


def staged_state(path: str) -> FileState | None:
    """The state of a staged path, which is made readable if the tool left it otherwise."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    mode = status.st_mode
    needed = stat.S_IRWXU if stat.S_ISDIR(mode) else stat.S_IRUSR
    if mode & needed != needed:
        os.chmod(path, mode | needed)
    # A tool can make a sparse file of any size at once, and hashing that would never end.
    state = file_state(path, any_size=status.st_size <= Limit.WRITE.get())
    return replace(state, mode=mode) if state else None


def real_state(path: str) -> FileState | None:
    """The state of a real path. Where the tool put a folder in a link's place, nothing was below it."""
    folder = os.path.dirname(path)
    return file_state(path) if system.fast_realpath(folder) == folder else None
