"""A child for machines without fork. Nothing contains it, so it runs only after the user's opt-in."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, BinaryIO, cast

from rbforge_core.sandbox._inside.wire import SCRATCH_PREFIX, Policy, ServerSetup
from rbforge_core.sandbox.launcher import ExitStatus, boot_command, message

_CHUNK = 1 << 16


class PipedChild:
    """Windows cannot wait on pipes, so threads copy between the child's pipes and sockets."""

    def __init__(self, setup: ServerSetup, policy: Policy) -> None:
        self._scratch = os.path.realpath(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=setup.temp))
        # Python cannot start on Windows without SYSTEMROOT.
        environment = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
        pipe = subprocess.PIPE
        command = [*boot_command(setup), self._scratch]
        self._process = subprocess.Popen(
            command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, env=environment
        )
        self.unsent = message(tuple(policy))
        (self.channel, channel), (out, printed), (err, errors) = (socket.socketpair() for _ in range(3))
        self.channel.setblocking(False)
        # What the child prints arrives inside frames.
        printed.close()
        self.stdout, self.stderr = (cast(BinaryIO, end.makefile("rb", buffering=0)) for end in (out, err))
        self._ends = (self.channel, self.stdout, self.stderr, out, err)
        stdin, stdout, stderr = (
            cast(IO[bytes], getattr(self._process, name)) for name in ("stdin", "stdout", "stderr")
        )
        _copy(channel.recv, lambda data: _write_all(stdin, data), stdin.close, channel.close)
        _copy(stdout.read, channel.sendall, stdout.close, lambda: channel.shutdown(socket.SHUT_WR))
        _copy(stderr.read, errors.sendall, stderr.close, errors.close)

    def end(self) -> ExitStatus | None:
        self._process.kill()
        code = self._process.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)
        return ExitStatus(code, 0)

    def close(self) -> None:
        self.end()
        for end in self._ends:
            end.close()


def _write_all(pipe: IO[bytes], data: bytes) -> None:
    while data:
        data = data[pipe.write(data) :]


def _copy(read: Callable[[int], bytes], write: Callable[[bytes], None], *finish: Callable[[], None]) -> None:
    def pump() -> None:
        with suppress(OSError):
            while data := read(_CHUNK):
                write(data)
        for step in finish:
            with suppress(OSError):
                step()

    threading.Thread(target=pump, name="rbforge-sandbox-pipe", daemon=True).start()
