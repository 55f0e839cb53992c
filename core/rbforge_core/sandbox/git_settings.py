"""What git is told inside the sandbox, and where it looks for a repository."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rbforge_core.sandbox._inside.paths import beneath

# Every repository counts as safe, because the sandbox confines git.
DEFAULTS = "[safe]\n\tdirectory = *\n[user]\n\tname = RBForge\n\temail = rbforge@localhost\n"


def own_settings(readable: Sequence[str]) -> str:
    """Settings that lead git to those of the user's own files that a grant covers, in git's own order."""
    folder = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")
    chosen = os.environ.get("GIT_CONFIG_GLOBAL")
    configs = [chosen] if chosen else [f"{folder}/config", os.path.expanduser("~/.gitconfig")]
    files = [
        ("core", "excludesFile", f"{folder}/ignore"),
        ("core", "attributesFile", f"{folder}/attributes"),
        *(("include", "path", config) for config in configs),
    ]
    return "".join(
        f"[{section}]\n\t{key} = {_quoted(path)}\n"
        for section, key, path in files
        if os.path.isfile(path) and beneath(os.path.realpath(path), readable)
    )


def repository_folders(places: Iterable[str]) -> Iterator[str]:
    """What git must read to find each place's repository: its top folder, and a worktree's main `.git`."""
    for place in map(Path, places):
        top = next((each for each in (place, *place.parents) if os.path.exists(each / ".git")), None)
        if top:
            yield str(top)
            if own := _followed(top / ".git", "gitdir:"):
                yield str(_followed(own / "commondir") or own)


def _followed(file: Path, prefix: str = "") -> Path | None:
    """The git folder that a `.git` or `commondir` file names."""
    if not os.path.isfile(file):
        return None
    try:
        with file.open("rb") as lines:
            name = os.fsdecode(lines.readline(4096)).removeprefix(prefix).strip()
        folder = Path(os.path.realpath(file.parent / name))
    except (OSError, ValueError):
        return None
    return folder if os.path.isfile(folder / "HEAD") else None


def _quoted(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
