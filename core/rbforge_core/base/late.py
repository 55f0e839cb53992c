"""Exports that are imported at first use, for packages on a path where start-up time counts."""

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module


def late_exports(package: str, homes: Mapping[str, Sequence[str]]) -> Callable[[str], object]:
    """A `__getattr__` for `package`. `homes` gives, for each of its modules, the names to take from it."""

    def find(name: str) -> object:
        for home, names in homes.items():
            if name in names:
                value: object = getattr(import_module(f"{package}.{home}"), name)
                setattr(sys.modules[package], name, value)
                return value
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
