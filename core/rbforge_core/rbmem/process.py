"""Running the client's program within a time and a size, leaving nothing of it behind."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress

from rbforge_core.base.errors import os_cause
from rbforge_core.base.limits import KB, MB, size_text
from rbforge_core.rbmem.errors import RbmemError

MOST_OUTPUT = 256 * MB


def run(argv: list[str], timeout: float) -> tuple[int, str, str]:
    """The exit code, the output and the start of the error output."""
    try:
        with (
            tempfile.TemporaryFile() as errors,
            subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, start_new_session=True
            ) as process,
        ):
            output = _collect(process, timeout)
            errors.seek(0)
            return process.returncode, output, errors.read(4 * KB).decode(errors="replace")
    except OSError as error:
        raise RbmemError(f"cannot start it: {os_cause(error)}") from None
    except ValueError as error:
        raise RbmemError(f"cannot start it: {error}") from None


def _collect(process: subprocess.Popen[bytes], timeout: float) -> str:
    late = threading.Event()

    def give_up() -> None:
        late.set()
        _kill(process)

    timer = threading.Timer(timeout, give_up)
    timer.daemon = True
    timer.start()
    try:
        output = bytearray()
        while process.stdout and (piece := process.stdout.read(MB)):
            output += piece
            if len(output) > MOST_OUTPUT:
                raise RbmemError(f"it printed more than {size_text(MOST_OUTPUT)} and was stopped")
        process.wait()
    except BaseException:
        _kill(process)
        raise
    finally:
        timer.cancel()
    if late.is_set():
        raise RbmemError(f"it gave no answer in {timeout:g} s and was stopped")
    return output.decode(errors="replace")


def _kill(process: subprocess.Popen[bytes]) -> None:
    # The whole group: a wrapper script's child would keep the pipe open.
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
