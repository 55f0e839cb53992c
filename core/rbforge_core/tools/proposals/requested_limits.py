"""The time and memory that a proposal asks for."""

import reprlib
from typing import NamedTuple

from rbforge_core.base.errors import InputError
from rbforge_core.base.limits import MB, Limit, size_text
from rbforge_core.sandbox import Outcome

_MOST = {"seconds": 24 * 3600, "memory_mb": 1024 * 1024}


class RequestedLimits(NamedTuple):
    """None leaves the default in force."""

    seconds: float | None = None
    memory_mb: float | None = None

    def to_dict(self) -> dict[str, float]:
        return {key: value for key, value in self._asdict().items() if value is not None}

    def past_defaults(self) -> "RequestedLimits":
        """Those that are more than a tool gets without asking. They need a person's approval."""
        return RequestedLimits(
            self.seconds if self.seconds and self.seconds > Limit.RUN_SECONDS.get() else None,
            self.memory_mb if self.memory_mb and self.memory_mb * MB > Limit.RUN_MEMORY.get() else None,
        )

    def explains(self, outcome: Outcome) -> bool:
        """Whether a run that ended so lacked one of these."""
        return bool({Outcome.TIMEOUT: self.seconds, Outcome.MEMORY: self.memory_mb}.get(outcome))

    def __str__(self) -> str:
        time = f"{self.seconds:,g} seconds" if self.seconds else ""
        memory = f"{size_text(int(self.memory_mb * MB))} of memory" if self.memory_mb else ""
        return " and ".join(filter(None, (time, memory)))

    @classmethod
    def parse(cls, given: object) -> "RequestedLimits":
        if not isinstance(given, dict) or not given.keys() <= _MOST.keys():
            raise InputError(
                'limits takes seconds and memory_mb, such as {"seconds": 30, "memory_mb": 1024}, '
                f"not {reprlib.repr(given)}"
            )
        return cls(**{key: _amount(key, value) for key, value in given.items() if value is not None})


def _amount(key: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= _MOST[key]:
        raise InputError(
            f"limits: {key} must be a positive number up to {_MOST[key]:,}, not {reprlib.repr(value)}"
        )
    # 30 and 30.0 must give one digest.
    return int(value) if value == int(value) else value
