"""Moving the clock that a tool's Python sees, to rehearse a later date. Its programs see the real one."""

import time
from typing import Any


def move_to(moment: float) -> None:
    """From now on the clock runs from the Unix time `moment`. Call it before the tool's code is loaded."""
    import datetime

    real_ns, strftime = time.time_ns, time.strftime
    shift = int(moment * 1e9) - real_ns()

    def now() -> float:
        return (real_ns() + shift) / 1e9

    def from_now(convert: Any) -> Any:
        return lambda seconds=None: convert(now() if seconds is None else seconds)

    vars(time).update(
        time=now,
        time_ns=lambda: real_ns() + shift,
        localtime=from_now(time.localtime),
        gmtime=from_now(time.gmtime),
        ctime=from_now(time.ctime),
        strftime=lambda pattern, parts=None: strftime(pattern, parts or time.localtime()),
    )
    readings = {
        "today": classmethod(lambda cls: cls.fromtimestamp(now())),
        "now": classmethod(lambda cls, tz=None: cls.fromtimestamp(now(), tz)),
        "utcnow": classmethod(lambda cls: cls.fromtimestamp(now(), datetime.UTC).replace(tzinfo=None)),
    }
    # These types cannot be changed, so subclasses take their places.
    for real in (datetime.date, datetime.datetime):
        own = {name: reading for name, reading in readings.items() if hasattr(real, name)}
        moved = _StandsForBase(real.__name__, (real,), own | {"__module__": "datetime"})
        setattr(datetime, real.__name__, moved)


class _StandsForBase(type):
    """A date that a library made with the real type must still pass the tool's `isinstance`."""

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls.__bases__[0])
