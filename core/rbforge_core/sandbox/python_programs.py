"""The installations that granted Python programs belong to."""

import glob
import os
import re
import site
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rbforge_core.sandbox._inside.paths import beneath

_PYTHON = re.compile(r"python[\d.]*")


class PythonInstallations(NamedTuple):
    readable: list[str]
    interpreters: list[str]
    """Those of the environments that hold a granted script."""
    python: str
    """The granted Python, by the path that starts it in the active environment. Empty if there is none."""
    variables: list[tuple[str, str]]


def find(granted: Sequence[str], workspace: Path | None) -> PythonInstallations:
    """A grant holds real paths, and an environment's `python` is a link, so look for links to each."""
    pythons = [path for path in granted if _PYTHON.fullmatch(os.path.basename(path))]
    homes = [os.path.dirname(os.path.dirname(path)) for path in granted]
    of_scripts = list(filter(is_environment, homes))
    active = [
        os.path.dirname(folder.rstrip(os.sep)) for folder in os.get_exec_path() if os.path.isabs(folder)
    ]
    local = [os.path.join(os.path.realpath(workspace), name) for name in (".venv", "venv") if workspace]
    linked = [home for home in active if is_environment(home) and _interpreter(home) in pythons]
    # A link in the workspace must not be able to make anything outside it readable.
    beside = [home for home in local if os.path.realpath(home) == home and _interpreter(home) in pythons]
    environments = map(os.path.realpath, (*of_scripts, *linked[:1], *filter(is_environment, beside)))
    readable = [path for home in environments for path in _parts(home, "pyvenv.cfg", "bin")]
    variables = []
    if (user := os.path.realpath(site.getuserbase())) in homes or (pythons and not linked):
        # Where `pip install --user` puts packages. Python would look under HOME, which is the scratch folder.
        readable += _parts(user)
        variables.append(("PYTHONUSERBASE", user))
    python = os.path.join(linked[0], "bin", "python") if linked else next(iter(pythons), "")
    return PythonInstallations(readable, list(map(_interpreter, of_scripts)), python, variables)


def is_environment(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "pyvenv.cfg"))


def _interpreter(environment: str) -> str:
    return os.path.realpath(os.path.join(environment, "bin", "python"))


def _parts(home: str, *names: str) -> Iterator[str]:
    for name in (*names, *glob.glob("lib*/python*/site-packages", root_dir=home)):
        if beneath(path := os.path.realpath(os.path.join(home, name)), [home]) and path != home:
            yield path
