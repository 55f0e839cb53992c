"""The fork server. It never sees a tool, and it outlives the host just long enough to clean up.

The host sends four descriptors for each child: its channel, stdout, stderr and an exit socket. When the host
closes the exit socket, or dies, the server kills the child and its descendants and removes its scratch.
"""

import _signal  # type: ignore[import-not-found]
import _thread
import fcntl
import gc
import os
import select
import sys
import time
from contextlib import suppress
from typing import NamedTuple

from . import child, imports, network, processes, wire
from .channel import HostChannel
from .confiner import choose_confiner
from .paths import remove_tree
from .wire import ServerSetup

# Loaded once here instead of in each child. Every addition makes each fork a little slower.
_PRELOADED = """
collections itertools functools math string textwrap csv datetime heapq bisect ast dataclasses difflib
traceback linecache base64 urllib.parse statistics pathlib __future__
"""
_IDLE_MS = 50
# A thread's stack counts towards the memory limit, and the usual size is 8 MB.
_THREAD_STACK = 2 << 20
_ABANDONED_SECONDS = 60


class _RunningChild(NamedTuple):
    pid: int
    scratch: str
    forks: bool


class ForkServer:
    def __init__(self, setup: ServerSetup) -> None:
        self._setup = setup
        # A session of its own, so that it survives a kill of the host's group and can clean up.
        os.setsid()
        _close_inherited()
        os.chdir("/")
        self._control = network.RealSocket(fileno=os.dup(0))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._root = os.path.join(setup.temp, wire.SCRATCH_PREFIX + os.urandom(8).hex())
        self._children: dict[int, _RunningChild] = {}
        self._started = 0
        self._preloaded = False
        self._pid = os.getpid()
        self._poller = select.poll()

    def run(self) -> None:
        os.mkdir(self._root, 0o700)
        try:
            # The lock tells other servers, and the system's cleaner, that the folder is in use.
            fcntl.flock(os.open(self._root, os.O_RDONLY), fcntl.LOCK_SH)
            self._prepare()
            while self._step():
                pass
        finally:
            for exit_socket in list(self._children):
                self._end(exit_socket)
            remove_tree(self._root)

    def _prepare(self) -> None:
        for number in (_signal.SIGTERM, _signal.SIGHUP):
            _signal.signal(number, _signal.default_int_handler)
        # An ignored SIGCHLD is inherited, and would let a child's pid be reused before its group is killed.
        _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
        network.install()
        _thread.stack_size(_THREAD_STACK)
        self._confiner = choose_confiner(self._setup, self._root)
        self._linux = self._confiner is not None and sys.platform == "linux"
        if self._linux:
            from . import kernel

            kernel.adopt_orphans()
            self._die_with_server = kernel.die_with_parent
            _use_batch_scheduling()
        if self._confiner and self._confiner.backend == wire.SECCOMP:
            imports.load_extensions()
        self._poller.register(self._control, select.POLLIN)

    def _step(self) -> bool:
        idle_work = self._started and not self._preloaded and not self._children
        events = self._poller.poll(_IDLE_MS if idle_work else None)
        if not events:
            self._preload()
        # Exits first: a start may reuse the number of a descriptor that has just been closed.
        for descriptor, _ in events:
            if descriptor in self._children:
                self._end(descriptor)
        if any(descriptor == self._control.fileno() for descriptor, _ in events):
            request, descriptors = wire.receive_with(self._control, 1)
            if not request:
                return False
            self._start(request, *descriptors)
        return True

    def _preload(self) -> None:
        """Delayed until a second call is likely, so that a host that makes only one does not wait for it."""
        self._preloaded = True
        for name in _PRELOADED.split():
            __import__(name)
        _remove_abandoned(self._setup.temp)
        gc.collect()
        gc.freeze()

    def _start(self, request: bytes, channel: int, stdout: int, stderr: int, exit_socket: int) -> None:
        if request == wire.START_SPARE and not self._preloaded:
            self._preload()
        self._started += 1
        scratch = f"{self._root}/{self._started}"
        try:
            os.mkdir(scratch, 0o700)
            pid = os.fork()
        except FileNotFoundError:
            # The root has been removed. The host will start another server.
            raise
        except OSError as error:
            # A full disk or process table fails this run, and not the others.
            _report_error(stderr, error)
            os.close(exit_socket)
            remove_tree(scratch)
        else:
            if not pid:
                try:
                    self._become_child(channel, stdout, stderr, exit_socket, scratch)
                except Exception as error:
                    _report_error(2, error)
                finally:
                    os._exit(1)
            self._children[exit_socket] = _RunningChild(pid, scratch, request == wire.START_PARENT)
            self._poller.register(exit_socket, select.POLLIN)
        for descriptor in (channel, stdout, stderr):
            os.close(descriptor)

    def _become_child(self, channel: int, stdout: int, stderr: int, exit_socket: int, scratch: str) -> None:
        os.setsid()
        if self._linux:
            self._die_with_server()
        if os.getppid() != self._pid:
            return
        os.dup2(stdout, 1)
        os.dup2(stderr, 2)
        self._control.detach()
        first = 3
        for kept in sorted([channel, *(self._confiner.descriptors if self._confiner else ())]):
            os.closerange(first, kept)
            first = kept + 1
        os.closerange(first, max(stdout, stderr, exit_socket, *self._children) + 1)
        os.set_inheritable(channel, False)
        for number in (_signal.SIGTERM, _signal.SIGHUP):
            _signal.signal(number, _signal.SIG_DFL)
        child.run(
            HostChannel(channel, channel, network.RealSocket(fileno=channel)),
            self._setup,
            self._confiner,
            scratch,
        )

    def _end(self, exit_socket: int) -> None:
        ended = self._children.pop(exit_socket)
        self._poller.unregister(exit_socket)
        # Kill both: the child may not have made its group yet. Neither id is reused before the wait.
        _kill(ended.pid)
        _kill(-ended.pid)
        _, status, usage = os.wait4(ended.pid, 0)
        if ended.forks:
            self._kill_orphans()
        try:
            remove_tree(ended.scratch)
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            os.write(exit_socket, wire.ENDED.pack(os.waitstatus_to_exitcode(status), peak))
        except OSError:
            # The host did not wait for the status, or a folder remains and will go with the root.
            pass
        os.close(exit_socket)

    def _kill_orphans(self) -> None:
        living = {other.pid for other in self._children.values()}
        while orphans := processes.descendants(self._pid, living):
            # Kill by group, which the kernel does in one step, so that a fork cannot escape it.
            groups = {process.group for process in orphans if process.group > 1} - {self._pid}
            killed = {group for group in groups if _kill(-group)}
            if not killed:
                return
            for process in orphans:
                if process.parent == self._pid and process.group in killed:
                    os.waitpid(process.pid, 0)


def _close_inherited() -> None:
    numbers = [int(name) for name in os.listdir("/dev/fd")] if os.path.isdir("/dev/fd") else [4096]
    os.closerange(3, max(numbers) + 1)


def _report_error(descriptor: int, error: Exception) -> None:
    with suppress(OSError):
        os.write(descriptor, f"{type(error).__name__}: {error}\n".encode(errors="replace"))


def _kill(pid: int) -> bool:
    try:
        os.kill(pid, _signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _use_batch_scheduling() -> None:
    """A batch process does not preempt the one that wakes it, so clean-up does not delay the host."""
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _remove_abandoned(temp: str) -> None:
    """Remove the folders of servers that were killed together with their hosts."""
    for name in os.listdir(temp) if os.access(temp, os.R_OK) else ():
        if name.startswith((wire.SCRATCH_PREFIX, wire.STAGE_PREFIX)):
            with suppress(OSError):
                _remove_if_unlocked(os.path.join(temp, name))


def _remove_if_unlocked(root: str) -> None:
    handle = os.open(root, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        status = os.fstat(handle)
        if status.st_uid == os.getuid() and time.time() - status.st_mtime > _ABANDONED_SECONDS:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            remove_tree(root)
    finally:
        os.close(handle)
