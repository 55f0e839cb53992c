"""Serving a tool's file operations in a grant that holds hidden files.

Landlock can only allow, and a right on a folder reaches everything in it. So a folder above a hidden file
gets no right but listing, each of its other entries gets a rule of its own, and the host does there what
the grant allows and Landlock cannot: making, removing and renaming entries. Whatever the host declines goes
on to the kernel, where Landlock judges it, so a tool gains nothing by changing a path after it was read.

The host also leaves hidden files out of listings, so that a walk passes over them without an error.
"""

import ctypes
import errno
import fcntl
import os
import re
import stat
import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from rbforge_core.sandbox._inside import kernel
from rbforge_core.sandbox._inside.exclusions import Exclusions
from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.sandbox._inside.wire import Policy

_CALLS = """
getdents64 open openat creat mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 link linkat
"""
_IS_VALID, _ADD_DESCRIPTOR, _SET_NUMBER = 0x40082102, 0x40182103, 1
_SET_FLAGS, _SYNC_WAKE_UP = 0x40082104, 1
_AT_FDCWD, _AT_REMOVEDIR = -100, 0x200
_NO_REPLACE, _EXCHANGE = 1, 2
_PATH_MAX, _LARGEST_LISTING = 4096, 1 << 16
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_TRUNC
_ENTRY_LENGTH, _ENTRY_NAME = 16, 19
_MOST_SKIPPED, _MOST_OPEN_LISTINGS = 1000, 32


class _Entry(NamedTuple):
    """A name in an open folder."""

    folder: int
    name: bytes


class _LeftToKernelError(Exception):
    """The host will not carry out this call."""


class FileCalls:
    """For one run. `root` is a handle on the child's root, if it has mounts of its own."""

    CALLS = frozenset(_CALLS.split())

    def __init__(self, listener: int, policy: Policy, scratch: str, root: int | None) -> None:
        self._listener = listener
        self._root = os.open("/", os.O_PATH) if root is None else os.dup(root)
        self._writable = (scratch, *policy.write) if policy.write else ()
        self._hidden = Exclusions(policy.hidden, policy.read + policy.write)
        self._closed = Exclusions(policy.hidden + policy.read_only, policy.write)
        self._hidden_in = {os.path.dirname(path) for path in policy.hidden}
        # Listings that a process is part of the way through, by process, descriptor, folder and position.
        self._listings: dict[tuple[int, int, str, int], int] = {}
        self._capabilities = kernel.capabilities()
        self._handles = ExitStack()
        self._call = self._pid = 0
        #: The excluded paths that the tool listed or tried to use.
        self.skipped: set[str] = set()
        #: How long the host has spent on the tool's calls.
        self.seconds = 0.0
        # From Linux 6.6 on, this lets the two sides hand over on one core, which is much quicker.
        with suppress(OSError):
            fcntl.ioctl(listener, _SET_FLAGS, _SYNC_WAKE_UP)

    def close(self) -> None:
        for handle in (self._root, *self._listings.values()):
            os.close(handle)

    def answer(self, call: int, name: str, pid: int, arguments: Sequence[int]) -> int | None:
        """The call's result, or None to leave it to the kernel. Raises the OSError that the tool must get."""
        self._call, self._pid = call, pid
        started = time.monotonic()
        try:
            with self._handles, self._as_the_tool():
                return self._carry_out(name, *arguments[:5])
        except _LeftToKernelError:
            return None
        finally:
            self.seconds += time.monotonic() - started

    def forbids_change(self, path: str) -> bool:
        """Whether `path` is excluded from the write grant. It is then noted as skipped."""
        return self._is_skipped(path, self._closed)

    def _carry_out(self, name: str, one: int, two: int, three: int, four: int, five: int) -> int:
        match name:
            case "getdents64":
                return self._list(_integer(one), two, three & 0xFFFFFFFF)
            case "open":
                return self._open(_AT_FDCWD, one, _integer(two), three)
            case "openat":
                return self._open(one, two, _integer(three), four)
            case "creat":
                return self._open(_AT_FDCWD, one, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, two)
            case "mkdir":
                return kernel.call("mkdirat", *self._entry(_AT_FDCWD, one), self._masked(two))
            case "mkdirat":
                return kernel.call("mkdirat", *self._entry(one, two), self._masked(three))
            case "unlink" | "rmdir":
                flags = _AT_REMOVEDIR if name == "rmdir" else 0
                return kernel.call("unlinkat", *self._entry(_AT_FDCWD, one), flags)
            case "unlinkat":
                return kernel.call("unlinkat", *self._entry(one, two), _integer(three))
            case "rename":
                return _rename(self._entry(_AT_FDCWD, one), self._entry(_AT_FDCWD, two), 0)
            case "renameat":
                return _rename(self._entry(one, two), self._entry(three, four), 0)
            case "renameat2":
                return _rename(self._entry(one, two), self._entry(three, four), _integer(five))
            case "link":
                return _link(self._entry(_AT_FDCWD, one), self._entry(_AT_FDCWD, two))
            case "linkat":
                return _link(self._entry(one, two), self._entry(three, four))
        raise _LeftToKernelError

    def _open(self, folder: int, address: int, flags: int, mode: int) -> int:
        if flags & (os.O_PATH | os.O_DIRECTORY):
            raise _LeftToKernelError
        path = self._path(folder, address)
        if (handle := self._resolve(path, flags & os.O_NOFOLLOW)) is None:
            if not flags & os.O_CREAT:
                raise _LeftToKernelError
            parent, name = self._entry_at(path)
            try:
                file = os.open(name, flags | os.O_EXCL, self._masked(mode), dir_fd=parent)
            except FileExistsError:
                raise _LeftToKernelError from None
        else:
            real = _real_path(handle)
            if (
                self._is_skipped(real, self._closed if flags & _WRITING else self._hidden)
                or (flags & os.O_CREAT and flags & os.O_EXCL)
                or not beneath(real, self._writable)
                or not stat.S_ISREG(os.fstat(handle).st_mode)
            ):
                raise _LeftToKernelError
            file = os.open(f"/proc/self/fd/{handle}", flags & ~(os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW))
        self._handles.callback(os.close, file)
        return self._give(file, flags)

    def _entry(self, folder: int, address: int) -> _Entry:
        return self._entry_at(self._path(folder, address))

    def _entry_at(self, path: bytes) -> _Entry:
        """An entry that the tool may make, remove or rename."""
        folder, name = os.path.split(path.rstrip(b"/"))
        if name in (b"", b".", b"..") or (parent := self._resolve(folder, os.O_DIRECTORY)) is None:
            raise _LeftToKernelError
        real_folder = _real_path(parent)
        real = os.path.join(real_folder, os.fsdecode(name))
        # A folder above an excluded path stays where it is, or that path would get another name.
        if self.forbids_change(real) or self._closed.lies_below(real):
            raise _LeftToKernelError
        if not beneath(real_folder, self._writable):
            raise _LeftToKernelError
        return _Entry(parent, name + b"/" if path.endswith(b"/") else name)

    def _list(self, number: int, address: int, size: int) -> int:
        """Read on in a folder for the tool, and give it the descriptor that holds the new position."""
        try:
            link = f"/proc/{self._pid}/fd/{number}"
            if os.readlink(link) not in self._hidden_in:
                raise _LeftToKernelError
            with open(f"/proc/{self._pid}/fdinfo/{number}", "rb", buffering=0) as file:
                words = file.read(256).split()
            position, flags = int(words[1]), int(words[3], 8)
            memory = self._handles.enter_context(open(f"/proc/{self._pid}/mem", "r+b", buffering=0))  # noqa: SIM115
            # The process id could have been reused before its memory was opened.
            fcntl.ioctl(self._listener, _IS_VALID, struct.pack("Q", self._call))
            # A position may mean something else in a new descriptor, so the earlier one is used again.
            listing = self._listings.pop((self._pid, number, os.readlink(link), position), None)
            if listing is None:
                listing = os.open(link, os.O_RDONLY | os.O_DIRECTORY)
        except OSError:
            raise _LeftToKernelError from None
        self._handles.callback(os.close, listing)
        if (folder := _real_path(listing)) not in self._hidden_in or flags & os.O_PATH:
            raise _LeftToKernelError
        if os.lseek(listing, 0, os.SEEK_CUR) != position:
            os.lseek(listing, position, os.SEEK_SET)
        entries = self._visible_entries(listing, folder, min(size, _LARGEST_LISTING))
        self._give(listing, flags, number)
        if entries:
            os.pwrite(memory.fileno(), entries, address)
            if len(self._listings) == _MOST_OPEN_LISTINGS:
                os.close(self._listings.pop(next(iter(self._listings))))
            key = (self._pid, number, folder, os.lseek(listing, 0, os.SEEK_CUR))
            if key not in self._listings:
                self._listings[key] = os.dup(listing)
        return len(entries)

    def _visible_entries(self, listing: int, folder: str, size: int) -> bytes:
        """The next entries that are not hidden, as the kernel packs them. Empty only at the end."""
        buffer, kept = ctypes.create_string_buffer(size), bytearray()
        while not kept and (length := kernel.call("getdents64", listing, ctypes.addressof(buffer), size)):
            data, start = buffer.raw, 0
            while start < length:
                end = start + struct.unpack_from("H", data, start + _ENTRY_LENGTH)[0]
                name = data[start + _ENTRY_NAME : end].partition(b"\0")[0]
                if self._hidden.lists(path := f"{folder}/{os.fsdecode(name)}"):
                    self._note(path)
                else:
                    kept += data[start:end]
                start = end
        return bytes(kept)

    def _is_skipped(self, path: str, exclusions: Exclusions) -> bool:
        if excluded := exclusions.covers(path):
            self._note(path)
        return excluded

    def _note(self, path: str) -> None:
        if len(self.skipped) < _MOST_SKIPPED:
            self.skipped.add(path)

    def _path(self, folder: int, address: int) -> bytes:
        """A path argument, made absolute."""
        try:
            memory = os.open(f"/proc/{self._pid}/mem", os.O_RDONLY)
            self._handles.callback(os.close, memory)
            name, ended, _ = os.pread(memory, _PATH_MAX, address).partition(b"\0")
            if not (name and ended):
                raise _LeftToKernelError
            if name.startswith(b"/"):
                return name
            start = "cwd" if _integer(folder) == _AT_FDCWD else f"fd/{_integer(folder)}"
            return os.path.join(os.readlink(f"/proc/{self._pid}/{start}".encode()), name)
        except (OSError, OverflowError):
            raise _LeftToKernelError from None

    def _resolve(self, path: bytes, flags: int) -> int | None:
        """A handle on what the path means to the tool, or None if nothing is there."""
        try:
            handle = kernel.open_in_root(self._root, path, flags)
        except FileNotFoundError:
            return None
        except OSError:
            raise _LeftToKernelError from None
        self._handles.callback(os.close, handle)
        return handle

    def _masked(self, mode: int) -> int:
        with open(f"/proc/{self._pid}/status", "rb", buffering=0) as file:
            found = re.search(rb"^Umask:\s+([0-7]+)$", file.read(512), re.MULTILINE)
        if not found:
            raise OSError(errno.ESRCH, "")
        return mode & 0o1777 & ~int(found[1], 8)

    def _give(self, file: int, flags: int, number: int | None = None) -> int:
        """Put a copy of a descriptor in the tool's process, in place of `number` if that is given."""
        how = 0 if number is None else _SET_NUMBER
        request = bytearray(struct.pack("QIIII", self._call, how, file, number or 0, flags & os.O_CLOEXEC))
        return int(fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, request))

    @contextmanager
    def _as_the_tool(self) -> Iterator[None]:
        """Put aside this thread's capabilities, so that a host that runs as root lends the tool none."""
        if not any(self._capabilities):
            yield
            return
        kernel.set_capabilities(self._capabilities, effective=False)
        try:
            yield
        finally:
            kernel.set_capabilities(self._capabilities, effective=True)


def _rename(source: _Entry, target: _Entry, flags: int) -> int:
    if flags & ~(_NO_REPLACE | _EXCHANGE):
        raise _LeftToKernelError
    _require_plain(source)
    if flags & _EXCHANGE:
        _require_plain(target)
    return kernel.call("renameat2", *source, *target, flags)


def _link(source: _Entry, target: _Entry) -> int:
    _require_plain(source)
    return kernel.call("linkat", *source, *target, 0)


def _require_plain(entry: _Entry) -> None:
    """A write grant gives no symbolic link, pipe or device a new name, here as under Landlock."""
    mode = os.lstat(entry.name, dir_fd=entry.folder).st_mode
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise _LeftToKernelError


def _real_path(handle: int) -> str:
    path = os.readlink(f"/proc/self/fd/{handle}")
    # A hidden file that has just been replaced would no longer be known by its name.
    if path.endswith(" (deleted)"):
        raise _LeftToKernelError
    return path


def _integer(word: int) -> int:
    return ctypes.c_int(word).value
