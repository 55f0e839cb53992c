"""The host's side of the fork server: starting it, and leasing children from it."""

import marshal
import os
import select
import socket
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple, Protocol

from rbforge_core.sandbox import system
from rbforge_core.sandbox._inside import wire
from rbforge_core.sandbox._inside.wire import Policy, Setup

_BOOT = "import sys; sys.path.append(sys.argv.pop(1)); from _inside.boot import main; main()"
_CLEAN_UP_SECONDS = 60
# Otherwise each thread reserves 64 MB of the memory limit.
_ONE_ARENA = {"MALLOC_ARENA_MAX": "1"}

# Held while descriptors are made and over a fork, so that a forked host knows all that it must close.
fork_lock = threading.RLock()
_open: "weakref.WeakSet[socket.socket | BinaryIO]" = weakref.WeakSet()


class Exit(NamedTuple):
    code: int
    peak_memory: int


class Child(Protocol):
    """A process that has been sent its policy."""

    channel: socket.socket
    stdout: BinaryIO
    stderr: BinaryIO
    unsent: bytes

    def end(self) -> Exit | None:
        """Kill it and wait until nothing of it is left. None if whoever cleans up has gone."""

    def close(self) -> None:
        """Let go of it, which also ends it, without waiting."""


def boot_command(setup: Setup) -> list[str]:
    # The flags keep out the environment, site-packages and buffering.
    flags = ["-I", "-S", "-u", "-X", "utf8"]
    encoded = marshal.dumps(tuple(setup)).hex()
    return [system.interpreter(), *flags, "-c", _BOOT, os.path.dirname(os.path.abspath(__file__)), encoded]


def message(value: tuple[Any, ...]) -> bytes:
    return wire.frame(wire.MESSAGE, marshal.dumps(value))


class Server:
    """A fork server. It ends, with all its children, when its control socket closes."""

    def __init__(self, setup: Setup) -> None:
        command = boot_command(setup)
        with fork_lock:
            self._control, theirs = socket.socketpair()
            _open.add(self._control)
            streams = [
                (os.POSIX_SPAWN_DUP2, theirs.fileno(), 0),
                *((os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_WRONLY, 0) for number in (1, 2)),
            ]
            with theirs:
                theirs.setblocking(True)
                environment = system.library_path() | _ONE_ARENA
                self._pid = os.posix_spawn(
                    command[0], command, environment, file_actions=streams, setsigmask=()
                )
        self._control.setblocking(True)

    def lease(self, policy: Policy, unborn: Sequence[int] = (), *, spare: bool = False) -> "Lease":
        request = wire.START_SPARE if spare else wire.START_PARENT if policy.forks else wire.START_LONE
        return Lease(self._control, request, message(tuple(policy)), unborn)

    def close(self) -> None:
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        self._control.close()
        with suppress(ChildProcessError):
            os.waitpid(self._pid, 0)


class Lease:
    """A child of the fork server, which lives for as long as this stays open."""

    def __init__(self, control: socket.socket, request: bytes, policy: bytes, unborn: Sequence[int]) -> None:
        with fork_lock:
            self.channel, channel = socket.socketpair()
            self._lease, lease = socket.socketpair()
            (out, stdout), (err, stderr) = os.pipe(), os.pipe()
            self.stdout: BinaryIO = open(out, "rb", buffering=0)  # noqa: SIM115
            self.stderr: BinaryIO = open(err, "rb", buffering=0)  # noqa: SIM115
            _open.update((self.channel, self._lease, self.stdout, self.stderr))
            # A default timeout in the host would have made the child's end non-blocking.
            channel.setblocking(True)
            self.channel.setblocking(False)
            theirs = (channel.detach(), stdout, stderr, lease.detach())
            try:
                self.unsent = policy[wire.send_with(self.channel, policy, unborn) :]
                wire.send_with(control, request, theirs)
            except OSError:
                self.close()
                raise
            finally:
                for descriptor in theirs:
                    os.close(descriptor)

    def is_alive(self) -> bool:
        poller = select.poll()
        poller.register(self.channel, select.POLLHUP)
        return not poller.poll(0)

    def end(self) -> Exit | None:
        try:
            self._lease.settimeout(_CLEAN_UP_SECONDS)
            self._lease.shutdown(socket.SHUT_WR)
            answer = self._lease.recv(wire.ENDED.size)
        except OSError:
            return None
        return Exit(*wire.ENDED.unpack(answer)) if answer else None

    def close(self) -> None:
        for end in (self._lease, self.channel, self.stdout, self.stderr):
            end.close()


def _drop_inherited() -> None:
    """A forked host must not keep its parent's server and children alive."""
    for end in list(_open):
        end.close()
    fork_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=fork_lock.acquire, after_in_parent=fork_lock.release, after_in_child=_drop_inherited
    )
