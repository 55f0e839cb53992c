"""The exact files that a version's packages come from. It holds names, versions and hashes, never a URL."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.tools.proposals.requirements import normal_requirement, package_name

LOCK_KEY = "package_lock"

_FORMAT = "rbforge.package_lock.v1"
_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_VERSION = re.compile(
    r"(?:\d+!)?\d+(?:\.\d+)*(?:(?:a|b|rc)\d+)?(?:\.post\d+)?(?:\.dev\d+)?(?:\+[a-z0-9.]+)?", re.A
)
_HASH = re.compile(r"[0-9a-f]{64}")
_MOST_PINS = 500


class Pin(NamedTuple):
    """One release, with the SHA-256 of its wheel for each platform."""

    name: str
    version: str
    hashes: tuple[str, ...]


@dataclass(frozen=True)
class PackageLock:
    requirements: tuple[str, ...]
    """What was asked for. The pins also cover what those packages bring."""
    pins: tuple[Pin, ...]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(map(package_name, self.requirements)))

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(json.dumps([self.requirements, self.pins]).encode()).hexdigest()[:32]

    def to_dict(self) -> Json:
        pins = [{"name": pin.name, "version": pin.version, "sha256": list(pin.hashes)} for pin in self.pins]
        return {"schema": _FORMAT, "requirements": list(self.requirements), "packages": pins}

    @classmethod
    def from_trusted(cls, stored: Json) -> "PackageLock":
        pins = (Pin(pin["name"], pin["version"], tuple(pin["sha256"])) for pin in stored["packages"])
        return cls(tuple(stored["requirements"]), tuple(pins))

    @classmethod
    def parse(cls, stored: Any) -> "PackageLock":
        """From a memory file or a job, so nothing in it may reach uv unchecked."""
        if not isinstance(stored, dict) or stored.get("schema") != _FORMAT:
            raise InputError(f"{LOCK_KEY} is not in the format {_FORMAT}")
        try:
            lock = cls.from_trusted(stored)
            is_valid = (
                stored == lock.to_dict()
                and 0 < len(lock.requirements) <= _MOST_PINS
                and all(text == normal_requirement(text, LOCK_KEY) for text in lock.requirements)
                and len({pin.name for pin in lock.pins}) == len(lock.pins) <= _MOST_PINS
                and all(map(_is_valid, lock.pins))
            )
        except (KeyError, TypeError, AttributeError):
            is_valid = False
        if not is_valid:
            raise InputError(f"{LOCK_KEY} may hold only package names, versions and SHA-256 hashes")
        return lock


def _is_valid(pin: Pin) -> bool:
    has_hashes = bool(pin.hashes) and all(map(_HASH.fullmatch, pin.hashes))
    return has_hashes and bool(_NAME.fullmatch(pin.name) and _VERSION.fullmatch(pin.version))
