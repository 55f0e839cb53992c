"""How long each side waits for the other."""

import os

from rbforge_core.base.errors import InputError

_LONGEST = 10**6


def lost_seconds() -> float:
    """The silence after which the other side counts as lost."""
    return seconds_from("RBFORGE_WORKER_LOST_SECONDS", 8)


def seconds_from(variable: str, default: float) -> float:
    setting = os.environ.get(variable, "").strip()
    try:
        if 0.1 <= (seconds := float(setting or default)) <= _LONGEST:
            return seconds
    except ValueError:
        pass
    raise InputError(f"{variable} must be a number of seconds from 0.1 to {_LONGEST:,}, not {setting!r:.40}")
