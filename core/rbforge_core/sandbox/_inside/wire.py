"""The messages between the host, the fork server and a child.

Messages from the host are marshalled. Messages from a child are JSON, since a tool can write anything.
"""

import _socket
import struct
from collections.abc import Sequence
from typing import NamedTuple

from .paths import beneath

HEADER = struct.Struct("!cI")

# From the host to a child.
MESSAGE = b"m"
# From a child. READY and REFUSED come before any tool code, so only they can be trusted.
READY, REFUSED, EFFECT, REQUEST, PRINTED, PEAK, RESULT, FAILURE = (bytes([kind]) for kind in b"rxeqpkvf")
PROGRAM, COMPLAINT = b"g", b"c"
# From the host to the server: start a child that cannot fork, one that can, or the spare.
START_LONE, START_PARENT, START_SPARE = b"l", b"p", b"s"
# From the server, once nothing of a child is left: its exit code and peak memory.
ENDED = struct.Struct("!iQ")

# What a process may read about itself if it has packages, which look for their libraries and limits there.
OWN_PROCESS_FILES = tuple(f"/proc/self/{name}" for name in ("maps", "cgroup", "stat", "statm", "status"))
SCRATCH_PREFIX, STAGE_PREFIX = "rbforge-scratch-", "rbforge-stage-"
# A child reports at most this many allowed effects, and as many refused ones.
MOST_REPORTED = 200
# The details of writes that a kind of staging may be unable to follow. Only rehearsals report them.
DELETES, RENAMES_FOLDER = "deletes", "renames a folder"
# What programs are told is their proxy. Nothing listens there: the host answers their `connect` itself.
PROXY_ADDRESS = ("127.254.0.1", 3128)
LANDLOCK, SECCOMP, SEATBELT, UNCONTAINED = "landlock+seccomp", "seccomp", "seatbelt", "uncontained"
# The detail of a refusal that Python met on its own account, and that changes no result.
ROUTINE = "a routine probe"
# The detail of a refusal inside a granted folder. The tool may pass over such a file.
HIDDEN = "hidden from a grant on its folder"


class PlatformFeatures(NamedTuple):
    """The most that the sandbox may use. Tests lower it to reach the fallbacks; users cannot set it."""

    landlock_abi: int = 99
    kernel: bool = True
    fork: bool = True


class ServerSetup(NamedTuple):
    """What all children of one server share: where scratch goes, and what every tool may read."""

    temp: str
    readable: tuple[str, ...]
    packages: tuple[str, ...]
    secret: tuple[str, ...]
    landlock_abi: int
    kernel: bool

    def lets_read(self, path: str, support: Sequence[str], secret: Sequence[str]) -> bool:
        """Whether a tool may read `path` without a grant for it."""
        public = beneath(path, self.readable) and not beneath(path, self.packages)
        return (public or beneath(path, support)) and not beneath(path, (*self.secret, *secret))


class Policy(NamedTuple):
    """How to confine one child. `read`, `write` and `programs` are granted; `support` is what they need.

    `hidden` and `read_only` are excluded from the granted folders. `inodes` (each granted path's device
    and inode) and `stamps` make a `spare` child's policy equal a new one only while its rules still hold.

    `unnamed` are granted files that have no name yet; a descriptor for each comes with the policy.
    `in_namespaces` says that two more follow, for the namespaces of overlay staging. A child that is given
    `overlays` makes those namespaces, and runs nothing.
    """

    memory: int
    file_size: int
    may_be_uncontained: bool
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    support: tuple[str, ...] = ()
    runnable: tuple[str, ...] = ()
    secret: tuple[str, ...] = ()
    unnamed: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()
    inodes: tuple[tuple[str, int, int], ...] = ()
    stamps: tuple[object, ...] = ()
    spare: bool = False
    modules: tuple[tuple[str, str], ...] = ()
    environment: tuple[tuple[str, str], ...] = ()
    git_config: str = ""
    reads_git_settings: bool = False
    python: str = ""
    certificates: str = ""
    hosts: bool = False
    command: bool = False
    network: bool = False
    uncontained: bool = False
    staged: bool = False
    in_namespaces: bool = False
    overlays: tuple[tuple[str, str], ...] = ()
    packages: tuple[str, ...] = ()

    @property
    def forks(self) -> bool:
        return self.command or bool(self.programs)

    @property
    def descriptors(self) -> int:
        """How many files it may have open."""
        return 4096 if self.forks else 128

    @property
    def granted(self) -> bool:
        """Whether it has any power that seccomp alone cannot confine."""
        return bool(self.read or self.write or self.forks or self.hosts)


class CallMessage(NamedTuple):
    """A tool call. Its arguments follow as a frame of their own."""

    source: str
    entry: str
    workspace: str
    in_workspace: bool
    observe: bool
    seconds: float
    result_size: int
    new_folders: tuple[str, ...]
    home: str
    search_path: str
    clock: float | None


class CommandMessage(NamedTuple):
    argv: tuple[str, ...]
    cwd: str


def frame(kind: bytes, payload: bytes) -> bytes:
    return HEADER.pack(kind, len(payload)) + payload


def send_with(sock: _socket.socket, data: bytes, descriptors: Sequence[int]) -> int:
    rights = struct.pack(f"{len(descriptors)}i", *descriptors)
    return sock.sendmsg([data], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)] if rights else [])


def receive_with(sock: _socket.socket, size: int) -> tuple[bytes, list[int]]:
    """Up to `size` bytes, and the descriptors that came with them."""
    flags = getattr(_socket, "MSG_CMSG_CLOEXEC", 0)
    data, extras, _, _ = sock.recvmsg(size, _socket.CMSG_SPACE(1024), flags)
    return data, [number for *_, rights in extras for (number,) in struct.iter_unpack("i", rights)]
