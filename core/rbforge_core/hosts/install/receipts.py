"""What each file held before it was installed into, kept in the state folder for `--uninstall`."""

import base64
import hashlib
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.state import private_folder, state_folder

_FOLDER = "installs"
_VERSION = 1


@dataclass(frozen=True)
class InstallReceipt:
    original: bytes | None
    """What the user had; None if there was no file."""
    written: str | None = None
    """The hash of what was written, for as long as only installs lie between that and `original`."""
    installed: bool = True

    @classmethod
    def of(cls, path: Path) -> "InstallReceipt | None":
        """None if there is none that can be read; an uninstall then goes by the file alone."""
        try:
            kept = json.loads((state_folder() / _FOLDER / _name(path)).read_bytes())
            original = None if kept["original"] is None else base64.b64decode(kept["original"])
            return cls(original, kept["written"], kept["installed"]) if kept["version"] == _VERSION else None
        except (OSError, ValueError, LookupError, TypeError):
            return None

    @classmethod
    def for_install(cls, path: Path, before: bytes | None, after: bytes, *, again: bool) -> "InstallReceipt":
        """`again` says that the file has an earlier install in it, whose original then still stands."""
        earlier = cls.of(path)
        if again and earlier and earlier.installed:
            return replace(earlier, written=_hash(after) if earlier.is_untouched(before) else None)
        return cls(before, _hash(after))

    def is_untouched(self, data: bytes | None) -> bool:
        return self.installed and data is not None and _hash(data) == self.written

    def after_uninstall(self) -> "InstallReceipt":
        """Kept after an uninstall, so that a second one does not take the user's own entries for ours."""
        return replace(self, written=None, installed=False)

    def save(self, path: Path) -> None:
        original = None if self.original is None else base64.b64encode(self.original).decode()
        kept = {"version": _VERSION, "path": str(path), **vars(self), "original": original}
        write_atomic(private_folder(_FOLDER) / _name(path), json.dumps(kept).encode(), mode=0o600)


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _name(path: Path) -> str:
    return f"{_hash(os.fsencode(path.resolve()))[:32]}.json"
