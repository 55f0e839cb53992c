"""Answering the system calls that seccomp hands to the host because Landlock cannot judge them.

The host carries out a call that names a file itself, so the tool cannot swap the file after the check.
"""

import errno
import fcntl
import os
import re
import select
import socket
import stat
import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from rbforge_core.sandbox._inside import kernel, processes
from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.sandbox._inside.syscalls import NUMBERS
from rbforge_core.sandbox._inside.wire import Policy

if TYPE_CHECKING:
    from rbforge_core.sandbox.file_calls import FileCalls
    from rbforge_core.sandbox.gateway.programs import ProgramSockets

_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_NEW_DESCRIPTOR = struct.Struct("QIIII")
_LONGEST_ADDRESS = 28
_NOTICE, _ANSWER = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_CONTINUE = 1
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_UTIME_NOW, _UTIME_OMIT = (1 << 30) - 1, (1 << 30) - 2
_PATH_MAX = 4096
_NAMES = {number: name for name, number in NUMBERS.items()}


class Supervisor:
    """Lets a child change modes and times where it may write, and signal only its own processes.

    `root` is a handle on the child's root, if overlay staging gave it mounts of its own.
    """

    def __init__(self, listener: int, pid: int, writable: Sequence[str], root: int | None = None) -> None:
        self.listener, self._root = listener, root
        self.sockets: ProgramSockets | None = None
        self._pid, self._writable = pid, writable
        self._files: FileCalls | None = None

    def serve_files(self, policy: Policy, scratch: str) -> "FileCalls":
        """Take on the file operations of a grant that holds hidden files. The caller closes the result."""
        from rbforge_core.sandbox.file_calls import FileCalls

        self._files = FileCalls(self.listener, policy, scratch, self._root)
        return self._files

    def answer(self) -> bool:
        """Answer one waiting call. Returns False once the child has gone."""
        poller = select.poll()
        poller.register(self.listener, select.POLLIN)
        events = sum(event for _, event in poller.poll(0))
        if events & select.POLLIN:
            # Either step fails if the caller was interrupted or killed meanwhile.
            with suppress(FileNotFoundError, InterruptedError):
                notice = _NOTICE.unpack(fcntl.ioctl(self.listener, _RECEIVE, bytes(_NOTICE.size)))
                identity, pid, _, number, _, _, *arguments = notice
                value = code = flags = 0
                try:
                    if _NAMES[number] in ("socket", "connect"):
                        value = self._answer_socket_call(_NAMES[number], identity, pid, arguments)
                    elif self._files and _NAMES[number] in self._files.CALLS:
                        result = self._files.answer(identity, _NAMES[number], pid, arguments)
                        value, flags = (0, _CONTINUE) if result is None else (result, 0)
                    else:
                        flags = self._decide(_NAMES[number], pid, arguments)
                except (OSError, OverflowError, ValueError, struct.error) as error:
                    code = getattr(error, "errno", None) or errno.EINVAL
                fcntl.ioctl(self.listener, _SEND, _ANSWER.pack(identity, value, -code, flags))
        return not events & select.POLLHUP

    def _answer_socket_call(self, name: str, identity: int, pid: int, arguments: list[int]) -> int:
        """The call's result. The kernel never goes on to run either call."""
        if self.sockets is None:
            raise _denied()
        if name == "connect":
            address = _read_memory(pid, arguments[1], min(arguments[2], _LONGEST_ADDRESS))
            self.sockets.connect(os.stat(f"/proc/{pid}/fd/{_signed(arguments[0])}").st_ino, address)
            return 0

        def hand_over(descriptor: int) -> int:
            flags = arguments[1] & socket.SOCK_CLOEXEC
            request = bytearray(_NEW_DESCRIPTOR.pack(identity, 0, descriptor, 0, flags))
            return int(fcntl.ioctl(self.listener, _ADD_DESCRIPTOR, request))

        return self.sockets.create(not arguments[1] & socket.SOCK_NONBLOCK, hand_over)

    def _decide(self, name: str, pid: int, arguments: list[int]) -> int:
        if name in ("setsid", "setpgid"):
            return _CONTINUE
        if name.endswith("kill"):
            self._check_signal(_signed(arguments[0]))
            return _CONTINUE
        # Give every call the arguments of its `at` variant: folder, path, then the rest.
        if name in ("fchmod", "fchown"):
            arguments.insert(1, 0)
        elif not name.endswith("at"):
            arguments.insert(0, _AT_FDCWD)
        folder, path, first, second, third = arguments[:5]
        flags = {"utimensat": second, "fchownat": third, "lchown": _AT_SYMLINK_NOFOLLOW}.get(name, 0)
        with self._target(pid, _signed(folder), path, flags) as (file, status):
            if "chown" in name:
                if _signed(first) not in (-1, status.st_uid) or _signed(second) not in (-1, status.st_gid):
                    raise _denied()
            elif "chmod" in name:
                os.chmod(file, first & 0o1777)
            elif not stat.S_ISLNK(status.st_mode):
                os.utime(file, ns=_times(pid, first, status))
        return 0

    def _check_signal(self, target: int) -> None:
        if target and not any(target in (each.pid, -each.group) for each in processes.tree(self._pid)):
            raise _denied() if target == -1 or processes.describe(abs(target)) else OSError(errno.ESRCH, "")

    @contextmanager
    def _target(
        self, pid: int, folder: int, address: int, flags: int
    ) -> Iterator[tuple[str, os.stat_result]]:
        start = f"/proc/{pid}/cwd" if folder == _AT_FDCWD else f"/proc/{pid}/fd/{folder}"
        name = os.fsdecode(_read_memory(pid, address, _PATH_MAX).partition(b"\0")[0]) if address else ""
        if name.startswith("/proc/self/"):
            name = name.replace("self", str(pid), 1)
        no_follow = os.O_NOFOLLOW if name and flags & _AT_SYMLINK_NOFOLLOW else 0
        if self._root is None or not name or re.fullmatch(rf"/proc/{pid}/fd/[0-9]+", name):
            handle = os.open(os.path.join(start, name) if name else start, os.O_PATH | no_follow)
        else:
            # Opened in the ordinary way, an absolute path or link would lead to the real file.
            path = name if os.path.isabs(name) else os.path.join(os.readlink(start), name)
            handle = kernel.open_in_root(self._root, os.fsencode(path), no_follow)
        try:
            file, status = f"/proc/self/fd/{handle}", os.fstat(handle)
            if not beneath(os.readlink(file), self._writable) or status.st_uid != os.geteuid():
                raise _denied()
            if self._files and self._files.forbids_change(os.readlink(file)):
                raise _denied()
            yield file, status
        finally:
            os.close(handle)


def _denied() -> OSError:
    return OSError(errno.EPERM, "")


def _signed(word: int) -> int:
    return (word & 0xFFFFFFFF ^ 0x80000000) - 0x80000000


def _read_memory(pid: int, address: int, size: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)


def _times(pid: int, address: int, status: os.stat_result) -> tuple[int, int]:
    words = struct.unpack("4q", _read_memory(pid, address, 32)) if address else (0, _UTIME_NOW) * 2

    def moment(seconds: int, nanoseconds: int, old: int) -> int:
        return {_UTIME_NOW: time.time_ns(), _UTIME_OMIT: old}.get(nanoseconds, seconds * 10**9 + nanoseconds)

    return moment(words[0], words[1], status.st_atime_ns), moment(words[2], words[3], status.st_mtime_ns)
