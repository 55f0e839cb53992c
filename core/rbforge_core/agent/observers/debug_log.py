"""`--debug-log`: every event as a line of JSON."""

import json
import os
from pathlib import Path
from typing import IO

from rbforge_core.agent.events import Event
from rbforge_core.agent.tools.files import open_plain, refuse_hard_link
from rbforge_core.agent.tools.paths import WorkspacePaths
from rbforge_core.base.clipping import clip_json
from rbforge_core.base.errors import RBForgeError, RefusedError, error_text
from rbforge_core.base.git_ignore import keep_out_of_git
from rbforge_core.base.limits import Limit

_SUFFIXES = (".jsonl", ".ndjson", ".log")
# One character takes at most this many bytes when escaped in JSON.
_ESCAPED = 12


class DebugLog:
    """`{goal_id}` in the path is expanded. A path from a file in the workspace is not `trusted`.

    The file stays open from the first event to the termination, so nothing put in its place is written to.
    """

    def __init__(self, path: str, memory_file: Path, goal_id: str, *, trusted: bool = True) -> None:
        self._paths = WorkspacePaths(memory_file)
        self._trusted = trusted
        name = path.replace("{goal_id}", goal_id)
        self.path = Path(os.path.abspath(os.path.expanduser(name) if trusted else self._paths.folder / name))
        self._file: IO[bytes] | None = None

    def __call__(self, event: Event) -> None:
        try:
            self._file = self._file or self._open()
            self._file.write(_line(event))
            self._file.flush()
        except (OSError, ValueError, RBForgeError) as error:
            raise RBForgeError(f"the debug log is not written: {error_text(error)}") from None
        finally:
            if event.type == "termination" and self._file:
                file, self._file = self._file, None
                file.close()

    def _open(self) -> IO[bytes]:
        name, paths = str(self.path), self._paths
        if self._trusted and not self.path.is_relative_to(paths.folder) and _is_stream(self.path):
            return open(self.path, "ab")
        # Inside the workspace, a link may be the work of an earlier goal.
        confined = not self._trusted or self.path.is_relative_to(paths.folder)
        real = paths.inside(name) if confined else self.path.resolve()
        paths.refuse_records(real, name)
        # The log holds the model's text, which could run if appended to a script or a settings file.
        if (not self._trusted or (confined and real != self.path)) and real.suffix not in _SUFFIXES:
            raise RefusedError(
                f"a log that the workspace chooses must end in {' or '.join(_SUFFIXES)}: {real}"
            )
        real.parent.mkdir(parents=True, exist_ok=True)
        keep_out_of_git(real)
        file = open_plain(real, "a+b", name, permissions=0o600)
        try:
            refuse_hard_link(file, name)
            if file.seek(0, os.SEEK_END) and file.seek(-1, os.SEEK_END) >= 0 and file.read(1) != b"\n":
                file.write(b"\n")  # a writer was killed in mid-line
        except BaseException:
            file.close()
            raise
        return file


def _is_stream(path: Path) -> bool:
    """Such as /dev/stderr, or a shell's process substitution."""
    return path.is_char_device() or (path.is_relative_to("/dev") and path.is_fifo())


def _line(event: Event) -> bytes:
    row, most = event.to_dict(), Limit.LOG_LINE.get()
    line = json.dumps(row)
    if len(line) >= most:
        line = json.dumps(
            row | {"payload": clip_json(event.payload, most // (_ESCAPED + 1)) | {"clipped": True}}
        )
    return f"{line}\n".encode()
