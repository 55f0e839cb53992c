"""Arguments from files, and the completion of a path as it is typed."""

import os
from itertools import islice
from pathlib import Path
from typing import Any

from rbforge_core.base.data import read_data
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import read_text
from rbforge_core.base.limits import Limit
from rbforge_core.tools.form.field_specs import FieldKind

_DATA = (".json", ".yaml", ".yml")
_MOST_ENTRIES = 20_000


def read_value(path: Path, kind: FieldKind) -> Any:
    """One argument: a text field takes the file's text, and any other a JSON or YAML file's value.

    From any other file, a list takes the lines and a JSON field the text.
    """
    _require_file(path)
    as_text = kind is FieldKind.TEXT or (
        kind in (FieldKind.LIST, FieldKind.JSON) and path.suffix.lower() not in _DATA
    )
    if not as_text:
        return read_data(path, Limit.ARGUMENTS)
    text = read_text(path, Limit.ARGUMENTS, lenient=True)
    if kind is FieldKind.LIST:
        return text.removesuffix("\n").split("\n") if text else []
    return text


def read_arguments(path: Path) -> dict[str, Any]:
    """The whole argument object, from JSON or YAML."""
    value = read_value(path, FieldKind.OBJECT)
    if not isinstance(value, dict):
        raise InputError(f"{path} must hold an object with one key for each argument")
    return value


def completions(typed: str, workspace: Path | None = None) -> list[str]:
    """The paths that `typed` could become, spelled as it is. A folder ends with the separator."""
    start = os.path.basename(typed)
    folder = typed[: len(typed) - len(start)]
    names = {name for place in _places(folder, workspace) for name in _names(place, start)}
    return [folder + name for name in sorted(names, key=lambda name: (name.casefold(), name))]


def locate(typed: str, workspace: Path) -> Path | None:
    """What a typed path names: in the working folder, else in the workspace."""
    return next((Path(place) for place in _places(typed, workspace) if os.path.exists(place)), None)


def _places(typed: str, workspace: Path | None) -> list[str]:
    path = os.path.expanduser(typed) or "."
    return list(dict.fromkeys([path, os.path.join(workspace or "", path)]))


def _names(folder: str, start: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [
                entry.name + (os.sep if os.path.isdir(entry) else "")
                for entry in islice(entries, _MOST_ENTRIES)
                if entry.name.startswith(start) and (start or not entry.name.startswith("."))
            ]
    except (OSError, ValueError):
        return []


def _require_file(path: Path) -> None:
    # Reading a pipe or a device might never end.
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{path} is not an ordinary file")
