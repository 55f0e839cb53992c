"""The host's side of the fork server: starting it, and asking it for children."""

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
from rbforge_core.sandbox._inside.wire import Policy, ServerSetup

_BOOT = "import sys; sys.path.append(sys.argv.pop(1)); from _inside.boot import main; main()"
_CLEAN_UP_SECONDS = 60
# Otherwise each thread reserves 64 MB of the memory limit.
_ONE_ARENA = {"MALLOC_ARENA_MAX": "1"}

# Held while descriptors are made and during a fork, so that a forked host can close every one of them.
fork_lock = threading.RLock()
_open: "weakref.WeakSet[socket.socket | BinaryIO]" = weakref.WeakSet()


class ExitStatus(NamedTuple):
    code: int
    peak_memory: int


class ChildProcess(Protocol):
    """A process that has been sent its policy."""

    channel: socket.socket
    stdout: BinaryIO
    stderr: BinaryIO
    unsent: bytes

    def end(self) -> ExitStatus | None:
        """Kill it and wait until nothing of it is left. None if the fork server has died."""

    def close(self) -> None:
        """Close its descriptors, which also ends it, without waiting."""


def boot_command(setup: ServerSetup) -> list[str]:
    # The flags keep out the environment, site-packages and buffering.
    flags = ["-I", "-S", "-u", "-X", "utf8"]
    encoded = marshal.dumps(tuple(setup)).hex()
    return [system.interpreter(), *flags, "-c", _BOOT, os.path.dirname(os.path.abspath(__file__)), encoded]


def message(value: tuple[Any, ...]) -> bytes:
    return wire.frame(wire.MESSAGE, marshal.dumps(value))


class ForkServerClient:
    """A fork server. It ends, with all its children, when its control socket closes."""

    def __init__(self, setup: ServerSetup) -> None:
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

    def start_child(
        self, policy: Policy, unnamed: Sequence[int] = (), *, spare: bool = False
    ) -> "ForkedChild":
        request = wire.START_SPARE if spare else wire.START_PARENT if policy.forks else wire.START_LONE
        return ForkedChild(self._control, request, message(tuple(policy._replace(spare=spare))), unnamed)

    def close(self) -> None:
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        self._control.close()
        with suppress(ChildProcessError):
            os.waitpid(self._pid, 0)


class ForkedChild:
    """A child of the fork server, which is killed when this is closed."""

    def __init__(self, control: socket.socket, request: bytes, policy: bytes, unnamed: Sequence[int]) -> None:
        with fork_lock:
            self.channel, channel = socket.socketpair()
            self._exit_socket, exit_socket = socket.socketpair()
            (out, stdout), (err, stderr) = os.pipe(), os.pipe()
            self.stdout: BinaryIO = open(out, "rb", buffering=0)  # noqa: SIM115
            self.stderr: BinaryIO = open(err, "rb", buffering=0)  # noqa: SIM115
            _open.update((self.channel, self._exit_socket, self.stdout, self.stderr))
            # A default timeout in the host would have made the child's end non-blocking.
            channel.setblocking(True)
            self.channel.setblocking(False)
            theirs = (channel.detach(), stdout, stderr, exit_socket.detach())
            try:
                self.unsent = policy[wire.send_with(self.channel, policy, unnamed) :]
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

    def end(self) -> ExitStatus | None:
        try:
            self._exit_socket.settimeout(_CLEAN_UP_SECONDS)
            self._exit_socket.shutdown(socket.SHUT_WR)
            answer = self._exit_socket.recv(wire.ENDED.size)
        except OSError:
            return None
        return ExitStatus(*wire.ENDED.unpack(answer)) if answer else None

    def close(self) -> None:
        for end in (self._exit_socket, self.channel, self.stdout, self.stderr):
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
