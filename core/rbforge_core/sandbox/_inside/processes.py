"""The process tree, as /proc shows it."""

import os
from collections.abc import Container
from typing import NamedTuple


class Process(NamedTuple):
    pid: int
    parent: int
    group: int
    threads: int


def describe(pid: int) -> Process | None:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            fields = file.read(2048).rpartition(b")")[2].split()
        return Process(pid, int(fields[1]), int(fields[2]), int(fields[17]))
    except (OSError, IndexError):
        return None


def task_totals() -> tuple[int, int]:
    """How many tasks the machine has, and the id of the newest."""
    with open("/proc/loadavg", "rb", buffering=0) as file:
        *_, tasks, newest = file.read(256).split()
    return int(tasks.partition(b"/")[2]), int(newest)


def tree(root: int) -> list[Process]:
    """`root`, if it still exists, and every process below it."""
    return [process for process in (describe(root), *descendants(root)) if process]


def descendants(root: int, skipping: Container[int] = ()) -> list[Process]:
    """Every process below `root`, parents first, apart from those at or below `skipping`."""
    children: dict[int, list[Process]] = {}
    for name in os.listdir("/proc") if os.path.isdir("/proc") else ():
        if name.isdigit() and int(name) not in skipping and (process := describe(int(name))):
            children.setdefault(process.parent, []).append(process)
    found = children.pop(root, [])
    for process in found:
        found.extend(children.pop(process.pid, ()))
    return found
