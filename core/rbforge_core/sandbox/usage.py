"""Measuring scratch size and task count while a child runs, since the kernel cannot limit them."""

import os
import sys

from rbforge_core.sandbox._inside import processes

# Every entry counts as at least this many bytes, which also limits the number of empty files.
_ENTRY_SIZE = 1024


def folder_exceeds(scratch: str, most: int) -> bool:
    """A folder that is too deep or unreadable cannot be measured, and counts as over the limit."""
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
        # Reading all of /proc is slow, so wait until the machine has started enough tasks to pass the limit.
        newest = processes.task_totals()[1]
        if not 0 <= newest - self._newest <= self._most - self._counted:
            self._counted = sum(process.threads for process in processes.tree(self._pid))
            self._newest = newest
        return self._counted > self._most
