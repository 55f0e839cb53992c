"""Times as they are stored: UTC, ISO 8601, ending in Z. In this form they sort as text."""

import re
from datetime import UTC, datetime, timedelta

from rbforge_core.base.errors import InputError

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def timestamp(moment: datetime | None = None) -> str:
    """`moment`, or now."""
    moment = moment.astimezone(UTC) if moment else datetime.now(UTC)
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def parse_moment(text: str, what: str, *, ago: bool = False) -> str:
    """A timestamp from an ISO date or local time, or from a span such as `7d` counted from now."""
    try:
        if found := re.fullmatch(r"([0-9]{1,6}) ?([smhdw])", text.strip().lower()):
            length = timedelta(seconds=int(found[1]) * _UNITS[found[2]])
            return timestamp(datetime.now(UTC) + (-length if ago else length))
        return timestamp(datetime.fromisoformat(text.strip()))
    except (ValueError, OverflowError):
        raise InputError(f"{what} is like 12h, 7d or 2030-01-31, not {text[:40]!r}") from None


def age(stamp: str | None) -> str:
    """How long ago `stamp` was, such as `4m`; `?` if it is not a time."""
    try:
        seconds = (datetime.now(UTC) - datetime.fromisoformat(stamp or "")).total_seconds()
    except (ValueError, TypeError):
        return "?"
    return span(seconds)


def local_time(stamp: str) -> str:
    """A timestamp in the user's time zone, to the minute. Text that is no timestamp comes back as it is."""
    try:
        return datetime.fromisoformat(stamp).astimezone().isoformat(" ", "minutes")[:16]
    except (ValueError, OverflowError, OSError):
        return stamp


def span(seconds: float) -> str:
    """A length of time in its largest whole unit."""
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit}"
    return f"{max(0, int(seconds))}s"
