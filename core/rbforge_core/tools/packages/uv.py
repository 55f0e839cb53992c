"""Running uv: wheels only, away from the workspace, with its cache where no grant can reach it."""

import os
import re
import subprocess
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from rbforge_core.base.limits import Limit
from rbforge_core.base.state import private_folder
from rbforge_core.base.visible import visible
from rbforge_core.sandbox import system
from rbforge_core.sandbox._inside.paths import remove_tree
from rbforge_core.tools.packages import index_settings
from rbforge_core.tools.packages.environments import PackageError
from rbforge_core.tools.proposals.lock import Pin

# These would move uv into a project, change what it installs, or turn off the check of hashes.
_IGNORED_SETTINGS = (
    "UV_WORKING_DIR",
    "UV_PROJECT",
    "UV_OVERRIDE",
    "UV_EXCLUDE",
    "UV_NO_VERIFY_HASHES",
    "UV_LINK_MODE",
    "PYTHONPATH",
)
_CAUSES = (
    ("hash mismatch", "a file does not have the hash that the lock gives"),
    ("no usable wheels|no wheels|wheels? with a matching", "there is no wheel for this platform"),
    (
        "failed to fetch|request failed|network (?:was|connectivity is) disabled",
        "the package index cannot be reached",
    ),
    ("not found in the", "the package index has no such package"),
)


class UnresolvableError(PackageError):
    """No releases fit the requirements."""


class Release(NamedTuple):
    pin: Pin
    uploaded: str | None
    """Some indexes give no upload times."""


class Uv:
    """uv, in a folder of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # uv looks for settings in the folders above this one, unless this is the root of a project.
        (folder / "pyproject.toml").write_text("[tool.uv.workspace]\n")
        (folder / "uv.toml").write_text("")

    def resolve(self, requirements: Sequence[str], pins: Iterable[Pin] = (), *options: str) -> list[Release]:
        """What the requirements need. A pin binds a package's version, but never adds the package."""
        (self.folder / "wanted.txt").write_text("\n".join(requirements))
        (self.folder / "pins.txt").write_text("\n".join(f"{pin.name}=={pin.version}" for pin in pins))
        text = self._pip(
            "compile",
            "wanted.txt",
            "--constraints=pins.txt",
            "--format=pylock.toml",
            "--generate-hashes",
            *options,
        )
        releases: dict[str, Release] = {}
        for package in tomllib.loads(text).get("packages", ()):
            name, wheels = package["name"], package.get("wheels", ())
            hashes = sorted({wheel["hashes"]["sha256"] for wheel in wheels if "sha256" in wheel["hashes"]})
            if not hashes:
                raise UnresolvableError(f"the package index has no wheel of {name} with a SHA-256 hash")
            times = [wheel["upload-time"] for wheel in wheels if "upload-time" in wheel]
            uploaded = f"{max(times):%Y-%m-%dT%H:%M:%S}Z" if times else None
            releases.setdefault(name, Release(Pin(name, package["version"], tuple(hashes)), uploaded))
        return list(releases.values())

    def install(self, pins: Iterable[Pin]) -> Path:
        """A new folder with exactly these packages, compiled to bytecode."""
        lines = (
            " ".join([f"{pin.name}=={pin.version}", *(f"--hash=sha256:{one}" for one in pin.hashes)])
            for pin in pins
        )
        (self.folder / "locked.txt").write_text("\n".join(lines))
        target = self.folder / "target"
        self._pip(
            "install",
            "--requirements=locked.txt",
            f"--target={target}",
            "--require-hashes",
            "--no-deps",
            "--compile-bytecode",
        )
        return target

    def clean_cache(self) -> None:
        """uv waits for the installs that are under way."""
        self._run("cache", "clean")

    def _pip(self, *arguments: str) -> str:
        options, variables = index_settings.from_pip()
        return self._run(
            "pip",
            *arguments,
            *options,
            "--only-binary=:all:",
            f"--python={system.interpreter()}",
            **variables,
        )

    def _run(self, *arguments: str, **variables: str) -> str:
        from uv import find_uv_bin

        own = {name: value for name, value in os.environ.items() if name not in _IGNORED_SETTINGS}
        command = [
            find_uv_bin(),
            *arguments,
            # Installed files are hard links into the cache.
            f"--cache-dir={private_folder('packages', 'cache')}",
            "--system-certs",
            "--no-python-downloads",
            "--color=never",
            "--quiet",
        ]
        try:
            done = subprocess.run(
                command,
                cwd=self.folder,
                env=variables | own,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=Limit.INSTALL_SECONDS.get(),
            )
        except subprocess.TimeoutExpired:
            raise PackageError(f"it took longer than {Limit.INSTALL_SECONDS.describe()}") from None
        if done.returncode:
            kind = UnresolvableError if "No solution found" in done.stderr else PackageError
            raise kind(_explained(done.stderr, done.returncode))
        return done.stdout


@contextmanager
def working() -> Iterator[Uv]:
    """uv in a new folder, which is removed at the end or, after a kill, by the next use."""
    remove_leftovers()
    folder = private_folder("packages", "work") / os.urandom(8).hex()
    with FileLock(marker := folder.with_suffix(".lock")):
        try:
            folder.mkdir()
            yield Uv(folder)
        finally:
            with suppress(OSError):
                remove_tree(str(folder))
                marker.unlink()


def remove_leftovers() -> None:
    for folder in filter(Path.is_dir, private_folder("packages", "work").iterdir()):
        with suppress(Timeout, OSError), FileLock(marker := folder.with_suffix(".lock"), timeout=0):
            remove_tree(str(folder))
            marker.unlink()


def _explained(report: str, status: int) -> str:
    """The cause, then uv's words. Agents and the memory file get this text, so it holds no address."""
    said = " ".join(re.sub(r"[×╰├│─▶]", " ", report).split())
    said = re.sub(r"\b(?:https?|file)://[^\s`)]+", "the index", said)
    if not said:
        return f"uv was stopped, with the status {status}"
    causes = [cause for pattern, cause in _CAUSES if re.search(pattern, said, re.I)]
    return "; ".join([*causes[:1], f"uv says: {visible(said, width=500)}"])
