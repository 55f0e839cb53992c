"""Finding the git repository around a folder, and reading from it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rbforge_core.base.git_ignore import git_folder

_SECONDS = 30


class Repository(NamedTuple):
    top: Path
    """The top of the work tree."""
    common: Path
    """The git folder that all of the repository's worktrees share."""

    @classmethod
    def around(cls, folder: Path) -> "Repository | None":
        """The repository that holds `folder`, which need not exist. Starts no process."""
        for top in (folder, *folder.parents):
            with suppress(OSError, ValueError):
                if common := git_folder(str(top)):
                    return cls(top, Path(common))
        return None

    def output(self, *arguments: str) -> bytes | None:
        """What a git command that only reads prints, or None if it fails or git is not installed."""
        import subprocess

        # A repository's settings are untrusted, and a monitor or a fetch would start a program they name.
        command = ["git", "--literal-pathspecs", "-c", "core.fsmonitor=false", *arguments]
        environment = os.environ | {"GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
        try:
            return subprocess.check_output(
                command,
                cwd=self.top,
                env=environment,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_SECONDS,
            )
        except (OSError, subprocess.SubprocessError):
            return None

    def name_of(self, file: Path) -> str:
        """The name by which git knows a file of the work tree."""
        return file.resolve().relative_to(self.top).as_posix()
