"""What a tool can import beyond the plain standard library."""

import io
import json
import os
import sys
from _frozen_importlib_external import EXTENSION_SUFFIXES, spec_from_file_location
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from .channel import HostChannel

# Test and terminal modules, and `_zoneinfo`, which would keep hold of the real `open`.
_SKIPPED = ("_test", "_xx", "xx", "_ctypes_test", "_tkinter", "_curses", "readline", "_interp", "_zoneinfo")


def install_memory_module(channel: HostChannel) -> None:
    """`import rbforge_memory`. The host checks each call against the grant."""

    def read(path: str) -> Any:
        """A section's value, or None if there is no such section."""
        return json.loads(channel.ask("read", path)[0])

    def update(path: str, value: Any) -> None:
        """Store a JSON value or text in a section."""
        channel.ask("update", path, json.dumps(value, allow_nan=False))

    module = sys.modules["rbforge_memory"] = ModuleType("rbforge_memory")
    vars(module).update(read=read, update=update)


class NamedModules:
    """Finds a few installed packages, without the right to read the folder that holds them."""

    def __init__(self, files: Sequence[tuple[str, str]]) -> None:
        self._files = dict(files)

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        return spec_from_file_location(name, self._files[name]) if name in self._files else None


def load_extensions() -> None:
    """Load the standard library's C modules now, for a process that will be unable to open them."""
    import warnings

    folders = [folder for folder in sys.path if folder.endswith("lib-dynload") and os.path.isdir(folder)]
    with warnings.catch_warnings(action="ignore"):
        for name in (name for folder in folders for name in os.listdir(folder)):
            if name.endswith(tuple(EXTENSION_SUFFIXES)) and not name.startswith(_SKIPPED):
                try:
                    __import__(name.partition(".")[0])
                except ImportError:
                    continue


class FetchedFiles:
    """Under seccomp alone nothing can be opened, so the host sends the standard library's files."""

    def __init__(self, channel: HostChannel) -> None:
        self._channel = channel
        self._open = io.open

    def install(self) -> None:
        sys.meta_path.append(self)
        # The import system opens files through `_io`.
        for name in ("builtins", "io", "_io"):
            vars(sys.modules[name])["open"] = self.open

    def open(self, file: Any, mode: str = "r", *options: Any, **named: Any) -> Any:
        try:
            return self._open(file, mode, *options, **named)
        except PermissionError as refusal:
            if mode not in ("r", "rt", "rb"):
                raise
            try:
                data = io.BytesIO(self._channel.ask("fetch", os.path.abspath(os.fsdecode(file)))[0])
            except OSError:
                raise refusal from None
        return data if mode == "rb" else io.TextIOWrapper(data, named.get("encoding"), named.get("errors"))

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> Any:
        for folder in path or sys.path:
            stem = os.path.join(folder, name.rpartition(".")[2])
            for file in filter(os.path.isfile, (f"{stem}/__init__.py", f"{stem}.py")):
                return spec_from_file_location(name, file)
        return None
