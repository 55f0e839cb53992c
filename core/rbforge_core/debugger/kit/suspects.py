"""Ranking the files to look at."""

from collections.abc import Iterator
from typing import Any

from rbforge_core.debugger.kit.dumps import Dump
from rbforge_core.debugger.kit.failures import INCIDENTAL, Cause, Failure
from rbforge_core.debugger.kit.frames import Frame, Ownership
from rbforge_core.debugger.kit.named_tests import WORKER_CRASH

_MOST_SUSPECTS = 5


def stuck_frames(dump: Dump, ownership: Ownership) -> list[list[Frame]]:
    """For a crash or a hang, each thread's own frames: the one that crashed first, idle ones last."""
    threads = dump.threads
    if not dump.reason and not any(thread.state == "blocked" for thread in threads):
        return []
    if "atal" in dump.reason:
        threads = [thread for thread in threads if thread.is_current] or threads
    threads = sorted(threads, key=lambda thread: (thread.state != "blocked", thread.state == "waiting"))
    return [own for thread in threads if (own := ownership.own(thread.frames[::-1]))]


def is_explained(groups: list[list[Cause]]) -> bool:
    """Whether an exception tells why the run failed, so that a thread dump has nothing to add."""
    return bool(groups) and groups[0][0].failure.rank < INCIDENTAL and not worker_crash(groups)


def worker_crash(groups: list[list[Cause]]) -> str:
    """What the first cause says, if that is the crash of an xdist worker."""
    root = groups[0][0].root if groups else None
    return root.message if root and not root.name and WORKER_CRASH.match(root.message) else ""


def suspect_stacks(groups: list[list[Cause]], ownership: Ownership) -> Iterator[list[Frame]]:
    """The frames to look at for each failure, and for each further member of a group."""
    causes = [cause for group in groups for cause in group]
    has_own = any(cause.is_own for cause in causes)
    for cause in causes:
        others: list[Failure] = cause.failure.leaves()[1:]
        for each in (cause, *(Cause(other, ownership) for other in others)):
            if each.frames and (each.is_own or not has_own):
                yield each.frames


def rank_files(stacks: list[list[Frame]]) -> list[dict[str, Any]]:
    """Files that hold a failure's deepest frame come first, then those that only called them."""
    files: dict[str, dict[str, Any]] = {}
    for frames in stacks:
        file = files.setdefault(frames[0].file, _suspect(frames[0]))
        file["failures"] += 1
    for frames in stacks:
        for frame in frames:
            if frame.file not in files and len(files) < _MOST_SUSPECTS:
                files[frame.file] = _suspect(frame)
            if frame.file in files:
                files[frame.file]["frames"] += 1
    return list(files.values())[:_MOST_SUSPECTS]


def _suspect(frame: Frame) -> dict[str, Any]:
    return {**frame.place(), "code": frame.code or None, "failures": 0, "frames": 0}
