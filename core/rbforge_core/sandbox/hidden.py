"""Finding the files that a grant on a folder does not give: secrets, and git's hooks and settings."""

import fnmatch
import os
import re
import stat
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.base.limits import Limit
from rbforge_core.base.state import state_setting
from rbforge_core.sandbox import system
from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.sandbox._inside.wire import HIDDEN, Policy
from rbforge_core.sandbox.records import Execution

SETTING, _VERSION = "hidden.yaml", 1
# A pattern with a final slash is for folders, and any other for files: `.env` is often a virtual environment.
_HIDE = """
.env .env.* .env~ *.env .envrc .netrc .pgpass .npmrc .pypirc .git-credentials credentials.json
id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk *.pem *.key *.p12 *.pfx *.ppk *.jks *.keystore
.ssh/ .gnupg/ .aws/ .azure/ .kube/
"""
_SHOW = ".env.example .env.sample .env.template .env.dist example.env sample.env cacert.pem"
# `commondir` would send git to another folder for the other three.
_GIT_SETTINGS = ("hooks", "config", "config.worktree", "commondir")
_GIT_FOLDER = re.compile(r".*(?:\.git|/\.git/modules/.+|/\.git/worktrees/[^/]+)", re.DOTALL)
_MOST_CACHED = 200_000
# How far the clock of file times may lag, where it has fractions of a second and where it has none.
_FINE_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


class _Listing(NamedTuple):
    """What matters of one folder. It holds for as long as the folder has this `stamp`."""

    stamp: tuple[int, ...]
    size: int
    folders: list[str]
    hidden: list[str]
    hidden_links: list[str]
    read_only: list[str]


class HiddenFiles(NamedTuple):
    """Absolute paths. `inodes` or `stamps` differs whenever rules made for them would be out of date."""

    hidden: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()
    inodes: tuple[tuple[str, int, int], ...] = ()
    stamps: tuple[object, ...] = ()


class HiddenNames:
    """The list of names in force."""

    def __init__(self, hide: Iterable[str], show: Iterable[str]) -> None:
        hidden, shown = _any_of([*_HIDE.split(), *hide]), _any_of([*_SHOW.split(), *show])
        self._match = re.compile(f"(?!{shown})(?:{hidden})", re.IGNORECASE).match
        self._listings: dict[str, _Listing] = {}

    def hides(self, path: str) -> bool:
        """Whether a file has a listed name, or is in a folder that has one."""
        *folders, name = path.split(os.sep)
        return bool(self._match(f"f{name}")) or any(self._match(f"d{folder}") for folder in folders)

    def listing(self, folder: str) -> _Listing:
        status = os.lstat(folder)
        stamp: tuple[int, ...] = (status.st_dev, status.st_ino, status.st_ctime_ns)
        if (known := self._listings.get(folder)) and known.stamp == stamp:
            return known
        if not is_settled(status.st_ctime_ns, now := time.time_ns()):
            stamp += (now,)
        if len(self._listings) > _MOST_CACHED:
            self._listings.clear()
        listing = self._listings[folder] = self._read(folder, stamp)
        return listing

    def _read(self, folder: str, stamp: tuple[int, ...]) -> _Listing:
        folders, hidden, links, read_only, names = [], [], [], [], set()
        with os.scandir(folder) as entries:
            for entry in entries:
                names.add(entry.name)
                is_folder = entry.is_dir(follow_symlinks=False)
                if self._match(("d" if is_folder else "f") + entry.name):
                    hidden.append(entry.path)
                    if entry.is_symlink():
                        links.append(entry.path)
                elif is_folder:
                    folders.append(entry.path)
                elif entry.name == ".git":
                    # It names the folder that holds the hooks and settings.
                    read_only.append(entry.path)
        if _is_git_folder(folder, names):
            read_only += [os.path.join(folder, name) for name in _GIT_SETTINGS]
        return _Listing(stamp, len(names), folders, hidden, links, read_only)


def is_settled(changed_ns: int, now_ns: int) -> bool:
    """Whether any later change to a file is sure to give it another ctime than `changed_ns`."""
    return now_ns - changed_ns > (_FINE_TICK_NS if changed_ns % 10**9 else _COARSE_TICK_NS)


def hidden_names() -> HiddenNames:
    """Raises RefusedError if the setting cannot be read, since going on could expose what it hides."""
    path = os.path.join(state_setting(), SETTING)
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return _names("", ())
    now = time.time_ns()
    return _names(path, (status.st_ino, status.st_ctime_ns if is_settled(status.st_ctime_ns, now) else now))


def apply(policy: Policy) -> Policy:
    """The policy with the hidden files that its paths hold at this moment."""
    found = find(policy.read, policy.write)
    return policy._replace(**found._asdict())


def with_skipped(execution: Execution, seen: set[str], workspace: Path | None) -> Execution:
    """Add the excluded paths that the host saw the tool pass over, and those that the tool reports trying."""
    from rbforge_core.sandbox.changes import shown_path

    refused = {one.target for one in execution.effects if one.detail == HIDDEN and not one.allowed}
    root = os.path.realpath(workspace) if workspace else ""
    paths = seen | {os.path.normpath(path) for path in refused}
    return replace(execution, skipped=tuple(sorted(shown_path(path, root) for path in paths)))


def find(read: Iterable[str], write: Iterable[str]) -> HiddenFiles:
    """Walk a resolved grant's folders. Raises RefusedError if they hold too many files."""
    writable = {os.path.normpath(path) for path in write}
    named = writable | {os.path.normpath(path) for path in read}
    names, room = hidden_names(), Limit.GRANT_FILES.get()
    inodes, pending, listings = [], [], dict[str, _Listing]()
    hidden, read_only = set[str](), set[str]()
    for root in sorted(named):
        try:
            status = os.lstat(root)
        except OSError:
            continue
        real = system.fast_realpath(root)
        inodes.append((real, status.st_dev, status.st_ino))
        if stat.S_ISDIR(status.st_mode) and real == root:
            pending.append(root)
    while pending:
        if (folder := pending.pop()) in listings:
            continue
        try:
            listing = listings[folder] = names.listing(folder)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            # What it holds is not known, and a tool could make it readable.
            hidden.add(folder)
            continue
        if (room := room - listing.size) < 0:
            raise RefusedError(f"the granted folders are over {Limit.GRANT_FILES.describe()}; grant less")
        pending += listing.folders
        hidden.update(listing.hidden)
        read_only.update(listing.read_only)
        hidden.update(os.path.realpath(link) for link in listing.hidden_links)
    # A file that is named only for reading stays closed to a write grant on its folder.
    read_only = {path for path in read_only | (hidden & named) if beneath(path, writable)} - writable
    hidden = {path for path in hidden if beneath(path, named)} - named
    above = {folder for path in hidden | read_only for folder in _folders_above(path)}
    stamps = [listings[folder].stamp for folder in sorted(above) if folder in listings]
    return HiddenFiles(tuple(sorted(hidden)), tuple(sorted(read_only)), tuple(inodes), tuple(stamps))


def _folders_above(path: str) -> Iterable[str]:
    while path != (path := os.path.dirname(path)):
        yield path


def _is_git_folder(folder: str, names: set[str]) -> bool:
    """Where it can, this goes by what a tool cannot remove."""
    if os.path.basename(folder) == ".git" or {"HEAD", "objects", "refs"} <= names:
        return True
    return not names.isdisjoint(("config", "commondir")) and _GIT_FOLDER.fullmatch(folder) is not None


def _any_of(patterns: Iterable[str]) -> str:
    """An expression for names that have `d` before them if they are folders, and `f` if not."""
    return "|".join(
        ("d" if pattern.endswith("/") else "f") + fnmatch.translate(pattern.removesuffix("/"))
        for pattern in patterns
    )


@lru_cache(maxsize=2)
def _names(path: str, _stamp: tuple[int, ...]) -> HiddenNames:
    try:
        return HiddenNames(*_read_setting(path)) if path else HiddenNames((), ())
    except (InputError, OSError) as error:
        raise RefusedError(f"the list of hidden files cannot be used: {error}") from None


def _read_setting(path: str) -> tuple[list[str], list[str]]:
    from rbforge_core.base.data import read_data
    from rbforge_core.base.files import read_text

    values = (read_data(path) if read_text(path).strip() else None) or {}
    if not isinstance(values, dict) or values.keys() - {"version", "hide", "show"}:
        raise InputError(f"{path} may hold only `version`, `hide` and `show`")
    if values.get("version", _VERSION) != _VERSION:
        raise InputError(f"{path} is not version {_VERSION} of its format")
    hide, show = values.get("hide") or [], values.get("show") or []
    for patterns in (hide, show):
        if not isinstance(patterns, list) or not all(map(_is_name_pattern, patterns)):
            raise InputError(f'{path}: `hide` and `show` are lists of names, such as ["*.token", "vault/"]')
    return hide, show


def _is_name_pattern(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(r"[^/]+/?", value) is not None
