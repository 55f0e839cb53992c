"""Linux calls that the standard library does not wrap."""

import ctypes
import errno
import os
import struct

from .syscalls import NUMBERS

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 36, 38
_SIGKILL = 9
_RESOLVE_IN_ROOT = 0x10
_CAPABILITY_VERSION_3 = 0x20080522

_syscall = ctypes.CDLL(None, use_errno=True).syscall
_syscall.restype = ctypes.c_long


def call(name: str, *arguments: int | bytes) -> int:
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = _syscall(ctypes.c_long(NUMBERS[name]), *words)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}: {os.strerror(code)}")
    return result


def address_of(data: bytes) -> int:
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0


def die_with_parent() -> None:
    call("prctl", _PR_SET_PDEATHSIG, _SIGKILL, 0, 0, 0)


def adopt_orphans() -> None:
    """Keep descendants below this process when their parents end, so that none can slip away."""
    call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def forbid_new_privileges() -> None:
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def drop_capabilities() -> None:
    call("capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))


def capabilities() -> tuple[int, ...]:
    """This thread's effective, permitted and inheritable sets, in two halves."""
    sets = ctypes.create_string_buffer(24)
    call("capget", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), ctypes.addressof(sets))
    return struct.unpack("6I", sets.raw)


def set_capabilities(sets: tuple[int, ...], *, effective: bool) -> None:
    """Give this thread what `capabilities` returned, with or without the effective set."""
    words = sets if effective else (0, *sets[1:3], 0, *sets[4:])
    call("capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), struct.pack("6I", *words))


def open_in_root(root: int, path: bytes, flags: int) -> int:
    """A handle on `path` as if the folder `root` were `/`, for absolute links too."""
    how = struct.pack("QQQ", os.O_PATH | os.O_CLOEXEC | flags, 0, _RESOLVE_IN_ROOT)
    # The kernel gives up on a path with `..` if anything on the machine was renamed meanwhile.
    for _ in range(20):
        try:
            return call("openat2", root, path, how, len(how))
        except BlockingIOError:
            continue
    raise OSError(errno.EPERM, "")
