"""The names under which tools are listed over MCP.

Model APIs refuse a whole request if one tool's name passes 64 characters, and hosts put `mcp__rbforge__`
before each of ours.
"""

import hashlib
from collections.abc import Iterable

_LONGEST = 64 - len("mcp__rbforge__")
_HASH_DIGITS = 8
_STEM = _LONGEST - _HASH_DIGITS - 1


def listed_name(name: str) -> str:
    """No tool's own name has a hyphen, so a shortened name can never be another tool's."""
    if len(name) <= _LONGEST:
        return name
    return f"{name[:_STEM]}-{hashlib.sha256(name.encode()).hexdigest()[:_HASH_DIGITS]}"


def is_shortened(name: str) -> bool:
    return len(name) == _LONGEST and name[_STEM] == "-"


def full_name(listed: str, names: Iterable[str]) -> str:
    """The one of `names` that is listed so, or else `listed` itself."""
    return next((name for name in names if listed_name(name) == listed), listed)
