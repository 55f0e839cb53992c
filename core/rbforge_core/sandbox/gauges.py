"""The limits that the kernel cannot hold, which the host measures while a child runs."""

import os
import sys

from rbforge_core.sandbox._inside import processes

# What an empty file or folder is counted as, so that their number is bounded too.
_ENTRY_SIZE = 1024


def is_fuller_than(scratch: str, most: int) -> bool:
    """A folder that cannot be measured, being too deep or closed, counts as too full."""
    pending, size = [scratch], 0
    while pending and size <= most:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    size += max(_size(entry), _ENTRY_SIZE)
                    if size > most:
                        break
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return True
    return size > most


def _size(entry: os.DirEntry[str]) -> int:
    try:
        return entry.stat(follow_symlinks=False).st_size
    except FileNotFoundError:
        return 0


class TaskCounter:
    """Counts a child's processes and threads, since RLIMIT_NPROC does not bind root."""

    def __init__(self, pid: int, most: int) -> None:
        self._pid, self._most = pid, most
        self._counted, self._newest = 1, pid

    def is_over(self) -> bool:
        if sys.platform != "linux":
            return False
        # Reading all of /proc is slow, and needless until the machine has started enough tasks.
        newest = processes.census()[1]
        if not 0 <= newest - self._newest <= self._most - self._counted:
            family = [processes.describe(self._pid), *processes.descendants(self._pid)]
            self._counted, self._newest = sum(process.threads for process in family if process), newest
        return self._counted > self._most
