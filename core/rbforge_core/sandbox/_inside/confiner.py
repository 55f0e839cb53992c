"""Choosing the strongest containment that this machine has."""

import errno
import sys
from collections.abc import Sequence
from typing import Protocol

from .wire import Policy, ServerSetup


class Confiner(Protocol):
    backend: str
    abi: int
    # What a child must keep open until it is confined.
    descriptors: list[int]

    def confine(self, policy: Policy, scratch: str, unnamed: Sequence[int]) -> int | None: ...


def choose_confiner(setup: ServerSetup, scratch_root: str) -> Confiner | None:
    platform = sys.platform if setup.kernel else ""
    if platform == "darwin":
        from .seatbelt import SeatbeltConfiner

        return SeatbeltConfiner(setup)
    if platform == "linux" and _has_seccomp():
        from .linux import LinuxConfiner

        return LinuxConfiner(setup, scratch_root)
    return None


def _has_seccomp() -> bool:
    try:
        from . import kernel

        # A kernel that takes filters complains of the null address, and installs nothing.
        kernel.call("seccomp", 1, 0, 0)
    except OSError as error:
        return error.errno == errno.EFAULT
    except (ImportError, KeyError):
        # There is no ctypes, or no table of calls for this processor.
        pass
    return False
